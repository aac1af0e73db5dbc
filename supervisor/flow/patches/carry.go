package patches

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/space/apply"
)

// Carried is where the patch is with which an attempt's space was made.
func (f Store) Carried(d *contracts.Dispatch) string { return f.Path(Dir + "/" + d.Carried) }

// Carry stores work as what an attempt's new space is made with.
func (f Store) Carry(d *contracts.Dispatch, work change.Set) error {
	d.Carried = d.RunID + ".carried"
	return apply.Lighten(f.State.Meta.Checkout, work).Save(f.Carried(d))
}

// Whole returns an attempt's patch, with all that it went on from. The attempt may be nil.
func (f Store) Whole(ctx context.Context, a *fold.Attempt) (change.Set, error) {
	if a == nil || !Exists(a.Result) && !a.Result.Composed {
		return change.Set{}, nil
	}
	return Compose(ctx, []string{f.Of(a)})
}

// Move returns the work of d, an attempt at t, as a change to the branches' tips, and gives d those bases. Work that conflicts
// in any repository stays on the bases that it has, unless sent, which may be nil, says where it is to go.
func (f Store) Move(ctx context.Context, t *fold.Task, d *contracts.Dispatch, work change.Set, sent *contracts.Again,
	landed bool) (change.Set, error) {
	tips, err := f.Tips(ctx)
	if err != nil {
		return work, err
	}
	olds := f.BasesOf(d)
	for i, repo := range olds {
		checkout, err := f.checkout(repo)
		if err != nil {
			return work, err
		}
		if sent != nil {
			tips[i].Base = cmp.Or(sent.OntoIn(repo.Prefix), tips[i].Base)
		} else if !landed && t.WasMovedOnto(repo) && !checkout.Contains(ctx, tips[i].Base, repo.Base) {
			// Work that was moved onto a pull request's branch builds on what only that has.
			tips[i].Base = repo.Base
		}
		old, err := checkout.Commit(ctx, cmp.Or(work.In(git.Name(repo.Prefix)).Upstream, repo.Base))
		if err != nil {
			return work, err
		}
		olds[i].Base = cmp.Or(old, tips[i].Base)
	}
	moved, conflicts, err := f.onto(ctx, d, work, tips)
	if err == nil && len(conflicts) > 0 && sent == nil {
		moved, conflicts, err = f.onto(ctx, d, work, olds)
	}
	d.Conflicts = fold.Distinct(slices.Concat(d.Conflicts, conflicts))
	return moved, err
}

// onto restates work on some commits, and gives them to d.
func (f Store) onto(ctx context.Context, d *contracts.Dispatch, work change.Set, bases Bases) (_ change.Set, conflicts []string, _ error) {
	bases.Give(d)
	for _, repo := range bases {
		checkout, err := f.checkout(repo)
		if err != nil {
			return work, nil, err
		}
		prefix := git.Name(repo.Prefix)
		moved, found, err := gitstate.Onto(ctx, checkout, work.In(prefix), repo.Base)
		if err != nil {
			return work, nil, err
		}
		work = work.With(prefix, moved)
		conflicts = append(conflicts, git.Report(git.NamesAt(prefix, git.ParseNames(found)))...)
	}
	return work, conflicts, nil
}

// Between returns what changed from one attempt's work to another's, if both have the same bases.
func (f Store) Between(ctx context.Context, from, to *fold.Attempt) (*change.Set, error) {
	if from == nil || to == nil || !f.BasesOf(&from.Dispatch).Same(f.BasesOf(&to.Dispatch)) {
		return nil, nil
	}
	before, err := f.Whole(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := f.Whole(ctx, to)
	if err != nil {
		return nil, err
	}
	both, err := change.Compose(ctx, before.Reversed(), after)
	return &both, err
}

// failOnMarkers fails an attempt that has left conflict markers where it was given some. Checks need not notice them.
func failOnMarkers(r *contracts.AttemptResult, work change.Set, given []string) {
	left := work.Only(func(c change.File) bool {
		return slices.Contains(given, c.Path.Reported()) && c.AddsMarkers()
	}).Paths()
	if len(left) > 0 && r.Status == contracts.Successful {
		r.Status, r.Primary, r.Shortfall = contracts.Failed, contracts.ByMergeOpen, nil
		r.StatusReason = "conflict markers are left in " + strings.Join(left, ", ")
	}
}
