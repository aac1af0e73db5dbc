package supervisor

import (
	"cmp"
	"context"
	"fmt"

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
	if !o.Force {
		if err := d.mustBeAccepted(ctx, id, status, contracts.Value(result.FlowID)); err != nil {
			return nil, err
		}
	}
	set, err := d.Changes(ctx, id, true)
	if err != nil {
		return nil, err
	}
	applied.Gaps, applied.Empty = append(applied.Gaps, set.Gaps...), len(set.Paths()) == 0
	done, err = space.Apply(ctx, set, applied.Checkout, o.Check)
	switch {
	case err != nil || o.Check:
	case result.Host != nil:
		if r := remote.Open(d.store.Folder(id)); r != nil {
			err = r.MarkTaken(true)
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

// mustBeAccepted refuses work that did not succeed, or that its flow threw out.
func (d *Door) mustBeAccepted(ctx context.Context, id string, status contracts.Status, flowID string) error {
	why := ""
	switch {
	case status != contracts.Successful:
		why = "ended as " + string(status)
	// A run may outlast its flow, or be on another host than it.
	case flowID != "" && journal.Exists(string(d.store.Folder(flowID))):
		f, err := d.Flow(flowID)
		if err == nil {
			err = f.Sync(ctx)
		}
		if err != nil {
			return fmt.Errorf("cannot tell whether %s passed its flow's merge gate, which --force skips: %w", id, err)
		}
		why = f.Rejection(id)
	}
	if why == "" {
		return nil
	}
	return contracts.Errorf(contracts.ExitNegative, "%s %s, so nothing was applied; review it with `delegate diff %[1]s --cumulative`, then add --force", id, why)
}

func report(applied *contracts.Applied, done space.Outcome, err error) (*contracts.Applied, error) {
	if err != nil && len(done.Conflicts) == 0 {
		return nil, err
	}
	applied.Changed, applied.Conflicts = append([]string{}, done.Changed...), append([]string{}, done.Conflicts...)
	applied.Kept, applied.Interrupted = append([]string{}, done.Kept...), done.Interrupted
	return applied, err
}
