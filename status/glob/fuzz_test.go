package glob

import (
	"io/fs"
	"strings"
	"testing"
)

func FuzzGlobs(f *testing.F) {
	f.Add("a/{b,c{d,e}}/**", "a/b/[x]*.go")
	f.Add(`**/\{[a-c]?`, "!{a")
	f.Fuzz(func(t *testing.T, written, path string) {
		if !fs.ValidPath(path) || path == "." {
			t.Skip("no file has that path")
		}
		// Exclusions alone leave all the rest.
		if set, err := New([]string{written}); err == nil && !strings.HasPrefix(written, "!") {
			if rest, err := New([]string{written, "!" + written}); err == nil && set.Covers(path) && rest.Covers(path) {
				t.Errorf("its own exclusion leaves %q", path)
			}
		}
		if set, err := New([]string{Escape(path)}); err == nil && !strings.Contains(path, `\`) {
			if !set.Covers(path) || set.Covers(path+"x") {
				t.Errorf("%q is not the glob of that path alone", Escape(path))
			}
		}
	})
}
