package space

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/apply"
)

const dirt = `; echo more >>a; git add a; echo again >>a; rm b; mkdir -p u/v; echo 1 >u/v/w; chmod +x d/c; ln -s a link`

var force = ReleaseOptions{
	InUse:   func([]string) bool { return false },
	Changes: func([]string) (change.Set, error) { return change.Set{}, nil },
	Force:   true,
}

func noTrace(t *testing.T, repo string) {
	t.Helper()
	equal(t, sh(t, repo, `git branch --format='%(refname)'; ls .git/worktrees 2>/dev/null || true; find .git -name '*.lock'`), "refs/heads/main\n")
	c, _ := git.Locate(repo)
	s, err := repoFolderOf(c)
	check(t, err)
	equal(t, sh(t, string(s), `find . -mindepth 1 -name .locks -prune -o ! -name '.*' -print`), "")
}

func TestPlan(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, seed+"; git branch taken")
	space, dir, err := Plan(background, Request{Dir: repo + "/d", ID: "x-1", Task: "Fix the $(parser): it drops 한글 and other long words"})
	check(t, err)
	equal(t, space.Name+" "+space.Branch+" "+space.Base+"\n", "x-1 delegate/fix-the-parser-it-drops-and-x-1 "+sh(t, repo, "git rev-parse HEAD"))
	if dir != space.Path+"/d" || journal.Exists(filepath.Dir(space.Path)) {
		t.Errorf("dir %s; or Plan made something", dir)
	}
	for words, r := range map[string]Request{
		"is in none":           {Dir: t.TempDir()},
		"has none yet":         {Dir: newRepo(t, "git init -q")},
		"cannot name":          {Dir: repo, Name: "../x"},
		"starting with":        {Dir: repo, Name: ".records"},
		"unknown placeholder":  {Dir: repo, Branch: "x/{name}"},
		"does not take":        {Dir: repo, Branch: "a b"},
		"as a branch name":     {Dir: repo, Branch: "-f"},
		`"taken" exists`:       {Dir: repo, Branch: "taken/{id}"},
		"names no commit":      {Dir: repo, Base: "--all"},
		"give a branch":        {Dir: repo, Base: "main\nmain"},
		"not in the work tree": {Dir: repo + "/.git"},
	} {
		r.ID = "x-2"
		_, _, err := Plan(background, r)
		refused(t, err, contracts.ExitUsage, words)
	}
}

func TestSixteenAtOnceStartFromWhatTheUserSees(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, seed+dirt+`; for h in post-checkout reference-transaction post-index-change; do printf '#!/bin/sh\ntouch %s/hooked\n' "$PWD" >.git/hooks/$h; chmod +x .git/hooks/$h; done`)
	want, index := tree(t, repo), sh(t, repo, "cksum .git/index .git/config")
	var group errgroup.Group
	spaces := make([]*Made, 16)
	for i := range spaces {
		group.Go(func() (err error) {
			if spaces[i], err = planAndMake(Request{Dir: repo}, MakeOptions{}); err != nil {
				return err
			}
			return spaces[i].Ready()
		})
	}
	check(t, group.Wait())
	if all, _ := List(repo); len(all) != 16 {
		t.Fatalf("%d spaces are listed", len(all))
	}
	for _, made := range spaces {
		equal(t, tree(t, made.Path), want)
		equal(t, sh(t, made.Path, "git branch --show-current; git diff --cached --name-only"), made.Branch+"\n")
		group.Go(func() error { _, err := Release(background, made.Path, force); return err })
	}
	check(t, group.Wait())
	noTrace(t, repo)
	equal(t, tree(t, repo)+sh(t, repo, "cksum .git/index .git/config"), want+index)
}

func TestCleanBaseAndInclusion(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, seed+`; echo 2 >b; git commit -qam two; echo dirt >u; mkdir -p deps/x deps/cache deps/runs empty; echo s >.env; echo l >x.log
		echo m >deps/x/m; echo c >deps/cache/c; echo r >deps/runs/r; ln -s x/m deps/l; chmod 600 .env; printf '\357\273\277.env\r\n# x\r\ndeps/*\r\n!deps/cache\r\nu\r\n' >.worktreeinclude`)
	made := ready(t, Request{Dir: repo + "/empty", Base: "HEAD~"}, MakeOptions{Exclude: []string{repo + "/deps/runs"}})
	equal(t, sh(t, made.Dir, "cd ..; git status --porcelain; cat b; ls -l .env | cut -c1-10; find deps *.log ! -type d 2>/dev/null | sort"), "b\n-rw-------\ndeps/l\ndeps/x/m\n")
	sh(t, made.Path, "echo 1 >new.log")
	check(t, Leave(background, made.Path, made.record.Runs[0], nil))
	done, err := Release(background, made.Path, force)
	check(t, err)
	equal(t, strings.Join(done.Dropped, " "), "new.log")
}

func TestNamedSpaceIsMadeOnce(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, seed)
	first, err := planAndMake(Request{Dir: repo, Name: "n"}, MakeOptions{})
	check(t, err)
	var second *Made
	var group errgroup.Group
	group.Go(func() (err error) {
		second, err = planAndMake(Request{Dir: repo, Name: "n"}, MakeOptions{})
		return err
	})
	sh(t, first.Path, "echo setup >s")
	check(t, errors.Join(first.Ready(), first.Discard(), group.Wait(), second.Discard()))
	r, err := Find(first.Path, "n")
	check(t, err)
	if !first.Fresh || second.Fresh || second.Path != first.Path || second.Branch != first.Branch || len(r.Runs) != 2 || !journal.Exists(first.Path+"/s") {
		t.Errorf("first %+v, second %+v, record %+v", first, second, r)
	}
	if other := ready(t, Request{Dir: newRepo(t, seed), Name: "n"}, MakeOptions{}); !other.Fresh {
		t.Error("a name reached across repositories")
	}
}

func TestHalfMadeSpacesAreRemoved(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, seed)
	made, err := planAndMake(Request{Dir: repo}, MakeOptions{})
	check(t, err)
	sh(t, made.Path, "mkdir -p locked/in; chmod 500 locked")
	check(t, made.Discard())
	noTrace(t, repo)

	signal, home := filepath.Join(t.TempDir(), "made"), repoFolder(filepath.Dir(made.Path))
	killWhen(t, signal, "make", repo, signal, func() {
		if check(t, home.sweep(background)); !journal.Exists(string(home) + "/victim/a") {
			t.Error("a living maker's space was swept")
		}
	})
	check(t, Sweep(background))
	check(t, home.sweep(background))
	noTrace(t, repo)

	// The filter tells when the checkout is under way.
	sh(t, repo, `git config filter.slow.smudge "touch '`+signal+`2'; sleep 600"; echo 'b filter=slow' >.git/info/attributes`)
	space, _, err := Plan(background, Request{Dir: repo, ID: "slow"})
	check(t, err)
	ctx, cancel := context.WithCancel(background)
	defer cancel()
	go func() { sh(t, repo, "until [ -e '"+signal+"2' ]; do sleep 0.01; done"); cancel() }()
	if _, err := Make(ctx, MakeOptions{Space: space, Dir: repo, Clean: true}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	noTrace(t, repo)
}

func TestBranchMadeAfterThePlanIsLeftAlone(t *testing.T) {
	t.Parallel()
	repo := newRepo(t, seed)
	space, _, err := Plan(background, Request{Dir: repo, ID: "x", Branch: "mine"})
	check(t, err)
	sh(t, repo, "git branch mine")
	_, err = Make(background, MakeOptions{Space: space, Dir: repo})
	refused(t, err, contracts.ExitUsage, "exists")
	sh(t, repo, "git rev-parse --verify mine")
}

func TestStartingTreeOutlivesEditsAndTravels(t *testing.T) {
	t.Parallel()
	repo, store, far := newRepo(t, seed+dirt+"; rm -r d; echo file >d; git init -q inner; echo i >inner/i"), t.TempDir(), t.TempDir()
	_, err := gitstate.Capture(background, repo, "", store, nil)
	check(t, err)
	want := tree(t, repo)
	sh(t, repo, "git clone -q . ../far; rm -rf inner u; git commit -qam later")
	check(t, os.Rename(change.StoreFile(store), change.StoreFile(far)))
	first := ready(t, Request{Dir: repo + "/../far"}, MakeOptions{Start: far})
	equal(t, tree(t, first.Path), want)

	set, _ := work(t, first.Path, "edit 1s/.*/one/ a; rm link")
	second := ready(t, Request{Dir: repo}, MakeOptions{Start: far, Sets: []change.Set{set}})
	equal(t, tree(t, second.Path)+second.Base, tree(t, first.Path)+first.Base)
}

func TestRelease(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, run, checks, later string
		apply, rejoin, active    bool
		refusal                  string
		branchKept               bool
	}{
		{name: "untouched", run: "true", checks: "echo 1 >coverage; echo 1 >>a"},
		{name: "unapplied", run: "echo 1 >>a", refusal: "unapplied work (a)"},
		{name: "applied", run: "echo 1 >>a", checks: "echo 2 >>a", apply: true},
		{name: "copied by hand", run: "echo 1 >n", later: `cp n "$(git rev-parse --git-common-dir)/.."`},
		{name: "edited later", run: "true", later: "echo 1 >mine", refusal: "ended (mine)"},
		{name: "edited between runs", run: "true", later: "echo 1 >mine", rejoin: true, refusal: "between its runs"},
		{name: "never left", run: "true", active: true, refusal: "never recorded"},
		{name: "own commits", run: "echo 1 >>a; git commit -qam x", apply: true, branchKept: true},
		{name: "inner repository", run: "git init -q in", refusal: "history no patch holds (in)"},
		{name: "link replaced", run: "rm .git; git init -q", refusal: "cannot be compared"},
		{name: "folder deleted", run: "true", later: `rm -rf "$PWD"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			repo := newRepo(t, seed+dirt)
			made := ready(t, Request{Dir: repo}, MakeOptions{})
			set, _ := work(t, made.Path, c.run)
			sh(t, made.Path, c.checks)
			if !c.active {
				check(t, Leave(background, made.Path, made.record.Runs[0], nil))
				sh(t, made.Path, c.later)
				check(t, Leave(background, made.Path, made.record.Runs[0], nil))
			}
			if c.rejoin {
				_, err := Join(background, made.Path, "next")
				check(t, errors.Join(err, Leave(background, made.Path, "next", nil)))
			}
			if c.apply {
				_, err := apply.Apply(background, "id", set, repo, false)
				check(t, errors.Join(err, RecordApplied(background, made.Path, set)))
				sh(t, repo, "echo rewritten >a")
			}
			_, err := Release(background, made.Path, ReleaseOptions{InUse: func([]string) bool { return true }, Force: true})
			refused(t, err, contracts.ExitUsage, "in use")
			check(t, Retain(background, made.Path, true))
			_, err = Release(background, made.Path, ReleaseOptions{InUse: force.InUse, KeepRetained: true})
			refused(t, err, contracts.ExitUsage, "retained")

			done, err := Release(background, made.Path, ReleaseOptions{InUse: force.InUse, Changes: func([]string) (change.Set, error) { return set, nil }})
			if c.refusal != "" {
				refused(t, err, contracts.ExitUsage, c.refusal)
				done, err = Release(background, made.Path, force)
			}
			check(t, err)
			if done.BranchKept != c.branchKept {
				t.Fatalf("%+v", done)
			} else if done.BranchKept {
				sh(t, repo, "git branch -qD "+done.Branch)
			}
			noTrace(t, repo)
			_, err = Join(background, made.Path, "late")
			refused(t, err, contracts.ExitUsage, "released")
		})
	}
}
