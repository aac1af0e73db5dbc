package gitindex

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"delegate/status/gitstate/git"
)

var background = context.Background()

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sh(t testing.TB, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "XDG_CONFIG_HOME="+dir, "GIT_CONFIG_NOSYSTEM=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// everyKind fills an index with each kind of entry, and with paths that are too long for their length field.
const everyKind = `mkdir d; for f in a b c d/e d/f "$(printf 'n\n\377')"; do echo 1 >"$f"; done; chmod +x a; ln -s a l; git add .
	git write-tree; id=$(git rev-parse :a); long=d/$(printf '%05000d' 0)
	printf "160000 $id 0\tsub\n100644 $id 1\tu\n100644 $id 2\tu\n100644 $id 0\t$long\n" | git update-index --index-info
	`

const everyFlag = `git update-index --assume-unchanged b d/e; git update-index --skip-worktree c d/e; echo 1 >i; git add -N i;`

func TestAnIndexReadsAsGitListsIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, script string
		forGit       bool
	}{
		{name: "version 2", script: "git init -q;" + everyKind},
		{name: "version 3", script: "git init -q;" + everyKind + everyFlag},
		{name: "version 4", script: "git init -q;" + everyKind + everyFlag + "git update-index --index-version 4 --force-untracked-cache"},
		{name: "SHA-256", script: "git init -q --object-format=sha256;" + everyKind + everyFlag},
		{name: "empty", script: "git init -q; git read-tree --empty"},
		{name: "none", script: "git init -q", forGit: true},
		{name: "split", script: "git init -q;" + everyKind + "git update-index --split-index", forGit: true},
	} {
		dir := t.TempDir()
		sh(t, dir, c.script)
		x := Read(filepath.Join(dir, ".git"))
		got, err := x.Files(background, git.In(dir))
		check(t, err)
		want, err := Index{}.Files(background, git.In(dir))
		check(t, err)
		if !slices.Equal(got, want) || (x.data == nil) != c.forGit {
			t.Errorf("%s, left to git: %v\n got %.60v\nwant %.60v", c.name, x.data == nil, got, want)
		}
	}
}

func FuzzIndex(f *testing.F) {
	dir := f.TempDir()
	for _, script := range []string{"git init -q; echo 1 >a; echo 2 >ab; git add a; git add -N ab", "git update-index --index-version 4"} {
		sh(f, dir, script)
		f.Add(Read(filepath.Join(dir, ".git")).data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		x := Index{data: data, idSize: 20}
		if !x.decode() {
			return
		}
		var listing []byte
		for _, file := range x.files {
			listing = AppendListing(listing, file)
		}
		if again, err := ParseListing(string(listing)); err != nil || len(again) != len(x.starts) {
			t.Errorf("%d entries are stored as %d: %v", len(x.starts), len(again), err)
		}
	})
}

func TestAFreshCheckoutIsNotReadAgainAndNoEditIsMissed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	// A time that lies ahead keeps each file as new as the index, however long this takes.
	ahead := time.Now().Add(time.Hour)
	write := func(name, text string) {
		check(t, os.WriteFile(path(name), []byte(text), 0o644))
		check(t, os.Chtimes(path(name), ahead, ahead))
	}
	check(t, os.Mkdir(path("d"), 0o755))
	for _, name := range []string{"edited", "kept", "removed", "d/moved"} {
		write(name, "old")
	}
	write("large", strings.Repeat("x", worthSparing))
	sh(t, dir, `git init -q; git add .; git -c user.name=a -c user.email=a@example.invalid commit -qm one
		echo 'kept filter=tell' >.git/info/attributes; git config filter.tell.clean 'touch .git/read; cat'`)
	write("edited", "new")
	sh(t, dir, "rm removed; mv d .git/d; ln -s .git/d d")

	status := func(written time.Time) (read bool) {
		check(t, os.RemoveAll(path(".git/read")))
		check(t, os.Chtimes(path(".git/index"), written, written))
		run, done := Read(path(".git")).SpareReading(git.In(dir), dir)
		defer done()
		out, err := run.Git(background, "status", "--porcelain", "-uno")
		if check(t, err); out != " D d/moved\n M edited\n D removed" {
			t.Errorf("git status: %q", out)
		}
		_, err = os.Stat(path(".git/read"))
		return err == nil
	}
	x := Read(path(".git"))
	entry := x.data[x.starts[slices.IndexFunc(x.files, func(f File) bool { return f.Path == "kept" })]:]
	changed := time.Unix(int64(word(entry, atChanged)), int64(word(entry, atChanged+4)))
	if changed.Nanosecond() == 0 {
		t.Skip("this file system or this git keeps whole seconds")
	}
	if status(changed.Add(2 * tick)) {
		t.Error("a file that its times vouch for was read")
	}
	if !status(changed) {
		t.Error("a file of the index's own tick was not read")
	}
}
