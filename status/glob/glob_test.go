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
		{".", "a x/a", "../lib/a"},
		{"*.lock /Makefile", "../lib/a.lock ../../x/lib/y/a.lock", "../lib/Makefile"},
		{".*", "../lib/.env", "../lib/a"},
		{"../lib !*.md !../lib/gen", "../lib/a ../lib/a.md", "a lib/a ../lib2/a ../lib/gen/a"},
		{"!src", "../lib/a ../lib/src/a", ""},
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
	for _, glob := range []string{"", "!", "/", "../", "../a/../b", "..", "a/../b", "[", "{a", strings.Repeat("{a,b}", 30)} {
		if CheckAnywhere([]string{glob}) == nil {
			t.Errorf("%q was taken", glob)
		}
	}
}

func TestWhatPermitsStaysInTheFirstRepository(t *testing.T) {
	for _, c := range []struct{ globs, covered, left string }{
		{"**", "a x/a", "../lib/a"},
		{". */lib/* **/*.go", "a", "../lib/a.go"},
		{"!docs", "a", "../lib/a"},
		{"../lib/** !**/*.lock !.* !gen", "../lib/a ../lib/gen/a", "a ../lib/a.lock ../other/a"},
		{"{../lib,api}/*.go", "../lib/a.go api/a.go", "../lib/x/a.go"},
	} {
		set, err := New(strings.Fields(c.globs))
		if err != nil {
			t.Fatal(err)
		}
		for want, paths := range map[bool]string{true: c.covered, false: c.left} {
			for path := range strings.FieldsSeq(paths) {
				if set.Covers(path) != want {
					t.Errorf("%q on %s: want %v", c.globs, path, want)
				}
			}
		}
	}
}
