package supervisor

import (
	"cmp"
	"context"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate"
	"delegate/supervisor/flow"
	"delegate/supervisor/remote"
	"delegate/supervisor/space"
)

// Changes returns what a finished run or flow changed; with cumulative, a run's
// together with that of the earlier runs of its space.
func (d *Door) Changes(ctx context.Context, id string, cumulative bool) (gitstate.ChangeSet, error) {
	if journal.IsFlow(id) {
		f, err := d.Flow(id)
		if err == nil {
			_, err = f.Collect(ctx, false, nil)
		}
		if err != nil {
			return gitstate.ChangeSet{}, err
		}
		return f.Changes()
	}
	if _, err := d.Collect(ctx, id, 0); err != nil {
		return gitstate.ChangeSet{}, err
	}
	r, err := d.open(id)
	if err != nil {
		return gitstate.ChangeSet{}, err
	}
	return r.Changes(ctx, cumulative)
}

// ApplyOptions are the flags of `apply`.
type ApplyOptions struct {
	Check, Force, Undo bool
	// Cwd is a folder of the checkout to write to, if not the one that the work came from.
	Cwd string
}

// Apply brings a run's cumulative work, or a flow's merged work, into the user's working tree. On a
// conflict it returns both the report and an error.
func (d *Door) Apply(ctx context.Context, id string, o ApplyOptions) (*contracts.Applied, error) {
	outcome, err := d.Collect(ctx, id, 0)
	if err != nil {
		return nil, err
	}
	result, merged := contracts.Value(outcome.Run), contracts.Value(outcome.Flow)
	status, origin := cmp.Or(result.Status, contracts.Value(merged.Status)), contracts.Value(cmp.Or(result.Checkout, merged.Checkout))
	applied := &contracts.Applied{ID: id, Checkout: cmp.Or(o.Cwd, origin), Check: o.Check, Undo: o.Undo, Gaps: []string{}}
	var done space.Outcome
	if o.Undo {
		done, err = space.Undo(ctx, applied.Checkout)
		return report(applied, done, err)
	}
	if status != contracts.Successful && !o.Force {
		return nil, contracts.Errorf(contracts.ExitNegative, "%s ended as %s, so nothing was applied; review it with `delegate diff %[1]s --cumulative`, then add --force", id, status)
	}
	set, err := d.Changes(ctx, id, true)
	if err != nil {
		return nil, err
	}
	applied.Gaps = append(applied.Gaps, set.Gaps...)
	done, err = space.Apply(ctx, set, applied.Checkout, o.Check)
	switch {
	case err != nil || o.Check:
	case result.Host != nil:
		if r := remote.Open(d.store.Folder(id)); r != nil {
			err = r.MarkTaken()
		}
	case result.Space != nil:
		err = space.MarkApplied(ctx, result.Space.Path, set)
	case outcome.Flow != nil:
		var f *flow.Flow
		if f, err = d.Flow(id); err == nil {
			err = f.MarkApplied(ctx)
		}
	}
	return report(applied, done, err)
}

func report(applied *contracts.Applied, done space.Outcome, err error) (*contracts.Applied, error) {
	if err != nil && len(done.Conflicts) == 0 {
		return nil, err
	}
	applied.Changed, applied.Conflicts = append([]string{}, done.Changed...), append([]string{}, done.Conflicts...)
	applied.Interrupted = done.Interrupted
	return applied, err
}
