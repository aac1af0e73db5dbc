package gitstate

import (
	"slices"
	"strings"
	"testing"

	"delegate/journal"
	"delegate/status/gitstate/git"
)

func TestAFailureGivesGitsOwnCause(t *testing.T) {
	t.Parallel()
	c, _ := git.Locate(newRepo(t, seed+`; git config filter.f.clean 'echo the key is locked >&2; false'
		git config filter.f.required true; echo 'b filter=f' >.gitattributes; echo more >>b`))
	for cause, args := range map[string][]string{
		"the key is locked":        {"add", "b"},
		"clean filter 'f' failed":  {"add", "b"},
		"unknown option `no-such'": {"init", "--no-such"},
		"option: --no-such":        {"--no-such", "status"},
		"exit status 1":            {"config", "no.such"},
	} {
		if _, err := c.Git(background, args...); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "usage") {
			t.Errorf("git %v: %v, want %q", args, err, cause)
		}
	}
}

func TestNoFilterRunsFromAnySettingsOfANestedRepository(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"--local", "--worktree", "--file=.git/included"} {
		dir := newRepo(t, seed+`; git init -q n; cd n; echo 1 >f; git add f; git commit -qm 1
			git config extensions.worktreeConfig true; git config include.path included`)
		got, _ := measured(t, dir, `cd n; for way in clean smudge; do git config `+where+` filter.a.$way "touch '$PWD/../../ran'; cat"; done
			git config `+where+` filter.a.required true; echo '* filter=a' >.git/info/attributes; echo 2 >f`)
		if !slices.Equal(got.Paths, []string{"n/f"}) || journal.Exists(dir+"/../ran") {
			t.Errorf("%s: %+v; the filter ran: %v", where, got, journal.Exists(dir+"/../ran"))
		}
	}
}
