//go:build gh

package github

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"delegate/test/github/hub"
)

func TestTodoFollowsAPullRequestToItsEnd(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.work("Add a", "echo a > a.txt")
	w.Has(w.row(), "ready")
	w.equal(fmt.Sprint(w.calls()), "[]")
	w.Want(0, "land", id, "--pr")
	fromPull := " | delegate work --resume " + id + " --from-pr"

	w.checks(hub.Check{ID: 1, Name: "test"})
	w.equal(w.row(), "under_way | #1000 checks pending | gh pr checks 1000 --watch")
	w.checks(hub.Check{ID: 1, Name: "test", Conclusion: "FAILURE"})
	w.equal(w.row(), "needs_you | #1000 checks failing"+fromPull)

	w.calls()
	w.Has(w.Want(0, "__complete", "land", "").Stdout+fmt.Sprint(w.calls()), "[]")

	// Without GitHub it has what was last seen.
	w.Has(w.withoutGh().Want(0, "todo").Stdout, "#1000 checks failing (last seen)")
	w.intercept("Pulls", func(_ http.ResponseWriter, r *http.Request, _ http.HandlerFunc) { <-r.Context().Done() })
	w.Has(w.Want(0, "todo", "--json").Get("rows.0.pull_request").Raw, "checks_failing", "did not answer in time")
	w.intercept("", nil)

	w.checks(hub.Check{ID: 1, Name: "test", Conclusion: "SUCCESS"})
	review := func(author, state string) {
		w.edit(func(p *hub.Pull) { p.Reviews = append(p.Reviews, hub.Review{Author: author, State: state}) })
	}
	review("stranger", "CHANGES_REQUESTED")
	w.Has(w.row(), "#1000 open")
	review("maya", "CHANGES_REQUESTED")
	w.equal(w.row(), "needs_you | #1000 changes asked"+fromPull)
	review("maya", "APPROVED")
	w.equal(w.row(), "needs_you | #1000 approved | gh pr merge 1000")
	w.equal(w.Want(0, "todo", "--all", "--json").Get("rows.0.next").Str, "gh pr merge "+hub.URL(project)+"/pull/1000")
	w.edit(func(p *hub.Pull) { p.Conflicts = true })
	w.Has(w.row(), "needs_you | #1000 conflicts")
	w.edit(func(p *hub.Pull) { p.State = "CLOSED" })
	w.equal(w.row(), "needs_you | #1000 closed | delegate discard "+id)
	w.Has(w.Want(1, "land", id, "--pr").Stdout, "gh pr reopen 1000")
	w.Has(w.Want(2, "work", "--resume", id, "--from-pr").Stderr, "is closed")

	w.merge()
	w.Has(w.Want(0, "todo").Stdout, "Nothing to do")
	item := w.Want(0, "status", id, "--json").Get("items.0")
	w.equal(item.Get("state").Str+" "+item.Get("commit").Str, "landed "+w.hub.Tip(project, "main"))
	w.calls()
	w.Want(0, "todo")
	w.equal(fmt.Sprint(w.calls()), "[]")
}

func TestTheSessionHearsOnlyThoseWhoMayWrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.work("Add a", "echo a > a.txt")
	w.Want(0, "land", id, "--pr")
	w.edit(func(p *hub.Pull) {
		p.Reviews = []hub.Review{{Author: "stranger", State: "CHANGES_REQUESTED", Body: "EVIL review"}}
		p.Threads = []hub.Thread{{Path: "a.txt", Line: 1, Comments: []hub.Review{{Author: "stranger", Body: "EVIL thread"}}}}
	})
	w.Has(w.Want(2, "work", "--resume", id, "--from-pr").Stderr, "no failing check and no open comment", "2 left out")

	// What matters is on the last page of each list.
	stamped := func(lines ...string) string {
		return "2026-01-02T03:04:05.1234567Z " + strings.Join(lines, "\n2026-01-02T03:04:05.1234567Z ") + "\n"
	}
	log := stamped("FIRST line") + strings.Repeat(stamped("noise"), 20000) +
		stamped("\x1b[31mFAIL\x1b[0m want 1, with "+hub.Token, "##[error]Process completed with exit code 1.", "CLEANUP")
	var checks []hub.Check
	for i := range 100 {
		checks = append(checks, hub.Check{ID: i + 1, Name: fmt.Sprint("job ", i), Conclusion: "SUCCESS"})
	}
	w.checks(append(checks,
		hub.Check{ID: 201, Name: "test", Conclusion: "FAILURE", Log: log}, hub.Check{ID: 202, Name: "expired", Conclusion: "FAILURE"},
		hub.Check{ID: 203, Name: "flaky", Conclusion: "FAILURE", Log: "RERUN"}, hub.Check{ID: 204, Name: "flaky", Conclusion: "SUCCESS"},
		hub.Check{Name: "coverage", Conclusion: "FAILURE", Log: "down by 3%"})...)
	w.edit(func(p *hub.Pull) {
		for range 110 {
			p.Reviews = append(p.Reviews, hub.Review{Author: "noor", State: "COMMENTED", Body: "SETTLED"})
			p.Threads = append(p.Threads, hub.Thread{Resolved: true, Comments: []hub.Review{{Author: "maya", Body: "RESOLVED"}}})
			p.Threads[0].Comments = append(p.Threads[0].Comments, hub.Review{Author: "stranger", Body: "EVIL reply"})
		}
		p.Threads[0].Comments = append(p.Threads[0].Comments, hub.Review{Author: "maya", Body: "Last reply"})
		p.Threads = append(p.Threads, hub.Thread{Path: "b.txt", Line: 7, Comments: []hub.Review{
			{Author: "noor", Body: "```\nRename it"}, {Author: "maya", State: "PENDING", Body: "DRAFT"},
		}})
		p.Reviews = append(p.Reviews, hub.Review{Author: "noor", State: "APPROVED"},
			hub.Review{Author: "maya", State: "CHANGES_REQUESTED", Body: "Needs a test"})
	})
	out := w.Want(0, "work", "--resume", id, "--from-pr", savePrompt+"\nfake: sh echo b > b.txt")
	w.Has(out.Stderr, "failing checks 3, comments 3", "may not write to the repository: 112 left out", "does not give: 1")
	_, data, _ := strings.Cut(w.prompt(), "``````data\n")
	data, _, _ = strings.Cut(data, "``````")
	w.Has(data, "CI / test", "noise\nFAIL want 1, with [REDACTED]\n##[error]", "CI / expired", "down by 3%",
		"Review by maya:\nNeeds a test", "maya on a.txt, line 1:\nLast reply", "noor on b.txt, line 7:\n```\nRename it")
	w.Has(w.prompt(), "!EVIL", "!RESOLVED", "!SETTLED", "!DRAFT", "!RERUN", "!CLEANUP", "!FIRST line", "!\x1b")

	// Once it is pushed, the review has been answered, and it is the reviewers' turn.
	w.Want(0, "land", id, "--pr")
	w.equal(w.pulls()+" "+w.remote("rev-list", "--count", "main.."+w.branch(0)), "1 2")
	w.Has(w.row(), "under_way | #1000 open")
	w.edit(func(p *hub.Pull) { p.Threads = nil })
	w.Has(w.Want(2, "work", "--resume", id, "--from-pr").Stderr, "no open comment")

	w.edit(func(p *hub.Pull) {
		for range 30 {
			p.Reviews = append(p.Reviews, hub.Review{Author: "maya", State: "COMMENTED", Body: strings.Repeat("word ", 10000)})
		}
	})
	w.Has(w.Want(0, "work", "--resume", id, "--from-pr", savePrompt).Stderr, "comments 10", "no room until others are resolved: 20")
	w.Has(w.prompt(), "!cut here")
}
