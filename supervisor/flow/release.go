package flow

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/flow/patches"
	"delegate/supervisor/flow/spaces"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// Runs returns the ids of all the flow's attempts, oldest first.
func (f *Flow) Runs() []string { return f.covered(true) }

// Covered returns the runs of a finished flow whose work needs no copy of its own:
// it is in the merged patch, lost to work that is, or has been given up.
func (f *Flow) Covered() []string {
	allTaken := len(f.state.Items) > 0 && f.state.Untaken() == nil
	return f.covered(f.state.Discarded || allTaken || contracts.Value(f.state.End).Status == contracts.Successful)
}

// covered returns the runs of the completed tasks, or all.
func (f *Flow) covered(all bool) (ids []string) {
	for _, a := range f.state.Attempts {
		if all || a.Task.Completed() {
			ids = append(ids, a.RunID)
		}
	}
	return ids
}

// disown lets `prune` take what other hosts hold for some runs.
func (f *Flow) disown(ids []string) error {
	for _, id := range ids {
		if h, err := run.Open(f.Store().Folder(id)); err == nil {
			if err := h.Disown(); err != nil {
				return fmt.Errorf("noting that the work of %s is taken: %w", id, err)
			}
		}
	}
	return nil
}

// releaseElsewhere removes those runs' spaces on other hosts. What it cannot, `prune` does.
func (f *Flow) releaseElsewhere(ctx context.Context, ids []string, force bool) []space.Released {
	var folders []journal.Folder
	for _, id := range ids {
		folders = append(folders, f.Store().Folder(id))
	}
	return f.releases.Release(ctx, folders, run.Terms{Force: force})
}

// spaces returns those that still exist on this machine.
func (f *Flow) spaces() []spaces.Used {
	return spaces.Of(f.Store(), append(slices.Clone(f.state.Tasks), f.state.Final), f.state.Attempts)
}

// Discarded reports whether the flow's work has been given up.
func (f *Flow) Discarded() bool { return f.state.Discarded }

// Discard gives up a finished flow's work: its spaces go now, and `prune` may take the rest.
// Named for an item, it gives up that alone.
func (f *Flow) Discard(ctx context.Context) error {
	if f.item != nil {
		_, err := f.DiscardItem(ctx)
		return err
	}
	defer f.releases.Finish(ctx)
	return f.coordinate(ctx, "discard work", func() error {
		if f.state.End == nil {
			return contracts.Refusef("%s has not ended; stop it first with `delegate cancel %[1]s`", f.ID())
		}
		discarded := contracts.FlowEntry{Step: contracts.FlowDiscarded}
		for _, s := range f.spaces() {
			released, err := s.Run.ReleaseSpace(ctx, space.ReleaseOptions{Force: true, PatchKept: true})
			if err != nil {
				return err
			}
			for _, held := range released.GaveUp {
				discarded.Warnings = append(discarded.Warnings, "gave up "+held)
			}
		}
		if err := f.disown(f.Runs()); err != nil {
			return err
		}
		f.releaseElsewhere(ctx, f.Runs(), true)
		patches.DropBase(ctx, f.Meta)
		return f.commit(discarded)
	})
}

// prunedFile is in the folder of a flow that is about to be removed, and that nobody may take up again.
const prunedFile = "pruned"

// Prune removes a flow with its spaces, and returns those; its runs are
// then ordinary ones. If anything keeps the flow, it says what and removes nothing.
func (f *Flow) Prune(ctx context.Context, remove bool) (spaces []space.Released, keeps string, err error) {
	err = f.locked(ctx, func() error {
		switch {
		case f.state.End == nil && !f.lostAtItsEnd():
			keeps = "it has not ended"
		case f.untakenItem() != "":
			keeps = f.untakenItem()
		case len(f.state.Items) == 0 && !f.state.Shared() && len(f.state.End.Paths) > 0 && !f.state.Applied && !f.state.Discarded:
			keeps = fmt.Sprintf("it holds unapplied work; apply it, or give it up with `delegate flow discard %s --yes`", f.ID())
		case f.state.Unreplaced() != nil && !f.state.Discarded && contracts.Value(f.state.End).Status != contracts.Successful:
			keeps = fmt.Sprintf("it holds earlier work of %s, which was not done again; give it up with `delegate flow discard %s --yes`",
				f.state.Unreplaced().Name, f.ID())
		default:
			spaces, keeps = f.releaseSpaces(ctx, true)
		}
		if keeps != "" {
			spaces = nil
		} else if remove {
			spaces, keeps = f.releaseSpaces(ctx, false)
		}
		if keeps != "" || !remove {
			return nil
		}
		patches.DropBase(ctx, f.Meta)
		// Windows moves no folder while its lock is open, so this stands in for the lock. It takes no block of a full disk.
		_ = os.WriteFile(f.Path(prunedFile), nil, journal.FileMode)
		failpoint.At("flow_pruned")
		return nil
	})
	switch {
	case err != nil && f.Has(prunedFile):
		// Another prune was killed, or could not move the folder.
	case err != nil && f.removed():
		return nil, "", nil
	case err != nil || keeps != "":
		return spaces, keeps, err
	}
	if !remove {
		return spaces, "", nil
	}
	return spaces, "", f.Store().Remove(f.Folder)
}

// lostAtItsEnd reports whether the scheduler died when every item had ended. `todo` then has no cause to ask for a resume.
func (f *Flow) lostAtItsEnd() bool {
	unended := func(it *fold.Item) bool { return it.End == nil || it.Live() }
	return len(f.state.Items) > 0 && !slices.ContainsFunc(f.state.Items, unended) && !run.Supervised(f.Folder)
}

func (f *Flow) releaseSpaces(ctx context.Context, dryRun bool) (spaces []space.Released, keeps string) {
	for _, s := range f.spaces() {
		merged := s.Attempt.Task.Completed() || len(f.state.Items) > 0 || f.state.End.Status == contracts.Successful
		released, err := s.Run.ReleaseSpace(ctx, space.ReleaseOptions{PatchKept: merged, KeepRetained: true, DryRun: dryRun})
		if err != nil {
			return spaces, err.Error()
		}
		spaces = append(spaces, released)
	}
	return spaces, ""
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
		for _, s := range spaces.Of(f.Store(), f.item.Tasks, f.item.Attempts()) {
			released, err := s.Run.ReleaseSpace(ctx, space.ReleaseOptions{Force: true, PatchKept: true})
			if err != nil && journal.Exists(s.Run.Worktree().Path) {
				return err
			}
			gaveUp = append(gaveUp, released.GaveUp...)
		}
		version := contracts.Value(r.RunID)
		return f.commit(contracts.FlowEntry{Step: contracts.ItemTaken, Item: r.Name, RunID: version, Taken: contracts.ItemDiscarded})
	})
	return gaveUp, err
}

// releaseItem returns the job that frees the spaces of an item that has ended. The job
// reads no state, so it needs no lock, and gives the entries that record it.
func (f *Flow) releaseItem(it *fold.Item) func(context.Context) []contracts.FlowEntry {
	release := f.releaser(it.Tasks, it.Attempts())
	return func(ctx context.Context) []contracts.FlowEntry {
		dropped, stays := release(ctx)
		return []contracts.FlowEntry{{Step: contracts.ItemReleased, Item: it.Name, Dropped: dropped, Warnings: stays}}
	}
}

// releaser returns what frees the spaces of those attempts that have ended, here and on other hosts.
func (f *Flow) releaser(tasks []*fold.Task, attempts []*fold.Attempt) func(context.Context) (dropped, stays []string) {
	// Losing candidates may still be stopping.
	stopping := func(s spaces.Used) bool { return s.Attempt.Live() && slices.Contains(attempts, s.Attempt) }
	used := slices.DeleteFunc(spaces.Of(f.Store(), tasks, attempts), stopping)
	var elsewhere []string
	for _, a := range attempts {
		if a.Host != "" && !a.Live() {
			elsewhere = append(elsewhere, a.RunID)
		}
	}
	return func(ctx context.Context) (dropped, stays []string) {
		dropped, stays = spaces.Release(ctx, used)
		if len(elsewhere) > 0 && f.disown(elsewhere) == nil {
			for _, each := range f.releaseElsewhere(ctx, elsewhere, false) {
				dropped = append(dropped, each.Dropped...)
			}
		}
		return dropped, stays
	}
}

// releaseTask is releaseItem for a completed task. If a space stays, the flow's end tries again, and says why.
func (f *Flow) releaseTask(t *fold.Task) func(context.Context) []contracts.FlowEntry {
	release := f.releaser(nil, nil)
	// It may have been sent back since.
	if f.state.Winner(t) != nil {
		release = f.releaser([]*fold.Task{t}, t.Attempts)
	}
	return func(ctx context.Context) []contracts.FlowEntry {
		dropped, _ := release(ctx)
		return []contracts.FlowEntry{{Step: contracts.TaskReleased, Task: t.Name, Dropped: dropped}}
	}
}

func (f *Flow) untakenItem() string {
	it := f.state.Untaken()
	if it == nil {
		return ""
	}
	return fmt.Sprintf("it holds work that has not landed; land or apply it, or give it up with `delegate discard %s`", f.state.ItemID(it))
}
