package flow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// finish stores the merged patch and ends the flow. It needs the lock.
func (f *Flow) finish(ctx context.Context, end *contracts.FlowEntry) error {
	ctx = context.WithoutCancel(ctx)
	if err := f.mail.PostNews(); err != nil {
		return err
	}
	// Each item has its own patch, and has released its own spaces.
	if len(f.state.Items) > 0 {
		if end.Paths = f.state.Paths(); end.Status == contracts.Successful {
			dropBase(ctx, f.Meta)
		}
		end.Warnings = f.runWarnings()
		return f.commit(*end)
	}
	if f.Meta.Checkout != "" {
		if err := f.patches.SaveMerged(ctx, end); err != nil {
			return fmt.Errorf("storing the merged patch: %w", err)
		}
	}
	successful := end.Status == contracts.Successful
	covered := f.covered(successful)
	if err := f.disown(covered); err != nil {
		return err
	}
	end.Warnings = f.runWarnings()
	if successful {
		released := f.releaseElsewhere(ctx, covered, false)
		for _, s := range f.spaces() {
			here, err := s.run.ReleaseSpace(ctx, space.ReleaseOptions{PatchKept: true, KeepRetained: true})
			released = append(released, here)
			if err != nil {
				end.Warnings = append(end.Warnings, err.Error())
			}
		}
		// No patch holds the ignored files that go with the spaces.
		for _, each := range released {
			end.Dropped = append(end.Dropped, each.Dropped...)
		}
		end.Dropped = engine.Distinct(end.Dropped)
		dropBase(ctx, f.Meta)
	}
	return f.commit(*end)
}

// runWarnings gathers the warnings of the runs whose work is in the merged patch.
func (f *Flow) runWarnings() (warnings []string) {
	for _, a := range f.state.Attempts {
		if a != f.state.Final.Latest() && !f.state.Won(a) {
			continue
		}
		if stored, err := run.ReadResult(f.runFolder(a)); err == nil {
			for _, warning := range stored.Warnings {
				warnings = append(warnings, a.Task.Name+": "+warning)
			}
		}
	}
	return warnings
}

// Runs returns the ids of all the flow's attempts, oldest first.
func (f *Flow) Runs() []string { return f.covered(true) }

// Covered returns the runs of a finished flow whose work needs no copy of its own:
// it is in the merged patch, lost to work that is, or has been given up.
func (f *Flow) Covered() []string {
	return f.covered(f.state.Discarded || len(f.state.Items) > 0 && f.state.Untaken() == nil || contracts.Value(f.state.End).Status == contracts.Successful)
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
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var folders []journal.Folder
	for _, id := range ids {
		folders = append(folders, f.Store().Folder(id))
	}
	released, _ := run.Release(ctx, folders, run.Terms{Force: force})
	return released
}

// usedSpace is one of the flow's spaces, with the last attempt in it.
type usedSpace struct {
	attempt *engine.Attempt
	run     run.Handle
}

// spaces returns those that still exist on this machine, by path.
func (f *Flow) spaces() []usedSpace {
	return f.spacesOf(append(slices.Clone(f.state.Tasks), f.state.Final), f.state.Attempts)
}

func (f *Flow) spacesOf(tasks []*engine.Task, attempts []*engine.Attempt) (spaces []usedSpace) {
	var voided []*engine.Attempt
	for _, t := range tasks {
		voided = append(voided, t.Voided...)
	}
	byPath := map[string]usedSpace{}
	for _, a := range append(voided, attempts...) {
		if h, path := f.spaceOf(a); journal.Exists(path) {
			byPath[path] = usedSpace{a, h}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		spaces = append(spaces, byPath[path])
	}
	return spaces
}

// SetApplied notes whether the merged patch is in the user's tree.
func (f *Flow) SetApplied(ctx context.Context, applied bool) error {
	return f.locked(ctx, func() error {
		if f.state.Applied == applied || f.state.End == nil {
			return nil
		}
		if !applied {
			return f.commit(contracts.FlowEntry{Step: contracts.FlowReverted})
		}
		for _, s := range f.spaces() {
			if !f.state.Won(s.attempt) {
				continue
			}
			// Work that cannot be read goes on counting as unapplied.
			if _, err := s.run.Changes(ctx, true); err != nil {
				continue
			}
			if err := s.run.SetApplied(ctx, true); err != nil {
				return err
			}
		}
		return f.commit(contracts.FlowEntry{Step: contracts.FlowApplied})
	})
}

// Discarded reports whether the flow's work has been given up.
func (f *Flow) Discarded() bool { return f.state.Discarded }

// Discard gives up a finished flow's work: its spaces go now, and `prune` may take the rest.
func (f *Flow) Discard(ctx context.Context) error {
	return f.coordinate(ctx, "discard work", func() error {
		if f.state.End == nil {
			return contracts.Refusef("%s has not ended; stop it first with `delegate cancel %[1]s`", f.ID())
		}
		discarded := contracts.FlowEntry{Step: contracts.FlowDiscarded}
		for _, s := range f.spaces() {
			released, err := s.run.ReleaseSpace(ctx, space.ReleaseOptions{Force: true, PatchKept: true})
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
		dropBase(ctx, f.Meta)
		return f.commit(discarded)
	})
}

// Prune removes a flow with its spaces, and returns those; its runs are
// then ordinary ones. If anything keeps the flow, it says what and removes nothing.
func (f *Flow) Prune(ctx context.Context, remove bool) (spaces []space.Released, keeps string, err error) {
	err = f.locked(ctx, func() error {
		switch {
		case f.state.End == nil:
			keeps = "it has not ended"
		case f.untakenItem() != "":
			keeps = f.untakenItem()
		case len(f.state.Items) == 0 && !f.state.Shared() && len(f.state.End.Paths) > 0 && !f.state.Applied && !f.state.Discarded:
			keeps = fmt.Sprintf("it holds unapplied work; apply it, or give it up with `delegate flow discard %s --yes`", f.ID())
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
		dropBase(ctx, f.Meta)
		return f.Store().Remove(f.Folder)
	})
	if err != nil && f.removed() {
		return nil, "", nil
	}
	return spaces, keeps, err
}

func (f *Flow) releaseSpaces(ctx context.Context, dryRun bool) (spaces []space.Released, keeps string) {
	for _, s := range f.spaces() {
		merged := s.attempt.Task.Completed() || len(f.state.Items) > 0 || f.state.End.Status == contracts.Successful
		released, err := s.run.ReleaseSpace(ctx, space.ReleaseOptions{PatchKept: merged, KeepRetained: true, DryRun: dryRun})
		if err != nil {
			return spaces, err.Error()
		}
		spaces = append(spaces, released)
	}
	return spaces, ""
}
