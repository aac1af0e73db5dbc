package review

import (
	"slices"
	"testing"

	"delegate/contracts"
	"delegate/status/gitstate/change"
)

func TestWhatIsNewShowsInEveryRepository(t *testing.T) {
	text := func(s string) change.Version { return change.Content(change.Regular, []byte(s)) }
	app := change.Set{Changes: []change.File{{Path: "same", After: text("1\n")}}}
	was := app.With("../lib", change.Set{Changes: []change.File{
		{Path: "dropped", After: text("1\n")}, {Path: "edited", After: text("1\n")},
	}})
	now := app.With("../lib", change.Set{Changes: []change.File{{Path: "edited", After: text("2\n")}}})
	notes, on := Notes(t.TempDir()), contracts.Space{Repos: []contracts.Repo{{Prefix: "../lib"}}}
	if err := notes.SetSeen(was, on, "run"); err != nil {
		t.Fatal(err)
	}
	since, err := notes.Seen().Since(t.Context(), t.TempDir(), now, on)
	if err != nil {
		t.Fatal(err)
	}
	added, removed, err := since.Lines(t.Context())
	if err != nil || added != 1 || removed != 2 || !slices.Equal(since.Paths(), []string{"../lib/dropped", "../lib/edited"}) {
		t.Errorf("got %q, +%d -%d, %v", since.Paths(), added, removed, err)
	}
}
