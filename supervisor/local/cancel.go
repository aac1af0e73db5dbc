package local

import (
	"context"
	"time"

	"delegate/contracts"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// cancelBound is how long a supervisor gets to stop its run, and the runs nested
// in it, before it is taken to be stuck.
const cancelBound = 60 * time.Second

// Cancel stops the run and returns once it has a result. A run that has ended
// keeps the status that it earned.
func (r *Run) Cancel(ctx context.Context) error {
	stop := contracts.Entry{Step: contracts.StopRequested, Primary: contracts.ByRelayAborted, Detail: "cancelled"}
	for !run.Finished(r.Folder) {
		run.AwaitStarter(ctx, r.Folder)
		if err := ctx.Err(); err != nil {
			return err
		}
		seen, err := r.observe()
		switch {
		case err != nil || seen.state == contracts.Done:
		case seen.state == contracts.Adrift || seen.state == contracts.Lost:
			err = r.recover(ctx, &stop)
		default:
			err = r.cancelSupervised(ctx, seen, stop)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) cancelSupervised(ctx context.Context, seen observation, stop contracts.Entry) error {
	supervisor := r.Supervisor(seen.Facts)
	if !proc.Alive(supervisor) {
		// It is about to name itself, or about to let go of its lock.
		run.Pause(ctx, 10*time.Millisecond)
		again, err := r.observe()
		if err != nil || again.Supervisor == nil || !again.state.Live() || time.Since(again.Supervisor.T.Time) <= time.Second {
			return ctx.Err()
		}
		if run.Supervised(r.Folder) && !r.awaitRelease(ctx, again, proc.Grace) {
			return contracts.Errorf[contracts.OutOfReach]("the supervisor of %s (pid %d) cannot be seen from here, "+
				"as from another container; cancel it where it was started", r.ID(), supervisor.PID)
		}
		return ctx.Err()
	}
	patience := cancelBound
	if seen.state == contracts.Stalled {
		patience = 3 * proc.Grace
	}
	proc.Terminate(supervisor)
	if r.awaitRelease(ctx, seen, patience) || ctx.Err() != nil {
		return ctx.Err()
	}
	r.Note(stop)
	proc.Kill(supervisor)
	if !r.awaitRelease(ctx, seen, proc.Grace) {
		return contracts.Errorf[contracts.OutOfReach]("the supervisor of %s (pid %d) does not end even when killed; "+
			"it may be another user's, or stuck in the kernel", r.ID(), supervisor.PID)
	}
	return nil
}

// awaitRelease reports whether the supervisor ended within the bound.
func (r *Run) awaitRelease(ctx context.Context, seen observation, bound time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, bound)
	defer cancel()
	r.AwaitSupervisor(ctx, seen.Facts)
	return ctx.Err() == nil
}
