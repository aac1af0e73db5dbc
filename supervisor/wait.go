package supervisor

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor/run"
)

// Wait waits for up to bound for all the ids, or with first for any one of them,
// and returns how each stands and the exit code for them together. Once one has
// ended a wait for any, the others are left out.
func (d *Service) Wait(ctx context.Context, ids []string, first bool, bound time.Duration) ([]printed.Waited, int, error) {
	for _, id := range ids {
		if _, err := d.canceller(id); err != nil {
			return nil, 0, err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	rows, errs := make([]printed.Waited, len(ids)), make([]error, len(ids))
	var all sync.WaitGroup
	for i, id := range ids {
		all.Go(func() {
			rows[i], errs[i] = d.waitFor(ctx, id, bound)
			// A question ends the whole wait, or its asker would wait on the others too.
			if errs[i] != nil || first && !pending(rows[i]) || rows[i].ExitCode == contracts.ExitNeedsAnswer {
				cancel()
			}
		})
	}
	all.Wait()
	if err := cmp.Or(errs...); err != nil {
		return nil, 0, err
	}
	if ended := slices.DeleteFunc(slices.Clone(rows), pending); first && len(ended) > 0 {
		rows = ended
	}
	for _, code := range []int{contracts.ExitNeedsAnswer, contracts.ExitOutOfReach, contracts.ExitRunning, contracts.ExitNegative} {
		if slices.ContainsFunc(rows, func(row printed.Waited) bool { return row.ExitCode == code }) {
			return rows, code, nil
		}
	}
	return rows, contracts.ExitDone, nil
}

func pending(row printed.Waited) bool {
	return row.ExitCode == contracts.ExitRunning || row.ExitCode == contracts.ExitOutOfReach
}

func (d *Service) waitFor(ctx context.Context, id string, bound time.Duration) (printed.Waited, error) {
	outcome, err := d.CollectLatest(ctx, d.awaited(id), bound)
	row := printed.Waited{ID: id, State: contracts.Done, ExitCode: contracts.ExitCode(err)}
	if pending(row) || row.ExitCode == contracts.ExitNeedsAnswer {
		row.Summary = err.Error()
		standing, err := d.Offline().Status(context.WithoutCancel(ctx), d.awaited(id))
		row.State = standing.State()
		// It may have ended since the wait did.
		if row.State == contracts.Done && (journal.IsFlow(d.awaited(id)) || run.Finished(d.store.Folder(d.awaited(id)))) {
			return d.waitFor(ctx, id, 0)
		}
		return row, err
	} else if err != nil {
		return row, err
	}
	row.Headline = new(outcome.Headline())
	if f := outcome.Flow; f != nil {
		row.Status, row.Summary = f.Status, plaintext.OneLine(cmp.Or(f.StatusReason, f.Objective, status.Title(f)), 300)
	} else {
		row.Status, row.Summary = &outcome.Run.Status, plaintext.OneLine(cmp.Or(outcome.Run.StatusReason, outcome.Run.Summary), 300)
	}
	row.Shortfall = contracts.OrNull(outcome.Shortfall)
	row.Accepted = row.Shortfall == nil
	if !row.Accepted {
		row.ExitCode = contracts.ExitNegative
	}
	return row, nil
}
