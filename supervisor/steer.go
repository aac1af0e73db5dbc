package supervisor

import (
	"context"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/options"
	"delegate/supervisor/run"
	"delegate/supervisor/run/steer"
)

// Steered is what hears a message: a run, or an item or flow. One of its fields is set.
type Steered struct {
	Run  *contracts.Started
	Flow *contracts.FlowStarted
}

// MarshalJSON prints whichever it is.
func (s Steered) MarshalJSON() ([]byte, error) {
	if s.Flow != nil {
		return journal.Encode(s.Flow)
	}
	return journal.Encode(s.Run)
}

func (d *Service) steering() steer.Steering {
	return steer.Steering{Store: d.store, Assign: resumeAssignment}
}

// Steer interrupts the agent that works on id, and has its session go on with a message.
func (d *Service) Steer(ctx context.Context, id, message string, rewind bool) (s Steered, err error) {
	if message, err = checkMessage(message, ""); err != nil {
		return s, err
	}
	latest := d.Latest(id)
	if !journal.IsFlow(latest) {
		h, err := d.open(latest)
		if err != nil {
			return s, err
		}
		if h.Metadata().FlowID == nil && !spaceIsGone(h, d.store.Folder(latest)) {
			s.Run, err = d.steering().Steer(ctx, latest, message, rewind)
			return s, err
		}
		steer.LetSave(ctx, h)
	} else if item, _ := d.Item(ctx, latest); item != nil {
		for _, id := range item.LiveRuns {
			if h, err := d.open(id); err == nil {
				steer.LetSave(ctx, h)
			}
		}
	}
	s.Flow, err = d.Continue(ctx, latest, contracts.Again{Cause: contracts.ForSteer, Message: message, Rewind: rewind})
	return s, err
}

// spaceIsGone is true of finished work that only a flow can make a space for again.
func spaceIsGone(h run.Handle, folder journal.Folder) bool {
	return run.Finished(folder) && h.Worktree() != nil && run.ReachedSpace(folder) && !journal.Exists(h.Worktree().Path)
}

// SteerReadOnly is Steer for a caller that may run nothing but a read-only agent.
func (d *Service) SteerReadOnly(ctx context.Context, id, message string, rewind bool) (s Steered, err error) {
	refusal := contracts.Refusef("%s, so only a read-only run on this machine that is in no flow can be steered, and not rewound",
		options.ReadOnlyRule)
	if id = d.Latest(id); journal.IsFlow(id) || rewind {
		return s, refusal
	}
	h, err := d.open(id)
	if err != nil {
		return s, err
	}
	m := h.Metadata()
	if m.Permission != contracts.Sandbox || m.AllowCommit || m.FlowID != nil || h.Look().Host != "" {
		return s, refusal
	}
	if _, err := options.ForceReadOnly(m, contracts.Request{Resume: id}); err != nil {
		return s, err
	}
	if message, err = checkMessage(message, ""); err == nil {
		s.Run, err = d.steering().Steer(ctx, id, message, false)
	}
	return s, err
}

// AfterSteers returns the run that steers have made of id, or else id.
func (d *Service) AfterSteers(id string) string { return steer.Latest(d.store, id) }

// lastWithWork steps back from a steer's run that ended before it reached the space, and so has none of the work there.
func (d *Service) lastWithWork(id string) string {
	folder := d.store.Folder(id)
	if !run.Finished(folder) || run.ReachedSpace(folder) {
		return id
	}
	for _, before := range slices.Backward(steer.Before(folder)) {
		if h, err := run.Open(before); err == nil && h.Worktree() != nil && run.ReachedSpace(before) {
			return before.ID()
		}
	}
	return id
}

// CollectLatest is Collect that follows steers, also those that come while it waits.
func (d *Service) CollectLatest(ctx context.Context, id string, wait time.Duration) (*Outcome, error) {
	if journal.IsFlow(id) {
		return d.CollectFlow(ctx, d.continuedAs(id), wait, nil)
	}
	waiting, cancel := bounded(ctx, wait)
	defer cancel()
	for {
		id = d.AfterSteers(id)
		outcome, err := d.collectRun(waiting, id, wait != 0)
		if err != nil {
			return nil, err
		}
		next, err := d.steering().Follow(ctx, id)
		if err != nil {
			return nil, err
		} else if next == id {
			return outcome, nil
		}
	}
}
