package serve

import (
	"context"
	"os"
	"time"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/supervisor/local"
	"delegate/supervisor/remote/mirror"
	"delegate/supervisor/run"
)

// freedFile is in the folder of a run that its client has fetched, and whose space it has released. The client may then forget the run.
// A client's own folder may be in the same runs folder, so none of its files has this name.
const freedFile = "guest-freed"

// keptFor is how long a host keeps what no client needs.
const keptFor = 30 * 24 * time.Hour

// Tidy removes what clients have long been done with: runs that are freed, notes of withdrawals, and mirrors.
// What it cannot, the next call does.
func Tidy(ctx context.Context, own journal.Store) {
	since := time.Now().Add(-keptFor)
	old := func(id string) bool {
		parsed, ok := journal.ParseID(id)
		return ok && parsed.Time().Before(since)
	}
	var awaited []string
	for _, store := range []journal.Store{own, guestsOf(own)} {
		ids, err := store.Runs()
		if err != nil {
			return
		}
		for _, id := range ids {
			switch folder := store.Folder(id); {
			case !old(id):
			case folder.Has(freedFile):
				_ = local.Remove(ctx, folder)
			case folder.Has(local.UncollectedFile) && !run.Finished(folder):
				if r, err := local.Open(folder); err == nil {
					awaited = append(awaited, r.Meta.Checkout)
				}
			}
		}
		notes, _ := os.ReadDir(store.Work(withdrawnDir))
		for _, note := range notes {
			if info, err := note.Info(); err == nil && info.ModTime().Before(since) {
				_ = disk.Remove(store.Work(withdrawnDir, note.Name()))
			}
		}
	}
	_ = mirror.Tidy(ctx)
	_ = mirror.Sweep(ctx, since, awaited)
}
