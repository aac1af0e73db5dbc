package flow

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/proc"
)

// Supervise is the detached process of a flow. If it dies the runs go on, and a
// new one takes up the journal where this one left it.
func Supervise() error {
	signals := proc.BecomeScheduler()
	folder, reply, err := proc.Receive[journal.Folder]()
	if err != nil {
		return err
	}
	ctx := context.Background()
	f, err := Open(folder)
	var alive *journal.Lock
	if err == nil {
		alive, err = journal.Acquire(ctx, f.Path(journal.AliveLock))
	}
	if err == nil {
		defer alive.Release()
		err = f.locked(ctx, func() error {
			return f.commit(contracts.FlowEntry{Step: contracts.FlowSupervised, Process: proc.Identify(os.Getpid())})
		})
	}
	if reply.Send(err); err != nil {
		return err
	}
	return f.schedule(ctx, alive, signals)
}

// A step that fails is tried again: for a moment, or for long if the machine is
// short of something. The runs go on meanwhile.
const (
	briefPatience    = time.Second
	shortagePatience = time.Hour
)

func (f *Flow) schedule(ctx context.Context, alive *journal.Lock, signals <-chan os.Signal) error {
	w := f.newWatcher(ctx, f.log.Path)
	cancelling := false
	var failingSince time.Time
	for {
		f.collectLost(ctx)
		err := f.locked(ctx, func() error {
			if cancelling {
				if err := f.commit(contracts.FlowEntry{Step: contracts.FlowCancelled}); err != nil {
					return err
				}
				cancelling = false
			}
			return f.step(ctx, alive)
		})
		if f.terminal != nil {
			return err
		}
		w.follow()
		changed, ended := w.changed, w.ended
		var again <-chan time.Time
		if err == nil {
			failingSince = time.Time{}
		} else {
			if failingSince.IsZero() {
				failingSince = time.Now()
			}
			failing := time.Since(failingSince)
			if f.removed() || failing > shortagePatience || failing > briefPatience && (cancelling || !shortage(err)) {
				return err
			}
			// The failed step's own writes must not wake it.
			changed, ended, again = nil, nil, time.After(min(100*time.Millisecond+failing/4, 10*time.Second))
		}
		select {
		case <-changed:
		case <-ended:
		case <-again:
		case <-signals:
			cancelling = true
		}
	}
}

// step does all that is due. It needs the lock.
func (f *Flow) step(ctx context.Context, alive *journal.Lock) error {
	err := f.advance(ctx, powers{schedules: true, installed: lookOnce()})
	// Letting go under the lock tells a `flow retry` for certain that it needs a new supervisor.
	if f.terminal != nil {
		alive.Release()
	}
	if err == nil || !shortage(err) {
		return err
	}
	for _, a := range f.live() {
		if !journal.Exists(string(f.Store().Folder(a.RunID))) {
			return errors.Join(err, f.commit(contracts.FlowEntry{Step: contracts.Voided, RunID: a.RunID, Detail: err.Error(), Shortage: true}))
		}
	}
	return err
}

// shortage reports whether the machine lacked something that may come back. It
// goes by the system's words, which are all that git passes on.
func shortage(err error) bool {
	said := strings.ToLower(err.Error())
	lacks := []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EAGAIN, syscall.ENOLCK, syscall.EIO}
	return slices.ContainsFunc(lacks, func(lack syscall.Errno) bool { return strings.Contains(said, lack.Error()) })
}

// lookOnce is installed with a memory, for it is asked of every ready task at every step.
func lookOnce() func(string) bool {
	known := map[string]bool{}
	return func(harness string) bool {
		if _, asked := known[harness]; !asked {
			known[harness] = plan.Installed(harness)
		}
		return known[harness]
	}
}
