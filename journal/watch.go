package journal

import (
	"context"
	"time"
)

// Watch returns a channel that gets a value after any of the files, or anything
// in the folders, has changed, until ctx ends. Values may be spurious.
func Watch(ctx context.Context, paths ...string) <-chan struct{} {
	bell := NewWatcher(ctx, paths...)
	bell.Resume()
	return bell.Changed
}

// poll stands in when watches have run out; 128 for each user is a common limit.
func poll(ctx context.Context, changed chan<- struct{}) {
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
			notify(ctx, changed)
		case <-ctx.Done():
			return
		}
	}
}

func notify(ctx context.Context, changed chan<- struct{}) {
	select {
	case changed <- struct{}{}:
	case <-ctx.Done():
	}
}
