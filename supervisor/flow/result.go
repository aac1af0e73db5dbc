package flow

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/local"
	"delegate/supervisor/remote"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// finish stores the merged patch and ends the flow. It needs the lock.
func (f *Flow) finish(ctx context.Context, e *contracts.FlowEntry) error {
	ctx = context.WithoutCancel(ctx)
	if f.Meta.Checkout != "" {
		merged, err := compose(ctx, f.mergedStores())
		if err == nil {
			err = merged.Save(f.Path(journal.GitDir))
		}
		e.Paths = merged.Paths()
		if contracts.Is[contracts.BadInput](err) {
			// The paths keep prune from the work that is left, and an earlier end's patch must not pass for this one's.
			e.Status, e.Detail, e.Paths = contracts.Failed, "the tasks' work cannot be merged: "+err.Error(), f.report().Paths
			err = os.RemoveAll(f.Path(journal.GitDir))
		}
		if err != nil {
			return fmt.Errorf("storing the merged patch: %w", err)
		}
	}
	away, err := f.takeFromHosts(func(a *attempt) bool { return a.task.completed() || e.Status == contracts.Successful })
	if err != nil {
		return err
	}
	e.Warnings = f.runWarnings()
	if e.Status == contracts.Successful {
		f.releaseMerged(ctx, away, e)
		dropBase(ctx, f.Meta)
	}
	return f.commit(*e)
}

// mergedStores is where the completed tasks' patches are, and last what the flow's own checks wrote.
func (f *Flow) mergedStores() []string {
	stores := f.stores(f.ancestors(f.final, nil))
	if checked := f.final.latest(); checked != nil && len(contracts.Value(checked.outcome).Brought) > 0 {
		stores = append(stores, f.storeOf(checked))
	}
	return stores
}

// baseRef keeps the commit that the flow's spaces start from out of git's garbage.
func baseRef(id string) string { return "refs/delegate/flows/" + id }

func keepBase(ctx context.Context, m *contracts.FlowMeta) (err error) {
	if c, ok := git.Locate(m.Checkout); ok && m.Base != "" {
		_, err = c.Git(ctx, "update-ref", baseRef(m.FlowID), m.Base)
	}
	return err
}

// dropBase is for a flow that will make no more spaces.
func dropBase(ctx context.Context, m *contracts.FlowMeta) {
	if c, ok := git.Locate(m.Checkout); ok && m.Base != "" {
		_, _ = c.Git(ctx, "update-ref", "-d", baseRef(m.FlowID)) // A ref that stays costs only room.
	}
}

// releaseMerged removes a successful flow's spaces, here and on other hosts, and
// names the ignored files that go with them, for no patch holds those.
func (f *Flow) releaseMerged(ctx context.Context, away []*remote.Run, end *contracts.FlowEntry) {
	for _, released := range releaseOnHosts(ctx, away, false) {
		end.Dropped = append(end.Dropped, released.Dropped...)
	}
	for _, path := range slices.Sorted(maps.Keys(f.spaces())) {
		released, err := local.ReleaseSpace(ctx, path, space.ReleaseOptions{PatchKept: true, KeepRetained: true})
		if end.Dropped = append(end.Dropped, released.Dropped...); err != nil {
			end.Warnings = append(end.Warnings, err.Error())
		}
	}
	end.Dropped = distinct(end.Dropped)
}

// runWarnings gathers the warnings of the runs whose work is in the merged patch.
func (f *Flow) runWarnings() (warnings []string) {
	for _, a := range f.attempts {
		if a != f.final.latest() && (f.byName[a.task.Name] != a.task || f.winner(a.task) != a) {
			continue
		}
		if stored, err := run.ReadResult(f.Store().Folder(a.RunID)); err == nil {
			for _, warning := range stored.Warnings {
				warnings = append(warnings, a.task.Name+": "+warning)
			}
		}
	}
	return warnings
}

// spaces maps the path of each of the flow's spaces that still exists to the
// last attempt in it.
func (f *Flow) spaces() map[string]*attempt {
	paths := map[string]*attempt{}
	for _, a := range f.attempts {
		if a.Space == nil || a.Host != "" {
			continue
		}
		if stored, err := run.ReadResult(f.Store().Folder(a.RunID)); err == nil && stored.Space != nil && journal.Exists(stored.Space.Path) {
			paths[stored.Space.Path] = a
		}
	}
	return paths
}

// Changes returns the merged patch of a finished flow's completed tasks.
func (f *Flow) Changes() (change.Set, error) {
	if f.Meta.Checkout == "" {
		return change.Set{}, contracts.Refusef("%s has no patch: it did not run in a git repository", f.ID())
	}
	return change.Load(f.Path(journal.GitDir))
}

// MarkApplied notes that the merged patch is in the user's tree.
func (f *Flow) MarkApplied(ctx context.Context) error {
	return f.locked(ctx, func() error {
		if f.applied || f.terminal == nil {
			return nil
		}
		if err := f.markSpacesApplied(ctx); err != nil {
			return err
		}
		return f.commit(contracts.FlowEntry{Step: contracts.FlowApplied})
	})
}

// MarkReverted notes that the merged patch has been taken out of the user's tree again.
func (f *Flow) MarkReverted(ctx context.Context) error {
	return f.locked(ctx, func() error {
		if !f.applied {
			return nil
		}
		return f.commit(contracts.FlowEntry{Step: contracts.FlowReverted})
	})
}

// markSpacesApplied covers each winner's space up to that attempt, and so no later run in it.
func (f *Flow) markSpacesApplied(ctx context.Context) error {
	for path, a := range f.spaces() {
		if f.byName[a.task.Name] != a.task || f.winner(a.task) != a {
			continue
		}
		r, err := local.Open(f.Store().Folder(a.RunID))
		if err != nil {
			continue // Work that cannot be read goes on counting as unapplied.
		}
		if set, err := r.Changes(ctx, true); err == nil {
			if err := space.RecordApplied(ctx, path, set); err != nil {
				return err
			}
		}
	}
	return nil
}

// Discard gives up a finished flow's work: its spaces go now, and `prune` may take the rest.
func (f *Flow) Discard(ctx context.Context) error {
	return f.coordinate(ctx, "discard work", func() error {
		if f.terminal == nil {
			return contracts.Refusef("%s has not ended; stop it first with `delegate cancel %[1]s`", f.ID())
		}
		discarded := contracts.FlowEntry{Step: contracts.FlowDiscarded}
		for path := range f.spaces() {
			released, err := local.ReleaseSpace(ctx, path, space.ReleaseOptions{Force: true, PatchKept: true})
			if err != nil {
				return err
			}
			for _, held := range released.GaveUp {
				discarded.Warnings = append(discarded.Warnings, "gave up "+held)
			}
		}
		away, err := f.takeFromHosts(func(*attempt) bool { return true })
		if err != nil {
			return err
		}
		releaseOnHosts(ctx, away, true)
		dropBase(ctx, f.Meta)
		return f.commit(discarded)
	})
}

// Runs returns the ids of all the flow's attempts, oldest first.
func (f *Flow) Runs() (ids []string) {
	for _, a := range f.attempts {
		ids = append(ids, a.RunID)
	}
	return ids
}

// Prune removes a flow with its spaces, and returns those; its runs are
// then ordinary ones. If anything keeps the flow, it says what and removes nothing.
func (f *Flow) Prune(ctx context.Context, remove bool) (spaces []space.Released, keeps string, err error) {
	err = f.locked(ctx, func() error {
		switch {
		case f.terminal == nil:
			keeps = "it has not ended"
		case !f.shared() && len(f.terminal.Paths) > 0 && !f.applied && !f.discarded:
			keeps = fmt.Sprintf("it holds unapplied work; apply it, or give it up with `delegate flow discard %s --yes`", f.ID())
		}
		for _, dryRun := range []bool{true, false} {
			if keeps != "" || !dryRun && !remove {
				return nil
			}
			spaces, keeps = f.releaseSpaces(ctx, dryRun)
		}
		if keeps != "" {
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
	for path, a := range f.spaces() {
		merged := a.task.completed() || f.terminal.Status == contracts.Successful
		released, err := local.ReleaseSpace(ctx, path, space.ReleaseOptions{PatchKept: merged, KeepRetained: true, DryRun: dryRun})
		if err != nil {
			if dryRun {
				spaces = nil
			}
			return spaces, err.Error()
		}
		spaces = append(spaces, released)
	}
	return spaces, ""
}
