package journal

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// watches leaves to a timer what the kernel cannot do here: it may report no write
// until the file is closed, and a watch keeps the folders above its own from being renamed.
type watches struct {
	kernel *fsnotify.Watcher
	// poll runs once there is something in polled, which maps a path to its last outline.
	poll   *time.Ticker
	polled sync.Map
}

func (w *watches) start(ctx context.Context, changed chan<- struct{}) {
	w.poll = time.NewTicker(pollEvery)
	w.poll.Stop()
	var events <-chan fsnotify.Event
	var overflows <-chan error
	if kernel, err := fsnotify.NewWatcher(); err == nil {
		w.kernel, events, overflows = kernel, kernel.Events, kernel.Errors
		context.AfterFunc(ctx, func() { _ = kernel.Close() })
	}
	go func() {
		// Events are taken even while nobody listens, for Add and Remove wait on the goroutine that sends them.
		var due chan<- struct{}
		for open := true; open && ctx.Err() == nil; {
			select {
			case _, open = <-events:
				due = changed
			case _, open = <-overflows:
				due = changed
			case <-w.poll.C:
				if w.anyDiffers() {
					due = changed
				}
			case due <- struct{}{}:
				due = nil
			case <-ctx.Done():
			}
		}
	}()
}

// Add reports the changes of one more path, until Remove. Any goroutine may call either.
func (w *watches) Add(path string) {
	if w.kernel == nil || pinsRun(path) || w.kernel.Add(path) != nil {
		w.follow([]string{path})
	}
}

// Remove undoes Add.
func (w *watches) Remove(path string) {
	w.polled.Delete(path)
	if w.kernel != nil {
		_ = w.kernel.Remove(path) // It may never have been added.
	}
}

func (w *watches) follow(paths []string) {
	for _, path := range paths {
		w.polled.LoadOrStore(path, outline(path))
	}
	w.poll.Reset(pollEvery)
}

func (w *watches) anyDiffers() (differs bool) {
	for path, was := range w.polled.Range {
		if now := outline(path.(string)); now != was && w.polled.CompareAndSwap(path, was, now) {
			differs = true
		}
	}
	return differs
}

// pinsRun reports whether a watch would hold open a folder inside that of a run or a flow. A file is watched through its folder.
func pinsRun(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		path = filepath.Dir(path)
	}
	for above := filepath.Dir(path); above != path; path, above = above, filepath.Dir(above) {
		if _, ok := ParseID(filepath.Base(above)); ok {
			return true
		}
	}
	return false
}

// outline changes with a file, or with those in a folder. Each is asked by name, for a listing's sizes lag.
func outline(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	text := fmt.Appendln(nil, info.Size(), info.ModTime().UnixNano())
	if info.IsDir() {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if info, err := os.Lstat(filepath.Join(path, entry.Name())); err == nil {
				text = fmt.Appendln(text, entry.Name(), info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return string(text)
}
