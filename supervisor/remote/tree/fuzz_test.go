package tree

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/wire"
)

func FuzzLFSListing(f *testing.F) {
	f.Add("a b.bin", "c\n../../d * e")
	f.Fuzz(func(t *testing.T, first, second string) {
		a, b := strings.Repeat("a", 64), strings.Repeat("b", 64)
		found := parseLFSListing(a + " * " + first + "\n" + b + " - " + second)
		for oid, name := range map[string]string{a: first, b: second} {
			if line, _, _ := strings.Cut(name, "\n"); !slices.Contains(found[oid], git.Name(line)) {
				t.Errorf("%q is not among %q", line, found[oid])
			}
		}
		for oid := range found {
			if path := wire.LFSPath(oid); !filepath.IsLocal(path) || filepath.Base(path) != oid {
				t.Errorf("an object would be read from %q", path)
			}
		}
	})
}
