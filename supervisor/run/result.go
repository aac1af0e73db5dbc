package run

import (
	"cmp"

	"delegate/contracts"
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

// Glance is status.Glance for a run's published result. It is nil if that cannot be read.
func Glance(folder journal.Folder) *contracts.Result {
	buf, _ := resultBuffers.Get().(*[]byte)
	buf = cmp.Or(buf, new([]byte))
	defer resultBuffers.Put(buf)
	var err error
	if *buf, err = disk.AppendFile((*buf)[:0], folder.Path(journal.ResultFile)); err != nil {
		return nil
	}
	return status.Glance(*buf)
}
