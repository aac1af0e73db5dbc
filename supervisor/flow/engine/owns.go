package engine

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"delegate/journal/plaintext"
)

// The limits of one task's owns. They are matched under the flow's lock.
const (
	MaxOwnsBytes = 1 << 20
	maxWildcards = 500
	maxGlobBytes = 512
)

var ErrOwnsTooLarge = errors.New("owns comes to over 1 MiB once its {braces} are expanded; name folders, or use * in their place")

// ownership is a task's owns, ready for matching.
type ownership struct {
	included, excluded globSet
	// Bytes counts all that was written while braces were expanded.
	Bytes int
}

// globSet holds globs without braces, which the matcher tries in exponential time.
type globSet struct {
	names     map[string]bool
	wildcards []string
}

// CleanGlob gives a glob, or an exclusion, its usual spelling.
func CleanGlob(written string) (string, error) {
	glob, excludes := strings.CutPrefix(written, "!")
	glob = strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/"), "/")
	if glob == "" || glob[0] == ' ' || strings.Contains(glob, "{{") || strings.HasPrefix(glob, "../") || !doublestar.ValidatePattern(glob) {
		return "", fmt.Errorf("%q is not a glob inside the repository; write one such as api/** or !api/gen", plaintext.Cut(written, 80))
	}
	if glob[0] == '!' {
		glob = `\` + glob
	}
	if excludes {
		glob = "!" + glob
	}
	return glob, nil
}

func EscapeGlob(text string) string {
	for _, special := range `\*?[{},!` {
		text = strings.ReplaceAll(text, string(special), `\`+string(special))
	}
	return text
}

func NewOwnership(globs []string) (*ownership, error) {
	o := &ownership{included: globSet{names: map[string]bool{}}, excluded: globSet{names: map[string]bool{}}}
	for _, glob := range globs {
		set := &o.included
		if rest, excludes := strings.CutPrefix(glob, "!"); excludes {
			set, glob = &o.excluded, rest
		}
		if err := o.add(set, glob); err != nil {
			return nil, err
		}
	}
	// Exclusions alone leave all the rest.
	if len(globs) > 0 && len(o.included.names)+len(o.included.wildcards) == 0 {
		o.included.names["."] = true
	}
	return o, nil
}

func (o *ownership) add(set *globSet, glob string) error {
	o.Bytes += len(glob) + 1
	if o.Bytes > MaxOwnsBytes {
		return ErrOwnsTooLarge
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
		return fmt.Errorf("owns may have %d globs with wildcards, of %d bytes each, once its {braces} are expanded; "+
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
	return slices.ContainsFunc(set.wildcards, func(glob string) bool { return doublestar.MatchUnvalidated(glob, file) })
}

// covers reports whether the task may change a path. A folder's name covers all
// below it, and so does any exclusion, wherever it stands in the list.
func (o *ownership) covers(changed string) bool {
	included := o.included.names["."] || o.included.matchesWildcard(changed)
	for at := changed; at != "." && at != "/"; at = path.Dir(at) {
		if o.excluded.names[at] || o.excluded.matchesWildcard(at) {
			return false
		}
		included = included || o.included.names[at]
	}
	return included && !o.excluded.names["."]
}

// OutsideOwns returns the changed paths that a task with these globs may not
// change. Stored globs that are past the limits cover nothing.
func OutsideOwns(globs, changed []string) []string {
	if globs == nil {
		return nil
	}
	o, err := NewOwnership(globs)
	if err != nil {
		return changed
	}
	return slices.DeleteFunc(slices.Clone(changed), o.covers)
}

// OwnsRule tells an agent what it may change.
func OwnsRule(globs []string) string {
	var included, excluded []string
	for _, glob := range globs {
		if rest, excludes := strings.CutPrefix(glob, "!"); excludes {
			excluded = append(excluded, rest)
		} else {
			included = append(included, glob)
		}
	}
	const rule = "paths that match these patterns, from the repository's root, or your work is thrown out: "
	switch {
	case len(globs) == 0:
		return "Change only " + rule + "(none)"
	case excluded == nil:
		return "Change only " + rule + strings.Join(included, ", ")
	case included == nil:
		return "Change no " + rule + strings.Join(excluded, ", ")
	}
	return "Change only " + rule + strings.Join(included, ", ") + "; but none that match these: " + strings.Join(excluded, ", ")
}
