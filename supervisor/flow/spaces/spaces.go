// Package spaces finds and frees the spaces that a flow's attempts have on this machine.
package spaces

import (
	"context"
	"errors"
	"maps"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// Used is a space, with the last attempt in it.
type Used struct {
	Attempt *fold.Attempt
	Run     run.Handle
}

// Of returns, by path, the spaces that still exist of some attempts and of the tasks' voided ones.
func Of(store journal.Store, tasks []*fold.Task, attempts []*fold.Attempt) (spaces []Used) {
	var voided []*fold.Attempt
	for _, t := range tasks {
		voided = append(voided, t.Voided...)
	}
	byPath := map[string]Used{}
	for _, a := range append(voided, attempts...) {
		if h, path := pathOf(store, a); journal.Exists(path) {
			byPath[path] = Used{a, h}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		spaces = append(spaces, byPath[path])
	}
	return spaces
}

// pathOf returns the path that an attempt's space has or had on this machine, or nothing.
func pathOf(store journal.Store, a *fold.Attempt) (run.Handle, string) {
	h, err := run.Open(store.Folder(a.RunID))
	if err != nil || a.Space == nil {
		return nil, ""
	}
	return h, contracts.Value(h.Worktree()).Path
}

// Release frees spaces whose patches the flow keeps. It names the ignored files that went with them, and says why any stays.
func Release(ctx context.Context, spaces []Used) (dropped, stays []string) {
	for _, s := range spaces {
		released, err := s.Run.ReleaseSpace(ctx, space.ReleaseOptions{PatchKept: true, KeepRetained: true})
		if err != nil && journal.Exists(s.Run.Worktree().Path) {
			stays = append(stays, err.Error())
		}
		dropped = append(dropped, released.Dropped...)
	}
	return dropped, stays
}

// Holds reports whether the space in which an attempt worked is still there.
func Holds(store journal.Store, a *fold.Attempt) bool {
	_, path := pathOf(store, a)
	record, err := space.Open(path)
	return path != "" && err == nil && record.HasRun(a.RunID) && journal.Exists(path)
}

// Vacate reports whether the path of an attempt's space is free, or could be freed with nothing lost.
func Vacate(ctx context.Context, store journal.Store, history *fold.History, a *fold.Attempt) bool {
	h, path := pathOf(store, a)
	if path == "" {
		return false
	}
	record, err := space.Open(path)
	if err != nil {
		return errors.Is(err, space.ErrNoSpace)
	}
	// Only the flow's own work is known to be kept elsewhere.
	kept := len(record.Runs) > 0 && history.Attempt(journal.Folder(record.Runs[len(record.Runs)-1]).ID()) != nil
	_, err = h.ReleaseSpace(ctx, space.ReleaseOptions{PatchKept: kept, KeepRetained: true})
	return err == nil
}
