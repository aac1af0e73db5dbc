package journal

import (
	"context"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// Watcher is Watch for a command that may exit as soon as it is woken. A process that
// exits with watches still set waits for the kernel to free them, often for 15 ms.
// One that has muted its bell a moment before does not.
type Watcher struct {
	// Changed gets a value after a change while the bell was set. Values may be spurious.
	Changed <-chan struct{}
	// watcher is nil when instances have run out.
	watcher  *fsnotify.Watcher
	paths    []string
	fallBack func()
}

// NewWatcher returns a muted bell for the files, which lasts until ctx ends.
func NewWatcher(ctx context.Context, paths ...string) *Watcher {
	rung := make(chan struct{})
	b := &Watcher{Changed: rung, paths: paths, fallBack: sync.OnceFunc(func() { go poll(ctx, rung) })}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		b.fallBack()
		return b
	}
	b.watcher = watcher
	go func() {
		defer watcher.Close()
		for ctx.Err() == nil {
			select {
			case <-watcher.Events:
			case <-watcher.Errors: //nolint:errcheck // Events may have been lost, which is a change too.
			case <-ctx.Done():
			}
			notify(ctx, rung)
		}
	}()
	return b
}

// Resume has later changes ring the bell. Look at the files once more afterwards.
func (b *Watcher) Resume() {
	for _, path := range b.paths {
		if b.watcher != nil && b.watcher.Add(path) != nil {
			b.fallBack()
		}
	}
}

// Pause undoes Set.
func (b *Watcher) Pause() {
	for _, path := range b.paths {
		if b.watcher != nil {
			_ = b.watcher.Remove(path) // It may never have been added.
		}
	}
}
