package backlog

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzRead(f *testing.F) {
	f.Add("---\na: b\n---\n# H\n- [ ] one\n  more\n\t- [x] two\n<!-- - [ ] no -->\n```\n- [ ] code\n```\n")
	f.Add("Parser:\n1. a\n(2) ~~b~~\n• c\n☐ d\n\x1b[1mplain\n")
	f.Fuzz(func(t *testing.T, source string) {
		if !utf8.ValidString(source) || strings.ContainsAny(source, "\r\x00") {
			t.Skip("reading the file has refused or mended that")
		}
		items, _ := Read(source)
		last := 0
		for _, item := range items {
			if item.Line <= last || item.Line > 1+strings.Count(source, "\n") || strings.TrimSpace(item.Text) == "" {
				t.Fatalf("after line %d: %+v", last, item)
			}
			last = item.Line
		}
		// Only what may be left open can hide a further box without a word.
		items, warnings := Read(source + "\n\n- [ ] the last")
		found := slices.ContainsFunc(items, func(item Item) bool { return item.Text == "the last" && !item.Done })
		if !found && len(warnings) == 0 && !strings.Contains(source, "```") && !strings.Contains(source, "~~~") && !strings.Contains(source, "<") {
			t.Fatalf("the last box is lost: %+v", items)
		}
	})
}
