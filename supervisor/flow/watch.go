package flow

import (
	"cmp"
	"context"
	"sync"
	"time"

	"delegate/journal"
)

// watcher wakes its owner when a flow's files change or one of its runs ends.
type watcher struct {
	flow    *Flow
	ctx     context.Context
	changed <-chan struct{}
	ended   chan struct{}
	// awaited and stopped hold the runs that a goroutine is seeing to.
	awaited, stopped sync.Map
}

func (f *Flow) newWatcher(ctx context.Context, paths ...string) *watcher {
	return &watcher{flow: f, ctx: ctx, changed: journal.Watch(ctx, paths...), ended: make(chan struct{}, 1)}
}

func (w *watcher) wake() {
	select {
	case w.ended <- struct{}{}:
	default:
	}
}

// follow waits for each live attempt, and cancels those that are to stop.
func (w *watcher) follow() {
	for _, a := range w.flow.live() {
		folder := w.flow.Store().Folder(a.RunID)
		w.once(&w.awaited, folder, func(r attemptRun) error {
			ctx, cancel := context.WithCancel(w.ctx)
			defer cancel()
			go w.followOutbox(ctx, folder)
			return r.Await(ctx)
		})
		if a.stopping != "" {
			w.once(&w.stopped, folder, func(r attemptRun) error { return r.Cancel(w.ctx) })
		}
	}
}

// once does something to a run in the background. After a failure, such as a
// full disk, it is done again in a while.
func (w *watcher) once(busy *sync.Map, folder journal.Folder, do func(attemptRun) error) {
	if _, already := busy.LoadOrStore(folder, true); already {
		return
	}
	go func() {
		r, err := openRun(folder)
		if err == nil {
			err = do(r)
		}
		if err != nil {
			select {
			case <-w.ctx.Done():
			case <-time.After(2 * time.Second):
			}
			busy.Delete(folder)
		}
		w.wake()
	}()
}

// followOutbox stands in for a run's supervisor, which takes in its mail, once that has died.
func (w *watcher) followOutbox(ctx context.Context, folder journal.Folder) {
	select {
	case <-journal.Released(folder.Path(journal.AliveLock)):
	case <-ctx.Done():
	}
	if ctx.Err() != nil || folder.Has(journal.ResultFile) {
		return
	}
	for written := journal.Watch(ctx, folder.Path(journal.OutboxDir)); ctx.Err() == nil; {
		w.wake()
		select {
		case <-written:
		case <-ctx.Done():
		}
	}
}

// until looks at the flow whenever it may have changed, until done is true or
// ctx ends. While no supervisor is there, it does what anybody may for the flow.
func (f *Flow) until(ctx context.Context, done func() (bool, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	worker, _ := f.worker()
	var w *watcher
	var bell *journal.Watcher
	for set := false; ; {
		var err error
		onlyLooks := worker != nil || w != nil && f.supervised()
		if onlyLooks {
			err = cmp.Or(f.refresh(), f.refreshMail())
		} else {
			// The end of a wait is no reason to leave a run half settled.
			err = f.sync(context.WithoutCancel(ctx))
		}
		if err != nil {
			return err
		}
		if over, err := done(); over || err != nil || ctx.Err() != nil {
			return err
		}
		if w == nil {
			w = &watcher{flow: f, ctx: ctx, ended: make(chan struct{}, 1)}
			bell = journal.NewWatcher(ctx, f.log.Path, f.mailLog.Path)
		}
		if !set {
			// Whatever changed while the bell was mute is seen by looking once more.
			bell.Resume()
			set = true
			continue
		}
		var gone <-chan struct{}
		if worker == nil {
			if gone = w.standBy(); gone == nil && onlyLooks {
				continue // The supervisor went while we looked.
			}
		}
		select {
		case <-bell.Changed:
		case <-w.ended:
		case <-gone:
		case <-ctx.Done():
		}
		bell.Pause()
		set = false
	}
}

// standBy returns a channel that closes when the flow's supervisor goes. If it
// has none, the watcher follows the runs itself.
func (w *watcher) standBy() <-chan struct{} {
	for _, lock := range []string{journal.StartLock, journal.AliveLock} {
		if path := w.flow.Path(lock); journal.Held(path) {
			return journal.Released(path)
		}
	}
	w.follow()
	return nil
}
