package flow

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/run"
)

func (f *Flow) runFolder(a *fold.Attempt) journal.Folder { return f.Store().Folder(a.RunID) }

// mayHaveNews returns the live attempts that are worth a look.
func (f *Flow) mayHaveNews() []*fold.Attempt {
	return slices.DeleteFunc(f.state.Live(), func(a *fold.Attempt) bool { return f.quiet[a.RunID] })
}

// unattended opens the live attempts that no process here will give a result:
// those that are lost, and those on other hosts.
func (f *Flow) unattended() (runs []run.Handle) {
	for _, a := range f.mayHaveNews() {
		if run.Supervised(f.runFolder(a)) || run.Finished(f.runFolder(a)) {
			continue
		}
		if h, err := run.Open(f.runFolder(a)); err == nil {
			runs = append(runs, h)
		}
	}
	return runs
}

// collect recovers the attempts that are lost. It also exchanges mail and results
// with other hosts, unless a scheduler is doing so. That can take seconds, so it
// comes before the lock is taken. Whatever fails is tried again next time.
func (f *Flow) collect(ctx context.Context) {
	var all sync.WaitGroup
	for _, h := range f.unattended() {
		all.Go(func() {
			ctx := ctx
			if f.offline || run.Supervised(f.Folder) {
				h = h.Offline()
			} else if h.Look().State == contracts.Unreachable {
				// A host that is down must not hold up every command for long.
				var cancel func()
				ctx, cancel = context.WithTimeout(ctx, time.Second)
				defer cancel()
			}
			_, _ = h.Collect(ctx, false)
		})
	}
	all.Wait()
	f.offline = true
}

// readUsage tells the engine what the live attempts have used so far.
func (f *Flow) readUsage() {
	if !f.state.HasBudget() {
		return
	}
	for _, a := range f.state.Live() {
		a.Streamed = run.Spent(f.runFolder(a))
	}
}

// recordOne journals the result of the attempt that finished first, if any has. It needs the lock.
func (f *Flow) recordOne(ctx context.Context) (recorded bool, err error) {
	var first *fold.Attempt
	var result *contracts.Result
	for _, a := range f.mayHaveNews() {
		folder := f.runFolder(a)
		var stored *status.Stored
		var err error
		switch {
		case run.Finished(folder):
			stored, err = run.ReadResult(folder)
		case run.Supervised(folder):
		case run.Exists(folder):
			_, err = run.Open(folder)
		default:
			// Runs are started under the lock, so whoever was starting this one has died.
			return true, f.commit(contracts.FlowEntry{Step: contracts.Voided, RunID: a.RunID, Detail: "its run was never created"})
		}
		switch {
		case journal.Transient(err) || contracts.Is[contracts.NewerFormat](err):
			return false, err
		case err != nil:
			return true, f.record(ctx, a, status.DamagedAttempt(err))
		case stored != nil && (first == nil || stored.EndedAt.Before(result.EndedAt.Time)):
			first, result = a, &stored.Result
		case stored == nil && a.Host != "" && f.quiet != nil:
			f.quiet[a.RunID] = true
		}
	}
	if first == nil {
		return false, nil
	}
	return true, f.record(ctx, first, status.AttemptResult(result))
}

func (f *Flow) record(ctx context.Context, a *fold.Attempt, r *contracts.AttemptResult) error {
	// Its last words come before the news of its end.
	if err := f.mail.TakeIn(a); err != nil {
		return err
	}
	if !r.Launched && r.Primary == contracts.BySupervisorLost && f.state.Scheduled() {
		return f.commit(contracts.FlowEntry{Step: contracts.Voided, RunID: a.RunID, Detail: r.StatusReason})
	}
	// Whoever wrote it, all that is in the space is in a late patch, so the next attempt can go on from it.
	if (r.Primary == contracts.BySupervisorLost || r.Primary.CutOff()) && !f.state.Shared() && run.MeasuredLate(f.runFolder(a)) {
		r.Measured = true
	}
	if err := f.patches.Measure(ctx, a, r); err != nil {
		return fmt.Errorf("recording the result of %s: %w", a.RunID, err)
	}
	return f.commit(contracts.FlowEntry{Step: contracts.Recorded, Task: a.Task.Name, RunID: a.RunID, Result: r})
}
