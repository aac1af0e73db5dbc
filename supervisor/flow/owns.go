package flow

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// owns reports whether a glob matches the path, or a glob with no wildcard names
// a folder above it.
func owns(globs []string, changed string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, changed) || glob == "." || strings.HasPrefix(changed, glob+"/")
	})
}
