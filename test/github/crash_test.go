//go:build gh

package github

import (
	"os"
	"path/filepath"
	"testing"
)

// Each cell kills the first landing and then that of a second version.
func TestAKillAtAnyStepIsFinishedByLandingAgain(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"pr_noted", "pr_pushed", "pr_arrived", "pr_described"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			id := w.work("Add a", "echo first > a.txt")
			before := w.checkout()
			for _, commits := range []string{"1", "2"} {
				w.With("DELEGATE_FAILPOINT="+step).Want(-1, "land", id, "--pr")
				w.Has(w.row(), "ready", "--pr")
				w.Want(0, "land", "--all", "--pr")
				w.equal(w.pulls()+" "+w.remote("rev-list", "--count", "main.."+w.branch(0)), "1 "+commits)
				w.Has(w.pull(0).Body, w.hub.Tip(project, w.branch(0)))
				if commits == "1" {
					w.rework(id, "echo second > a.txt")
				}
			}
			w.equal(w.remote("show", w.branch(0)+":a.txt"), "second")
			w.equal(w.checkout(), before)
		})
	}
}

func TestAPullRequestThatWasNeverNotedCanStillBeMerged(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.work("Add a", "echo a > a.txt")
	w.With("DELEGATE_FAILPOINT=pr_described").Want(-1, "land", id, "--pr")
	w.merge()
	w.Has(w.Want(0, "land", id, "--pr").Stdout, "on origin/main already")
	w.equal(w.pulls()+" "+w.Want(0, "todo", "--json").Get("rows.#").String(), "1 0")
}

func TestAVersionThatMissesTheMergeGetsANewPullRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.work("Add a", "echo first > a.txt")
	w.Want(0, "land", id, "--pr")
	w.rework(id, "echo second > a.txt")
	hold := filepath.Join(w.Root, "hold")
	land := w.With("DELEGATE_FAILPOINT=pr_noted=hold", "DELEGATE_FAILPOINT_HOLD="+hold).Command("land", id, "--pr")
	if err := land.Start(); err != nil {
		t.Fatal(err)
	}
	w.UntilFile(hold)
	w.merge()
	w.Until("the second pull request", func() bool {
		os.Remove(hold)
		return w.pulls() == "2"
	})
	if err := land.Wait(); err != nil {
		t.Fatal(err)
	}
	w.equal(w.remote("rev-parse", w.branch(1)+"^"), w.hub.Tip(project, "main"))
	w.equal(w.remote("show", w.branch(1)+":a.txt"), "second")
	w.Has(w.row(), "#1001 open")
}
