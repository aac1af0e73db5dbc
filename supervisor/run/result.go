package run

import (
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status"
)

// ReadResult reads a run's published result, of this release or any earlier one.
// It never rewrites it.
func ReadResult(folder journal.Folder) (*status.Stored, error) {
	data, err := disk.ReadFile(folder.Path(journal.ResultFile))
	if err != nil {
		return nil, err
	}
	return status.Decode(folder, data)
}
