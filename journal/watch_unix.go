//go:build unix

package journal

import (
	"context"
	"time"

	"github.com/fsnotify/fsnotify"
)

type watches struct {
	// kernel is nil when instances have run out; 128 for each user is a common limit.
	kernel *fsnotify.Watcher
	// poll runs only once the kernel has refused a watch.
	poll *time.Ticker
}

func (w *watches) start(ctx context.Context, changed chan<- struct{}) {
	w.poll = time.NewTicker(pollEvery)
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
}

// Add reports the changes of one more path, until Remove. Any goroutine may call either.
func (w *watches) Add(path string) {
	if w.kernel != nil && w.kernel.Add(path) != nil {
		w.poll.Reset(pollEvery)
	}
}

// Remove undoes Add.
func (w *watches) Remove(path string) {
	if w.kernel != nil {
		_ = w.kernel.Remove(path) // It may never have been added.
	}
}

// follow has nothing to add, for the kernel reports each write.
func (*watches) follow([]string) {}
