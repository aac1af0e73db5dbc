package gitstate

import (
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"delegate/journal"
	"delegate/status/gitstate/git"
)

func TestLinkedWorktree(t *testing.T) {
	repo := newRepo(t, seed+"; git worktree add -q ../linked; ln -s linked/d ../short")
	dir := filepath.Dir(repo)
	want := git.Checkout{Root: dir + "/linked", GitDir: repo + "/.git/worktrees/linked", CommonDir: repo + "/.git"}
	if got, _ := git.Locate(dir + "/short"); got != want {
		t.Errorf("%+v", got)
	}
	if got := git.Identity(background, dir+"/short"); got+"\n" != repo+"/.git|"+sh(t, repo, "git rev-parse HEAD") {
		t.Errorf("identity %q", got)
	}
	// Pointing .git elsewhere does not lead the measurement away.
	got, _ := measured(t, dir+"/linked", "echo x >>a; rm .git; git init -q; git add .; git commit -qm x")
	if !got.Complete || strings.Join(got.Paths, " ") != "a" || *got.HeadChanged {
		t.Errorf("%+v", got)
	}
}

func TestIdentity(t *testing.T) {
	const long = `for i in $(seq 600); do printf 'commit refs/heads/main\ncommitter T <> %s +0000\ndata 0\n' $((i + $1)); done | git fast-import --quiet`
	dir := newRepo(t, "git init -q")
	unborn := git.Identity(background, dir)
	var seen []string
	for _, start := range []string{"1000", "2000"} {
		root := sh(t, dir, "rm -rf .git; git init -q; set -- "+start+"; "+long+"; git rev-list --max-parents=0 HEAD")
		for range 2 { // the second comes from the cache
			if got := git.Identity(background, dir); got+"\n" != dir+"/.git|"+root {
				t.Errorf("got %s, want root %s", got, root)
			}
		}
		seen = append(seen, git.Identity(background, dir))
	}
	if !git.SameRepository(unborn, seen[0]) || git.SameRepository(seen[0], seen[1]) || git.SameRepository("", seen[0]) || git.Identity(background, t.TempDir()) != "" {
		t.Errorf("%q and %q", unborn, seen)
	}
}

func TestIdentityFollowsHeadInAShortHistory(t *testing.T) {
	dir := newRepo(t, seed)
	for _, step := range []string{
		":", ":", "git commit -q --amend -m other", "git commit -q --allow-empty -m next; git rev-parse HEAD >.git/shallow", "rm .git/shallow",
		"git checkout -q --orphan new; git commit -qm new", "git pack-refs --all",
	} {
		root := sh(t, dir, step+"; git rev-list --max-parents=0 HEAD")
		if got := git.Identity(background, dir); got+"\n" != dir+"/.git|"+root {
			t.Errorf("after %q: got %s, want root %s", step, got, root)
		}
	}
}

func TestTracked(t *testing.T) {
	dir := newRepo(t, seed+"; mkdir '*' new")
	for folder, want := range map[string]bool{"": true, "d": true, "*": false, "new": false, "missing": false, "..": false} {
		if got, err := Tracked(background, filepath.Join(dir, folder)); got != want || err != nil {
			t.Errorf("%q: %v, %v", folder, got, err)
		}
	}
}

func TestMeasuringLeavesTheRepositoryAlone(t *testing.T) {
	dir := newRepo(t, seed+`; echo x >>a; touch b; printf '#!/bin/sh\ntouch "$0.ran"\n' >.git/spy; chmod +x .git/spy; git config core.fsmonitor "$PWD/.git/spy"`)
	before, store := walk(t, dir+"/.git"), dir+"/runs/1/git"
	for _, name := range []string{"GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY"} {
		t.Setenv(name, t.TempDir())
	}
	base, err := Begin(background, dir, store, Scope{Exclude: []string{dir + "/runs"}})
	check(t, err)
	sh(t, dir, "echo x >>b; echo 1 >runs/1/log")
	got, err := Measure(background, store, nil)
	check(t, err)
	if base.Dirty != 1 || !got.Complete || strings.Join(got.Paths, " ") != "b" || len(got.Visible) != 2 {
		t.Errorf("%+v %+v", base, got)
	}
	if changed := differing(before, walk(t, dir+"/.git")); len(before) == 0 || len(changed) > 0 {
		t.Errorf("of %d files in .git, these changed: %q", len(before), changed)
	}
	sh(t, dir, "echo later >n")
	if again, err := Measure(background, store, nil); err != nil || !reflect.DeepEqual(again, got) {
		t.Errorf("the second time: %+v, %v", again, err)
	}
}

func TestFiltersOfANestedRepositoryDoNotRun(t *testing.T) {
	dir := newRepo(t, seed+"; git init -q n; cd n; echo 1 >f; git add .; git commit -qm n")
	got, _ := measured(t, dir, `for way in clean smudge; do git -C n config filter.a=b.$way "touch '$PWD/../ran'; cat"; done
		git -C n config filter.a=b.required true; echo '* filter=a=b' >n/.git/info/attributes; echo 2 >n/f`)
	if !got.Complete || strings.Join(got.Paths, " ") != "n/f" || journal.Exists(dir+"/../ran") {
		t.Errorf("%+v; the filter ran: %v", got, journal.Exists(dir+"/../ran"))
	}
}
