package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor/run"
)

// A wait asks the host again this often. The end of a run is told at once.
const (
	followEvery = time.Second
	mailEvery   = 250 * time.Millisecond
)

// startPatience is how long a run's first connection is tried for.
const startPatience = time.Minute

// maxTail bounds what one reply carries of a growing file.
const maxTail = 8 << 20

// errand is what one connection is for.
type errand struct {
	// collect brings a result home, and publishes a lost run's first. wait stays for one.
	collect, wait, logs bool
}

// Status asks the host how the run stands. A failure of the connection is a state.
func (r *Run) Status(ctx context.Context) (*contracts.Report, error) {
	if err := r.visit(ctx, errand{}); err != nil && !isUnreachable(err) {
		return nil, err
	}
	return r.Glance(), nil
}

// Refresh brings home the logs so far, the mail, and the result if there is one.
func (r *Run) Refresh(ctx context.Context) error {
	return r.visit(ctx, errand{collect: true, logs: true})
}

// Collect brings the result home, with wait after waiting for as long as ctx lasts.
// A run that is still executing gives an error with the exit code for its state.
func (r *Run) Collect(ctx context.Context, wait bool) (*status.Stored, error) {
	var err error
	if wait {
		err = r.Await(ctx)
	} else {
		err = r.visit(ctx, errand{collect: true})
	}
	switch seen := r.Glance(); {
	case r.Home():
		return run.ReadResult(r.Folder)
	case err != nil && !isUnreachable(err) && !errors.Is(err, ctx.Err()):
		return nil, err
	case seen.State == contracts.Unreachable:
		return nil, contracts.Errorf[contracts.OutOfReach]("no news of %s: %s", r.ID(), seen.Why)
	case seen.State == contracts.Stalled || seen.State == contracts.Adrift:
		return nil, contracts.Errorf[contracts.OutOfReach]("%s is %s on %s: %s", r.ID(), seen.State, r.Meta.Host, seen.Why)
	default:
		return nil, contracts.Errorf[contracts.Pending]("%s is still %s on %s; `delegate wait %[1]s` waits for it", r.ID(), seen.State, r.Meta.Host)
	}
}

// Await returns once the result is at home, or with ctx's error. It outlasts any
// number of lost connections.
func (r *Run) Await(ctx context.Context) error {
	const first, longest = 250 * time.Millisecond, 5 * time.Second
	for delay := first; ; delay = min(2*delay, longest) {
		began := time.Now()
		err := r.visit(ctx, errand{collect: true, wait: true, logs: true})
		switch {
		case r.Home():
			return nil
		case err != nil && !isUnreachable(err) && !contracts.Is[contracts.Publishing](err) && ctx.Err() == nil:
			return err
		case time.Since(began) > time.Minute:
			delay = first
		}
		if !pause(ctx, delay) {
			return ctx.Err()
		}
	}
}

// Cancel stops the run and brings its result home. If the host cannot be
// reached, the cancel goes with the next connection.
func (r *Run) Cancel(ctx context.Context) error {
	if r.Home() {
		return nil
	}
	if !r.Has(cancelFile) {
		if err := r.mark(cancelFile); err != nil {
			return err
		}
	}
	for ctx.Err() == nil {
		select {
		case <-journal.Released(r.Path(journal.StartLock)):
		case <-ctx.Done():
		}
		switch err := r.visit(ctx, errand{collect: true, wait: true}); {
		case r.Home():
			return nil
		case isUnreachable(err):
			return contracts.Errorf[contracts.OutOfReach]("%s is not stopped yet, for %v. The cancel goes with the next command that gets through; `delegate cancel %[1]s --force` gives the run up", r.ID(), err)
		case err != nil && !contracts.Is[contracts.Publishing](err):
			return err
		}
	}
	return ctx.Err()
}

// GiveUp ends the run at home, when its host cannot be made to.
func (r *Run) GiveUp() error {
	return r.conclude(cancelled("given up with no result from "+r.Meta.Host+", where it may go on until its timeout"), true)
}

func cancelled(detail string) contracts.Entry {
	return contracts.Entry{Step: contracts.StopRequested, Primary: contracts.ByRelayAborted, Detail: detail}
}

// stopped says why a run with a cancel file did not begin.
func (r *Run) stopped(when string) contracts.Entry {
	if why, _ := os.ReadFile(r.Path(cancelFile)); string(why) == string(contracts.ByTimeout) {
		return contracts.Entry{Step: contracts.StopRequested, Primary: contracts.ByTimeout, Detail: "timed out " + when}
	}
	return cancelled("cancelled " + when)
}

// visit makes one connection, and notes what came of it.
func (r *Run) visit(ctx context.Context, e errand) error {
	// Its own `start` is talking to the host.
	if r.Home() || journal.Held(r.Path(journal.StartLock)) {
		return nil
	}
	if !r.Has(journal.MetaFile) {
		return contracts.Refusef("%s is gone: its start failed", r.ID())
	}
	if r.Has(cancelFile) {
		if err := r.unlessSent(r.stopped("before it was sent to " + r.Meta.Host)); err != nil || r.Home() {
			return err
		}
	}
	c, err := dial(ctx, r.address())
	if err == nil {
		defer c.close()
		err = r.converse(ctx, c, e)
	}
	if err == nil || errors.Is(ctx.Err(), context.Canceled) || contracts.Is[contracts.Publishing](err) {
		return err
	}
	patience := min(startPatience, cmp.Or(contracts.Millis(r.Meta.TimeoutMS), startPatience))
	if u := (*unreachable)(nil); !r.Has(cancelFile) && (!errors.As(err, &u) || u.lasting() || time.Since(r.Meta.StartedAt.Time) > patience) {
		if failed := r.unlessSent(contracts.Entry{Step: contracts.SpawnFailed, Detail: err.Error()}); failed != nil || r.Home() {
			return failed
		}
	}
	r.note(nil, err)
	return err
}

// unlessSent ends a run that its host cannot have. The start lock keeps anybody
// from sending it meanwhile.
func (r *Run) unlessSent(why contracts.Entry) error {
	if r.Has(sentFile) {
		return nil
	}
	return r.sending(func() error {
		if r.Has(sentFile) {
			return nil
		}
		return r.conclude(why, false)
	})
}

// sending calls do as the only sender of a run that its host may lack.
func (r *Run) sending(do func() error) error {
	lock, err := acquireSoon(r.Path(journal.StartLock))
	if err != nil {
		return r.busy(err)
	}
	defer lock.Release()
	if r.Home() || !r.Has(orderFile) {
		return nil
	}
	return do()
}

func (r *Run) converse(ctx context.Context, c *conn, e errand) error {
	var posted map[string]int
	for wait := time.Duration(0); !r.Home(); {
		req := request{Op: opFollow, RunID: r.ID(), Cancel: r.Has(cancelFile), Settle: e.collect, WaitMS: wait.Milliseconds(), Tails: r.tails(e.logs)}
		var err error
		if req.Post, err = r.post(posted); err != nil {
			return err
		}
		// Asked first, for another process may send it while we wait for the reply.
		more, unsent := false, r.Has(orderFile)
		got, err := c.call(req, nil, func(files []file) (err error) {
			more, err = r.extend(c, req.Tails, files)
			return err
		})
		switch {
		case err != nil:
			return err
		case got.Unknown:
			if err := r.unknown(ctx, c, unsent, req.Cancel); err != nil {
				return err
			}
			continue
		case !r.sound(got.Report):
			return c.fail(errGarbled)
		case unsent:
			r.accepted()
		}
		r.note(got.Report, nil)
		if got.Report.State == contracts.Done && e.collect {
			return r.publishing(func() error { return r.fetch(c) })
		}
		if posted == nil && r.Post != nil && got.Posted != nil && got.Report.State != contracts.Done {
			more = true // Only now is it known what the host lacks.
		}
		if posted, wait = got.Posted, 0; more {
			continue
		} else if !e.wait || ctx.Err() != nil {
			return nil
		}
		if wait = followEvery; r.Post != nil {
			wait = mailEvery
		}
		if deadline, ok := ctx.Deadline(); ok {
			wait = max(time.Millisecond, min(wait, time.Until(deadline)+time.Millisecond))
		}
	}
	return nil
}

// unknown deals with a host that does not have the run.
func (r *Run) unknown(ctx context.Context, c *conn, unsent, withdrawn bool) error {
	switch {
	case withdrawn && unsent:
		return r.conclude(r.stopped("before it began on "+r.Meta.Host), false)
	case withdrawn:
		return r.conclude(cancelled("cancelled, and "+r.Meta.Host+" no longer has it"), true)
	case unsent:
		return r.sending(func() error {
			// If the host has it, whatever went wrong there is in its result.
			if _, err := r.deliver(ctx, c); r.Has(orderFile) {
				return cmp.Or(err, fmt.Errorf("%s cannot be removed", r.Path(orderFile)))
			}
			return nil
		})
	}
	// It may be another machine under the same name, so the run is not taken for lost.
	return contracts.Errorf[contracts.OutOfReach]("%s answers, but does not have %s: it was removed there, or the host or its runs folder is another; `delegate cancel %[2]s` gives it up", r.Meta.Host, r.ID())
}

// sound checks a report, and drops what is home's to say.
func (r *Run) sound(report *contracts.Report) bool {
	states := []contracts.State{contracts.Starting, contracts.Running, contracts.Stalled, contracts.Adrift, contracts.Lost, contracts.Done}
	if report == nil || report.RunID != r.ID() || !slices.Contains(states, report.State) ||
		(report.State == contracts.Done) != (report.Status != nil) || report.Status != nil && !isStatus(*report.Status) {
		return false
	}
	report.Why, report.Questions = plaintext.OneLine(report.Why, 1000), nil
	return true
}

func isStatus(s contracts.Status) bool {
	return s == contracts.Successful || s == contracts.Failed || s == contracts.Abandoned
}

// post returns the lines of the flow's journals that the host lacks.
func (r *Run) post(posted map[string]int) (map[string]stretch, error) {
	if r.Post == nil || posted == nil {
		return nil, nil
	}
	journals, err := r.Post.Journals()
	due := map[string]stretch{}
	for name, lines := range journals {
		if from := max(0, posted[name]); from < len(lines) {
			due[name] = stretch{from, lines[from:]}
		}
	}
	return due, err
}

// tails says how much is at home of the files that grow on the host.
func (r *Run) tails(logs bool) map[string]int64 {
	sizes := map[string]int64{}
	for name, wanted := range map[string]bool{journal.StdoutLog: logs, journal.StderrLog: logs, outboxFile: r.Meta.FlowID != nil} {
		if wanted {
			sizes[name] = sizeOf(r.Path(name))
		}
	}
	return sizes
}

func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

// maxCopy bounds what is kept of a growing file before its run has ended.
const maxCopy = 1 << 30

// extend adds to the copies of growing files. Each is always a beginning of the
// host's, however many processes follow, so no line comes twice or out of order.
func (r *Run) extend(c *conn, asked map[string]int64, files []file) (more bool, err error) {
	for _, f := range files {
		offset, wanted := asked[f.Name]
		if !wanted || f.Size > maxTail {
			return false, fmt.Errorf("%w: it offers the file %q", errGarbled, plaintext.Cut(f.Name, 80))
		}
		var data bytes.Buffer
		if err := c.copyFile(&data, f); err != nil {
			return false, err
		}
		if offset+f.Size > maxCopy {
			continue
		}
		if err := r.appendAt(f.Name, offset, data.Bytes()); err != nil {
			return false, err
		}
		more = more || f.Size == maxTail
	}
	return more, nil
}

func (r *Run) appendAt(name string, offset int64, data []byte) error {
	lock, err := acquireSoon(r.Path(tailsLock))
	if err != nil {
		return r.busy(err)
	}
	defer lock.Release()
	known := sizeOf(r.Path(name)) - offset
	if r.Home() || known < 0 || known >= int64(len(data)) {
		return nil
	}
	f, err := os.OpenFile(r.Path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, journal.FileMode)
	if err != nil {
		return err
	}
	_, err = f.Write(data[known:])
	return errors.Join(err, f.Close())
}

// acquireSoon waits a few seconds for a lock, however short the caller's own wait.
func acquireSoon(path string) (*journal.Lock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return journal.Acquire(ctx, path)
}

func (r *Run) busy(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return contracts.Errorf[contracts.Publishing]("another process is exchanging the files of %s with %s; try again", r.ID(), r.Meta.Host)
	}
	return err
}

// pause reports whether ctx outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
