package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/failpoint"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/remote/payload"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
)

// Launch sends a flow's attempt. If it cannot begin, it is published as failed.
func (r *Run) Launch(ctx context.Context, _ *contracts.Started) (*contracts.Started, error) {
	defer r.dropFinishedJob(ctx)
	started := r.started(contracts.Running)
	err := r.asSender(func() (err error) {
		started, err = r.link().launch(ctx, r)
		if started == nil && !r.Has(sentFile) {
			return fmt.Errorf("%s is published as failed, for %w", r.ID(), errors.Join(err, r.endHere(failureEntry(err), neverRan)))
		}
		return err
	})
	if contracts.Is[contracts.Publishing](err) {
		return started, nil // Somebody who waits on its flow is sending it.
	}
	return started, err
}

// asSender calls do as the only sender of a run that its host may lack.
func (r *Run) asSender(do func() error) error {
	return r.locked(journal.StartLock, func() error {
		if !r.Has(orderFile) {
			return nil
		}
		return do()
	})
}

// sendWithRetries sends a new run, and asks again if the reply is cut off. It needs the start lock.
func (r *Run) sendWithRetries(ctx context.Context) (started *contracts.Started, err error) {
	for try := 1; ; try++ {
		var c *conn.Conn
		if c, err = conn.Dial(ctx, r.address()); err == nil {
			if r.Has(cancelFile) {
				err = r.follow(ctx, c, goal{collect: true, wait: true})
			} else {
				started, err = r.send(ctx, c)
			}
			c.Close()
		} else if try == 1 {
			break // A host that has never answered will not a moment later.
		}
		if !conn.IsUnreachable(err) || try == 3 || !run.Pause(ctx, time.Duration(try)*250*time.Millisecond) {
			break
		}
	}
	switch u, lost := errors.AsType[*conn.Unreachable](err); {
	case r.finished():
		return r.started(contracts.Done), nil
	case err == nil || !r.Has(orderFile):
		return cmp.Or(started, r.started(contracts.Running)), err
	case r.Has(sentFile):
		r.saveSeen(nil, err)
		return r.started(contracts.Unreachable), contracts.Errorf[contracts.OutOfReach]("%s may have started, but no reply came: %v. "+
			"Do not start it again: `delegate wait %[1]s` sees that it runs once, and `delegate cancel %[1]s` withdraws it", r.ID(), err)
	case lost && u.NoBinary:
		return nil, contracts.Refusef("on %s: %s", u.Host, u.Cause)
	}
	return nil, err
}

// send sends the order, which does no harm if the host has it already. If it
// returns with no sent file, the run has certainly not begun.
func (r *Run) send(ctx context.Context, c *conn.Conn) (*contracts.Started, error) {
	order, err := journal.ReadJSON[contracts.RemoteUnsent](r.Path(orderFile))
	if err != nil {
		return nil, err
	}
	if err := c.Require(payload.Features(&order.RemoteOrder)...); err != nil {
		return nil, err
	}
	ctx, stop := r.untilStopped(ctx, c)
	defer stop()
	pack, err := os.CreateTemp(string(r.Folder), journal.TempPattern)
	if err != nil {
		return nil, err
	}
	defer disk.Remove(pack.Name())
	defer pack.Close()
	files, err := payload.Send(ctx, c, r.Folder, r.Meta, &order, pack)
	req := wire.Request{Op: wire.OpStart, RunID: r.ID(), Order: &order.RemoteOrder, Sets: len(order.Sets)}
	if err == nil && r.excerpt != nil {
		var meta []byte
		if meta, err = r.excerpt.Meta(); err == nil {
			files = append(files, wire.FileOf(wire.FlowMetaFile, meta))
			req.Excerpt, err = r.excerptAfter(map[string]int{})
		}
	}
	if err == nil {
		err = r.touch(sentFile)
	}
	if err != nil && ctx.Err() != nil {
		return nil, c.Fail(err)
	} else if err != nil {
		return nil, err
	}
	failpoint.At("remote_sending")
	got, err := c.Call(req, files, nil)
	switch {
	case got.Unknown && err != nil:
		// The host refused it, and will refuse any copy that is still on its way.
		return nil, cmp.Or(disk.RemoveAll(r.Path(sentFile)), err)
	case got.Started == nil && err == nil:
		return nil, c.Fail(wire.ErrGarbled)
	case got.Started == nil:
		return nil, err
	}
	failpoint.At("remote_sent")
	r.dropOrder()
	started := r.started(contracts.Running)
	started.ResumedSession, started.Space = got.Started.ResumedSession, got.Started.Space
	started.Warnings = got.Started.Warnings[:min(len(got.Started.Warnings), 20)]
	started.Warnings = append(started.Warnings, payload.LeftBehind(r.Folder)...)
	r.saveSeen(&contracts.Report{State: contracts.Running}, nil)
	return started, err
}

func (r *Run) started(state contracts.State) *contracts.Started {
	m := r.Meta
	return &contracts.Started{
		RunID: r.ID(), Harness: m.Harness, State: state, RunDir: string(r.Folder), Host: m.Host,
		ParentRunID: contracts.Value(m.ParentRunID), FlowID: contracts.Value(m.FlowID), TaskID: contracts.Value(m.TaskID),
	}
}

// dropOrder notes that the host has the run. If that fails, the host is only asked again.
func (r *Run) dropOrder() {
	if disk.RemoveAll(r.Path(orderFile)) == nil && journal.Sync(string(r.Folder)) == nil {
		_ = disk.RemoveAll(r.Path(wire.StartDir))
	}
}

// untilStopped breaks off a sending when the run is cancelled, or has used up its timeout;
// the next connection withdraws it. The caller's cancel does so too, but not its deadline.
func (r *Run) untilStopped(caller context.Context, c *conn.Conn) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(caller))
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		limit := time.Now().Add(max(cmp.Or(contracts.Millis(r.Meta.TimeoutMS), 30*time.Minute), c.Timeout))
		for !r.Has(cancelFile) && !conn.Cancelled(caller) {
			if !run.Pause(ctx, 100*time.Millisecond) {
				return
			}
			if time.Now().After(limit) {
				_ = journal.WriteDurably(r.Path(cancelFile), []byte(contracts.ByTimeout)) // It is tried again.
			}
		}
		c.Interrupt()
	})
	return ctx, func() {
		cancel()
		watching.Wait()
	}
}
