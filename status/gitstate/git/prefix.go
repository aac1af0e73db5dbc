package git

import (
	"path/filepath"
	"strings"
)

// Work may span several repositories. A name is always relative to the first one's root, so those of
// another begin with its prefix, such as ../lib. The first one's prefix is "".

// Beside reports whether n leads out of the first repository.
func (n Name) Beside() bool { return n.Under("..") }

// In returns n as the repository at prefix knows it, and whether it is that repository's. Its root is "".
func (n Name) In(prefix Name) (Name, bool) {
	if prefix == "" {
		return n, !n.Beside()
	} else if !n.Under(prefix) {
		return n, false
	}
	return n[min(len(n), len(prefix)+1):], true
}

// At is the reverse of In.
func (n Name) At(prefix Name) Name {
	if prefix == "" || n == "" {
		return prefix + n
	}
	return prefix + "/" + n
}

// NamesIn returns those of the names that are in the repository at prefix, as it knows them.
func NamesIn(prefix Name, names []Name) (own []Name) {
	for _, name := range names {
		if inner, ok := name.In(prefix); ok {
			own = append(own, inner)
		}
	}
	return own
}

// NamesAt is the reverse of NamesIn.
func NamesAt(prefix Name, names []Name) (all []Name) {
	for _, name := range names {
		all = append(all, name.At(prefix))
	}
	return all
}

// Climb returns the folder that n's leading ../ lead to from root, and the rest of n.
func (n Name) Climb(root string) (string, Name) {
	for strings.HasPrefix(string(n), "../") {
		root, n = filepath.Dir(root), n[len("../"):]
	}
	return root, n
}

// IsPrefix reports whether n can be the prefix of another repository than the first.
func (n Name) IsPrefix() bool {
	_, rest := n.Climb("")
	return n.Beside() && rest.Safe()
}

// From returns the path that n names, given the first repository's root.
func (n Name) From(root string) string { return filepath.Join(root, string(n)) }

// SaidOf has each sentence name the repository at prefix, unless that is the first.
func SaidOf(prefix Name, sentences []string) (said []string) {
	for _, sentence := range sentences {
		if prefix != "" {
			sentence = "in " + Quoted(prefix) + ", " + sentence
		}
		said = append(said, sentence)
	}
	return said
}

// PlacedIn ends a phrase with the repository at prefix, unless that is the first or there is no phrase.
func PlacedIn(prefix Name, phrase string) string {
	if prefix == "" || phrase == "" {
		return phrase
	}
	return phrase + ", in " + Quoted(prefix)
}
