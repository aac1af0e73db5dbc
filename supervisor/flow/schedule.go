package flow

import (
	"context"
	"os"

	"delegate/contracts"
	"delegate/journal"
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

func (f *Flow) schedule(ctx context.Context, alive *journal.Lock, signals <-chan os.Signal) error {
	w := f.newWatcher(ctx, f.log.Path)
	for {
		p := powers{schedules: true, installed: lookOnce()}
		f.collectLost(ctx)
		err := f.locked(ctx, func() error {
			err := f.advance(ctx, p)
			// Letting go under the lock tells a `flow retry` for certain that it needs a new supervisor.
			if f.terminal != nil {
				alive.Release()
			}
			return err
		})
		if err != nil || f.terminal != nil {
			return err
		}
		w.follow()
		select {
		case <-w.changed:
		case <-w.ended:
		case <-signals:
			if err := f.locked(ctx, func() error { return f.commit(contracts.FlowEntry{Step: contracts.FlowCancelled}) }); err != nil {
				return err
			}
		}
	}
}

// lookOnce is installed with a memory, for it is asked of every ready task at every step.
func lookOnce() func(string) bool {
	known := map[string]bool{}
	return func(harness string) bool {
		if _, asked := known[harness]; !asked {
			known[harness] = installed(harness)
		}
		return known[harness]
	}
}
