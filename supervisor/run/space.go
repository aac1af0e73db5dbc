package run

import (
	"os"

	"delegate/contracts"
	"delegate/journal"
)

// Entered returns the journal's entry on the space that a run worked in, if it has one.
func Entered(folder journal.Folder) *contracts.Entry {
	entries, _ := journal.Replay[contracts.Entry](folder.Path(journal.JournalFile))
	for _, e := range entries {
		if e.Step == contracts.SpaceEntered {
			return &e
		}
	}
	return nil
}

// Earlier returns, oldest first, the folders of the runs that were in a run's space before it.
func Earlier(folder journal.Folder) []string { return contracts.Value(Entered(folder)).Earlier }

// ReachedSpace is false for a run that ended before it could work in its space.
func ReachedSpace(folder journal.Folder) bool {
	return Entered(folder) != nil || folder.Has(journal.GitDir)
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
		_ = os.Remove(folder.Path(releasedFile))
	}
}
