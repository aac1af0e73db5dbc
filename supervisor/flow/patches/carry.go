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
)

// Carried is where the patch is with which an attempt's space was made.
func (f Store) Carried(d *contracts.Dispatch) string { return f.Path(Dir + "/" + d.Carried) }

// Carry stores work as what an attempt's new space is made with.
func (f Store) Carry(d *contracts.Dispatch, work change.Set) error {
	d.Carried = d.RunID + ".carried"
	return work.Save(f.Carried(d))
}

// Whole returns an attempt's patch, with all that it went on from. The attempt may be nil.
func (f Store) Whole(ctx context.Context, a *fold.Attempt) (change.Set, error) {
	if a == nil || !Exists(a.Result) && !a.Result.Composed {
		return change.Set{}, nil
	}
	return Compose(ctx, []string{f.Of(a)})
}

// Move returns work as a change to the commit tip, and gives d that base. Work that
// conflicts there stays on the base that it has, unless the conflicts are wanted.
func (f Store) Move(ctx context.Context, d *contracts.Dispatch, work change.Set, tip string, withConflicts bool) (change.Set, error) {
	checkout, found := git.Locate(f.State.Meta.Checkout)
	if !found {
		return work, contracts.Refusef("%s is no longer a git repository", f.State.Meta.Checkout)
	}
	old, err := checkout.Commit(ctx, cmp.Or(work.Upstream, d.Base))
	if err != nil {
		return work, err
	}
	d.Base = tip
	moved, conflicts, err := gitstate.Onto(ctx, checkout, work, tip)
	if err == nil && len(conflicts) > 0 && !withConflicts && old != "" {
		d.Base = old
		moved, conflicts, err = gitstate.Onto(ctx, checkout, work, old)
	}
	d.Conflicts = fold.Distinct(slices.Concat(d.Conflicts, conflicts))
	return moved, err
}

// Between returns what changed from one attempt's work to another's, if both have the same base.
func (f Store) Between(ctx context.Context, from, to *fold.Attempt) (*change.Set, error) {
	if from == nil || to == nil || from.Base != to.Base {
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
