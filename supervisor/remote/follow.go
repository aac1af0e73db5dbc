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
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/remote/kube"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
)

// A wait asks the host again this often. The end of a run is told at once.
const (
	followEvery = time.Second
	mailEvery   = 250 * time.Millisecond
)

// startTimeout is how long a run's first connection is tried for.
const startTimeout = time.Minute

// maxCopy bounds what is kept of a growing file before its run has ended.
const maxCopy = 1 << 30

// goal is what one connection is for.
type goal struct {
	// collect fetches a result, and recovers a lost run first. wait stays for one.
	collect, wait, logs bool
	// asked connects even to a pod that has given no sign of news.
	asked bool
	// gone says that the connection is to a reader, where no run may begin.
	gone bool
}

// connect makes one connection, if the link needs one for the goal.
func (r *Run) connect(ctx context.Context, g goal) error {
	return r.try(ctx, func() error { return r.link().visit(ctx, r, g) })
}

// try calls visit if the run needs its host, and records what came of it.
func (r *Run) try(ctx context.Context, visit func() error) error {
	defer r.dropFinishedJob(ctx)
	// While the start lock is held, its own `start` is talking to the host.
	if r.offline || r.finished() || run.Starting(r.Folder) {
		return nil
	}
	if !r.Has(journal.MetaFile) {
		return contracts.Refusef("%s is gone: its start failed", r.ID())
	}
	if r.Has(cancelFile) {
		if err := r.endIfUnsent(r.stopEntry("before it was sent to " + r.Meta.Host)); err != nil || r.finished() {
			return err
		}
	}
	err := visit()
	if err == nil || conn.Cancelled(ctx) || r.inCluster() && errors.Is(err, context.DeadlineExceeded) || contracts.Is[contracts.Publishing](err) {
		return err
	}
	u, lost := errors.AsType[*conn.Unreachable](err)
	timeout := min(startTimeout, cmp.Or(contracts.Millis(r.Meta.TimeoutMS), startTimeout))
	// In a cluster a run may be queued for any length of time, unless another host could have it.
	worthRetrying := lost && !u.Permanent && (r.inCluster() && !r.Meta.Movable || time.Since(r.Meta.StartedAt.Time) <= timeout)
	if !worthRetrying && !r.Has(cancelFile) {
		if failed := r.endIfUnsent(failureEntry(err)); failed != nil || r.finished() {
			return failed
		}
	}
	r.saveSeen(nil, err)
	return err
}

// endIfUnsent ends a run that its host cannot have. The start lock keeps anybody
// from sending it meanwhile.
func (r *Run) endIfUnsent(why contracts.Entry) error {
	return r.whileUnsent(func() error { return r.endHere(why, neverRan) })
}

// follow asks after the run until the goal is met.
func (r *Run) follow(ctx context.Context, c *conn.Conn, g goal) (err error) {
	var hostLines map[string]int
	var wait time.Duration
	for !r.finished() {
		req := wire.Request{
			Op: wire.OpFollow, RunID: r.ID(), Cancel: r.Has(cancelFile),
			Collect: g.collect, WaitMS: wait.Milliseconds(), Tails: r.tails(g.logs),
		}
		if req.Excerpt, err = r.excerptAfter(hostLines); err != nil {
			return err
		}
		// Asked first, for another process may send it while we wait for the reply.
		unsent := r.Has(orderFile)
		more := false
		got, err := c.Call(req, nil, func(files []wire.File) (err error) {
			more, err = r.extend(c, req.Tails, files)
			return err
		})
		switch {
		case err != nil:
			return err
		case got.Unknown && g.gone && unsent:
			return r.endGone(kube.Standing{}, ", before it had its order", neverRan)
		case got.Unknown && g.gone:
			return r.endGone(kube.Standing{}, ", and the claim has nothing of it", mayHaveRun)
		case got.Unknown:
			if err := r.onUnknown(ctx, c, unsent, req.Cancel); err != nil {
				return err
			}
			continue
		case !r.validReport(got.Report):
			return c.Fail(wire.ErrGarbled)
		case unsent:
			r.dropOrder()
		}
		got.Report.Why = plaintext.OneLine(got.Report.Why, 1000)
		got.Report.Questions = nil // They are the flow's to report, and that is here.
		r.saveSeen(got.Report, nil)
		done := got.Report.State == contracts.Done
		if done && g.collect {
			return r.locked(journal.PublishLock, func() error { return r.fetch(c, g.gone) })
		}
		// Only the first reply says what the host lacks of the flow's journals.
		more = more || hostLines == nil && r.excerpt != nil && got.ExcerptLines != nil && !done
		hostLines = got.ExcerptLines
		r.notePosted(hostLines)
		switch {
		case more:
			wait = 0
		case g.wait && ctx.Err() == nil:
			wait = r.nextWait(ctx)
		default:
			return nil
		}
	}
	return nil
}

// nextWait is how long the host may hold the next request.
func (r *Run) nextWait(ctx context.Context) time.Duration {
	wait := followEvery
	if r.excerpt != nil {
		wait = mailEvery
	}
	if deadline, ok := ctx.Deadline(); ok {
		wait = max(time.Millisecond, min(wait, time.Until(deadline)+time.Millisecond))
	}
	return wait
}

// onUnknown deals with a host that does not have the run.
func (r *Run) onUnknown(ctx context.Context, c *conn.Conn, unsent, withdrawn bool) error {
	switch {
	case withdrawn && unsent:
		return r.endHere(r.stopEntry("before it began on "+r.Meta.Host), neverRan)
	case withdrawn:
		return r.endHere(cancelEntry("cancelled, and "+r.Meta.Host+" no longer has it"), mayHaveRun)
	case unsent:
		return r.asSender(func() error {
			_, err := r.send(ctx, c)
			if !r.Has(orderFile) {
				return nil // The host has it, so whatever went wrong there is in its result.
			}
			return cmp.Or(err, fmt.Errorf("%s cannot be removed", r.Path(orderFile)))
		})
	}
	// It may be another machine under the same name, so the run is not taken for lost.
	return contracts.Errorf[contracts.OutOfReach]("%s answers, but does not have %s: it was removed there, "+
		"or the host or its runs folder is another; `delegate cancel %[2]s` gives it up", r.Meta.Host, r.ID())
}

func (r *Run) validReport(report *contracts.Report) bool {
	if report == nil || report.RunID != r.ID() {
		return false
	}
	if report.Status != nil {
		return report.State == contracts.Done && wire.IsStatus(*report.Status)
	}
	unfinished := []contracts.State{contracts.Starting, contracts.Running, contracts.Stalled, contracts.Adrift, contracts.Lost}
	return slices.Contains(unfinished, report.State)
}

// excerptAfter returns the lines of the flow's journals that the host lacks, once that is known.
func (r *Run) excerptAfter(hostLines map[string]int) (map[string]wire.Lines, error) {
	if r.excerpt == nil || hostLines == nil {
		return nil, nil
	}
	journals, err := r.excerpt.Journals()
	due := map[string]wire.Lines{}
	for name, lines := range journals {
		from := max(0, hostLines[name])
		if from < len(lines) {
			due[name] = wire.Lines{From: from, Lines: lines[from:]}
		}
	}
	return due, err
}

// tails says how much is here of the files that grow on the host.
func (r *Run) tails(logs bool) map[string]int64 {
	sizes := map[string]int64{}
	if logs {
		sizes[journal.StdoutLog] = disk.Size(r.Path(journal.StdoutLog))
		sizes[journal.StderrLog] = disk.Size(r.Path(journal.StderrLog))
	}
	if r.Meta.FlowID != nil {
		sizes[wire.OutboxFile] = disk.Size(r.Path(wire.OutboxFile))
	}
	return sizes
}

// extend adds to the copies of growing files. Each is always a beginning of the
// host's, however many processes follow, so no line comes twice or out of order.
func (r *Run) extend(c *conn.Conn, asked map[string]int64, files []wire.File) (more bool, _ error) {
	for _, f := range files {
		offset, wanted := asked[f.Name]
		if !wanted || f.Size > wire.MaxTail {
			return false, f.Unwanted()
		}
		var data bytes.Buffer
		if err := c.CopyFile(&data, f); err != nil {
			return false, err
		}
		if offset+f.Size > maxCopy {
			continue
		}
		if err := r.locked(wire.AppendLock, func() error { return appendAt(r.Path(f.Name), offset, data.Bytes()) }); err != nil {
			return false, err
		}
		// A pod calls for us until a request shows that its mail has arrived.
		more = more || f.Size == wire.MaxTail || f.Name == wire.OutboxFile && f.Size > 0
	}
	return more, nil
}

// appendAt adds what the file lacks of data, which belongs at offset.
func appendAt(path string, offset int64, data []byte) error {
	known := disk.Size(path) - offset
	if known < 0 || known >= int64(len(data)) {
		return nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, journal.FileMode)
	if err != nil {
		return err
	}
	_, err = f.Write(data[known:])
	return errors.Join(err, f.Close())
}
