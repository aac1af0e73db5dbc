package proof

import (
	"path/filepath"
	"slices"

	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/run"
	"delegate/supervisor/run/steer"
)

// Resumed returns, oldest first, the folders of the run id and its parents, since the last that was checked and accepted.
func Resumed(store journal.Store, id *string) (folders []string) {
	for id != nil {
		folder := store.Folder(*id)
		parent, err := run.ReadResult(folder)
		if err != nil || slices.Contains(folders, string(folder)) {
			break
		}
		if len(parent.Verify) > 0 && status.Accept(&parent.Result) == nil && steer.Next(folder) == "" {
			break
		}
		folders = slices.Insert(folders, 0, string(folder))
		id = parent.ParentRunID
	}
	return folders
}

// Carried returns the stores of the work that was in a run's space before any run, and counts as theirs.
// The space's first run to name any decides. earlier holds the runs before this one, whose own work counts anyway.
func Carried(given, earlier []string) []string {
	for _, folder := range earlier {
		if sets := run.Facts(journal.Folder(folder)).ProofSets; len(sets) > 0 {
			return sets
		}
	}
	return slices.DeleteFunc(slices.Clone(given), func(store string) bool { return slices.Contains(earlier, filepath.Dir(store)) })
}
