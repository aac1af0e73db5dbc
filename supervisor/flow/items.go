package flow

import (
	"context"
	"fmt"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// Items describes the flow's items, as far as its journal has been read.
func (f *Flow) Items() (items []contracts.ItemReport) {
	all := f.state.TaskStates()
	for _, it := range f.state.Items {
		items = append(items, f.state.ReportItem(it, all, time.Now()))
	}
	return items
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

// ItemChanges returns the whole of an item's work, as its latest attempt left it.
func (f *Flow) ItemChanges(ctx context.Context, name string) (change.Set, error) {
	it, err := f.state.FindItem(name)
	if err != nil {
		return change.Set{}, err
	}
	return f.patches.Whole(ctx, f.state.Version(it))
}

// AttemptChanges returns the whole of the work as one of the flow's finished runs left it.
func (f *Flow) AttemptChanges(ctx context.Context, runID string) (change.Set, error) {
	a := f.state.Attempt(runID)
	if a == nil || a.Live() {
		return change.Set{}, contracts.Refusef("%s is no finished attempt of %s", runID, f.ID())
	}
	return f.patches.Whole(ctx, a)
}

// ItemSpec returns the task of an item's builder, which has the item's checks.
func (f *Flow) ItemSpec(name string) (contracts.Task, error) {
	it, err := f.state.FindItem(name)
	if err != nil {
		return contracts.Task{}, err
	}
	return it.Builder.Task, nil
}

// Authors returns the runs behind an item's version: that of its agent's session, and the version's own.
func (f *Flow) Authors(name string) ([]string, error) {
	it, err := f.state.FindItem(name)
	if err != nil {
		return nil, err
	}
	version := f.state.Version(it)
	if version == nil || version.Task != it.Builder {
		return nil, contracts.Refusef("%s stopped before its last step began; go on with `delegate work --resume %[1]s TEXT`",
			f.state.ItemID(it))
	}
	return []string{f.state.Session(version).RunID, version.RunID}, nil
}

// SpaceOrigin returns what a task's space on a commit is made from: the store of its starting tree, if any, and its commands.
func (f *Flow) SpaceOrigin(task, base string) (start, setup, teardown string) {
	if f.hasStart(&contracts.Dispatch{Base: base}) {
		start = f.Path(startDir)
	}
	setup, teardown = plan.SetupOf(&f.Meta.Plan, contracts.Value(f.state.Task(task)).Task)
	return start, setup, teardown
}

// Changes returns the work of the item that the flow was named for, or else the merged patch of a finished flow.
func (f *Flow) Changes(ctx context.Context) (change.Set, error) {
	_, item := journal.SplitItem(f.ItemID())
	switch {
	case item != "":
		return f.ItemChanges(ctx, item)
	case len(f.state.Items) > 0:
		return change.Set{}, f.nameAnItem()
	case f.Meta.Checkout == "":
		return change.Set{}, contracts.Refusef("%s has no patch: it did not run in a git repository", f.ID())
	}
	return change.Load(f.Path(journal.GitDir))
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
			dropBase(ctx, f.Meta)
		}
		return err
	})
}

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

func (f *Flow) addressee(task string) (*engine.Task, error) {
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

// cancelItem stops the item that the flow was named for.
func (f *Flow) cancelItem() error {
	if entries := f.state.CancelItem(f.item); len(entries) > 0 {
		return f.commit(entries...)
	}
	return nil
}

// DiscardItem gives up the item that the flow was named for, and frees its spaces. Its patch stays.
func (f *Flow) DiscardItem(ctx context.Context) (gaveUp []string, err error) {
	if err := f.Cancel(ctx); err != nil {
		return nil, err
	}
	err = f.coordinate(ctx, "discard work", func() error {
		r := f.state.ReportItem(f.item, f.state.TaskStates(), time.Now())
		switch {
		case !r.Ended:
			return contracts.Refusef("%s has been continued meanwhile; discard it again", r.ID)
		case r.State == contracts.ItemLanded:
			return contracts.Refusef("%s has landed as %.10s, so there is nothing to discard; `git revert` takes it back", r.ID, *r.Commit)
		}
		for _, s := range f.spacesOf(f.item.Tasks, f.item.Attempts()) {
			released, err := s.run.ReleaseSpace(ctx, space.ReleaseOptions{Force: true, PatchKept: true})
			if err != nil && journal.Exists(s.run.Worktree().Path) {
				return err
			}
			gaveUp = append(gaveUp, released.GaveUp...)
		}
		entry := contracts.FlowEntry{Step: contracts.ItemTaken, Item: r.Name, RunID: contracts.Value(r.RunID), Taken: contracts.ItemDiscarded}
		return f.commit(entry)
	})
	return gaveUp, err
}

// releaseItem returns the job that frees the spaces of an item that has ended. The job
// reads no state, so it needs no lock, and gives the entries that record it.
func (f *Flow) releaseItem(it *engine.Item) func(context.Context) []contracts.FlowEntry {
	spaces := f.spacesOf(it.Tasks, it.Attempts())
	var elsewhere []string
	for _, a := range it.Attempts() {
		if a.Host != "" {
			elsewhere = append(elsewhere, a.RunID)
		}
	}
	return func(ctx context.Context) []contracts.FlowEntry {
		e := contracts.FlowEntry{Step: contracts.ItemReleased, Item: it.Name}
		for _, s := range spaces {
			released, err := s.run.ReleaseSpace(ctx, space.ReleaseOptions{PatchKept: true, KeepRetained: true})
			if err != nil && journal.Exists(s.run.Worktree().Path) {
				e.Warnings = append(e.Warnings, err.Error())
			}
			e.Dropped = append(e.Dropped, released.Dropped...)
		}
		if len(elsewhere) > 0 && f.disown(elsewhere) == nil {
			f.releaseElsewhere(ctx, elsewhere, false)
		}
		return []contracts.FlowEntry{e}
	}
}

// itemIsOver reports whether there is no more to wait for in the item that the flow was named for.
func (f *Flow) itemIsOver() bool {
	return f.item != nil && f.item.Ended() && (!f.item.Releasing() || !run.Supervised(f.Folder))
}

func (f *Flow) untakenItem() string {
	it := f.state.Untaken()
	if it == nil {
		return ""
	}
	return fmt.Sprintf("it holds work that has not landed; land or apply it, or give it up with `delegate discard %s`", f.state.ItemID(it))
}
