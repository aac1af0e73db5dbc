package engine

import (
	"slices"
	"strings"

	"delegate/status/glob"
)

// OutsideOwns returns the changed paths that a task with these globs may not
// change. Stored globs that are past the limits cover nothing.
func OutsideOwns(globs, changed []string) []string {
	if globs == nil {
		return nil
	}
	o, err := glob.New(globs)
	if err != nil {
		return changed
	}
	return slices.DeleteFunc(slices.Clone(changed), o.Covers)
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
