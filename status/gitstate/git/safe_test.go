package git

import (
	"slices"
	"testing"
)

func TestNamesThatWindowsMisreads(t *testing.T) {
	for _, name := range []Name{
		"CON", "a/nul.txt", "Com1", "lpt².log", "aux .c", "conout$", "a:b", `a\b`, `..\x`, "C:/x", "a./b", "a ", "a?", "a\x01", "\xff",
	} {
		if name.UnfitForWindows() == "" {
			t.Errorf("%q passes", name)
		}
	}
	for _, name := range []Name{"console", "com10", "com", "a.nul", "../lib/a", ".a", " a", "é~1"} {
		if why := name.UnfitForWindows(); why != "" {
			t.Errorf("%q: %s", name, why)
		}
	}
	for _, name := range []Name{"GIT~1/config", ".git::$INDEX_ALLOCATION/config", `a\.git\config`, ".GIT. /config"} {
		if name.Contained() {
			t.Errorf("%q is contained", name)
		}
	}
}

func TestClashes(t *testing.T) {
	all := []Name{"A", "a", "b", "B/x", "C/x", "c/y", "d/e"}
	if got, want := Clashes(all, all), []Name{"A", "B", "B/x", "a", "b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
