package worktree

import (
	"context"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate/git"
)

// BlockingRefs returns the refs that would keep git from making the branch: a branch
// cannot also be a folder of branches.
func BlockingRefs(branch string) []string {
	refs := []string{"refs/heads/" + branch}
	for parent := range git.Name(branch).Parents() {
		refs = append(refs, "refs/heads/"+string(parent))
	}
	return refs
}

// CheckFree refuses a branch, given the commit of each of its BlockingRefs.
func CheckFree(branch string, commits []string) error {
	for i, ref := range BlockingRefs(branch) {
		if commits[i] != "" {
			return errBranchInTheWay(branch, ref)
		}
	}
	return nil
}

func errBranchInTheWay(branch, ref string) error {
	return contracts.Refusef("cannot make the branch %q, because the branch %q exists; choose another with --branch",
		branch, strings.TrimPrefix(ref, "refs/heads/"))
}

// CheckNoFolder refuses a branch whose name is that of a folder of branches.
func CheckNoFolder(ctx context.Context, c git.Checkout, branch string) error {
	if below, _ := c.Git(ctx, "for-each-ref", "--count=1", "--format=%(refname)", "refs/heads/"+branch+"/"); below != "" {
		return errBranchInTheWay(branch, below)
	}
	return nil
}

// CheckBranch refuses a worktree whose branch cannot be made in c.
func (w Worktree) CheckBranch(ctx context.Context, c git.Checkout) error {
	if w.Branch == "" {
		return nil
	}
	commits, err := c.Resolve(ctx, BlockingRefs(w.Branch)...)
	if err != nil {
		return err
	}
	return CheckFree(w.Branch, commits)
}
