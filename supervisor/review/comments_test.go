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
		notes := Notes(t.TempDir())
		draft, err := notes.Draft("title", files)
		if err != nil {
			t.Fatal(err)
		}
		text, _ := os.ReadFile(draft.Path())
		if err := os.WriteFile(draft.Path(), []byte(strings.Replace(string(text), c.from, c.to, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		message, _, err := draft.Message()
		if _, got, _ := strings.Cut(message, "\n\n"); got != c.want || err != nil || (notes.Unsent() != nil) != (c.want != "") {
			t.Errorf("%s gives %q, %v; want %q", name, got, err, c.want)
		}
	}
}
