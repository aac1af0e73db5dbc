// Package branch moves a branch, and with it the index and the files of whichever worktree has it checked out.
// What the user has staged or changed there stays.
package branch

import (
	"context"
	"path/filepath"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// Ref is the full name of a branch.
func Ref(name string) string { return "refs/heads/" + name }

// CheckName refuses a name that no branch has or could have.
func CheckName(ctx context.Context, c git.Checkout, name string) error {
	if _, err := c.Git(ctx, "check-ref-format", Ref(name)); err != nil || name == "HEAD" || name == "@" || name[0] == '-' {
		return contracts.Refusef("--branch gives %.220q, which git does not take as a branch's name; choose another", name)
	}
	top, _, _ := strings.Cut(name, "/")
	refs, err := c.Git(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", Ref(top))
	for other := range strings.FieldsSeq(refs) {
		if other != name && (git.Name(other).Under(git.Name(name)) || git.Name(name).Under(git.Name(other))) {
			return contracts.Refusef("there can be no branch %s, because the branch %s exists; choose another", name, other)
		}
	}
	return err
}

// CheckIdle refuses a checkout that is in the middle of a rebase, a merge or the like.
func CheckIdle(c git.Checkout) error {
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick"}, {"BISECT_START", "bisect"},
	} {
		if journal.Exists(filepath.Join(c.GitDir, sign[0])) {
			return contracts.Refusef("%s is in the middle of a `git %s`; finish or abort that, then land again",
				git.Printable(c.Root), sign[1])
		}
	}
	return nil
}

// Holder returns the worktree of c's repository that has the branch checked out, or nil. It refuses one that is not idle.
func Holder(ctx context.Context, c git.Checkout, name string) (*git.Checkout, error) {
	if holds(ctx, c, name) {
		return &c, CheckIdle(c)
	}
	list, err := c.Git(ctx, "worktree", "list", "--porcelain")
	for entry := range strings.SplitSeq(list, "\n\n") {
		root, _, _ := strings.Cut(strings.TrimPrefix(entry, "worktree "), "\n")
		other, there := git.At(disk.RealPath(root))
		if there && holds(ctx, other, name) {
			return &other, CheckIdle(other)
		}
		if !there && strings.Contains(entry+"\n", "\nbranch "+Ref(name)+"\n") {
			return nil, contracts.Refusef("the branch %s is checked out in %q, which cannot be reached; bring it back, "+
				"or run `git worktree prune`", name, root)
		}
	}
	return nil, err
}

// holds counts a branch that a rebase or a bisection has left, and will come back to.
func holds(ctx context.Context, c git.Checkout, name string) bool {
	read := func(file string) string { return git.ReadSmall(filepath.Join(c.GitDir, file)) }
	return c.Branch(ctx) == name || read("BISECT_START") == name ||
		read("rebase-merge/head-name") == Ref(name) || read("rebase-apply/head-name") == Ref(name)
}
