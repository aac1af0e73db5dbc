package change

import (
	"testing"

	"delegate/status/gitstate/git"
)

func FuzzStatusLine(f *testing.F) {
	f.Add("a -> b", "\"\xff")
	f.Fuzz(func(t *testing.T, from, to string) {
		a, b := git.Name(from), git.Name(to)
		if !a.Contained() || !b.Contained() {
			t.Skip()
		}
		line := func(a, b git.Name) string { return "R  " + git.Quoted(a) + " -> " + git.Quoted(b) }
		if got, want := visibleAt("../lib", line(a, b)), line(a.At("../lib"), b.At("../lib")); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
