package flow

import (
	"context"
	"errors"
	"os"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/logins"
	"delegate/supervisor/flow/mail"
	"delegate/supervisor/flow/notify"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// SuperviseCommand is the hidden command that runs Supervise.
const SuperviseCommand = "__flow"

// order is what a flow's supervisor is told through a pipe. Env is as in a Flow.
type order struct {
	Folder journal.Folder
	Env    map[string][]string
}

// Spawn starts a flow's supervisor. The caller holds the start lock.
func Spawn(folder journal.Folder, env map[string][]string) error {
	child, err := run.SpawnSupervisor(SuperviseCommand, folder, folder.Store())
	if err == nil {
		err = proc.Instruct(child, order{folder, env})
	}
	if err != nil {
		return contracts.Errorf[contracts.NoSupervisor]("the supervisor never acknowledged %s: %v; try `delegate flow resume %[1]s`",
			folder.ID(), err)
	}
	return nil
}

// Supervise is the detached process of a flow. If it dies the runs go on, and a
// new one takes up the journal where this one left it.
func Supervise(land Lander) error {
	signals := proc.BecomeSupervisor()
	told, err := proc.Receive[order]()
	if err != nil {
		return err
	}
	ctx := context.Background()
	f, err := Open(told.Folder)
	var alive *journal.Lock
	var notifier *notify.Notifier
	if err == nil {
		f.env, f.land, notifier = told.Env, land, notify.New(f.Folder, f.Meta)
		defer notifier.Wait()
		alive, err = journal.Acquire(ctx, f.Path(journal.AliveLock))
	}
	if err == nil {
		defer alive.Release()
		err = f.locked(ctx, func() error {
			return f.commit(contracts.FlowEntry{Step: contracts.FlowSupervised, Process: proc.Identify(os.Getpid())})
		})
	}
	proc.Reply(err)
	if err != nil {
		return err
	}
	defer f.releases.Finish(ctx)
	if err = f.schedule(ctx, alive, signals, notifier); err != nil && !f.removed() {
		notifier.Tell(f.state.Report(engine.Observation{}, time.Now()))
	}
	return err
}

func (f *Flow) schedule(ctx context.Context, alive *journal.Lock, signals <-chan os.Signal, notifier *notify.Notifier) error {
	w := f.newWatcher(ctx)
	f.quiet = map[string]bool{}
	files := []string{f.log.Path}
	if f.Meta.Plan.Notify != "" {
		files = append(files, f.Path(mail.File))
	}
	written := journal.Watch(ctx, files...)
	cancelling := false
	accounts := logins.NewWatch(f.Store(), f.envOf, f.commit)
	for {
		w.passOnNews()
		f.collect(ctx)
		err := f.locked(ctx, func() error {
			if cancelling {
				if err := f.commit(contracts.FlowEntry{Step: contracts.FlowCancelled}); err != nil {
					return err
				}
				cancelling = false
			}
			if err := errors.Join(w.recordJobs(), accounts.Look(f.state.Outages)); err != nil {
				return err
			}
			// Under the lock, so that the next supervisor knows what has been told.
			defer notifier.Look(f.state, f.mail.OpenQuestions)
			return f.step(ctx, alive)
		})
		w.stopLandings()
		changed, woken := written, w.woken
		switch {
		case f.state.End != nil:
			return err
		case err == nil:
			f.state.ForgetFailures()
		case f.removed() || !f.state.StepFailed(time.Now(), disk.Shortage(err) && !cancelling):
			return err
		default:
			// The failed step's own writes must not wake it.
			changed, woken = nil, nil
		}
		select {
		case <-w.startJobs():
		case <-accounts.Due(f.state.Outages):
		case <-changed:
		case <-woken:
		case <-signals:
			cancelling = true
			f.state.ForgetFailures()
		}
	}
}

// step does all that is due. It needs the lock.
func (f *Flow) step(ctx context.Context, alive *journal.Lock) error {
	f.state.Scheduler = &engine.Scheduler{Installed: installedOnce()}
	err := f.advance(ctx)
	// Letting go under the lock tells a `flow retry` for certain that it needs a new supervisor.
	if f.state.End != nil {
		alive.Release()
	}
	if err == nil || !disk.Shortage(err) {
		return err
	}
	for _, a := range f.state.Live() {
		if !run.Exists(f.runFolder(a)) {
			voided := f.commit(contracts.FlowEntry{Step: contracts.Voided, RunID: a.RunID, Detail: err.Error(), Shortage: true})
			return errors.Join(err, voided)
		}
	}
	return err
}

// installedOnce looks for each CLI only once, since the engine asks for every ready task at every step.
func installedOnce() func(string) bool {
	known := map[string]bool{}
	return func(harness string) bool {
		if _, asked := known[harness]; !asked {
			known[harness] = plan.Installed(harness)
		}
		return known[harness]
	}
}

// Stop cancels a flow through its scheduler, and waits for that to end. It is
// for a run that is being stopped, and had started the flow.
func Stop(ctx context.Context, folder journal.Folder) error {
	run.AwaitStarter(ctx, folder)
	entries, err := journal.Replay[contracts.FlowEntry](folder.Path(journal.JournalFile))
	for _, e := range entries {
		if e.Step == contracts.FlowSupervised {
			proc.Terminate(e.Process)
		}
	}
	run.AwaitSupervisor(ctx, folder)
	return err
}
