package journal

import (
	"context"
	"time"

	"github.com/fsnotify/fsnotify"

	"delegate/journal/disk"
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
	if !disk.ReportsWrites {
		w.poll.Reset(pollEvery)
	}
	return w.Changed
}

// Watcher is Watch for a command that may exit as soon as it is woken. A process
// that exits with watches still set waits for the kernel to free them, often for
// 15 ms. One that paused its Watcher a moment before does not.
type Watcher struct {
	// Changed gets a value after a change made while the Watcher was not paused.
	Changed <-chan struct{}
	// kernel is nil when instances have run out; 128 for each user is a common limit.
	kernel *fsnotify.Watcher
	paths  []string
	// poll runs only once the kernel has refused a watch, or would not report the change.
	poll *time.Ticker
}

const pollEvery = 100 * time.Millisecond

// NewWatcher returns a paused Watcher, which lasts until ctx ends.
func NewWatcher(ctx context.Context, paths ...string) *Watcher {
	changed := make(chan struct{})
	w := &Watcher{Changed: changed, paths: paths, poll: time.NewTicker(pollEvery)}
	var events <-chan fsnotify.Event
	var overflows <-chan error
	if kernel, err := fsnotify.NewWatcher(); err == nil {
		w.poll.Stop()
		w.kernel, events, overflows = kernel, kernel.Events, kernel.Errors
		context.AfterFunc(ctx, func() { _ = kernel.Close() })
	}
	go func() {
		for open := true; open && ctx.Err() == nil; {
			select {
			case _, open = <-events:
			case _, open = <-overflows: // Events may have been lost, which is a change too.
			case <-w.poll.C:
			case <-ctx.Done():
			}
			select {
			case changed <- struct{}{}:
			case <-ctx.Done():
			}
		}
	}()
	return w
}

// Resume reports changes from now on. Look at the files once more afterwards.
func (w *Watcher) Resume() {
	for _, path := range w.paths {
		w.Add(path)
	}
}

// Add reports the changes of one more path, until Remove. Any goroutine may call either.
func (w *Watcher) Add(path string) {
	if w.kernel != nil && w.kernel.Add(path) != nil {
		w.poll.Reset(pollEvery)
	}
}

// Remove undoes Add.
func (w *Watcher) Remove(path string) {
	if w.kernel != nil {
		_ = w.kernel.Remove(path) // It may never have been added.
	}
}

// Pause undoes Resume.
func (w *Watcher) Pause() {
	for _, path := range w.paths {
		w.Remove(path)
	}
}
