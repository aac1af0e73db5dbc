package prepare

import (
	"os"
	"testing"

	"delegate/journal"
)

func TestTheFirstClaimHolds(t *testing.T) {
	folder := journal.Folder(t.TempDir())
	if first, second := claimNext(folder, "a"), claimNext(folder, "b"); first != "a" || second != "a" {
		t.Errorf("the claims give %q and %q", first, second)
	}
	older := journal.Folder(t.TempDir())
	if err := os.Symlink("a", older.Path(journal.ResumedFile)); err != nil || !older.Has(journal.ResumedFile) {
		t.Skip("no release made a link where none can be made")
	}
	if got := claimNext(older, "b"); got != "a" || older.Has("a") {
		t.Errorf("an earlier release's claim gives %q", got)
	}
}
