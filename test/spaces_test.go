package test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"delegate/contracts"
	"delegate/test/rig"
)

func TestSixteenSpacesAtOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("README.md", "edited\n")
	r.Write("staged.txt", "staged\n")
	r.Git("add", "staged.txt")
	index := r.Read(".git/index")

	starts := make([]rig.Output, 16)
	var all sync.WaitGroup
	for i := range starts {
		all.Go(func() {
			starts[i] = r.Run("start", "-H", "exec", "--space", "--", "sh", "-c", fmt.Sprintf("cat README.md staged.txt > made-%d", i))
		})
	}
	all.Wait()
	var names []string
	for i, started := range starts {
		result, made := r.Collect(started.Get("run_id").Str), fmt.Sprintf("made-%d", i)
		if result.Status != contracts.Successful || !slices.Equal(result.DirtyPathsChanged, []string{made}) || len(result.ConcurrentRuns) > 0 {
			t.Fatalf("run %d: %+v", i, result)
		}
		if got := r.Read(filepath.Join(result.Space.Path, made)); got != "edited\nstaged\n" {
			t.Errorf("space %d started from %q", i, got)
		}
		names = append(names, result.Space.Name)
	}
	if r.Read(".git/index") != index {
		t.Error("the user's index changed")
	}
	for _, name := range names {
		r.Want(0, "space", "release", name, "--force")
	}
	if got := r.Git("status", "--porcelain", "--branch") + "|" + r.Git("for-each-ref", "--format=%(refname)"); got != "## main\n M README.md\nA  staged.txt|refs/heads/main" {
		t.Errorf("the repository is left as %q", got)
	}
	err := fs.WalkDir(os.DirFS(filepath.Join(r.Repo, ".git")), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".lock") || strings.HasPrefix(path, "worktrees/") {
			t.Errorf("stray %s", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
