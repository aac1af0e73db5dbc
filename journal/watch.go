package journal

import (
	"context"
	"time"
)

// Watch returns a channel that gets a value after any of the files, or anything
// in the folders, has changed, until ctx ends. Values may be spurious.
func Watch(ctx context.Context, paths ...string) <-chan struct{} {
	w := NewWatcher(ctx, paths...)
	w.Resume()
	return w.Changed
}

// Follow is Watch for files that their writers keep open.
func Follow(ctx context.Context, paths ...string) <-chan struct{} {
	w := NewWatcher(ctx, paths...)
	w.Resume()
	w.follow(paths)
	return w.Changed
}

// Watcher is Watch for a command that may exit as soon as it is woken. A process
// that exits with watches still set waits for the kernel to free them, often for
// 15 ms. One that paused its Watcher a moment before does not.
type Watcher struct {
	// Changed gets a value after a change made while the Watcher was not paused.
	Changed <-chan struct{}
	paths   []string
	watches
}

const pollEvery = 100 * time.Millisecond

// NewWatcher returns a paused Watcher, which lasts until ctx ends.
func NewWatcher(ctx context.Context, paths ...string) *Watcher {
	changed := make(chan struct{})
	w := &Watcher{Changed: changed, paths: paths}
	w.start(ctx, changed)
	return w
}

// Resume reports changes from now on. Look at the files once more afterwards.
func (w *Watcher) Resume() {
	for _, path := range w.paths {
		w.Add(path)
	}
}

// Pause undoes Resume.
func (w *Watcher) Pause() {
	for _, path := range w.paths {
		w.Remove(path)
	}
}
