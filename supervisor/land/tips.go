package land

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"delegate/contracts"
	"delegate/supervisor/land/branch"
	"delegate/supervisor/land/worktree"
)

// tip is what a piece goes on in one of its repositories.
type tip struct {
	prefix, commit string
	// of is the branch that is at that commit, and onto the one that a new commit goes to, which differs if it has yet to be made.
	// Either is empty if there is none.
	of, onto string
}

// tips has one for each of a piece's repositories.
type tips []tip

// tips returns what a job goes on.
func (l *landing) tips(ctx context.Context, j *job) (all tips, err error) {
	for _, r := range j.parts() {
		t := tip{of: j.result.Branch, onto: j.result.Branch}
		if l.To != nil && r.Prefix == "" {
			t.commit, err = l.To.Tip(ctx, j.Piece)
		} else {
			t, err = l.tipOf(ctx, j, r)
		}
		if err != nil {
			return nil, err
		}
		t.prefix = string(r.Prefix)
		all = append(all, t)
	}
	return all, nil
}

func (l *landing) tipOf(ctx context.Context, j *job, r part) (tip, error) {
	named := l.Branch
	if r.ReadOnly || l.To != nil {
		named = ""
	}
	name := cmp.Or(named, r.Branch)
	if r.changed {
		if _, err := branch.Holder(ctx, r.Checkout, name); err != nil {
			return tip{}, err
		} else if err := branch.CheckIdle(r.Checkout); err != nil && named == "" {
			return tip{}, err
		}
	}
	commits, err := r.Checkout.Resolve(ctx, branch.Ref(name), branch.Ref(r.Branch), cmp.Or(r.Base, "HEAD"))
	switch {
	case err != nil:
		return tip{}, err
	case commits[0] != "":
		return tip{commit: commits[0], of: name, onto: name}, nil
	case commits[1] != "":
		return tip{commit: commits[1], of: r.Branch, onto: named}, nil
	case commits[2] == "" || r.changed && named == "":
		return tip{}, l.noBranch(ctx, j, r)
	}
	return tip{commit: commits[2], onto: named}, nil
}

func (l *landing) noBranch(ctx context.Context, j *job, r part) error {
	return &contracts.LeftOut{Reason: contracts.LandRefused,
		Detail: fmt.Sprintf("there is no branch %s with a commit%s; name another with --branch", cmp.Or(l.Branch, r.Branch), in(r.Prefix)),
		Next:   "delegate land " + j.ShortID + l.flags(j, Elsewhere(ctx, r.Checkout, j.ShortID))}
}

func (all tips) commits() (commits []worktree.Commit) {
	for _, t := range all {
		commits = append(commits, worktree.Commit{ID: t.commit, Tree: t.commit})
	}
	return commits
}

// note says in left that these were the tips.
func (all tips) note(left *contracts.LeftOut) {
	for _, t := range all {
		if t.prefix == "" {
			left.Tip, left.Tips = t.commit, map[string]string{}
		} else {
			left.Tips[t.prefix] = t.commit
		}
	}
}

// movedSince reports whether a piece was left out on other tips than these.
func (all tips) movedSince(left *contracts.LeftOut) bool {
	var now contracts.LeftOut
	all.note(&now)
	return now.Tip != left.Tip || !maps.Equal(now.Tips, left.Tips)
}

// branchAt returns the branch that has a commit, once that has landed on t.
func (t tip) branchAt(commit string) string {
	if commit == t.commit {
		return t.of
	}
	return t.onto
}
