package apply

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/windows"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// The changes here are ones that only another system's run could make.

func checkout(t *testing.T, files ...string) string {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	root := disk.RealPath(t.TempDir())
	_, err := git.In(root).Git(t.Context(), "init", "--quiet")
	must(t, err)
	for _, name := range files {
		must(t, os.WriteFile(filepath.Join(root, name), []byte("old"), 0o666))
	}
	return root
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func text(s string) change.Version { return change.Content(change.Regular, []byte(s)) }

func added(name string) change.File {
	return change.File{Path: git.Name(name), After: text("new " + name)}
}

func edited(name string) change.File {
	return change.File{Path: git.Name(name), Before: text("old"), After: text("new")}
}

// holds compares the files at the top of the checkout with NAME=content pairs.
func holds(t *testing.T, root string, want ...string) {
	t.Helper()
	var got []string
	entries, _ := os.ReadDir(root)
	for _, entry := range entries[1:] { // The first is .git.
		data, _ := os.ReadFile(filepath.Join(root, entry.Name()))
		got = append(got, entry.Name()+"="+string(data))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the checkout has %q, want %q", got, want)
	}
}

func rejects(t *testing.T, root, why string, changes ...change.File) {
	t.Helper()
	_, err := Apply(t.Context(), "id", change.Set{Changes: changes}, root, false)
	if !contracts.Is[contracts.Rejected](err) || !strings.Contains(err.Error(), why) {
		t.Errorf("got %v, want a rejection with %q", err, why)
	}
}

func TestNamesAreRefused(t *testing.T) {
	root := checkout(t, "a", "a long name.text")
	for name, why := range map[string]string{
		"sub/NUL.txt": "for a device", "b:stream": "no ':'", `sub\..\..\out`: `no '\'`, "b.": "drops a dot",
		"git~1/config": "inside .git", "z/.git::$INDEX_ALLOCATION/config": "inside .git",
	} {
		rejects(t, root, why, edited("a"), added(name))
	}
	rejects(t, root, "cannot keep apart", added("B"), added("b"))
	short := make([]uint16, windows.MAX_PATH)
	_, err := windows.GetShortPathName(windows.StringToUTF16Ptr(filepath.Join(root, "a long name.text")), &short[0], uint32(len(short)))
	must(t, err)
	if name := filepath.Base(windows.UTF16ToString(short)); strings.Contains(name, "~") {
		rejects(t, root, "short name", edited(name))
	}
	holds(t, root, "a=old", "a long name.text=old")
}

func TestHeldFileChangesNothing(t *testing.T) {
	root := checkout(t, "a", "b")
	editor, err := os.Open(filepath.Join(root, "b"))
	must(t, err)
	rejects(t, root, "another program has b open", edited("a"), edited("b"))
	must(t, editor.Close())
	holds(t, root, "a=old", "b=old")
}

func TestFailedRenameByCaseKeepsTheFile(t *testing.T) {
	root := checkout(t, "a", "z")
	set := change.Set{Changes: []change.File{{Path: "A", After: text("old")}, {Path: "a", Before: text("old")}, edited("z")}}
	must(t, withTarget(t.Context(), "id", set, root, func(target target) error {
		var out Report
		p, err := target.plan(t.Context(), set, repo.history, &out)
		must(t, err)
		editor, err := os.Open(filepath.Join(root, "z"))
		must(t, err)
		if err := target.writeWithBackup(t.Context(), "id", applying, p, false, &out); err == nil || !strings.Contains(err.Error(), "z is open") {
			t.Errorf("got %v", err)
		}
		return editor.Close()
	}))
	holds(t, root, "a=old", "z=old")
}

func TestLinksModesAndReadOnlyFiles(t *testing.T) {
	root := checkout(t, "locked", "run")
	_, err := git.In(root).Git(t.Context(), "config", "core.symlinks", "false")
	must(t, err)
	must(t, os.Chmod(filepath.Join(root, "locked"), 0o444))
	set := change.Set{Changes: []change.File{
		{Path: "link", After: change.Content(change.Symlink, []byte("../run"))},
		edited("locked"),
		{Path: "run", Before: text("old"), After: change.Content(change.Executable, []byte("old"))},
	}}
	out, err := Apply(t.Context(), "id", set, root, false)
	must(t, err)
	holds(t, root, "link=../run", "locked=new", "run=old")
	if len(out.Warnings) != 2 || !Contains(t.Context(), root, set) {
		t.Errorf("warnings %q; or it is not there", out.Warnings)
	}
}

func TestNoWriteFollowsAJunction(t *testing.T) {
	root, outside := checkout(t), t.TempDir()
	if err := disk.Link(outside, filepath.Join(root, "out"), true); err != nil {
		t.Skip("Wine makes no junctions: ", err)
	}
	rejects(t, root, "conflicts", added("out/x"))
	if WriteFiles(t.Context(), root, []change.File{added("out/x")}) == nil {
		t.Error("it was written")
	}
}
