package journal

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"delegate/journal/disk"
)

// watches leaves to a timer what the kernel cannot do here: it may report no write
// until the file is closed, and a watch keeps the folders above its own from being renamed.
type watches struct {
	ctx context.Context
	// due holds a change that nobody has heard of yet.
	due chan struct{}
	// stops maps each path to the context.CancelFunc that ends its watch.
	stops sync.Map
}

func (w *watches) start(ctx context.Context, changed chan<- struct{}) {
	w.ctx, w.due = ctx, make(chan struct{}, 1)
	go func() {
		for ctx.Err() == nil {
			select {
			case <-w.due:
			case <-ctx.Done():
			}
			select {
			case changed <- struct{}{}:
			case <-ctx.Done():
			}
		}
	}()
}

func (w *watches) wake() {
	select {
	case w.due <- struct{}{}:
	default:
	}
}

// Add reports the changes of one more path, until Remove. Any goroutine may call either.
func (w *watches) Add(path string) {
	ctx, stop := context.WithCancel(w.ctx)
	if _, known := w.stops.LoadOrStore(path, stop); known {
		stop()
		return
	}
	compare := w.comparer(path)
	dir, heard := path, w.wake
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		dir, heard = filepath.Dir(path), compare
	}
	if !insideRun(dir) {
		if kernel, err := disk.NewNotifier(dir); err == nil {
			compare() // It may have changed just before.
			go func() {
				kernel.Hear(ctx, heard)
				poll(ctx, compare)
			}()
			return
		}
	}
	go poll(ctx, compare)
}

// Remove undoes Add.
func (w *watches) Remove(path string) {
	if stop, known := w.stops.LoadAndDelete(path); known {
		stop.(context.CancelFunc)()
	}
}

func (w *watches) follow(paths []string) {
	for _, path := range paths {
		go poll(w.ctx, w.comparer(path))
	}
}

// comparer returns a function that reports a change if the path is not as it was at the last call.
func (w *watches) comparer(path string) func() {
	was := outline(path)
	return func() {
		if now := outline(path); now != was {
			was = now
			w.wake()
		}
	}
}

func poll(ctx context.Context, look func()) {
	for ticks := time.Tick(pollEvery); ; look() {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// insideRun reports whether a folder lies in that of a run or a flow.
func insideRun(dir string) bool {
	above := filepath.Dir(dir)
	_, isRun := ParseID(filepath.Base(above))
	return above != dir && (isRun || insideRun(above))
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
