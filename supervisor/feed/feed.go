// Package feed waits until work changes. It keeps nothing going between two waits, and changes nothing.
package feed

import (
	"context"
	"sync/atomic"
	"time"

	"delegate/journal"
	"delegate/supervisor/run"
	"delegate/supervisor/todo"
)

const (
	// settle lets the writes of one step arrive together, and the pause grows to rest while more keep coming.
	settle, rest = 15 * time.Millisecond, 80 * time.Millisecond
	// outputEvery is the least time before more output is news, and briskly is that for one who reads it as it comes.
	outputEvery, briskly = time.Second, 100 * time.Millisecond
	// The mark of the state also changes each period: with no event, failures grow stale and unfollowed pieces change.
	period = time.Minute
)

// Marks stand for how things are at one moment. They can only be compared.
type Marks struct {
	// State changes with the state of any work, and Output with what live runs and flows have written.
	State  string `json:"state"`
	Output string `json:"output"`
}

// Feed may be used by several goroutines.
type Feed struct {
	// last is used again while its state stands, so that neither output nor a new period has the list read.
	last atomic.Pointer[view]
}

// Await returns the marks once they differ from those seen, or as ctx ends.
func (f *Feed) Await(ctx context.Context, reader *todo.Reader, seen Marks, brisk bool) (Marks, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	v, err := f.view(ctx, reader)
	if err != nil {
		return seen, err
	}
	died, changed := v.deaths(ctx), journal.Watch(ctx, v.statePaths()...)
	written := make(chan string, 1)
	least := outputEvery
	if brisk {
		least = briskly
	}
	go v.awaitOutput(ctx, seen.Output, least, written)
	for pause := settle; ; {
		state := v.state()
		if mark := inPeriod(state); mark != seen.State {
			return Marks{mark, v.output()}, nil
		}
		// Nothing has changed since before the list was read, so the view is whole.
		f.last.Store(&view{v.Followed, v.store, state})
		looked := time.Now()
		select {
		case <-ctx.Done():
			return seen, nil
		case output := <-written:
			return Marks{inPeriod(v.state()), output}, nil
		case <-changed:
		case <-died:
		case <-time.After(time.Until(v.due())):
		}
		if time.Since(looked) > rest {
			pause = settle
		}
		drain(changed, pause)
		pause = min(2*pause, rest)
	}
}

func inPeriod(state string) string { return state + time.Now().Truncate(period).Format("@0102T1504") }

// awaitOutput sends the mark of the output once that differs from the one seen, but no sooner than least.
func (v view) awaitOutput(ctx context.Context, seen string, least time.Duration, news chan<- string) {
	if len(v.Active) == 0 {
		return
	}
	// No watch is set meanwhile, so a flood costs nothing.
	if run.Pause(ctx, least); ctx.Err() != nil {
		return
	}
	written := journal.Follow(ctx, v.outputPaths()...)
	for ctx.Err() == nil {
		if output := v.output(); output != seen {
			news <- output
			return
		}
		select {
		case <-written:
			drain(written, rest)
		case <-ctx.Done():
		}
	}
}

// drain takes the events that come within a time.
func drain(events <-chan struct{}, within time.Duration) {
	for over := time.After(within); ; {
		select {
		case <-events:
		case <-over:
			return
		}
	}
}

func (f *Feed) view(ctx context.Context, reader *todo.Reader) (v view, err error) {
	if last := f.last.Load(); last != nil && last.state() == last.marked {
		return *last, nil
	}
	v.store = reader.Store
	v.Followed, err = reader.Follow(ctx)
	return v, err
}

// deaths gets a value as each supervisor or shell that lives now ends.
func (v view) deaths(ctx context.Context) <-chan struct{} {
	died := make(chan struct{}, len(v.Active)+len(v.Locks))
	for _, folder := range v.Active {
		if run.Supervised(folder) {
			go func() {
				run.AwaitSupervisor(ctx, folder)
				died <- struct{}{}
			}()
		}
	}
	for _, lock := range v.Locks {
		if journal.Held(lock) {
			go func() {
				select {
				case <-journal.Released(lock):
					died <- struct{}{}
				case <-ctx.Done():
				}
			}()
		}
	}
	return died
}
