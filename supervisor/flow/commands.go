package flow

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/mail"
	"delegate/supervisor/flow/patches"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// coordinate calls do under the lock, once all that has finished is recorded, and
// takes the steps that follow from it. A worker of the flow is refused.
func (f *Flow) coordinate(ctx context.Context, act string, do func() error) error {
	if a, err := f.worker(); err != nil {
		return err
	} else if a != nil {
		return contracts.Refusef("a worker cannot %s in its own flow; tell the coordinator with `delegate send` or `delegate ask`", act)
	}
	f.collect(ctx)
	return f.locked(ctx, func() error {
		if err := f.advance(ctx); err != nil {
			return err
		}
		if err := do(); err != nil {
			return err
		}
		return f.advance(ctx)
	})
}

// carryOut commits what one of the engine's commands returned.
func (f *Flow) carryOut(e *contracts.FlowEntry, refusal error) error {
	if e == nil || refusal != nil {
		return refusal
	}
	return f.commit(*e)
}

// command is one of the engine's commands.
type command func() (*contracts.FlowEntry, error)

// restart carries out a command that needs the scheduler, and starts one if none is alive.
func (f *Flow) restart(ctx context.Context, act string, live bool, do command) (*contracts.FlowStarted, error) {
	if !f.inWorker() {
		if err := proc.CheckCallersSandbox(); err != nil {
			return nil, err
		}
		run.AwaitStarter(ctx, f.Folder)
		// Held until the new supervisor acknowledges, so that there is only one.
		start, err := journal.Acquire(ctx, f.Path(journal.StartLock))
		if err != nil {
			return nil, err
		}
		defer start.Release()
	}
	needed := false
	err := f.coordinate(ctx, act, func() error {
		if !f.state.Scheduled() && !live {
			return contracts.Refusef("%s has been driven by hand, and the scheduler starts agents and spends tokens; "+
				"add --live to hand it over", f.ID())
		}
		// A config that cannot be used must not fail every task that is left.
		if err := f.loadEnv(); err != nil {
			return err
		}
		err := f.carryOut(do())
		needed = f.state.End == nil && !journal.Held(f.Path(journal.AliveLock))
		return err
	})
	// Its starter may have been killed before it made the ref.
	if err == nil && needed && len(f.state.Attempts) == 0 {
		err = patches.KeepBase(ctx, f.Meta)
	}
	if err == nil && needed {
		err = Spawn(f.Folder, f.env)
	}
	if err != nil {
		return nil, err
	}
	started := &contracts.FlowStarted{FlowID: f.ID(), State: contracts.Running, FlowDir: string(f.Folder)}
	if f.state.End != nil {
		started.State = contracts.Done
		started.Warnings = []string{"it has ended already; " + f.state.HowToGoOn()}
	}
	return started, nil
}

// Resume has the scheduler finish a flow that is lost, cancelled or driven by hand.
func (f *Flow) Resume(ctx context.Context, live bool) (*contracts.FlowStarted, error) {
	return f.restart(ctx, "resume the flow", live, f.state.Resume)
}

// Retry reopens a task, and with it all that it blocked.
func (f *Flow) Retry(ctx context.Context, name string, live bool) (*contracts.FlowStarted, error) {
	return f.restart(ctx, "retry a task", live, func() (*contracts.FlowEntry, error) { return f.state.Retry(name) })
}

// RetryUnnamed repeats the checks on the merged result. An item has none, and gets its failed task reopened.
func (f *Flow) RetryUnnamed(ctx context.Context, live bool) (*contracts.FlowStarted, error) {
	if len(f.state.Items) > 1 && f.item == nil {
		return nil, f.nameAnItem()
	} else if len(f.state.Items) > 0 {
		it := cmp.Or(f.item, f.state.Items[0])
		return f.restart(ctx, "retry a task", live, func() (*contracts.FlowEntry, error) { return f.state.RetryItem(it) })
	}
	return f.restart(ctx, "repeat the checks", live, f.state.RetryChecks)
}

// Cancel stops the flow's runs and ends it.
func (f *Flow) Cancel(ctx context.Context) error {
	f.Offline() // The hosts are next asked to stop, not how they stand.
	cancel := func() error { return f.carryOut(f.state.Cancel()) }
	if f.item != nil {
		cancel = f.cancelItem
	}
	if err := f.coordinate(ctx, "cancel the flow", cancel); err != nil {
		return err
	}
	return f.stopNow(ctx)
}

// stopNow cancels the attempts that are to stop, and records their results.
func (f *Flow) stopNow(ctx context.Context) error {
	live := f.state.Live()
	errs := make([]error, len(live))
	var all sync.WaitGroup
	for i, a := range live {
		if a.Stopping {
			all.Go(func() { errs[i] = run.Stop(ctx, f.runFolder(a)) })
		}
	}
	all.Wait()
	// Those that did stop are recorded even if another did not.
	errs = append(errs, f.sync(ctx))
	return errors.Join(errs...)
}

// Close ends a flow that is driven by hand, after its checks on the merged result.
func (f *Flow) Close(ctx context.Context) error {
	return f.coordinate(ctx, "close the flow", func() error { return f.carryOut(f.state.Close()) })
}

// Reset abandons the flow's tasks, its mail, or both. The journals keep them.
func (f *Flow) Reset(ctx context.Context, tasks, messages bool) error {
	return f.coordinate(ctx, "reset the flow", func() error {
		if tasks && len(f.state.Items) > 0 {
			return contracts.Refusef("the tasks of %s make up its items, and cannot be reset; give one up with `delegate discard`", f.ID())
		}
		err := f.state.MustBeIdle("reset")
		if err == nil && tasks {
			err = f.carryOut(&contracts.FlowEntry{Step: contracts.TasksReset}, f.state.MustBeUnfinished("reset its tasks"))
		}
		if err != nil {
			return err
		}
		// The tasks' mail goes in any case: a later task with the same name must not get it.
		return f.mail.Reset(messages)
	})
}

// AddTask adds a task, or with for_each several. options are those of its gate.
func (f *Flow) AddTask(ctx context.Context, name string, keys plan.Values, options []string) ([]contracts.TaskReport, []string, error) {
	var added *plan.Checked
	err := f.coordinate(ctx, "add a task", func() (err error) {
		if err := f.state.MustBeUnfinished("add a task"); err != nil {
			return err
		}
		if added, err = plan.ReadAdded(f.Meta, f.state.Tasks, name, keys, options); err != nil {
			return err
		}
		return f.commit(contracts.FlowEntry{Step: contracts.TaskAdded, Tasks: added.Plan.Tasks})
	})
	if err != nil {
		return nil, nil, err
	}
	var reports []contracts.TaskReport
	all := f.state.TaskStates()
	for _, spec := range added.Plan.Tasks {
		reports = append(reports, f.state.ReportTask(f.state.Task(spec.Name), all))
	}
	// By hand a missing CLI is no trouble yet, since another can be chosen at the start.
	if !f.state.Scheduled() {
		return reports, nil, nil
	}
	return reports, added.Warnings, nil
}

// UpdateTask sets a task's state by hand. A live attempt at it is cancelled.
func (f *Flow) UpdateTask(ctx context.Context, name string, state contracts.TaskState, reason string) (*contracts.TaskReport, error) {
	err := f.coordinate(ctx, "update a task", func() error {
		if err := mail.CheckText("--reason", reason, false); err != nil {
			return err
		}
		return f.carryOut(f.state.UpdateTask(name, state, reason))
	})
	if err == nil {
		err = f.stopNow(ctx)
	}
	if err != nil {
		return nil, err
	}
	t, err := f.state.FindTask(name) // A reset may have come meanwhile.
	if err != nil {
		return nil, err
	}
	return new(f.state.ReportTask(t, f.state.TaskStates())), nil
}

// OpenGate holds a task that has not started.
func (f *Flow) OpenGate(ctx context.Context, name string, q contracts.Question) (opened *contracts.Gate, err error) {
	err = f.coordinate(ctx, "open a gate", func() error {
		if err := mail.CheckQuestion(q); err != nil {
			return err
		}
		e, err := f.state.OpenGate(name, q)
		opened = contracts.Value(e).Gate
		return f.carryOut(e, err)
	})
	return opened, err
}

// ResolveGate answers a gate, or with reject fails its task.
func ResolveGate(ctx context.Context, store journal.Store, id, resolution string, reject bool) (*contracts.Gate, error) {
	f, err := findOwner(store, id, func(f *Flow) (bool, error) { return f.state.Gate(id) != nil, nil })
	if err != nil {
		return nil, err
	} else if f == nil {
		return nil, contracts.Refusef("unknown gate %q; `delegate gate list FLOW_ID` shows a flow's gates", plaintext.Cut(id, 80))
	}
	g := f.state.Gate(id)
	return &g.Gate, f.coordinate(ctx, "resolve a gate", func() error {
		if err := mail.CheckText("--resolution", resolution, !reject); err != nil {
			return err
		}
		return f.carryOut(f.state.ResolveGate(g, resolution, reject))
	})
}

// CheckReadOnlyOwner refuses a gate's or a message's id if it may be of a flow that can write.
func CheckReadOnlyOwner(store journal.Store, id string) error {
	_, err := findOwner(store, id, func(f *Flow) (bool, error) {
		var tasks []contracts.Task
		for _, t := range f.state.Tasks {
			tasks = append(tasks, t.Task)
		}
		return false, plan.CheckTasksReadOnly(&f.Meta.Plan, tasks)
	})
	return err
}
