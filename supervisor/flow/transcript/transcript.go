// Package transcript gives the logs of a run, or of all the runs of a flow, as one
// stream of lines, and follows them as they grow.
package transcript

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/supervisor/flow"
	"delegate/supervisor/run"
	"delegate/supervisor/run/runlog"
)

// Options are the flags of `logs`.
type Options struct {
	// Follow goes on until the run or the flow ends.
	Follow bool
	// Limit, unless zero, keeps only the last so many of the lines that are there already.
	Limit int
	// Raw gives each record of the log as a text, and Stderr does so for stderr.log.
	Raw, Stderr bool
	// CaughtUp, if set, is called whenever all that is there has been passed on.
	CaughtUp func() error
	// Tag, if set, hears of a flow's tags before their lines come, so as to align them.
	Tag func(string)
}

// Source is whose logs are read.
type Source struct {
	Store journal.Store
	ID    string
	// Flow is nil where ID names a run.
	Flow *flow.Flow
	Open func(runID string) (run.Handle, error)
}

type transcript struct {
	Source
	Options
	logs []*runlog.Reader
	seen map[string]bool
	// changed gets a value when there may be more to read, and finished one for
	// each of the awaited runs.
	changed  chan struct{}
	finished chan error
	awaited  int
	// awaitsSupervisor is true while a goroutine waits for the flow's supervisor to go.
	awaitsSupervisor atomic.Bool
}

// Read passes on a transcript, from the masked logs. When it follows, it does for a
// lost run what `wait` would, and returns ctx's error if that ends first.
func Read(ctx context.Context, from Source, o Options, each func(printed.LogLine) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := &transcript{Source: from, Options: o, seen: map[string]bool{}, changed: make(chan struct{}, 1), finished: make(chan error)}
	ids := []string{t.ID}
	if t.Flow == nil {
		t.add(ctx, t.ID, "", time.Time{})
	} else {
		ids = t.Flow.Runs()
	}
	if t.Flow != nil && o.Follow {
		t.watch(ctx, t.Store.Folder(t.ID).Path(journal.JournalFile))
	}
	// Logs that cannot be brought up to date are shown as they are, and a follower keeps trying.
	stale := t.refresh(ctx, ids)
	for limit := o.Limit; ; limit = 0 {
		// Decided before the reading, so that the last reading follows the end.
		over, err := t.addAttempts(ctx)
		if err != nil {
			return err
		}
		over = over && t.awaited == 0
		if err := t.pass(ctx, limit, each); err != nil {
			return err
		}
		if !o.Follow {
			return stale
		} else if over {
			return nil
		}
		if err := t.await(ctx); err != nil {
			return err
		}
	}
}

func (t *transcript) refresh(ctx context.Context, ids []string) error {
	errs := make([]error, len(ids))
	var all sync.WaitGroup
	for i, id := range ids {
		if h, err := t.Open(id); err == nil {
			all.Go(func() { errs[i] = h.Refresh(ctx) })
		}
	}
	all.Wait()
	return cmp.Or(errs...)
}

// await returns when there may be more to read.
func (t *transcript) await(ctx context.Context) error {
	select {
	case <-t.changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case err := <-t.finished:
		t.awaited--
		if err != nil || t.Flow == nil {
			return err
		}
		return t.Flow.Sync(ctx)
	}
}

func (t *transcript) wake() {
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

// addAttempts takes on a flow's new runs. over is true when no more can come.
func (t *transcript) addAttempts(ctx context.Context) (over bool, err error) {
	if t.Flow == nil {
		return true, nil
	}
	// A supervisor that dies writes nothing that would wake us.
	if folder := t.Store.Folder(t.ID); t.Follow && run.Supervised(folder) && !t.awaitsSupervisor.Swap(true) {
		go func() {
			run.AwaitSupervisor(ctx, folder)
			t.awaitsSupervisor.Store(false)
			t.wake()
		}()
	}
	report, err := t.Flow.Report()
	if err != nil {
		return false, err
	}
	tags := map[string]string{contracts.Value(report.VerifyRunID): "(verify)"}
	live := map[string]bool{contracts.Value(report.VerifyRunID): report.State != contracts.Done}
	for _, task := range report.Tasks {
		t.announce(task.Name)
		for i, a := range task.Attempts {
			tags[a.RunID], live[a.RunID] = task.Name, a.AttemptResult == nil
			if i > 0 {
				tags[a.RunID] += fmt.Sprint("#", i+1)
			}
		}
	}
	for _, id := range t.Flow.Runs() {
		switch folder := t.Store.Folder(id); {
		case t.seen[id] || tags[id] == "":
		case journal.Exists(string(folder)):
			t.announce(tags[id])
			t.add(ctx, id, tags[id], run.Describe(folder).StartedAt.Time)
		case live[id]:
			// An attempt is journaled a moment before its folder appears.
			time.AfterFunc(50*time.Millisecond, t.wake)
		}
	}
	return report.State == contracts.Done || report.State == contracts.Lost, nil
}

func (t *transcript) announce(tag string) {
	if t.Tag != nil {
		t.Tag(tag)
	}
}

// add takes on a run. To follow it, it watches its folder until it has a result.
func (t *transcript) add(ctx context.Context, id, tag string, began time.Time) {
	folder := t.Store.Folder(id)
	t.seen[id] = true
	t.logs = append(t.logs, runlog.New(folder, tag, began, runlog.Options{Follow: t.Follow, Raw: t.Raw, Stderr: t.Stderr}))
	if !t.Follow || run.Finished(folder) {
		return
	}
	t.awaited++
	running, stop := context.WithCancel(ctx)
	t.watch(running, string(folder))
	go func() {
		defer stop()
		h, err := t.Open(id)
		if err == nil {
			err = h.Follow(running)
		}
		if ctx.Err() == nil {
			select {
			case t.finished <- err:
			case <-ctx.Done():
			}
		}
	}()
}

func (t *transcript) watch(ctx context.Context, path string) {
	events := journal.Follow(ctx, path)
	go func() {
		for ctx.Err() == nil {
			select {
			case <-events:
				t.wake()
			case <-ctx.Done():
			}
		}
	}()
}

// pass reads what is new in every log, the earliest record first.
func (t *transcript) pass(ctx context.Context, limit int, each func(printed.LogLine) error) (failure error) {
	var held []printed.LogLine
	emit := func(line printed.LogLine) {
		if limit > 0 {
			held = append(held[max(0, len(held)+1-limit):], line)
		} else if failure == nil {
			failure = each(line)
		}
	}
	t.logs = slices.DeleteFunc(t.logs, func(l *runlog.Reader) bool { return l.Drained() })
	reading := slices.Clone(t.logs)
	defer func() {
		for _, l := range reading {
			l.Close()
		}
	}()
	for _, l := range reading {
		if err := l.Begin(); err != nil {
			return err
		}
	}
	for len(reading) > 0 && failure == nil {
		next := slices.MinFunc(reading, func(a, b *runlog.Reader) int { return a.At().Compare(b.At()) })
		if more, err := next.Step(emit); err != nil {
			return err
		} else if !more {
			reading = slices.DeleteFunc(reading, func(l *runlog.Reader) bool { return l == next })
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	for i := 0; i < len(held) && failure == nil; i++ {
		failure = each(held[i])
	}
	if failure != nil || t.CaughtUp == nil {
		return failure
	}
	return t.CaughtUp()
}
