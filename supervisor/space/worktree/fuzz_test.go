package worktree

import (
	"slices"
	"testing"
)

func FuzzReflog(f *testing.F) {
	f.Add("c rebase (finish): x\nc commit (amend): b\nb commit: a\na checkout: moving\n")
	f.Add("Handle the (start) token")
	f.Fuzz(func(t *testing.T, log string) {
		// Whatever came before, a new commit is work that must be kept.
		made, rewritten := readReflog("newest commit: " + log)
		if !slices.Contains(made, "newest") || slices.Contains(rewritten, "newest") {
			t.Fatalf("made %q, rewritten %q", made, rewritten)
		}
	})
}
