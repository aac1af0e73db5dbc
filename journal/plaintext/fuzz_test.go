package plaintext

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzText(f *testing.F) {
	f.Add("\xff\xfea\x00\r\x00\n\x00", uint8(3))
	f.Add("a\x1b]0;t\a \u009b2J\u202e\xff\r\nb", uint8(9))
	f.Fuzz(func(t *testing.T, raw string, width uint8) {
		if text, err := ReadText(strings.NewReader(raw), 1<<20, "it"); err == nil && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
			t.Errorf("it reads as %q", text)
		}
		line := OneLine(raw, int(width))
		for _, shown := range []string{Printable(raw), Visible(raw), line} {
			if !utf8.ValidString(shown) || strings.ContainsFunc(shown, obeyed) {
				t.Errorf("a terminal would obey %q", shown)
			}
		}
		if utf8.RuneCountInString(line) > int(width) || strings.Contains(line, "\n") {
			t.Errorf("%q is not one line of %d", line, width)
		}
	})
}
