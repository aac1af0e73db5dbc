package patches

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate"
	"delegate/supervisor/flow/engine"
)

func TestUntrackedFilesComeBackAfterTheirRepositoryWasAway(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, repo := t.Context(), filepath.Join(t.TempDir(), "repo")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	check(exec.Command("git", "init", "-q", repo).Run())
	check(exec.Command("git", "-C", repo, "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "--allow-empty", "-m.").Run())
	check(os.WriteFile(filepath.Join(repo, "data"), make([]byte, worthThinning), 0o600))
	f := Store{Folder: journal.Folder(t.TempDir()), State: engine.New(&contracts.FlowMeta{Checkout: repo})}
	kept := func() bool {
		start, err := gitstate.LoadStart(f.Path(StartDir))
		check(err)
		return start.Set.Changes[0].After.Kept()
	}
	_, err := gitstate.Capture(ctx, repo, "", f.Path(StartDir), nil)
	check(errors.Join(err, f.ThinStart(ctx)))
	if kept() {
		t.Fatal("the file was not given up")
	}

	check(os.Rename(repo, repo+".away"))
	_, err = f.Start(ctx)
	check(errors.Join(err, os.Rename(repo+".away", repo)))
	_, err = f.Start(ctx)
	check(err)
	if !kept() || f.Has(thinFile) {
		t.Error("the starting tree still lacks the file")
	}
}
