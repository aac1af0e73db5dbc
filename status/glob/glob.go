// Package glob matches paths against the globs that users write, in bounded time.
package glob

import (
	"errors"
	"fmt"
	"path"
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
	// Bytes counts all that was written while braces were expanded.
	Bytes int
}

// globSet holds globs without braces, which the matcher tries in exponential time.
type globSet struct {
	names     map[string]bool
	wildcards []string
}

// Clean gives a glob, or an exclusion, its usual spelling.
func Clean(written string) (string, error) {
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

func Escape(text string) string {
	for _, special := range `\*?[{},!` {
		text = strings.ReplaceAll(text, string(special), `\`+string(special))
	}
	return text
}

func New(globs []string) (*Set, error) {
	o := &Set{included: globSet{names: map[string]bool{}}, excluded: globSet{names: map[string]bool{}}}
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
	return slices.ContainsFunc(set.wildcards, func(glob string) bool { return doublestar.MatchUnvalidated(glob, file) })
}

// Covers reports whether the list takes in a path. A folder's name covers all
// below it, and so does any exclusion, wherever it stands in the list.
func (o *Set) Covers(changed string) bool {
	included := o.included.names["."] || o.included.matchesWildcard(changed)
	for at := changed; at != "." && at != "/"; at = path.Dir(at) {
		if o.excluded.names[at] || o.excluded.matchesWildcard(at) {
			return false
		}
		included = included || o.included.names[at]
	}
	return included && !o.excluded.names["."]
}

// Anywhere returns a test of paths for globs that are read as in .gitignore: one
// with no slash inside it matches at any depth, and a folder covers all in it.
// Each must have passed CheckAnywhere.
func Anywhere(written []string) func(path string) bool {
	set, err := anywhere(written)
	return func(path string) bool { return err == nil && set.Covers(path) }
}

// CheckAnywhere refuses a list that Anywhere cannot match.
func CheckAnywhere(written []string) error {
	_, err := anywhere(written)
	return err
}

func anywhere(written []string) (*Set, error) {
	var globs []string
	for _, each := range written {
		clean, err := Clean(each)
		if err != nil {
			return nil, err
		}
		if strings.Contains("/"+strings.TrimPrefix(clean, "!")+"/", "/../") {
			return nil, fmt.Errorf("%q would match nothing; write it from the repository's root, with no `..`", plaintext.Cut(each, 80))
		}
		if rest, excludes := strings.CutPrefix(clean, "!"); !strings.Contains(strings.TrimSuffix(each, "/"), "/") && rest != "." {
			clean = "**/" + rest
			if excludes {
				clean = "!" + clean
			}
		}
		globs = append(globs, clean, clean+"/**")
	}
	return New(globs)
}
