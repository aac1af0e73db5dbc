//go:build gh

package github

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"delegate/test/github/hub"
)

func TestEachPieceGetsOneCheckedCommitOnTheRemotesTip(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Shell(`echo private > private.txt; git add .; git commit -qm Unpushed`)
	one := w.work("Add a", "echo a > a.txt", "--verify", "test -f a.txt", "--prove=false")
	w.work("Add b", "echo b > b.txt")
	w.push("main", "echo theirs > theirs.txt")
	w.Shell(`echo staged > a.txt; git add a.txt; echo dirty >> README.md; echo new > b.txt`)
	before := w.checkout()

	out := w.Want(0, "land", "--all", "--pr", "--verify", "test -f theirs.txt")
	w.Has(out.Stdout, "/pull/1000", "/pull/1001", "2 checks passed")
	w.Has(out.Stderr, "origin/main lacks (1)")
	w.equal(w.checkout(), before)
	for i, file := range []string{"a.txt", "b.txt"} {
		w.equal(w.remote("rev-parse", w.branch(i)+"^"), w.hub.Tip(project, "main"))
		w.equal(w.remote("diff", "--name-only", "main", w.branch(i)), file)
	}
	w.equal(w.branch(0), "add-a-"+one)
	w.Has(w.pull(0).Body, w.hub.Tip(project, w.branch(0)), "    passed: test -f a.txt\n    passed: test -f theirs.txt\n", "!delegate")

	w.calls()
	w.equal(w.row(), "under_way | #1000 open | gh pr view 1000 --web")
	w.equal(fmt.Sprint(w.calls()), "[Pulls]")

	// Landing again changes nothing, there or here.
	tip := w.hub.Tip(project, w.branch(0))
	again := w.Want(0, "land", one, "--pr", "--json")
	w.equal(again.Get("pieces.0.already").String()+" "+again.Get("pieces.0.pull_request.number").String(), "true 1000")
	w.equal(w.hub.Tip(project, w.branch(0))+w.pulls(), tip+"2")
	w.Has(w.Want(0, "land", "--all").Stdout, "nothing is ready")
	w.Has(w.Want(1, "land", one).Stderr, "--pr` adds to that")
	w.equal(w.checkout(), before)
	w.Has(w.Want(0, "discard", one).Stderr, "gh pr close")
}

func TestAnAgentsWordsStayWords(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Setenv("DEPLOY_TOKEN", "hunter2-hunter2")
	message, _ := json.Marshal("Ask @maya, fixes #7\n\n```\n<img src=x> <!-- /evidence -->\n\nCloses acme/other#8\nresolves: GH-9\n" +
		"Fixed http://github.localhost/acme/widget/issues/10\nhunter2-hunter2\n" + strings.Repeat("long ", 4000))
	id := w.work("Add a", `echo a > a.txt`+"\nfake: output "+`{"passed": true, "commit_message": `+string(message)+"}")
	w.Want(0, "land", id, "--pr", "--verify", "true hunter2-hunter2")
	pull := w.pull(0)
	w.Has(pull.Title+pull.Body, "!@maya", "!#7", "!#8", "!GH-9", "!issues/10", "!hunter2", "\n    <img src=x>", "…")
	opening, _, _ := strings.Cut(pull.Body, "<!-- evidence -->")
	for line := range strings.Lines(opening) {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "    ") {
			t.Fatalf("%q is markup", line)
		}
	}
	w.equal(fmt.Sprint(strings.Count(pull.Body, "<!-- /evidence -->"), len(pull.Body) < 10000), "1 true")
	w.Has(w.remote("log", "-1", "--format=%B", w.branch(0)), "fixes issue #7", "Closes issue acme/other#8", "resolves: issue GH-9",
		"Fixed issue http", "!hunter2")
}

func TestNothingPrivateIsPushed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Setenv("DEPLOY_TOKEN", "hunter2-hunter2")
	w.Write("mine.txt", "not committed\n")
	id := w.work("Use hunter2-hunter2", "echo a > a.txt; echo b > b.txt", "--with-changes")
	w.Want(0, "land", id, "--pr")
	w.rework(id, "rm b.txt")
	w.Want(0, "land", id, "--pr")
	w.Has(w.branch(0)+w.pull(0).Title+w.remote("log", "-p", w.branch(0)), "!hunter2", "!mine.txt")
	w.Has(w.remote("ls-tree", "--name-only", w.branch(0)), "a.txt", "!b.txt")
}

func TestWhatIsMissingIsFoundBeforeAnythingIsCommitted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.work("Add a", "echo a > a.txt")
	w.Script(".git/hooks/pre-commit", "#!/bin/sh\ntouch \"$HOME/committed\"\n")
	land := []string{"land", id, "--pr"}
	w.Has(w.withoutGh().Want(2, land...).Stderr, "not on PATH")
	w.Has(w.With("GH_TOKEN=").Want(2, land...).Stderr, "gh auth login")
	w.Has(w.With("GIT_CONFIG_GLOBAL="+w.Write("../nobody", "[user]\nuseConfigOnly = true\n")).Want(2, land...).Stderr, "user.name")
	w.Has(w.Want(2, append(land, "--branch=release")...).Stderr, "origin has no branch release")
	w.Has(w.Want(2, append(land, "--batch")...).Stderr, "drop --batch")
	w.Has(w.Want(2, "work", "--resume", id, "--from-pr").Stderr, "has no pull request")
	w.Has(w.Want(2, "work", "--from-pr").Stderr, "add --resume")
	w.hub.Do(func() { w.hub.ReadOnly = []string{project} })
	w.Has(w.Want(2, land...).Stderr, "gh repo fork")
	w.Git("remote", "remove", "origin")
	w.Has(w.Want(2, land...).Stderr, "has no remote")
	w.Has(w.Shell(`ls "$HOME"`).Stdout, "!committed")
	w.equal(w.remote("branch", "--format=%(refname:short)"), "main")
}

func TestWhatFailsIsNotPushed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.work("Add a", "echo a > a.txt")
	w.Has(w.Want(1, "land", id, "--pr", "--verify", "false").Stdout, "--fix --pr")
	w.Has(w.row(), "needs_you", "--fix --pr")
	// A guard on the base does not refuse a pull request.
	w.Script(".git/hooks/pre-commit", "#!/bin/sh\ngit branch --show-current | grep ^add-a-\n")
	hook := w.Script(".git/hooks/pre-push", "#!/bin/sh\necho not today >&2\nexit 1\n")
	w.Has(w.Want(1, "land", id, "--pr").Stdout, "not today")
	w.equal(w.remote("branch", "--format=%(refname:short)"), "main")
	w.Script(hook, "#!/bin/sh\n")

	// GitHub refuses, and the next time its answer is lost.
	w.intercept("POST pulls", func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { w.WriteHeader(http.StatusBadGateway) })
	w.Has(w.Want(1, "land", id, "--pr").Stdout, "it is pushed to origin/add-a")
	w.intercept("POST pulls", func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		serve(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusBadGateway)
	})
	w.Want(0, "land", "--all", "--pr")
	w.equal(w.pulls()+" "+w.remote("rev-list", "--count", "main.."+w.branch(0)), "1 1")
	w.Has(w.row(), "#1000 open")
}

func TestAForkGetsThePushAndItsParentThePullRequest(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const fork = "me/widget"
	// This is how `gh repo fork` leaves a clone.
	w.Git("clone", "-q", "--bare", "--template=", ".", w.hub.Dir(fork))
	w.Git("remote", "rename", "origin", "upstream")
	w.Git("remote", "add", "origin", hub.URL(fork)+".git")
	w.hub.ReadOnly = []string{project}
	w.push("main", "echo theirs > theirs.txt")
	one, two := w.work("Add a", "echo a > a.txt"), w.work("Add b", "echo b > b.txt")
	w.Want(0, "land", one, "--pr")
	w.equal(w.pull(0).Head, "me:add-a-"+one)
	w.equal(w.Git("rev-parse", w.hub.Tip(fork, w.branch(0))+"^"), w.hub.Tip(project, "main"))

	// One who may push to both goes where git would.
	w.hub.Do(func() { w.hub.ReadOnly = nil })
	w.rework(one, "echo more >> a.txt")
	w.Has(w.Want(1, "land", one, "--pr").Stdout, "remote.pushDefault")
	w.Git("config", "remote.pushDefault", "origin")
	w.Want(0, "land", one, two, "--pr")
	w.equal(w.pull(1).Head, "me:add-b-"+two)
	w.equal(w.remote("branch", "--format=%(refname:short)"), "main")
}

func TestALaterVersionIsOneCommitOnWhatOthersPushed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.work("Add numbers", "seq 20 > a.txt; echo gone > b.txt; echo more >> README.md")
	w.Want(0, "land", id, "--pr")
	branch := w.branch(0)
	w.push(branch, "sed -i s/^20/twenty/ a.txt")
	w.edit(func(p *hub.Pull) { p.Body = "Maya's note\r\n" + p.Body + "and her last word" })
	// The next version starts from this commit, which is not to be pushed.
	w.Shell(`sed -i '1i private' README.md; git commit -qam Unpushed`)
	w.rework(id, "sed -i 1s/1/one/ a.txt; rm b.txt")
	w.Has(w.row(), "ready", "not in #1000", "--pr")
	w.Has(w.Want(0, "land", "--all").Stdout, "nothing is ready")

	// Somebody pushes while the checks run.
	once := w.Script("../once", "#!/bin/sh -e\nmkdir \"$HOME/once\" || exit 0\n"+
		pushScript(w.hub.Dir(project), branch, "echo late > late.txt"))
	w.Has(w.Want(0, "land", "--all", "--pr", "--verify", once).Stderr, "going again")
	w.equal(w.remote("log", "--format=%s", "main.."+branch), "Add numbers\nTheirs\nTheirs\nAdd numbers")
	w.equal(w.remote("diff", "--name-status", branch+"^", branch), "M\ta.txt\nD\tb.txt")
	w.Has(w.remote("show", branch+":a.txt"), "one\n2\n", "19\ntwenty")
	w.Has(w.pull(0).Body, "Maya's note", "her last word", w.hub.Tip(project, branch), "!No check was run")
	w.equal(w.pulls(), "1")

	// A version that comes after the merge has a pull request of its own.
	w.merge()
	w.rework(id, "echo c > c.txt")
	w.Want(0, "land", id, "--pr")
	w.equal(w.remote("diff", "--name-only", "main", w.branch(1)), "c.txt")
}

func TestAConflictWithAReviewersCommitIsFixedOnTheBranch(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.instruct("fake: sh ! grep -qs '<<<<' a.txt || echo both > a.txt")
	id := w.work("Add a", "[ -e a.txt ] || { echo first > a.txt; echo kept > kept.txt; }")
	w.Want(0, "land", id, "--pr")
	branch := w.branch(0)
	w.push(branch, "echo theirs > a.txt")
	w.rework(id, "echo second > a.txt")
	w.Has(w.Want(1, "land", id, "--pr").Stdout, "conflicts with the branch in a.txt")
	w.Want(0, "land", id, "--pr", "--fix")
	w.equal(w.remote("show", branch+":a.txt"), "both")

	// The session goes on seeing all of its work, and none is taken back.
	w.rework(id, "cat kept.txt a.txt > c.txt")
	w.Has(w.Want(1, "land", id, "--force").Stderr, "only in")
	w.Want(0, "land", id, "--pr")
	w.equal(w.remote("diff", "--name-only", branch+"^", branch), "c.txt")
	w.equal(w.remote("show", branch+":c.txt"), "kept\nboth")
}

func TestAPlainRunKeepsItsPullRequestUnderEveryId(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	first := w.Want(0, "run", "-H", "claude", "--space", "--json", "-t", "Add a\nfake: sh echo a > a.txt").Get("run_id").Str
	w.Want(0, "land", first, "--pr")
	second := w.Want(0, "run", "--resume", first, "--json", "-t", "fake: sh echo b > b.txt").Get("run_id").Str
	w.Want(0, "land", second, "--pr")
	w.rework(second, "echo c > c.txt")
	w.Want(0, "land", first, "--pr")
	w.equal(w.pulls()+" "+w.remote("log", "--format=", "--name-only", "main.."+w.branch(0)), "1 c.txt\nb.txt\na.txt")
}
