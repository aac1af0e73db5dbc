package flow

import (
	"context"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/supervisor/flow/plan"
)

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

// SpaceOrigin returns what a task's space on some commits is made from: the store of its starting tree, if any, and its commands.
func (f *Flow) SpaceOrigin(ctx context.Context, task, base string, repos []contracts.Repo) (start, setup, teardown string, err error) {
	if f.hasStart(&contracts.Dispatch{Base: base, Repos: repos}) {
		err = f.locked(ctx, func() (err error) {
			start, err = f.patches.Start(ctx)
			return err
		})
	}
	setup, teardown = plan.SetupOf(&f.Meta.Plan, contracts.Value(f.state.Task(task)).Task)
	return start, setup, teardown, err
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
