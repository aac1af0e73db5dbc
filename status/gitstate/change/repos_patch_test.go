package change

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAPatchNamesEachRepositorysFilesFromTheFirst(t *testing.T) {
	text := func(s string) Version { return Content(Regular, []byte(s)) }
	app := Set{Changes: []File{{Path: "moved", Before: text("same\n")}}}
	lib := Set{sha256: true, Changes: []File{
		{Path: "binary", After: text("\x00")},
		{Path: "moved", After: text("same\n")},
		{Path: "new", After: text("renamed\n")},
		{Path: "old", Before: text("renamed\n")},
	}}
	set := app.With("../../a b/lib", lib)
	files, err := set.Files(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, f := range files {
		got = append(got, fmt.Sprintf("%s %s<%s", f.Change, f.Path, f.From))
	}
	want := []string{
		"added ../../a b/lib/binary<", "added ../../a b/lib/moved<", "renamed ../../a b/lib/new<../../a b/lib/old", "deleted moved<",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	var patch strings.Builder
	if err := set.WritePatch(t.Context(), &patch); err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"--- a/moved\n", "rename from ../../a b/lib/old\n", "index " + strings.Repeat("0", 64) + ".."} {
		if !strings.Contains(patch.String(), line) {
			t.Errorf("no %q in\n%s", line, &patch)
		}
	}
}
