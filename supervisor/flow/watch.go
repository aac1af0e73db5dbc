package flow

import (
	"context"
	"sync"
	"time"

	"delegate/journal"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/mail"
	"delegate/supervisor/run"
)

// watcher does the engine's jobs in the background, and wakes its owner when one ends.
type watcher struct {
	flow  *Flow
	ctx   context.Context
	woken chan struct{}
	// jobs maps each engine.Job that has been started to whether it has failed.
	jobs sync.Map
}

func (f *Flow) newWatcher(ctx context.Context) *watcher {
	return &watcher{flow: f, ctx: ctx, woken: make(chan struct{}, 1)}
}

func (w *watcher) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// startJobs starts the jobs that are due. Its channel fires when the engine wants to be asked again.
func (w *watcher) startJobs() <-chan time.Time {
	now := time.Now()
	for job, failed := range w.jobs.Range {
		if failed == true {
			w.flow.state.JobFailed(job.(engine.Job), now)
			w.jobs.Delete(job)
		}
	}
	step := engine.Next(w.flow.state, now)
	for _, job := range step.Jobs {
		if _, started := w.jobs.LoadOrStore(job, false); !started {
			go func() {
				w.jobs.Store(job, w.do(job) != nil)
				w.wake()
			}()
		}
	}
	if step.WakeAt.IsZero() {
		return nil
	}
	return time.After(step.WakeAt.Sub(now))
}

func (w *watcher) do(job engine.Job) error {
	folder := w.flow.Store().Folder(job.RunID)
	if job.Cancel {
		return run.Stop(w.ctx, folder)
	}
	h, err := run.Open(folder)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	go w.followOutbox(ctx, folder)
	return h.Await(ctx)
}

// followOutbox stands in for a run's supervisor, which takes in its mail, once that has died.
func (w *watcher) followOutbox(ctx context.Context, folder journal.Folder) {
	run.AwaitSupervisor(ctx, folder)
	if ctx.Err() != nil || run.Finished(folder) {
		return
	}
	written := journal.Watch(ctx, run.Outbox(folder))
	for ctx.Err() == nil {
		w.wake()
		select {
		case <-written:
		case <-ctx.Done():
		}
	}
}

// until looks at the flow whenever it may have changed, until done is true or
// ctx ends. While the flow has no supervisor, it takes the steps that anybody may.
func (f *Flow) until(ctx context.Context, done func() (bool, error)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w := f.newWatcher(ctx)
	var files *journal.Watcher
	watching := false
	for {
		var err error
		onlyLooks := f.inWorker() || files != nil && run.Supervised(f.Folder)
		if onlyLooks {
			err = f.look()
		} else {
			// The end of a wait is no reason to leave a run half recorded.
			err = f.sync(context.WithoutCancel(ctx))
		}
		if err != nil {
			return err
		}
		if over, err := done(); over || err != nil || ctx.Err() != nil {
			return err
		}
		if files == nil {
			files = journal.NewWatcher(ctx, f.log.Path, f.Path(mail.File))
		}
		if !watching {
			// Whatever changed while the watch was paused is seen by looking once more.
			files.Resume()
			watching = true
			continue
		}
		var wakeAt <-chan time.Time
		var supervisorGone <-chan struct{}
		if !f.inWorker() {
			supervisorGone = f.supervisorGone()
		}
		if !f.inWorker() && supervisorGone == nil {
			if onlyLooks {
				continue // The supervisor went while we looked.
			}
			wakeAt = w.startJobs()
		}
		select {
		case <-files.Changed:
		case <-w.woken:
		case <-wakeAt:
		case <-supervisorGone:
		case <-ctx.Done():
		}
		files.Pause()
		watching = false
	}
}

// supervisorGone returns a channel that closes when the flow's supervisor goes, or nil if it has none.
func (f *Flow) supervisorGone() <-chan struct{} {
	for _, lock := range []string{f.Path(journal.StartLock), f.Path(journal.AliveLock)} {
		if journal.Held(lock) {
			return journal.Released(lock)
		}
	}
	return nil
}
