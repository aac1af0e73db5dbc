package gitstate

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestABaselineAndAMeasureShareOneStatus(t *testing.T) {
	dir, store, mark, bin := newRepo(t, seed), t.TempDir(), t.TempDir(), t.TempDir()
	_, err := Begin(background, dir, store, Scope{})
	check(t, err)
	// The mark asks first, so it must look where the measure would.
	sh(t, dir, `cp -R . ../decoy; git config core.worktree "$PWD/../decoy"; echo 1 >>a`)

	program, err := exec.LookPath("git")
	check(t, err)
	check(t, os.WriteFile(filepath.Join(bin, "git"), []byte("#!/bin/sh\necho \"$@\" >>\"$0.calls\"\nexec '"+program+"' \"$@\"\n"), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	cache := &StatusCache{}
	check(t, SaveBaseline(background, dir, mark, cache, Scope{}))
	changes, err := Measure(background, store, cache)
	check(t, err)
	if asked := strings.Count(sh(t, bin, "cat git.calls"), " status "); asked != 1 || !slices.Equal(changes.Paths, []string{"a"}) {
		t.Errorf("%d calls of git status measured %q", asked, changes.Paths)
	}

	sh(t, dir, "echo 1 >>b")
	drift, err := Since(background, mark)
	if check(t, err); !slices.Equal(drift.Paths, []string{"b"}) {
		t.Errorf("since the mark: %q", drift.Paths)
	}
}
