package gitstate

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

func wantGap(t *testing.T, got contracts.Changes, words string) {
	t.Helper()
	if got.Complete || !strings.Contains(strings.Join(got.Gaps, "\n"), words) {
		t.Errorf("complete %v with gaps %q, want one with %q", got.Complete, got.Gaps, words)
	}
}

func TestUnknownIsNeverClean(t *testing.T) {
	for _, c := range []struct {
		name, before, run, gap string
		paths                  []string
		needs                  string
	}{
		{name: "repository deleted", run: "rm -rf .git", gap: "could not be read"},
		{name: "tree deleted", run: `rm -rf "$PWD"`, gap: "could not be read"},
		{name: "index damaged", run: "echo junk >.git/index", gap: "could not be read"},
		{name: "damaged before", before: "mv .git/HEAD ../HEAD", run: "mv ../HEAD .git", gap: "not a git repository"},
		{name: "another's repository", before: "chown -R 12345 .", run: "echo x >>a", gap: "dubious ownership", needs: "root"},
		{name: "fifo", run: "rm b; mkfifo b", gap: "b could not be read", paths: []string{"b"}},
		{name: "object lost", run: "rm -f .git/objects/$(git rev-parse :b | sed 's|..|&/|'); echo x >>a; echo x >>b; echo x >>d/c", gap: "git's copy of b", paths: []string{"a", "b", "d/c"}},
		{name: "hidden by info/exclude", run: "echo n >>.git/info/exclude; echo 1 >n", gap: "info/exclude", paths: []string{}},
		{name: "unreadable file", before: "echo 1 >u; chmod 0 u", run: "echo x >>a", gap: "u could not be read", paths: []string{"a"}, needs: "user"},
		{name: "unreadable folder", run: "mkdir u; chmod 0 u", gap: "could not open directory", paths: []string{}, needs: "user"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.needs != "" && (c.needs == "root") != (os.Geteuid() == 0) {
				t.Skip("needs to run as " + c.needs)
			}
			t.Parallel()
			dir := newRepo(t, seed+"\n"+c.before)
			got, store := measured(t, dir, c.run)
			wantGap(t, got, c.gap)
			if !reflect.DeepEqual(got.Paths, c.paths) || (got.HeadChanged == nil) != (c.paths == nil) {
				t.Errorf("%+v", got)
			}
			set, err := change.Load(store)
			if errors.Is(err, change.ErrUnmeasured) != (c.paths == nil) || len(set.Gaps) == 0 {
				t.Errorf("Load: %v, gaps %q", err, set.Gaps)
			}
			if c.name == "object lost" && !reflect.DeepEqual(got.Omitted, []string{"b"}) {
				t.Errorf("omitted %q", got.Omitted)
			}
		})
	}
}

func TestNoRepository(t *testing.T) {
	dir := newRepo(t, "mkdir .git")
	if got, _ := measured(t, dir, "git init -q; echo 1 >a"); !reflect.DeepEqual(got, contracts.Changes{}) {
		t.Errorf("%+v", got)
	}
}

func TestIgnoredWorkingDirectory(t *testing.T) {
	got, _ := measured(t, newRepo(t, seed+"; mkdir -p x.log/in")+"/x.log/in", "echo 1 >n")
	wantGap(t, got, "is ignored")
}

func TestGitThatHangs(t *testing.T) {
	dir, store := newRepo(t, seed), t.TempDir()
	_, err := Begin(background, dir, store, Scope{})
	check(t, err)
	sh(t, dir, "mkfifo d/.gitignore")
	ctx, cancel := context.WithTimeout(background, 50*time.Millisecond)
	defer cancel()
	if _, err := Measure(ctx, store, nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Skipf("this git does not wait on a FIFO: %v", err)
	}
	defer func(limit time.Duration) { git.ProbeLimit = limit }(git.ProbeLimit)
	git.ProbeLimit = 50 * time.Millisecond
	got, err := Measure(background, store, nil)
	check(t, err)
	wantGap(t, got, "did not finish")
}

func TestWithoutGit(t *testing.T) {
	dir, store := newRepo(t, seed+"; echo x >>b; echo 1 >u"), t.TempDir()
	t.Setenv("PATH", t.TempDir())
	base, err := Begin(background, dir, store, Scope{})
	check(t, err)
	check(t, errors.Join(os.WriteFile(dir+"/a", nil, 0o644), os.WriteFile(dir+"/n", nil, 0o644)))
	got, err := Measure(background, store, nil)
	check(t, err)
	wantGap(t, got, "git is not installed")
	if tracked, _ := Tracked(background, dir+"/d"); !tracked || base.Dirty != 2 || strings.Join(got.Paths, " ") != "a n" || *got.HeadChanged || *got.IndexChanged {
		t.Errorf("%v %+v %+v", tracked, base, got)
	}
}

func TestDamagedStore(t *testing.T) {
	store := t.TempDir()
	_, err := Begin(background, newRepo(t, seed), store, Scope{})
	check(t, err)
	check(t, os.Truncate(filepath.Join(store, baselineFile), 40))
	got, err := Measure(background, store, nil)
	check(t, err)
	wantGap(t, got, "damaged")
}
