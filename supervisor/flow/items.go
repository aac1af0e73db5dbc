package flow

import (
	"context"
	"time"

	"delegate/contracts"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/patches"
	"delegate/supervisor/run"
)

// Items describes the flow's items, as far as its journal has been read.
func (f *Flow) Items() []contracts.ItemReport {
	var seen engine.Observation
	f.observeHosts(&seen)
	return f.state.ReportItems(seen, f.state.TaskStates(), time.Now())
}

// ItemID returns the id of the item that the flow was named for, or of its only one, or nothing.
func (f *Flow) ItemID() string {
	switch {
	case f.item != nil:
		return f.state.ItemID(f.item)
	case len(f.state.Items) == 1:
		return f.state.ItemID(f.state.Items[0])
	}
	return ""
}

// ItemOf returns the id of the item that a task is part of, or nothing.
func (f *Flow) ItemOf(task string) string {
	if t := f.state.Task(task); t != nil && t.ItemOf() != nil {
		return f.state.ItemID(t.ItemOf())
	}
	return ""
}

func (f *Flow) nameAnItem() error {
	return contracts.Refusef("%s has %d items, each a piece of work of its own; name one, such as %s.%s, from `delegate status %[1]s`",
		f.ID(), len(f.state.Items), f.state.Suffix(), f.state.Items[0].Name)
}

// SetTaken notes that the version of an item that a run left was applied, landed as a commit, or with no state reverted.
func (f *Flow) SetTaken(ctx context.Context, name, runID string, state contracts.ItemState, commit string) error {
	return f.locked(ctx, func() error {
		if _, err := f.state.FindItem(name); err != nil {
			return err
		}
		err := f.commit(contracts.FlowEntry{Step: contracts.ItemTaken, Item: name, RunID: runID, Taken: state, Commit: commit})
		if err == nil && f.state.End != nil && f.state.Untaken() == nil {
			patches.DropBase(ctx, f.Meta)
		}
		return err
	})
}

// cancelItem stops the item that the flow was named for.
func (f *Flow) cancelItem() error {
	if entries := f.state.CancelItem(f.item); len(entries) > 0 {
		return f.commit(entries...)
	}
	return nil
}

// itemIsOver reports whether there is no more to wait for in the item that the flow was named for.
func (f *Flow) itemIsOver() bool {
	return f.item != nil && f.item.Ended() && (!f.item.Releasing() || !run.Supervised(f.Folder))
}
