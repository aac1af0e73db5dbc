package land

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"delegate/test/rig"
)

func TestMain(m *testing.M) {
	// The property is seeded and quick unless a flag says otherwise.
	for name, value := range map[string]string{"seed": "1", "checks": "1", "nofailfile": "true", "shrinktime": "1s"} {
		_ = flag.Set("rapid."+name, value)
	}
	rig.Main(m)
}

func shell(r *rig.Rig, script string) string {
	r.T.Helper()
	out := r.Shell(script)
	if out.Code != 0 {
		r.T.Fatalf("%s: %s", script, out)
	}
	return out.Stdout
}

// withWork has a user with changes of every kind, and finished work that touches one of their files.
func withWork(t *testing.T) (r *rig.Rig, id string) {
	r = rig.New(t)
	shell(r, "seq 20 >a; git add a; git commit -qm a")
	id = r.Start("-H", "exec", "--space", "--setup", "true", "--verify", "test -e d/new", "--",
		"sh", "-c", "{ echo work; cat a; } >t; mv t a; mkdir d; echo new >d/new; rm README.md")
	r.Collect(id)
	shell(r, "sed s/^10$/staged/ a >t; mv t a; git add a; echo unstaged >>a; echo u >untracked")
	return r, id
}

const outcome = `git log --format=%s --name-status -1; git rev-list --count HEAD; git status --porcelain --ignored; git branch
	for side in HEAD:a :a; do git show $side | grep '[a-z]'; done; grep '[a-z]' a; ls .git | grep 'index\|json'
	delegate space list --json; delegate todo --json | grep rows`

const landed = "Change README.md, a, d/new\n\nD\tREADME.md\nM\ta\nA\td/new\n3\nMM a\n?? untracked\n* main\n" +
	"work\nwork\nstaged\nwork\nstaged\nunstaged\nindex\n[]\n  \"rows\": [],\n"

func TestALandingKilledAtAnyStepIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	r, id := withWork(t)
	trace := filepath.Join(r.Root, "trace")
	r.With("DELEGATE_FAILPOINT_TRACE="+trace).Want(0, "land", id)
	if got := shell(r, outcome); got != landed {
		t.Fatalf("with no kill:\n%s", got)
	}
	steps := 0
	for line := range strings.Lines(r.Read(trace)) {
		step, ours := strings.CutPrefix(strings.TrimSpace(line), "land ")
		// Some steps are named after an id, and a check is started as the setup is.
		if !ours || strings.HasPrefix(step, "writing_") || step == "drafted#2" || step == "revealed#2" || step == "pruning#2" {
			continue
		}
		steps++
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			r, id := withWork(t)
			if out := r.With("DELEGATE_FAILPOINT=land_guard_woke,"+step).Run("land", id); out.Code != -1 {
				t.Fatalf("it was not killed: %s", out)
			}
			r.Want(0, "land", "--all")
			if got := shell(r, outcome); got != landed {
				t.Errorf("got\n%s", got)
			}
		})
	}
	if steps < 15 {
		t.Errorf("only %d steps were found", steps)
	}
}

func TestAKilledLandingStopsItsCheck(t *testing.T) {
	t.Parallel()
	r, id := withWork(t)
	cmd := r.Command("land", id, "--verify", "touch "+r.Root+"/checking; sleep 600")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	r.UntilFile(r.Root + "/checking")
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	r.Until("nothing is left running", func() bool { return len(r.Processes()) == 0 })
	if count := r.Git("rev-list", "--count", "HEAD"); count != "2" {
		t.Errorf("%s commits", count)
	}
}

func TestAKilledLandingLeavesNoHookAndNoLock(t *testing.T) {
	t.Parallel()
	r, id := withWork(t)
	idle := func() bool { return len(r.Processes()) == 0 }
	shell(r, `mkdir -p .git/hooks; printf '#!/bin/sh\ntouch `+r.Root+`/hooked; sleep 600\n' >.git/hooks/pre-commit; chmod +x .git/hooks/*`)
	cmd := r.Command("land", id)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	r.UntilFile(r.Root + "/hooked")
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	r.Until("the hook is stopped", idle)
	shell(r, "rm .git/hooks/pre-commit")
	r.With("DELEGATE_FAILPOINT=land_branch_moved").Run("land", id)
	r.Until("the move is finished", idle)
	if got := shell(r, outcome); got != landed {
		t.Errorf("got\n%s", got)
	}
}

func TestTwoAtOnceTakeTurns(t *testing.T) {
	t.Parallel()
	r, id := withWork(t)
	said := shell(r, "delegate land "+id+" & delegate land "+id+"; wait $!")
	if got := shell(r, outcome); got != landed || strings.Count(said, "landed") != 1 || strings.Count(said, "already") != 1 {
		t.Errorf("%s\n%s", said, got)
	}
}

func TestACommitAfterAKillIsNotReverted(t *testing.T) {
	t.Parallel()
	r, id := withWork(t)
	r.With("DELEGATE_FAILPOINT=land_guard_woke,land_index_written").Run("land", id)
	shell(r, "rm .git/index.lock; git commit -qm mine")
	said := r.Want(0, "land", id).Stdout
	if got := shell(r, "git status --porcelain; grep '[a-z]' a"); got != " M a\n?? untracked\nwork\nstaged\nunstaged\n" {
		t.Errorf("%s%s", said, got)
	}
}
