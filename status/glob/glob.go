// Package glob matches paths against the globs that users write, in bounded time.
package glob

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"delegate/journal/plaintext"
)

// The limits of one list. A task's owns are matched under the flow's lock.
const (
	MaxBytes     = 1 << 20
	maxWildcards = 500
	maxGlobBytes = 512
)

// ErrTooLarge is a list past MaxBytes.
var ErrTooLarge = errors.New("the globs come to over 1 MiB once their {braces} are expanded; name folders, or use * in their place")

// Set is a list of globs, ready for matching.
type Set struct {
	included, excluded globSet
	// rest is true for exclusions alone, which leave all the rest.
	rest bool
	// Bytes counts all that was written while braces were expanded.
	Bytes int
}

// globSet holds globs without braces, which the matcher tries in exponential time.
type globSet struct {
	names     map[string]bool
	wildcards []string
	// guards is true for globs that forbid. Those that begin with **/ then hold in every repository of
	// a space. One that permits holds in another than the first only if it begins with ../.
	guards bool
}

// Clean gives a glob, or an exclusion, its usual spelling.
func Clean(written string) (string, error) {
	glob, excludes := strings.CutPrefix(written, "!")
	glob = strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"), "/")
	if glob == "" || glob[0] == ' ' || strings.Contains(glob, "{{") || !doublestar.ValidatePattern(glob) {
		return "", fmt.Errorf("%q is not a glob inside the repository; write one such as api/** or !api/gen", plaintext.Cut(written, 80))
	}
	// No name has a backslash or a star there, so it was meant to part two folders, and the glob would match nothing.
	for rest := glob; filepath.Separator == '\\' && strings.Contains(rest, `\`); {
		if _, rest, _ = strings.Cut(rest, `\`); strings.IndexAny(rest, "[]{},!") != 0 {
			return "", fmt.Errorf("%q has a backslash; a glob has slashes on every system", plaintext.Cut(written, 80))
		}
	}
	if glob[0] == '!' {
		glob = `\` + glob
	}
	if excludes {
		glob = "!" + glob
	}
	return glob, nil
}

func Escape(text string) string {
	for _, special := range `\*?[{},!` {
		text = strings.ReplaceAll(text, string(special), `\`+string(special))
	}
	return text
}

// New makes a set of the paths that may be changed.
func New(globs []string) (*Set, error) { return newSet(globs, false) }

func newSet(globs []string, guards bool) (*Set, error) {
	o := &Set{included: globSet{names: map[string]bool{}, guards: guards}, excluded: globSet{names: map[string]bool{}, guards: !guards}}
	for _, glob := range globs {
		set := &o.included
		if rest, excludes := strings.CutPrefix(glob, "!"); excludes {
			set, glob = &o.excluded, rest
		}
		if err := o.add(set, glob); err != nil {
			return nil, err
		}
	}
	o.rest = len(globs) > 0 && len(o.included.names)+len(o.included.wildcards) == 0
	return o, nil
}

func (o *Set) add(set *globSet, glob string) error {
	o.Bytes += len(glob) + 1
	if o.Bytes > MaxBytes {
		return ErrTooLarge
	}
	before, choices, after := cutBraces(glob)
	if choices != nil {
		for _, choice := range choices {
			if err := o.add(set, before+choice+after); err != nil {
				return err
			}
		}
		return nil
	}
	if name, plain := unescapeGlob(glob); plain {
		set.names[name] = true
		return nil
	}
	set.wildcards = append(set.wildcards, glob)
	if len(glob) > maxGlobBytes || len(o.included.wildcards)+len(o.excluded.wildcards) > maxWildcards {
		return fmt.Errorf("a list may have %d globs with wildcards, of %d bytes each, once its {braces} are expanded; "+
			"name folders in their place", maxWildcards, maxGlobBytes)
	}
	return nil
}

// cutBraces cuts a glob around its first {a,b}.
func cutBraces(glob string) (before string, choices []string, after string) {
	depth, start, inClass := 0, 0, false
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			depth++
			if depth == 1 {
				before, start = glob[:i], i+1
			}
		case c == ',' && depth == 1:
			choices = append(choices, glob[start:i])
			start = i + 1
		case c == '}' && depth == 1:
			return before, append(choices, glob[start:i]), glob[i+1:]
		case c == '}':
			depth--
		}
	}
	return "", nil, ""
}

// unescapeGlob returns the one path that a glob with no wildcard names.
func unescapeGlob(glob string) (name string, plain bool) {
	var text []byte
	for i := 0; i < len(glob); i++ {
		if strings.IndexByte("*?[", glob[i]) >= 0 {
			return "", false
		} else if glob[i] == '\\' && i+1 < len(glob) {
			i++
		}
		text = append(text, glob[i])
	}
	return string(text), true
}

func (set globSet) matchesWildcard(file string) bool {
	return slices.ContainsFunc(set.wildcards, func(glob string) bool {
		if !beside(file) || beside(glob) {
			return doublestar.MatchUnvalidated(glob, file)
		}
		return set.guards && (glob == "**" || strings.HasPrefix(glob, "**/")) && doublestar.MatchUnvalidated(glob, afterClimb(file))
	})
}

// beside reports whether a path or a glob leads out of the first repository.
func beside(name string) bool { return strings.HasPrefix(name, "../") }

func afterClimb(name string) string {
	for beside(name) {
		name = name[len("../"):]
	}
	return name
}

// Covers reports whether the list takes in a path. A folder's name covers all
// below it, and so does any exclusion, wherever it stands in the list.
func (o *Set) Covers(changed string) bool {
	first := !beside(changed)
	included := first && o.included.names["."] || o.rest && (first || o.included.guards) || o.included.matchesWildcard(changed)
	for at := changed; at != "." && at != "/" && afterClimb(at) != ".."; at = path.Dir(at) {
		if o.excluded.names[at] || o.excluded.matchesWildcard(at) {
			return false
		}
		included = included || o.included.names[at]
	}
	return included && (!first || !o.excluded.names["."])
}

// CheckRepos refuses a glob that leads out of the first repository, and into none of those at the prefixes.
func CheckRepos(written, prefixes []string) error {
	for _, each := range written {
		clean, err := Clean(each)
		if err != nil {
			return err
		}
		glob := strings.TrimPrefix(clean, "!")
		if beside(glob) && !slices.ContainsFunc(prefixes, func(prefix string) bool { return mayEnter(glob, prefix) }) {
			return fmt.Errorf("%q is not a glob inside the repository, or inside one that --repo adds; mend it, or add that one",
				plaintext.Cut(each, 80))
		}
	}
	return nil
}

// InFirst drops the globs that lead out of the first repository.
func InFirst(written []string) []string {
	kept := slices.DeleteFunc(slices.Clone(written), func(each string) bool { return CheckRepos([]string{each}, nil) != nil })
	// Exclusions that are left alone would take in all the rest.
	if len(kept) < len(written) && !slices.ContainsFunc(kept, func(each string) bool { return !strings.HasPrefix(each, "!") }) {
		return nil
	}
	return kept
}

func mayEnter(glob, prefix string) bool {
	parts, folders := strings.Split(glob, "/"), strings.Split(prefix, "/")
	for i := range min(len(parts), len(folders)) {
		if parts[i] == "**" || strings.Contains(parts[i], "{") {
			break
		} else if !doublestar.MatchUnvalidated(parts[i], folders[i]) {
			return false
		}
	}
	return prefix != ""
}

// Anywhere returns a test of paths for globs that are read as in .gitignore: one
// with no slash inside it matches at any depth, and a folder covers all in it.
// Each must have passed CheckAnywhere. They are taken to guard the paths.
func Anywhere(written []string) func(path string) bool { return matcher(written, true) }

// Exempt is Anywhere for globs that lift a guard.
func Exempt(written []string) func(path string) bool { return matcher(written, false) }

func matcher(written []string, guards bool) func(path string) bool {
	set, err := anywhere(written, guards)
	return func(path string) bool { return err == nil && set.Covers(path) }
}

// CheckAnywhere refuses a list that Anywhere cannot match.
func CheckAnywhere(written []string) error {
	_, err := anywhere(written, true)
	return err
}

func anywhere(written []string, guards bool) (*Set, error) {
	var globs []string
	for _, each := range written {
		clean, err := Clean(each)
		if err != nil {
			return nil, err
		}
		if strings.Contains("/"+afterClimb(strings.TrimPrefix(clean, "!"))+"/", "/../") {
			return nil, fmt.Errorf("%q would match nothing; write it from the repository's root, with `..` only at its start",
				plaintext.Cut(each, 80))
		}
		if rest, excludes := strings.CutPrefix(clean, "!"); !strings.Contains(strings.TrimSuffix(each, "/"), "/") && rest != "." {
			clean = "**/" + rest
			if excludes {
				clean = "!" + clean
			}
		}
		globs = append(globs, clean, clean+"/**")
	}
	return newSet(globs, guards)
}
