//go:build unix

package include

import (
	"slices"
	"strings"
	"testing"

	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// FuzzMentions holds that a path into the checkout is found whatever is around it, and that none leads out.
func FuzzMentions(f *testing.F) {
	f.Add("#!ROOT/../a 'file://ROOT/%2e%2e/b' ROOT/c:ROOTx", "//a")
	root := disk.RealPath(f.TempDir())
	f.Fuzz(func(t *testing.T, before, after string) {
		text := strings.ReplaceAll(before+"\nhome = ROOT/.venv/bin\n"+after, "ROOT", root)
		found, done := mentions(root, text), 0
		for _, m := range found {
			if m.start < done || m.end > len(text) || slices.Contains(strings.Split(string(m.name), "/"), "..") {
				t.Fatalf("%+v", m)
			}
			done = m.end
		}
		if !slices.ContainsFunc(found, func(m mention) bool { return m.name == git.Name(".venv/bin") }) {
			t.Fatalf("it finds only %+v", found)
		}
	})
}
