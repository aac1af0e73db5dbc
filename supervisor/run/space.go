package run

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/supervisor/memory"
	"delegate/supervisor/space"
)

// Earlier returns, oldest first, the folders of the runs that were in a run's space before it.
func Earlier(folder journal.Folder) []string { return contracts.Value(Facts(folder).Space).Earlier }

// EarlierIDs is Earlier by id, which holds even if the runs folder has been moved.
func EarlierIDs(folder journal.Folder) (ids []string) {
	for _, earlier := range Earlier(folder) {
		ids = append(ids, filepath.Base(earlier))
	}
	return ids
}

// ReachedSpace is false for a run that ended before it could work in its space.
func ReachedSpace(folder journal.Folder) bool {
	return Facts(folder).Space != nil || folder.Has(journal.GitDir)
}

// StartListing is where a run that made a space lists its starting tree, for gitstate.MovedSince.
func StartListing(folder journal.Folder) string { return folder.Path(journal.StartFile) }

const releasedFile = "released"

// Released reports whether a run's work was found to be safe elsewhere, or was given up.
func Released(folder journal.Folder) bool { return folder.Has(releasedFile) }

// SetReleased sets what Released reports. If it fails to note a release, a prune looks at the work again.
func SetReleased(folder journal.Folder, released bool) {
	if released {
		_ = os.WriteFile(folder.Path(releasedFile), nil, journal.FileMode)
	} else {
		_ = disk.Remove(folder.Path(releasedFile))
	}
}

// RememberDiscarded notes in the memory of a run, and of those before it in its space, whether their work is given up.
func RememberDiscarded(folder journal.Folder, discarded bool) error {
	for _, id := range append(EarlierIDs(folder), folder.ID()) {
		if err := memory.SetDiscarded(folder.Store().Folder(id), discarded); err != nil {
			return err
		}
	}
	return nil
}

// FollowEarlier keeps the files of the space's cumulative patch in view.
func FollowEarlier(ctx context.Context, path string, runs []string) error {
	if sets := MeasuredSets(runs); len(sets) > 0 {
		return space.Follow(ctx, path, sets)
	}
	return nil
}

// MeasuredSets loads the patches of runs. One that is live, or was not measured, has none.
func MeasuredSets(runs []string) (sets []change.Set) {
	for _, folder := range runs {
		if set, err := change.Load(journal.Folder(folder).Path(journal.GitDir)); err == nil && len(set.Changes) > 0 {
			sets = append(sets, set)
		}
	}
	return sets
}

// SetupEnd returns when the run that made a space had finished its setup.
func SetupEnd(runs []string) time.Time {
	for _, folder := range runs {
		if entered := Facts(journal.Folder(folder)).Space; entered != nil && len(entered.Earlier) == 0 {
			return entered.T.Time
		}
	}
	return time.Time{}
}

// InSpaces returns the last of some runs, given oldest first, for each space on this machine that is still theirs.
func InSpaces(store journal.Store, ids []string) (handles []Handle) {
	seen := map[string]bool{}
	for _, id := range slices.Backward(ids) {
		h, err := Open(store.Folder(id))
		if err != nil || h.Worktree() == nil || seen[h.Worktree().Path] {
			continue
		}
		if record, err := space.Open(h.Worktree().Path); err == nil && record.HasRun(id) {
			seen[record.Path] = true
			handles = append(handles, h)
		}
	}
	return handles
}
