package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/status/gitstate/git"
	"delegate/supervisor/land/worktree"
)

// maxTries bounds the times that a piece goes again because the tip has moved.
const maxTries = 5

// link is a job's commit in a chain that starts at the tip.
type link struct {
	*job
	commit worktree.Commit
	// checks are those that ran on this very commit, and passed says that it is known to be good.
	checks []contracts.Check
	passed bool
}

// attempt commits a group on the tip, and lands as much of it as passes. Unless the tip moves, it settles at least one job.
func (l *landing) attempt(ctx context.Context, group []*job) error {
	first := group[0]
	tip, create, err := l.tip(ctx, first)
	if err != nil {
		return l.leaveOut(first, "", err)
	}
	chain, err := l.commitAll(ctx, group, tip, create)
	if err != nil || len(chain) == 0 {
		return err
	}
	good, failure := l.bisect(ctx, chain)
	if failure != nil && !contracts.Is[*contracts.LeftOut](failure) {
		return failure
	}
	for _, each := range chain[:good] {
		if err := l.works.Stands(ctx, each.Piece); err != nil {
			each.result.LeftOut = &contracts.LeftOut{Reason: contracts.LandNotReady, Detail: err.Error()}
			return ctx.Err()
		}
	}
	if good > 0 {
		err := l.move(ctx, chain[:good], tip, create)
		if errors.Is(err, ErrMoved) {
			return l.goAgain(first, tip)
		} else if err != nil {
			return l.leaveOut(blame(chain[:good], err), tip, err)
		}
		tip = chain[good-1].commit.ID
	}
	if failure == nil {
		return nil
	}
	chain[good].result.Verify = append(chain[good].result.Verify[:0], chain[good].checks...)
	return l.leaveOut(chain[good].job, tip, failure)
}

// commitAll makes one commit for each job that it can. One that has trouble on top of another's
// commit stays open, for that one may not land.
func (l *landing) commitAll(ctx context.Context, group []*job, tip string, create bool) (chain []*link, err error) {
	head := tip
	for _, j := range group {
		commit, err := l.commit(ctx, j, head)
		switch {
		case err == nil && commit.ID != "":
			chain, head = append(chain, &link{job: j, commit: commit}), commit.ID
		case len(chain) > 0 && (err == nil || contracts.Is[*contracts.LeftOut](err)):
		case err == nil:
			return nil, l.alreadyThere(ctx, j, tip, create)
		default:
			return nil, l.leaveOut(j, tip, err)
		}
	}
	return chain, nil
}

// commit returns no commit if parent has the work already.
func (l *landing) commit(ctx context.Context, j *job, parent string) (none worktree.Commit, err error) {
	if err := l.tree.Reset(ctx, parent); err != nil {
		return none, err
	}
	set, err := merge(ctx, l.tree.Checkout, j.Piece, parent)
	lacks := len(set.Changes) > 0 || contracts.Is[*contracts.LeftOut](err)
	if lacks && j.takenOff != nil && !l.Force {
		return none, &contracts.LeftOut{Reason: contracts.LandRefused, Detail: fmt.Sprintf(
			"it landed as %.10s, which %s no longer has; --force lands it again", *j.takenOff.Commit, j.takenOff.Branch)}
	} else if err != nil || !lacks {
		return none, err
	}
	if err := l.tree.Stage(ctx, set); err != nil {
		return none, err
	}
	if ignored := newlyIgnored(ctx, l.tree.Checkout, set); len(ignored) > 0 && !l.Force {
		return none, &contracts.LeftOut{Reason: contracts.LandIgnored, Paths: git.Report(ignored),
			Detail: "it adds " + git.Some(ignored...) + ", which git ignores; --force commits that too"}
	}
	return l.tree.Commit(ctx, parent, j.message, j.Checks)
}

// bisect returns how many of the chain's commits can land, and why the next cannot.
func (l *landing) bisect(ctx context.Context, chain []*link) (good int, failure error) {
	bad := len(chain) + 1
	for n := len(chain); good+1 < bad; n = (good + bad) / 2 {
		switch err := l.check(ctx, chain[:n]); {
		case err == nil:
			good = n
		case contracts.Is[*contracts.LeftOut](err):
			bad, failure = n, err
		default:
			return 0, err
		}
	}
	return good, failure
}

// check runs the checks of all the chain's pieces on its last commit.
func (l *landing) check(ctx context.Context, chain []*link) (err error) {
	last := chain[len(chain)-1]
	checks := last.Checks
	checks.Verify = nil
	for _, each := range chain {
		for _, command := range each.Checks.Verify {
			if !slices.Contains(checks.Verify, command) {
				checks.Verify = append(checks.Verify, command)
			}
		}
	}
	if len(checks.Verify) == 0 {
		return nil
	} else if len(chain) > 1 {
		l.tell("checking %d pieces together, up to %s", len(chain), last.ShortID)
	} else {
		l.tell("checking %s", last.ShortID)
	}
	var ran bool
	last.checks, ran, err = l.tree.Check(ctx, last.commit, checks)
	if ran {
		l.report.Passes++
	}
	last.passed = err == nil
	return err
}

// blame picks the first piece that touches a path of a conflict.
func blame(chain []*link, err error) *job {
	if left, ok := errors.AsType[*contracts.LeftOut](err); ok {
		for _, each := range chain {
			if slices.ContainsFunc(each.Patch.Paths(), func(path string) bool { return slices.Contains(left.Paths, path) }) {
				return each.job
			}
		}
	}
	return chain[0].job
}

func (l *landing) goAgain(j *job, tip string) error {
	if j.tries++; j.tries < maxTries {
		l.tell("%s has moved; going again", j.result.Branch)
		return nil
	}
	return l.leaveOut(j, tip, &contracts.LeftOut{Reason: contracts.LandKeptMoving,
		Detail: fmt.Sprintf("%s moved %d times while it was checked; land again when that is quieter", j.result.Branch, maxTries)})
}

// leaveOut records a *contracts.LeftOut, and returns any other error.
func (l *landing) leaveOut(j *job, tip string, err error) error {
	left, ok := errors.AsType[*contracts.LeftOut](err)
	if !ok {
		return err
	}
	left.Tip, j.result.LeftOut = tip, left
	left.Next = cmp.Or(left.Next, l.next(j, left))
	// That it has landed on another branch matters more.
	if old, _ := Read(l.store, j.ID); old != nil && old.Commit != nil && old.Version == j.Version {
		return nil
	}
	return Write(l.store, j.result)
}
