package supervisor

import (
	"cmp"
	"context"
	"slices"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/finished"
	"delegate/supervisor/space/apply"
)

// ApplyOptions are the flags of `apply`.
type ApplyOptions = finished.ApplyOptions

// Apply brings a run's cumulative work, or a flow's merged work, into the user's working tree, or
// takes it out again. On a conflict it returns both the report and an error.
func (d *Service) Apply(ctx context.Context, id string, o ApplyOptions) (*contracts.Applied, error) {
	id = d.Latest(id)
	applied := &contracts.Applied{
		ID: id, Checkout: o.Cwd, Check: o.Check, Undo: o.Undo, Revert: o.Revert,
		Gaps: []string{}, Held: []string{}, Warnings: []string{},
	}
	switch {
	case o.Undo && o.Check:
		return nil, contracts.Refusef("--undo writes and --check does not; drop one")
	case o.Undo && o.Revert:
		return nil, contracts.Refusef("--undo takes back a killed apply, and --revert a finished one too; drop --undo")
	case o.Undo || o.Revert:
		return d.takeBack(ctx, applied, o)
	}
	w, err := d.latestWork(ctx, id)
	if err == nil && o.Version != "" {
		_, err = d.Shown(ctx, id, o.Version)
	}
	if err != nil {
		return nil, err
	}
	switch onlyTests := w.FailedOnlyOriginalTests(); {
	case w.Item == nil && len(contracts.Value(w.Flow).Items) > 0:
		return nil, w.Load(ctx) // It says which item to name.
	case w.Shortfall == "" || o.Force || onlyTests && o.AllowTestChanges:
	case onlyTests:
		return nil, contracts.Errorf[contracts.Rejected]("%s passes its checks only with its changes to the tests. Nothing was applied; "+
			"review those with `delegate diff %[1]s --cumulative --tests`, then add --allow-test-changes", id)
	default:
		return nil, w.Refuse("is not accepted: " + w.Shortfall)
	}
	if err := d.CheckEdits(ctx, id); err != nil && !o.Force {
		return nil, err
	} else if err != nil {
		applied.Warnings = append(applied.Warnings, err.Error())
	}
	if err := w.Load(ctx); err != nil {
		return nil, err
	}
	if applied.Checkout, err = w.FirstCheckout(ctx, cmp.Or(o.Cwd, w.Origin)); err != nil {
		return nil, err
	}
	held, err := w.Review(ctx, applied, o)
	if err != nil {
		return nil, err
	}
	applied.Gaps = append(applied.Gaps, w.Set.Gaps...)
	applied.Empty = len(w.Set.Paths()) == 0
	writable, readOnly := w.Writable()
	done, err := apply.Apply(ctx, id, writable.Without(held), applied.Checkout, o.Check)
	// A file that was held back may have the only copy of the agent's edit to it.
	edited := slices.ContainsFunc(slices.Concat(held, readOnly), func(path git.Name) bool {
		c, _ := w.Set.Find(path)
		return c.After.Exists()
	})
	if err == nil && !o.Check && !edited {
		w.SetApplied(ctx, applied, true)
	}
	return report(applied, done, err)
}

// takeBack is --undo and --revert. Both work from the backup, so also once the run has been pruned.
func (d *Service) takeBack(ctx context.Context, applied *contracts.Applied, o ApplyOptions) (*contracts.Applied, error) {
	last, err := apply.AppliedTo(applied.ID)
	if err != nil {
		return nil, err
	}
	w, gone := d.latestWork(ctx, applied.ID)
	if gone != nil && last == "" {
		return nil, gone
	} else if gone == nil {
		last = cmp.Or(last, w.Origin)
	}
	applied.Checkout = cmp.Or(o.Cwd, last)
	if gone == nil {
		if applied.Checkout, err = w.FirstCheckout(ctx, applied.Checkout); err != nil {
			return nil, err
		}
	}
	if o.Undo {
		var set change.Set
		if gone == nil && w.Load(ctx) == nil {
			set = *w.Set
		}
		done, err := apply.Undo(ctx, applied.ID, set, applied.Checkout)
		return report(applied, done, err)
	}
	done, found, err := apply.Revert(ctx, applied.ID, applied.Checkout, o.Check, o.Force)
	if err == nil && !found {
		err = contracts.Errorf[contracts.Rejected]("there is no apply of %s to revert in %s: it was never applied there, "+
			"was reverted already, or is over 30 days old", applied.ID, applied.Checkout)
	}
	if err == nil && gone == nil && !o.Check {
		w.SetApplied(ctx, applied, false)
	}
	return report(applied, done, err)
}

func report(applied *contracts.Applied, done apply.Report, err error) (*contracts.Applied, error) {
	if err != nil && len(done.Conflicts) == 0 {
		return nil, err
	}
	applied.Changed, applied.Conflicts = append([]string{}, done.Changed...), append([]string{}, done.Conflicts...)
	applied.Kept = append([]string{}, done.Kept...)
	applied.Interrupted = done.Interrupted
	applied.Warnings = append(applied.Warnings, done.Warnings...)
	return applied, err
}
