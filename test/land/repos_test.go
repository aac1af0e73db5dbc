package land

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"delegate/test/rig"
)

// inTwo has finished work that adds a line to a file in each of two repositories, where the user has changed another.
func inTwo(t *testing.T) (r *rig.Rig, id string) {
	r = rig.New(t)
	shell(r, "git init -q -b main ../lib; for d in . ../lib; do seq 20 >$d/a; git -C $d add a; git -C $d commit -qm a; done")
	id = r.Start("-H", "exec", "--repo", "../lib", "--", "sh", "-c", "{ echo work; cat a; } >t; cp t ../lib/a; mv t a")
	r.Collect(id)
	shell(r, "echo mine >>a; echo mine >>../lib/a")
	return r, id
}

const outcomeInTwo = `set +e; for d in . ../lib; do (cd $d
	echo $(git log --format=%s | grep -c ^Change; git status --porcelain; git show HEAD:a | grep -c work; grep '[a-z]' a
		ls .git | grep 'index\|json')); done; delegate todo --json | grep rows`

const (
	inOne       = "1 M a 1 work mine index\n"
	inNone      = "0 M a 0 mine index\n"
	landedInTwo = inOne + inOne + "  \"rows\": [],\n"
)

func wantInTwo(r *rig.Rig, want string) {
	r.T.Helper()
	if got := shell(r, outcomeInTwo); !strings.HasPrefix(got, want) {
		r.T.Fatalf("got\n%swant\n%s", got, want)
	}
}

// kill kills a landing at a step, and its guard too.
func kill(r *rig.Rig, id, step string) {
	r.T.Helper()
	if out := r.With("DELEGATE_FAILPOINT=land_guard_woke,"+step).Run("land", id); out.Code != -1 {
		r.T.Fatalf("it was not killed: %s", out)
	}
}

func TestALandingInTwoKilledAtAnyStepIsFinishedFromEither(t *testing.T) {
	t.Parallel()
	for i, step := range strings.Fields(`committed#1 index_locked#2 move_pointed_at move_noted index_written#1 index_written#2
		branch_moved#1 branch_moved#2 files_written#1 recorded note_removed#1`) {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			r, id := inTwo(t)
			kill(r, id, "land_"+step)
			shell(r, "cd "+[]string{"../lib", "."}[i%2]+"; delegate land --all")
			wantInTwo(r, landedInTwo)
		})
	}
}

func TestTheGuardMakesTheSecondMove(t *testing.T) {
	t.Parallel()
	r, id := inTwo(t)
	cmd, file := held(r, id, "land_branch_moved")
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	r.Until("the guard has ended", func() bool { os.Remove(file); return len(r.Processes()) == 0 })
	wantInTwo(r, landedInTwo)
}

func TestALandingInTheLibraryAloneFinishesTheKilledOneFirst(t *testing.T) {
	t.Parallel()
	r, id := inTwo(t)
	other := r.Start("-H", "exec", "--space", "--cwd", "../lib", "--", "touch", "b")
	r.Collect(other)
	kill(r, id, "land_branch_moved#1")
	r.Want(0, "land", other, "-m", "Other")
	wantInTwo(r, landedInTwo)
}

func TestACommitBetweenTheMovesLeavesOnlyTheRestToLand(t *testing.T) {
	t.Parallel()
	r, id := inTwo(t)
	kill(r, id, "land_branch_moved#1")
	shell(r, "git update-ref HEAD $(git commit-tree -p HEAD -m Mine HEAD^{tree})")
	out := r.Want(1, "land", id, "--verify", "false", "--json")
	if out.Get("pieces.0.commit").Str != "" || out.Get("pieces.0.repos.#.prefix").Raw != `["../lib"]` {
		t.Errorf("%s", out)
	}
	wantInTwo(r, inNone+inOne)
	if said := r.Want(0, "todo", "--json").Stdout; !strings.Contains(said, "it has landed only in") {
		t.Errorf("todo says %s", said)
	}
	// Merged again, the library's part would conflict with this.
	shell(r, "cd ../lib; git stash -q; sed s/work/reworked/ a >t; mv t a; git commit -qam Reworked; git stash pop -q")
	r.Want(0, "land", id)
	wantInTwo(r, inOne+strings.Replace(inOne, "work", "reworked", 1)+"  \"rows\": [],\n")
}

// held starts a landing, and returns once it has reached a step. It goes on when the file is removed.
func held(r *rig.Rig, id, step string) (cmd *exec.Cmd, file string) {
	file = filepath.Join(r.Root, "hold")
	cmd = r.With("DELEGATE_FAILPOINT="+step+"=hold", "DELEGATE_FAILPOINT_HOLD="+file).Command("land", id)
	if err := cmd.Start(); err != nil {
		r.T.Fatal(err)
	}
	r.UntilFile(file)
	return cmd, file
}

func TestATipThatMovesAtTheLastMomentTakesTheOtherBack(t *testing.T) {
	t.Parallel()
	r, id := inTwo(t)
	cmd, file := held(r, id, "land_move_noted")
	shell(r, "git update-ref HEAD $(git commit-tree -p HEAD -m Mine HEAD^{tree})")
	r.Until("it has landed", func() bool { os.Remove(file); return r.Git("log", "-1", "--format=%s") != "Mine" })
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	wantInTwo(r, landedInTwo)
	if log := shell(r, "git -C ../lib reflog"); !strings.Contains(log, "taken back") {
		t.Errorf("the library's reflog is\n%s", log)
	}
}

func TestLandingsWithTheRepositoriesInEitherOrderTakeTurns(t *testing.T) {
	t.Parallel()
	r, id := inTwo(t)
	other := r.Start("-H", "exec", "--cwd", "../lib", "--repo", r.Repo, "--", "touch", "b", "../"+filepath.Base(r.Repo)+"/b")
	r.Collect(other)
	shell(r, "delegate land "+id+" & delegate land -m Other "+other+" && wait $! && test -e b && test -e ../lib/b")
	wantInTwo(r, landedInTwo)
}
