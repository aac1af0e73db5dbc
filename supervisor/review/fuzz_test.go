package review

import (
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
)

func FuzzDiffOfAFile(f *testing.F) {
	f.Add("a \"b\"\xff", "@@ -1,2 +1 @@\n-a\n+\x1b[2J\n\\ No newline")
	f.Add("a", "new file mode 100755\nBinary files a and b differ")
	f.Fuzz(func(t *testing.T, path, rest string) {
		lines := append([]string{git.QuoteC("a/"+path) + " " + git.QuoteC("b/"+path)}, strings.Split(rest, "\n")...)
		file := parseFile(lines, nil)
		if file.Path != plaintext.Visible(path) && !strings.Contains(rest, "rename to ") {
			t.Fatalf("the path is %q", file.Path)
		}
		if strings.HasPrefix(rest, "@@") && len(file.Lines) != len(lines)-1 {
			t.Fatalf("lines are hidden: %+v", file.Lines)
		}
		for _, line := range file.Lines {
			if plaintext.Printable(line.Text) != line.Text {
				t.Fatalf("a terminal would obey %q", line.Text)
			}
		}
	})
}

func FuzzTypedComments(f *testing.F) {
	f.Add("@@ -7,2 +7,2 @@\n kept\n-old\n+new", "Why?\n\n  Because.", uint8(8))
	f.Fuzz(func(t *testing.T, hunks, typed string, at uint8) {
		if !utf8.ValidString(typed) || strings.ContainsAny(typed, ">\r\x00\ufeff") {
			t.Skip("it could be a quoted line, or is no text")
		}
		draft := &Draft{notes: Notes(t.TempDir()), Quoted: quoteDiff("title", []File{{Path: "a", Lines: parseHunks(strings.Split(hunks, "\n"))}})}
		var lines []string
		for _, q := range draft.Quoted {
			lines = append(lines, q.Text)
		}
		lines = slices.Insert(lines, int(at)%(len(lines)+1), typed)
		if err := os.WriteFile(draft.Path(), []byte(strings.Join(lines, "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		comments, err := draft.Comments()
		var words []string
		for _, c := range comments {
			words = append(words, strings.Fields(c.Text)...)
		}
		if err != nil || !slices.Equal(words, strings.Fields(typed)) {
			t.Fatalf("got %+v, %v", comments, err)
		}
	})
}
