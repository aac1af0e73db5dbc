package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow"
)

// LogOptions are the flags of `logs`.
type LogOptions struct {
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

// transcript reads the logs of a run, or of all the runs of a flow.
type transcript struct {
	*Service
	LogOptions
	flow *flow.Flow
	logs []*runLog
	seen map[string]bool
	// changed gets a value when there may be more to read, and finished one for
	// each run that was waited for.
	changed  chan struct{}
	finished chan error
	awaited  int
}

// Logs passes on the transcript of a run or a flow, from its redacted logs. When
// it follows, it does for a lost run what `wait` would, and returns ctx's error
// if that ends first.
func (d *Service) Logs(ctx context.Context, id string, o LogOptions, each func(contracts.LogLine) error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := &transcript{Service: d, LogOptions: o, seen: map[string]bool{}, changed: make(chan struct{}, 1), finished: make(chan error)}
	if journal.IsFlow(id) {
		if t.flow, err = d.Flow(id); err == nil && o.Follow {
			t.watch(ctx, t.flow.Path(journal.JournalFile))
		}
	} else if _, err = d.store.Find(id); err == nil {
		t.add(ctx, id, "")
	}
	if err == nil {
		ids := []string{id}
		if t.flow != nil {
			ids = t.flow.Runs()
		}
		// What has come home is shown all the same, and a follower keeps trying.
		if stale := d.refreshLogs(ctx, ids); !o.Follow {
			defer func() { err = cmp.Or(err, stale) }()
		}
	}
	for limit := o.Limit; err == nil; limit = 0 {
		var over bool
		var again <-chan time.Time
		var gone <-chan struct{}
		if over, again, gone, err = t.survey(ctx); err != nil {
			break
		}
		// Decided before the reading, so that the last reading follows the end.
		over = over && t.awaited == 0
		if err = t.pass(ctx, limit, each); err == nil && o.CaughtUp != nil {
			err = o.CaughtUp()
		}
		if err != nil || over || !o.Follow {
			break
		}
		select {
		case <-t.changed:
		case <-again:
		case <-gone:
		case err = <-t.finished:
			if t.awaited--; err == nil && t.flow != nil {
				err = t.flow.Sync(ctx)
			}
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// survey takes on a flow's new runs, and says whether any more can come. Beside
// its files, again and gone tell when to look next.
func (t *transcript) survey(ctx context.Context) (over bool, again <-chan time.Time, gone <-chan struct{}, err error) {
	if t.flow == nil {
		return true, nil, nil, nil
	}
	for _, lock := range []string{journal.StartLock, journal.AliveLock} {
		if path := t.flow.Path(lock); t.Follow && gone == nil && journal.Held(path) {
			gone = journal.Released(path)
		}
	}
	report, err := t.flow.Report()
	if err != nil {
		return false, nil, nil, err
	}
	tags := map[string]string{contracts.Value(report.VerifyRunID): "(verify)"}
	unsettled := map[string]bool{contracts.Value(report.VerifyRunID): report.State != contracts.Done}
	for _, task := range report.Tasks {
		t.announce(task.Name)
		for i, a := range task.Attempts {
			if tags[a.RunID], unsettled[a.RunID] = task.Name, a.Outcome == nil; i > 0 {
				tags[a.RunID] += fmt.Sprint("#", i+1)
			}
		}
	}
	for _, id := range t.flow.Runs() {
		switch {
		case t.seen[id] || tags[id] == "":
		case journal.Exists(string(t.store.Folder(id))):
			t.add(ctx, id, tags[id])
		case unsettled[id]:
			// An attempt is journaled a moment before its folder appears.
			again = time.After(50 * time.Millisecond)
		}
	}
	return report.State == contracts.Done || report.State == contracts.Lost, again, gone, nil
}

func (t *transcript) announce(tag string) {
	if t.Tag != nil {
		t.Tag(tag)
	}
}

// add takes on a run. To follow it, it watches its folder until it has a result.
func (t *transcript) add(ctx context.Context, id, tag string) {
	var began time.Time
	if t.flow != nil {
		t.announce(tag)
		began = t.describe(id).StartedAt.Time
	}
	t.seen[id], t.logs = true, append(t.logs, newRunLog(id, tag, began, t.LogOptions))
	folder := t.store.Folder(id)
	if !t.Follow || folder.Has(journal.ResultFile) {
		return
	}
	t.awaited++
	running, stop := context.WithCancel(ctx)
	t.watch(running, string(folder))
	go func() {
		defer stop()
		_, err := t.Collect(running, id, Forever)
		if ctx.Err() == nil {
			select {
			case t.finished <- err:
			case <-ctx.Done():
			}
		}
	}()
}

func (t *transcript) watch(ctx context.Context, path string) {
	events := journal.Watch(ctx, path)
	go func() {
		for {
			select {
			case <-events:
			case <-ctx.Done():
				return
			}
			select {
			case t.changed <- struct{}{}:
			default:
			}
		}
	}()
}

// pass reads what is new in every log, the earliest record first.
func (t *transcript) pass(ctx context.Context, limit int, each func(contracts.LogLine) error) (failure error) {
	var held []contracts.LogLine
	emit := func(line contracts.LogLine) {
		if limit > 0 {
			held = append(held[max(0, len(held)+1-limit):], line)
		} else if failure == nil {
			failure = each(line)
		}
	}
	t.logs = slices.DeleteFunc(t.logs, func(l *runLog) bool { return l.drained })
	reading := slices.Clone(t.logs)
	defer func() {
		for _, l := range reading {
			l.close()
		}
	}()
	for _, l := range reading {
		if err := l.measure(t.Service); err != nil {
			return err
		}
	}
	for len(reading) > 0 && failure == nil {
		next := slices.MinFunc(reading, func(a, b *runLog) int { return a.at.Compare(b.at) })
		if more, err := next.step(t.Service, emit); err != nil {
			return err
		} else if !more {
			reading = slices.DeleteFunc(reading, func(l *runLog) bool { return l == next })
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
	for i := 0; i < len(held) && failure == nil; i++ {
		failure = each(held[i])
	}
	return failure
}
