package local

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/local/output"
	"delegate/supervisor/proc"
)

// recoverAndPublish takes the steps that the supervisor did not live to take,
// through the same functions. It needs the publish lock.
func (r *Run) recoverAndPublish() error {
	f, err := r.Replay()
	if err != nil {
		return err
	}
	if f.Terminal == nil {
		if f.CutOff == nil && status.Decide(f).Primary == contracts.BySupervisorLost {
			r.noteOOM(0, "of the run")
		}
		// A check that was cut short is no normal end.
		kept := r.sweep(r.tree(cmp.Or(f.Command, f.Child)), f.Interrupted(), r.Meta.KeepBackground && !f.Interrupted() && !f.ChecksDue())
		if f.Launched() && f.Output == nil {
			r.awaitStandby(len(kept) > 0)
			err = output.Recover(r.Journal)
		}
		if f.Launched() && f.After == nil && err == nil {
			err = r.measure(context.Background(), true, nil)
		}
		r.abandonSpace(f)
		journal.TidyTemp()
		if err == nil {
			err = r.recoverProof(f)
		}
	}
	if err == nil {
		err = r.publish()
	}
	if err != nil {
		return fmt.Errorf("cannot publish the result of %s: %w; nothing is lost, so collect it again once that is mended", r.ID(), err)
	}
	return nil
}

// awaitStandby lets the last of a command's output get from its pipes into the
// spools. A process that is still there keeps the pipes open, so it is bounded.
func (r *Run) awaitStandby(inUse bool) {
	// Elsewhere there are no pipes, and on Windows even a look at this lock could fail a write to the spool.
	if !proc.ReopenTruncates {
		return
	}
	patience := 3 * time.Second
	if inUse {
		patience = 200 * time.Millisecond
	}
	select {
	case <-journal.Released(r.Path(journal.StderrSpool)):
	case <-time.After(patience):
	}
}
