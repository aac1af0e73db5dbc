package review

import (
	"os"
	"strings"
	"testing"
)

func TestNothingTypedIsLost(t *testing.T) {
	files := []File{
		{Path: "a.go", Lines: parseHunks([]string{"@@ -7,2 +7,2 @@", " \tkept ", "-old", "+new"})},
		{Path: "b.go", Lines: parseHunks([]string{"@@ -7 +7 @@", "+new"})},
	}
	for name, c := range map[string]struct{ from, to, want string }{
		"only white space":  {" \tkept \n", "     kept\r\n\n", ""},
		"quotes deleted":    {">    8 -old\n", "", ""},
		"above the files":   {"\n> ==== a.go", "# All wrong\n> ==== a.go", "On the whole change:\n# All wrong"},
		"under a file":      {"b.go\n", "b.go\nDrop it\n", "On b.go:\nDrop it"},
		"a removed line":    {"-old\n", "-old\nKeep\n\nit\n", "On a.go, the removed line 8:\n>  \tkept \n> -old\nKeep\n\nit"},
		"at a line's end":   {"8 +new\n", "8 +new why?\n", "On a.go, line 8:\n>  \tkept \n> -old\n> +new\nwhy?"},
		"inside a line":     {"7 +new\n", "7 +mine\n", "On b.go, line 7:\n> +new\nI changed that line to:\n>    7 +mine"},
		"a quote of theirs": {"7 +new\n", "7 +new\n> as Knuth says", "On b.go, line 7:\n> +new\n> as Knuth says"},
	} {
		pad := Pad{Notes(t.TempDir())}
		draft, err := pad.Draft("title", "v1", files)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(draft.Path())
		if err := os.WriteFile(draft.Path(), []byte(strings.Replace(string(text), c.from, c.to, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		unsent, err := pad.Unsent()
		if _, got, _ := strings.Cut(Message(unsent, "v1"), "\n\n"); got != c.want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestCommentsKeepTheirPlacesBetweenThePageAndTheEditor(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	earlier := Pad{Notes(t.TempDir())}
	pad := Pad{Notes(t.TempDir()), earlier[0]}
	expect := func(want string) []Comment {
		t.Helper()
		unsent, err := pad.Unsent()
		if _, got, _ := strings.Cut(Message(unsent, "v2"), "\n\n"); got != want || err != nil {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
		return unsent
	}
	must(earlier.Put(Comment{ID: "old", Version: "v1", Path: "a.go", Line: 8, Quote: []string{" kept", "+first"}, Text: "Stale"}))
	must(pad.Put(Comment{ID: "whole", Version: "v2", Text: "Draft"}))
	must(pad.Put(Comment{ID: "line", Version: "v2", Path: "a.go", Line: 8, Quote: []string{" kept", "+second"}, Text: "Fresh"}))
	must(pad.Put(Comment{ID: "whole", Version: "v2", Text: "Whole"}))
	const whole, fresh = "On the whole change:\nWhole\n\n", "On a.go, line 8:\n>  kept\n> +second\nFresh\n\n"
	const stale = "On a.go, line 8 of an earlier version:\n>  kept\n> +first\nStale"
	expect(whole + fresh + stale)

	draft, err := pad.Draft("title", "v2", []File{{Path: "a.go", Lines: parseHunks([]string{"@@ -7 +7,2 @@", " kept", "+second"})}})
	must(err)
	if typed, err := draft.Comments(); len(typed) != 3 || err != nil {
		t.Fatalf("the editor has %v, %v", typed, err)
	}
	sent := expect(whole + fresh + stale)

	changed := sent[2]
	changed.Text += " still"
	must(pad.Put(changed))
	must(pad.Forget(sent))
	expect(stale + " still")

	must(os.WriteFile(pad[0].listFile(), []byte("{"), 0o600))
	if err := pad.Put(changed); err == nil {
		t.Error("a damaged list was overwritten")
	}
}
