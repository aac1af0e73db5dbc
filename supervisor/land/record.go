package land

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"delegate/contracts"
	"delegate/journal"
)

// Folder is where a piece has its record and the logs of its checks: in its run's or its flow's, with which it goes.
func Folder(store journal.Store, id string) string {
	owner, item := journal.SplitItem(id)
	return store.Folder(owner).Path(strings.TrimSuffix("landing."+item, "."))
}

const recordFile = "landing.json"

// RecordPath is the file that Read reads.
func RecordPath(store journal.Store, id string) string {
	return filepath.Join(Folder(store, id), recordFile)
}

// Read returns what became of a piece when it was last to land, or nil if it never was.
// The caller compares the record's Version with the piece's.
func Read(store journal.Store, id string) (*contracts.Landing, error) {
	path := RecordPath(store, id)
	record, err := journal.ReadJSON[contracts.Landing](path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil || record.Schema != contracts.LandingSchema:
		return nil, contracts.Errorf[contracts.NewerFormat]("%s is damaged, or was written by a newer delegate; upgrade, or remove it",
			path)
	}
	return &record, nil
}

// Write replaces a piece's record, durably. A piece that has been pruned gets none.
func Write(store journal.Store, record contracts.Landing) error {
	folder := Folder(store, record.ID)
	if err := os.Mkdir(folder, journal.DirMode); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	record.Schema, record.At = contracts.LandingSchema, contracts.Now()
	return journal.WriteJSON(filepath.Join(folder, recordFile), record)
}

// Forget removes a piece's record.
func Forget(store journal.Store, id string) error {
	return os.RemoveAll(filepath.Join(Folder(store, id), recordFile))
}
