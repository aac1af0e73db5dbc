package glob

import (
	"strings"
	"testing"
)

func TestAnywhere(t *testing.T) {
	for _, c := range []struct{ globs, covered, left string }{
		{"", "", "a"},
		{".env", ".env a/b/.env .env/x", ".envrc a.env"},
		{"*.lock", "a.lock x/y/a.lock .lock", "a.locks"},
		{"/a.txt", "a.txt", "x/a.txt"},
		{"./a.txt", "a.txt", "x/a.txt"},
		{"docs/", "docs/a x/docs/a/b", "docs.md"},
		{"api/*.go", "api/a.go", "x/api/a.go api/v1/a.go"},
		{"api/**/gen", "api/gen/a api/x/gen/y/z", "gen/a"},
		{"*.{c,h}", "a.c x/a.h", "a.o"},
		{"src !*.md", "src/a.go", "src/x/a.md a.go"},
		{"!src", "a.go x/a", "src/a x/src/a"},
		{`\[id\].js`, "x/[id].js", "i.js"},
		{".", "a x/a", ""},
	} {
		covers := Anywhere(strings.Fields(c.globs))
		for want, paths := range map[bool]string{true: c.covered, false: c.left} {
			for path := range strings.FieldsSeq(paths) {
				if covers(path) != want {
					t.Errorf("%q on %s: want %v", c.globs, path, want)
				}
			}
		}
	}
}

func TestCheckAnywhereRefuses(t *testing.T) {
	for _, glob := range []string{"", "!", "/", "../a", "..", "a/../b", "[", "{a", strings.Repeat("{a,b}", 30)} {
		if CheckAnywhere([]string{glob}) == nil {
			t.Errorf("%q was taken", glob)
		}
	}
}
