package flow

import (
	"context"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow/engine/fold"
)

// Continue has a task done again, with a message. With no task it is the item's, or the only agent at work.
func (f *Flow) Continue(ctx context.Context, task string, g contracts.Again) (*contracts.FlowStarted, error) {
	started, err := f.restart(ctx, "steer a task", true, func() (*contracts.FlowEntry, error) {
		t, err := f.addressee(task)
		if err != nil {
			return nil, err
		}
		if g.Rewind && t.Host != "" {
			return nil, contracts.Refusef("%s works on another host, where nothing can be rewound; drop --rewind", t.Name)
		}
		return f.state.Continue(t, g)
	})
	if err == nil && f.ItemID() != "" {
		started.FlowID = f.ItemID()
	}
	return started, err
}

func (f *Flow) addressee(task string) (*fold.Task, error) {
	_, item := journal.SplitItem(f.ItemID())
	switch live := f.state.Live(); {
	case item != "":
		it, err := f.state.FindItem(item)
		return it.Writer(), err
	case task != "":
		return f.state.FindTask(task)
	case len(f.state.Items) > 0:
		return nil, f.nameAnItem()
	case len(live) == 1:
		return live[0].Task, nil
	}
	return nil, contracts.Refusef("%s has no one agent at work; give the id of a run, from `delegate task list %[1]s`", f.ID())
}
