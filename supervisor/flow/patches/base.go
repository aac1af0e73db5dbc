package patches

import (
	"cmp"
	"context"
	"slices"

	"delegate/contracts"
	"delegate/status/gitstate/git"
)

// A flow's folder has the uncommitted work with which it began in StartDir, and the change that it reviews in AgainstDir.
const (
	StartDir   = "start"
	AgainstDir = "against"
)

// baseRef keeps the commit that the flow's spaces start from out of git's garbage.
func baseRef(id string) string { return "refs/delegate/flows/" + id }

// KeepBase is for a new flow.
func KeepBase(ctx context.Context, m *contracts.FlowMeta) error {
	for _, repo := range m.AllRepos() {
		if c, ok := git.At(repo.From(m.Checkout)); ok && repo.Base != "" {
			if _, err := c.Git(ctx, "update-ref", baseRef(m.FlowID), repo.Base); err != nil {
				return err
			}
		}
	}
	return nil
}

// DropBase is for a flow that will make no more spaces.
func DropBase(ctx context.Context, m *contracts.FlowMeta) {
	for _, repo := range m.AllRepos() {
		if c, ok := git.At(repo.From(m.Checkout)); ok && repo.Base != "" {
			_, _ = c.Git(ctx, "update-ref", "-d", baseRef(m.FlowID)) // A ref that stays costs only room.
		}
	}
}

// Bases has all of a flow's repositories, the first one first, each with a commit as its Base.
type Bases []contracts.Repo

// BasesOf returns the commits under an attempt's space. Those of one that names none are the flow's.
func (f Store) BasesOf(d *contracts.Dispatch) Bases {
	all := f.State.Meta.AllRepos()
	if d.Base != "" {
		all[0].Base = d.Base
		copy(all[1:], d.Repos)
	}
	return all
}

// Same reports whether both have the same commit in every repository.
func (b Bases) Same(other Bases) bool {
	return slices.EqualFunc(b, other, func(a, b contracts.Repo) bool { return a.Base == b.Base })
}

// Give makes them an attempt's.
func (b Bases) Give(d *contracts.Dispatch) {
	d.Base, d.Repos = b[0].Base, append([]contracts.Repo(nil), b[1:]...)
}

// Tips returns the last commit of each repository's branch, or HEAD's where it has none.
func (f Store) Tips(ctx context.Context) (Bases, error) {
	tips := f.State.Meta.AllRepos()
	for i, repo := range tips {
		checkout, err := f.checkout(repo)
		if err != nil {
			return nil, err
		}
		commits, err := checkout.Resolve(ctx, "refs/heads/"+repo.CheckoutBranch, "HEAD")
		if err != nil {
			return nil, err
		}
		tips[i].Base = cmp.Or(commits[0], commits[1], repo.Base)
	}
	return tips, nil
}

func (f Store) checkout(repo contracts.Repo) (git.Checkout, error) {
	root := repo.From(f.State.Meta.Checkout)
	c, found := git.At(root)
	if !found {
		return c, contracts.Refusef("%s is no longer a git repository", root)
	}
	return c, nil
}
