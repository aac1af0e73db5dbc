package local

import (
	"context"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/run"
)

// Collect returns the run's result, publishing it if the run is lost. With wait
// it first waits for as long as ctx lasts. A run that is still executing gives
// an error with the exit code for its state.
func (r *Run) Collect(ctx context.Context, wait bool) (*status.Stored, error) {
	if wait {
		journal.Expect[contracts.Result]()
		if err := r.Await(ctx); err != nil && ctx.Err() == nil {
			return nil, err
		}
	}
	for !run.Finished(r.Folder) {
		seen, err := r.observe()
		switch {
		case err != nil:
		case seen.state == contracts.Lost:
			err = r.recover(ctx, nil)
		case seen.state == contracts.Stalled || seen.state == contracts.Adrift:
			err = contracts.Errorf[contracts.OutOfReach]("%s is %s: %s", r.ID(), seen.state, seen.why)
		case seen.state.Live():
			err = contracts.Errorf[contracts.Pending]("%s is still %s; `delegate wait %[1]s` waits for it", r.ID(), seen.state)
		}
		if err != nil {
			return nil, err
		}
	}
	return run.ReadResult(r.Folder)
}

// Await returns once the run has a result, or with ctx's error. It blocks on
// locks and processes, and does for an orphaned run what its supervisor would.
func (r *Run) Await(ctx context.Context) error {
	if !run.Finished(r.Folder) {
		run.AwaitSupervisor(ctx, r.Folder) // Most runs then need no look at their journal.
	}
	for !run.Finished(r.Folder) {
		seen, err := r.observe()
		switch {
		case err != nil || seen.state == contracts.Done:
		case seen.state == contracts.Lost:
			err = r.recover(ctx, nil)
		case seen.state == contracts.Adrift:
			err = r.awaitAdrift(ctx, seen, nil)
		default:
			r.AwaitSupervisor(ctx, seen.Facts)
		}
		if err != nil && !contracts.Is[contracts.Publishing](err) {
			return err
		}
		if ctx.Err() != nil && !run.Finished(r.Folder) {
			return ctx.Err()
		}
	}
	return nil
}

// Follow is Await, for the logs grow here.
func (r *Run) Follow(ctx context.Context) error { return r.Await(ctx) }

// recover publishes a run that has no supervisor. It stops an adrift CLI only for
// a reason: the given one, or one that is already in the journal.
func (r *Run) recover(ctx context.Context, stop *contracts.Entry) error {
	return r.underPublishLock(ctx, func() error {
		seen, err := r.observe()
		switch {
		case err != nil:
			return err
		case seen.state == contracts.Adrift && stop != nil:
			if err := r.Commit(*stop); err != nil {
				// A full disk must not keep a run from being stopped.
				r.tree(seen.Child).Stop()
				return err
			}
		case seen.state == contracts.Adrift && (seen.Stop != nil || seen.Cancel != nil):
		case seen.state != contracts.Lost:
			return nil
		}
		return r.recoverAndPublish()
	})
}
