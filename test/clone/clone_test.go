// Package clone tests spaces on a file system that can clone. `make test-clone` makes one.
package clone

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"delegate/journal/disk"
	"delegate/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func newRig(t *testing.T) *rig.Rig {
	if os.Getenv("DELEGATE_TEST_LOOP") == "" {
		t.Skip("it measures a file system that nothing else writes to; run make test-clone")
	}
	return rig.New(t)
}

// fill writes files of 50 kB into a folder of the repository.
func fill(r *rig.Rig, folder string, files int) {
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, 50_000)
	for i := range files {
		_, _ = random.Read(content)
		r.Write(fmt.Sprintf("%s/%d/%d", folder, i/100, i), string(content))
	}
}

// cost returns the megabytes of the file system that do takes.
func cost(r *rig.Rig, do func()) float64 {
	free := func() float64 {
		r.Shell("sync -f .")
		bytes, err := disk.FreeSpace(r.Root)
		if err != nil {
			r.T.Fatal(err)
		}
		return float64(bytes) / 1e6
	}
	before := free()
	do()
	return before - free()
}

func TestFourSpacesOf50MBTakeUnder5(t *testing.T) {
	r := newRig(t)
	fill(r, "data", 1000)
	r.Shell("git -c core.compression=0 add . && git commit -qm Data")
	taken := cost(r, func() {
		for i := range 4 {
			r.Want(0, "run", "-H", "exec", "--space-name", fmt.Sprint("s", i), "--", "git", "diff-files", "--exit-code")
		}
	})
	indexes, _ := filepath.Glob(filepath.Join(r.Repo, ".git/worktrees/*/index"))
	for _, index := range indexes {
		if info, err := os.Stat(index); err == nil {
			taken -= float64(disk.Used(info)) / 1e6
		}
	}
	plain := cost(r, func() { r.Git("worktree", "add", "-q", "../plain") })
	t.Logf("four spaces and their runs take %.1f MB beside their indexes, and one plain worktree %.1f MB", taken, plain)
	if len(indexes) != 4 || taken >= 5 || plain < 50 {
		t.Errorf("want four spaces under 5 MB, and a worktree over 50; there are %d", len(indexes))
	}
}

func TestSubmodulesAndLandingAreClonedAndStayApart(t *testing.T) {
	r := newRig(t)
	fill(r, "data", 100)
	fill(r, "../lib", 100)
	r.Write("a.txt", "one\n")
	r.Shell(`git -C ../lib init -q; git -C ../lib add .; git -C ../lib commit -qm Data
		git -c protocol.file.allow=always submodule add -q ../lib; git add .; git commit -qm Data`)
	var id string
	taken := cost(r, func() {
		id = r.Start("-H", "exec", "--space", "--", "sh", "-c", `diff -r -x .git "$DELEGATE_CHECKOUT" . && printf two 1<>a.txt`)
		r.Want(0, "collect", id, "--wait", "60")
	})
	if got := r.Read("a.txt"); got != "one\n" {
		t.Fatalf("a write in the space changed the checkout's file to %q", got)
	}
	taken += max(0, cost(r, func() { r.Want(0, "land", id) }))
	if got := r.Read("a.txt"); got != "two\n" {
		t.Errorf("landed %q", got)
	}
	if taken > 3 {
		t.Errorf("a space and the landing worktree took %.1f MB, for 5 MB of files and a submodule of as many", taken)
	}
}
