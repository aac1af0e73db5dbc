package proof

import (
	"slices"

	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/run"
)

// Resumed returns, oldest first, the folders of the run id and its parents, since the last that was checked and accepted.
func Resumed(store journal.Store, id *string) (folders []string) {
	for id != nil {
		folder := store.Folder(*id)
		parent, err := run.ReadResult(folder)
		if err != nil || len(parent.Verify) > 0 && status.Accept(&parent.Result) == nil || slices.Contains(folders, string(folder)) {
			break
		}
		folders = slices.Insert(folders, 0, string(folder))
		id = parent.ParentRunID
	}
	return folders
}
