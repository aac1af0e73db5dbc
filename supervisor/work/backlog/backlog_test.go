package backlog

import (
	"slices"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	for _, c := range []struct {
		name, source string
		want         []string
		warnings     int
	}{
		{"any bullet", "- [ ] a\n* [ ] b\n+ [] c\n1. [ ] d\n2) [ ] e\n• [ ] f\n-[ ] g\n[ ] h\n☐ i\n(3) [\u00a0] j\n - [ ] k",
			strings.Fields("a b c d e f g h i j k"), 0},
		{"closed", "- [x] a\n- [X] b\n- [-] c\n- [ ] ~~d~~\n- e\n- [ ]\n- [ ] f\n✅ g", []string{"f"}, 0},
		{"details", "- [ ] a\n  more\n\n  ```\n  - [ ] x\n  \ty\n  ```\n  - [ ] part\n\nprose\n- [ ] b\nwrapped\n\t- tab",
			[]string{"a\nmore\n\n```\n- [ ] x\n\ty\n```\n- [ ] part", "b\nwrapped\n- tab"}, 0},
		{"nested", "- Parser\n  - [ ] a\n- [x] old\n  note\n  - [x] b\n  - [ ] c\n- [ ] d", []string{"Parser > a", "old > c", "d"}, 0},
		{"headings", "# T\n## A ##\n- [ ] a\n\nB\n---\n**C**\n- [ ] b\nD:\n\t- [ ] c\n# U\n- [ ] d\n---\n- [ ] e",
			[]string{"T > A > a", "T > B > C > b", "T > B > D > c", "U > d", "U > e"}, 0},
		{"code", "```\n- [ ] x\n```\n- [ ] a\n~~~md\n- [ ] y\n~~~\n\nLike so.\n\n    - [ ] z\n\n<pre>\n- [ ] w\n</pre>", []string{"a"}, 1},
		{"comments", "<!--\n- [ ] x\n-->\n- [ ] a <!-- y\n- [ ] z -->\n- [ ] b `<!--` c\n<details>\n- [ ] d -->\n</details>",
			[]string{"a", "b `<!--` c", "d -->"}, 0},
		{"front matter", "---\ntags:\n  - x\n---\n- a", []string{"a"}, 0},
		{"rules", "---\n- fix: a\n---\n* * *\n- b", []string{"fix: a", "b"}, 0},
		{"bullets", "Some words.\n\n- [x](url) a\n  - detail\n- []byte b\n1. c\n\n## Done\n- d", []string{"[x](url) a\n- detail", "[]byte b", "c"}, 0},
		{"indented bullets", "Todo:\n  - a\n  - b", []string{"Todo > a", "Todo > b"}, 0},
		{"lines", "# T\n\na\n  - detail\n1.5 b\n\n```\nx\n```\n--flag c\n", []string{"T > a\n- detail", "T > 1.5 b", "T > --flag c"}, 0},
		{"no list", "- [ ] a\n\n> - [ ] x\n\n| [ ] | y |\n\n## [ ] z", []string{"a"}, 3},
		{"colours", "\x1b[1m- [ ]\x1b[0m a \x1b]\n- [ ] \x1b[31mb\x1b[m\n- [\x1b[32mx\x1b[m] c", []string{"a", "b"}, 0},
		{"empty", "\n# T\n", nil, 0},
	} {
		items, warnings := Read(c.source)
		var got []string
		for _, item := range items {
			if !item.Done {
				got = append(got, strings.Join(append(item.Context, item.Text), " > "))
			}
		}
		if !slices.Equal(got, c.want) || len(warnings) != c.warnings {
			t.Errorf("%s: got %q and the warnings %q, want %q", c.name, got, warnings, c.want)
		}
	}
}
