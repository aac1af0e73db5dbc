package flow

import (
	"context"
	"maps"
	"sync"
	"time"

	"delegate/contracts"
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
	// stopAlarm ends the last call of alarm.
	stopAlarm func()
	// landings has what stops each landing that has been started.
	landings []context.CancelFunc
	// outboxes watches all that followOutbox is given, since a user may have few inotify instances.
	outboxes func() *journal.Watcher
	mu       sync.Mutex // guards the rest
	// ended has the runs whose jobs have ended since the last passOnNews, and written says that an outbox has changed.
	ended   []string
	written bool
	// done has the entries of finished jobs, until they are journalled.
	done []contracts.FlowEntry
	// failed has each job that has been started.
	failed map[engine.Job]bool
}

func (f *Flow) newWatcher(ctx context.Context) *watcher {
	w := &watcher{flow: f, ctx: ctx, woken: make(chan struct{}, 1), failed: map[engine.Job]bool{}, stopAlarm: func() {}}
	w.outboxes = sync.OnceValue(func() *journal.Watcher {
		outboxes := journal.NewWatcher(ctx)
		go func() {
			for {
				select {
				case <-outboxes.Changed:
					w.noteMail()
				case <-ctx.Done():
					return
				}
			}
		}()
		return outboxes
	})
	return w
}

func (w *watcher) noteMail() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written = true
	w.wake()
}

// passOnNews has the flow look again at the quiet attempts that may have a result or mail.
func (w *watcher) passOnNews() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range w.ended {
		delete(w.flow.quiet, id)
	}
	if w.written {
		maps.DeleteFunc(w.flow.quiet, func(id string, _ bool) bool { return mail.Written(w.flow.Store().Folder(id)) })
	}
	w.ended, w.written = nil, false
}

func (w *watcher) wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// startJobs starts the jobs that are due. Its channel fires when the engine wants to be asked again.
func (w *watcher) startJobs() <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	for job, failed := range w.failed {
		if failed {
			w.flow.state.JobFailed(job, now)
			delete(w.failed, job)
		}
	}
	step := w.flow.state.Wait(now)
	for _, job := range step.Jobs {
		// A command that only waits may end at any moment, so it leaves a landing to `flow resume`.
		if _, started := w.failed[job]; started || w.flow.land == nil && w.flow.state.Lands(job.Item) {
			continue
		}
		w.failed[job] = false
		do := w.prepare(job)
		go func() {
			entries, err := do()
			w.mu.Lock()
			defer w.mu.Unlock()
			w.done = append(w.done, entries...)
			w.ended = append(w.ended, job.RunID)
			w.failed[job] = err != nil
			w.wake()
		}()
	}
	return w.alarm(step.WakeAt)
}

// heartbeat bounds how late an alarm is after the machine has slept, since timers stand still meanwhile.
const heartbeat = 5 * time.Second

// alarm returns a channel that closes when the clock shows at, which is never if that is zero.
func (w *watcher) alarm(at time.Time) <-chan struct{} {
	w.stopAlarm()
	if at.IsZero() {
		return nil
	}
	ctx, stop := context.WithCancel(w.ctx)
	w.stopAlarm = stop
	rung := make(chan struct{})
	go func() {
		for time.Now().Before(at) {
			select {
			case <-time.After(min(time.Until(at), heartbeat)):
			case <-ctx.Done():
				return
			}
		}
		close(rung)
	}()
	return rung
}

// recordJobs journals what finished jobs came to. It needs the lock.
func (w *watcher) recordJobs() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.done) == 0 {
		return nil
	}
	err := w.flow.commit(w.done...)
	if err == nil {
		w.done = nil
	}
	return err
}

// prepare takes from the flow's state what a job needs, and returns the job.
func (w *watcher) prepare(job engine.Job) func() ([]contracts.FlowEntry, error) {
	if it, err := w.flow.state.FindItem(job.Item); err == nil {
		land, release := w.landItem(it), w.flow.releaseItem(it)
		return func() ([]contracts.FlowEntry, error) {
			warnings := land()
			entries := release(w.ctx)
			entries[0].Warnings = append(entries[0].Warnings, warnings...)
			return entries, nil
		}
	}
	if t := w.flow.state.Task(job.Task); t != nil {
		release := w.flow.releaseTask(t)
		return func() ([]contracts.FlowEntry, error) { return release(w.ctx), nil }
	}
	return func() ([]contracts.FlowEntry, error) { return nil, w.do(job) }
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
	w.outboxes().Add(run.Outbox(folder))
	defer w.outboxes().Remove(run.Outbox(folder))
	if mail.Written(folder) {
		w.noteMail()
	}
	<-ctx.Done()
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
		var wakeAt <-chan struct{}
		supervisorGone := f.supervisorGone()
		switch {
		case supervisorGone != nil || f.inWorker():
		case onlyLooks:
			continue // The supervisor went while we looked.
		default:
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

// supervisorGone returns a channel that closes when the flow's supervisor goes. It is
// nil if there is none, and for a worker, which never stands in for it.
func (f *Flow) supervisorGone() <-chan struct{} {
	for _, lock := range append(f.StartLocks(), f.Path(journal.AliveLock)) {
		if !f.inWorker() && journal.Held(lock) {
			return journal.Released(lock)
		}
	}
	return nil
}
