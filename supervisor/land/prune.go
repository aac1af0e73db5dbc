package land

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"delegate/journal"
	"delegate/supervisor/space"
)

// RemoveIdle removes the landing worktrees that have not been used for some days. They hold no work.
func RemoveIdle(ctx context.Context, days float64) {
	for _, r := range space.Landings("") {
		if used, err := os.Stat(space.LandingNotes(r.Path)); err == nil && time.Since(used.ModTime()).Hours() < days*24 {
			continue
		}
		lock, _ := journal.TryAcquire(filepath.Join(string(r.Repository), lockFile))
		if lock != nil || !journal.Exists(string(r.Repository)) {
			_ = space.RemoveLanding(ctx, r.Path) // The next prune tries again.
		}
		if lock != nil {
			lock.Release()
		}
	}
}
