package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate/git"
	"delegate/supervisor/land/branch"
	"delegate/supervisor/land/worktree"
)

// maxTries bounds the times that a piece goes again because the tip has moved.
const maxTries = 5

// link is a job's commits in a chain that starts at the tips.
type link struct {
	*job
	// commits has each repository's last commit, up to and with this job. Those that are its own are named by drafts.
	commits []worktree.Commit
	drafts  []worktree.Draft
	// checks are those that ran on these very commits, and passed says that they are known to be good.
	checks []contracts.Check
	passed bool
}

// attempt commits a group on the tips, and lands as much of it as passes. Unless a tip moves, it settles at least one job.
func (l *landing) attempt(ctx context.Context, group []*job) error {
	first := group[0]
	tips, err := l.tips(ctx, first)
	if err != nil {
		return l.leaveOut(first, nil, err)
	}
	if err := l.openTree(ctx, first); err != nil {
		return err
	}
	chain, err := l.commitAll(ctx, group, tips)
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
		err := l.move(ctx, chain[:good], tips)
		if errors.Is(err, ErrMoved) {
			return l.goAgain(first, tips)
		} else if err != nil {
			return l.leaveOut(blame(chain[:good], err), tips, err)
		}
		for i, commit := range chain[good-1].commits {
			tips[i].commit = commit.ID
		}
	}
	if failure == nil {
		return nil
	}
	chain[good].result.Verify = append(chain[good].result.Verify[:0], chain[good].checks...)
	return l.leaveOut(chain[good].job, tips, failure)
}

// commitAll commits each job that it can. One that has trouble on top of another's
// commit stays open, for that one may not land.
func (l *landing) commitAll(ctx context.Context, group []*job, tips tips) (chain []*link, err error) {
	heads := tips.commits()
	for _, j := range group {
		next := &link{job: j}
		if next.drafts, err = l.stage(ctx, j, tips, heads); err == nil && len(next.drafts) > 0 {
			next.commits, err = l.tree.Commit(ctx, heads, next.drafts, j.Checks)
		}
		switch {
		case err == nil && len(next.drafts) > 0:
			chain, heads = append(chain, next), next.commits
		case len(chain) > 0 && (err == nil || contracts.Is[*contracts.LeftOut](err)):
		case err == nil:
			return nil, l.alreadyThere(ctx, j, tips)
		default:
			return nil, l.leaveOut(j, tips, err)
		}
	}
	return chain, nil
}

// stage merges a job onto the parents, and returns a draft for each repository that lacked some of it.
func (l *landing) stage(ctx context.Context, j *job, tips tips, parents []worktree.Commit) (drafts []worktree.Draft, err error) {
	if err := l.tree.Reset(ctx, parents); err != nil {
		return nil, err
	}
	for i, r := range j.parts() {
		// To merge a part again that has landed might double its lines, or undo what was done since.
		if done := j.doneIn(r.Prefix); !r.changed || done != "" && r.Checkout.Contains(ctx, parents[i].ID, done) {
			continue
		} else if tips[i].onto == "" && l.To == nil {
			return nil, l.noBranch(ctx, j, r)
		}
		lacked, err := l.stagePart(ctx, j, r, l.tree.Repos()[i], parents[i].ID)
		if err != nil {
			return nil, branch.Within(r.Prefix, err)
		} else if !lacked {
			continue
		}
		user, err := l.userOf(ctx, r.Checkout)
		if err != nil {
			return nil, err
		}
		draft := worktree.Draft{Repo: i, User: user, Message: j.messageIn(r.Prefix, j.message), Branch: tips[i].onto}
		if l.To != nil {
			subject, _, _ := strings.Cut(draft.Message, "\n")
			draft.Branch = l.To.Branch(j.Piece, subject)
		}
		drafts = append(drafts, draft)
	}
	return drafts, nil
}

func (l *landing) stagePart(ctx context.Context, j *job, r part, repo *worktree.Repo, parent string) (lacked bool, err error) {
	set, err := merge(ctx, repo.Checkout, r, parent)
	lacks := len(set.Changes) > 0 || contracts.Is[*contracts.LeftOut](err)
	if off, taken := j.takenOff[r.Prefix]; lacks && taken && !l.Force {
		return false, &contracts.LeftOut{Reason: contracts.LandRefused, Detail: fmt.Sprintf(
			"it landed as %.10s, which %s no longer has; --force lands it again", off.Commit, off.Branch)}
	} else if err != nil || !lacks {
		return false, err
	}
	if telling := withSecrets(set, j.Checks.Env); len(telling) > 0 && !l.Force {
		return false, &contracts.LeftOut{Reason: contracts.LandRefused, Paths: git.Report(telling),
			Detail: "it adds the value of a secret variable to " + git.Some(telling...) + "; have that taken out, or --force commits it"}
	}
	if err := l.tree.Stage(ctx, repo, set); err != nil {
		return false, err
	}
	if onlyEndings(ctx, repo.Checkout, set) {
		return false, nil
	}
	if ignored := newlyIgnored(ctx, repo.Checkout, set); len(ignored) > 0 && !l.Force {
		return false, &contracts.LeftOut{Reason: contracts.LandIgnored, Paths: git.Report(ignored),
			Detail: "it adds " + git.Some(ignored...) + ", which git ignores; --force commits that too"}
	}
	return true, nil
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
	last.checks, ran, err = l.tree.Check(ctx, last.commits, checks)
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

func (l *landing) goAgain(j *job, tips tips) error {
	moved := j.result.Branch
	if len(tips) > 1 {
		moved = "one of its branches"
	}
	if j.tries++; j.tries < maxTries || !j.open() {
		l.tell("%s has moved; going again", moved)
		return nil
	}
	return l.leaveOut(j, tips, &contracts.LeftOut{Reason: contracts.LandKeptMoving,
		Detail: fmt.Sprintf("%s moved %d times while it was checked; land again when that is quieter", moved, maxTries)})
}

// leaveOut records a *contracts.LeftOut, and returns any other error.
func (l *landing) leaveOut(j *job, tips tips, err error) error {
	left, ok := errors.AsType[*contracts.LeftOut](err)
	if !ok {
		return err
	}
	tips.note(left)
	left.Next = cmp.Or(left.Next, l.next(j, left))
	if len(j.done) > 0 {
		left.Detail = partly(j.done) + ": " + left.Detail
	}
	j.result.LeftOut, j.result.Repos = left, j.done
	// That it has landed on another branch matters more.
	if old, _ := Read(l.store, j.ID); old != nil && old.Commit != nil && old.Version == j.Version {
		return nil
	}
	return Write(l.store, j.result)
}
