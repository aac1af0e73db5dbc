package remote

import (
	"context"
	"errors"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/local"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/run"
)

// Status asks the host how the run stands. A failure of the connection is a state.
func (r *Run) Status(ctx context.Context) (*contracts.Report, error) {
	err := r.connect(ctx, goal{asked: true})
	if !r.finished() {
		if err != nil && !conn.IsUnreachable(err) {
			return nil, err
		}
		return r.lastSeen(), nil
	}
	fetched, err := local.Open(r.Folder)
	if err != nil {
		return nil, err
	}
	report, err := fetched.Status(ctx)
	if err == nil {
		report.Host = r.Meta.Host
	}
	return report, err
}

// Refresh fetches the logs so far, the mail, and the result if there is one.
func (r *Run) Refresh(ctx context.Context) error {
	return r.connect(ctx, goal{collect: true, logs: true, asked: true})
}

func (r *Run) Collect(ctx context.Context, wait bool) (*status.Stored, error) {
	var err error
	if wait {
		err = r.Await(ctx)
	} else {
		err = r.connect(ctx, goal{collect: true})
	}
	switch seen := r.lastSeen(); {
	case r.finished():
		return run.ReadResult(r.Folder)
	case r.offline:
		return nil, contracts.Errorf[contracts.Pending]("%s is on %s; `delegate wait %[1]s` fetches its result", r.ID(), r.Meta.Host)
	case err != nil && !conn.IsUnreachable(err) && !errors.Is(err, ctx.Err()):
		return nil, err
	case seen.State == contracts.Unreachable:
		return nil, contracts.Errorf[contracts.OutOfReach]("no news of %s: %s", r.ID(), seen.Why)
	case seen.State == contracts.Stalled || seen.State == contracts.Adrift:
		return nil, contracts.Errorf[contracts.OutOfReach]("%s is %s on %s: %s", r.ID(), seen.State, r.Meta.Host, seen.Why)
	case seen.Queued() && seen.Why != "":
		return nil, contracts.Errorf[contracts.Pending]("%s has not begun on %s (%s); `delegate wait %[1]s` waits for it",
			r.ID(), r.Meta.Host, seen.Why)
	default:
		return nil, contracts.Errorf[contracts.Pending]("%s is still %s on %s; `delegate wait %[1]s` waits for it",
			r.ID(), seen.State, r.Meta.Host)
	}
}

// Await outlasts any number of lost connections.
func (r *Run) Await(ctx context.Context) error {
	if r.offline {
		return r.reconnect(ctx)
	}
	return r.link().await(ctx, r)
}

// reconnect waits on one connection after another.
func (r *Run) reconnect(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var changed <-chan struct{}
	if r.offline {
		changed = journal.Watch(ctx, string(r.Folder))
	}
	const first, longest = 250 * time.Millisecond, 5 * time.Second
	for delay := first; ; delay = min(2*delay, longest) {
		began := time.Now()
		err := r.connect(ctx, goal{collect: true, wait: true, logs: true})
		switch {
		case r.finished():
			return nil
		case lasting(ctx, err):
			return err
		case time.Since(began) > time.Minute:
			delay = first
		}
		select {
		case <-time.After(delay):
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Cancel stops the run and fetches its result. If the host cannot be reached, the
// cancel goes with the next connection.
func (r *Run) Cancel(ctx context.Context) error {
	if !r.finished() && !r.Has(cancelFile) {
		if err := r.touch(cancelFile); err != nil {
			return err
		}
	}
	online := r.clone()
	for !r.finished() {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		run.AwaitStarter(ctx, r.Folder)
		switch err := online.connect(ctx, goal{collect: true, wait: true}); {
		case r.finished():
		case conn.IsUnreachable(err):
			return contracts.Errorf[contracts.OutOfReach]("%s is not stopped yet, for %v. The cancel goes with the next command "+
				"that gets through; `delegate cancel %[1]s --force` gives the run up", r.ID(), err)
		case err != nil && !contracts.Is[contracts.Publishing](err):
			return err
		default:
			run.Pause(ctx, 100*time.Millisecond)
		}
	}
	online.dropFinishedJob(ctx)
	return nil
}
