package flow

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/plan"
)

// restart makes a change that needs the scheduler, and starts one if none is alive.
func (f *Flow) restart(ctx context.Context, act string, live bool, change func() error) (*contracts.FlowStarted, error) {
	if a, _ := f.worker(); a == nil {
		// Held until the new supervisor acknowledges, so that there is only one.
		start, err := journal.Acquire(ctx, f.Path(journal.StartLock))
		if err != nil {
			return nil, err
		}
		defer start.Release()
	}
	needed := false
	err := f.coordinate(ctx, act, func() error {
		if !f.scheduled() && !live {
			return contracts.Refusef("%s has been driven by hand, and the scheduler starts agents and spends tokens; add --live to hand it over", f.ID())
		}
		err := change()
		needed = f.terminal == nil && !journal.Held(f.Path(journal.AliveLock))
		return err
	})
	if err == nil && needed {
		err = spawn(f.Folder)
	}
	if err != nil {
		return nil, err
	}
	started := &contracts.FlowStarted{FlowID: f.ID(), State: contracts.Running, FlowDir: string(f.Folder)}
	if f.terminal != nil {
		started.State, started.Warnings = contracts.Done, []string{"it has ended already; " + f.howToGoOn()}
	}
	return started, nil
}

// Resume has the scheduler finish a flow that is lost, cancelled or driven by hand.
func (f *Flow) Resume(ctx context.Context, live bool) (*contracts.FlowStarted, error) {
	return f.restart(ctx, "resume the flow", live, func() error {
		checked := contracts.Value(f.final.latest()).outcome
		cutShort := f.cancelled || checked != nil && checked.Status == contracts.Abandoned ||
			f.closed && slices.ContainsFunc(f.standings(), func(m contracts.Mark) bool { return m.Reason == contracts.Cancelled })
		if !cutShort || f.discarded {
			return nil
		}
		return f.commit(contracts.FlowEntry{Step: contracts.FlowResumed})
	})
}

// Retry reopens a task, and with it all that it blocked.
func (f *Flow) Retry(ctx context.Context, name string, live bool) (*contracts.FlowStarted, error) {
	return f.restart(ctx, "retry a task", live, func() error {
		t, err := f.findTask(name)
		if err != nil {
			return err
		}
		switch m := f.standings()[t.index]; {
		case !dead(m):
			return contracts.Refusef("%s is %s; only a task that has failed or is blocked can be retried", name, describeState(m))
		case m.Reason == contracts.Dependency && !m.ByHand:
			return contracts.Refusef("%s is blocked only because %s; retry the task that failed", name, m.Detail)
		case f.overBudget() != "":
			return contracts.Refusef("%s cannot be retried: %s; start a new flow", name, f.overBudget())
		}
		return f.commit(contracts.FlowEntry{Step: contracts.Reopened, Task: name})
	})
}

// RetryChecks repeats the checks on the merged result, and no task. They may have
// failed for a cause outside the tree, such as a server that was down.
func (f *Flow) RetryChecks(ctx context.Context, live bool) (*contracts.FlowStarted, error) {
	return f.restart(ctx, "repeat the checks", live, func() error {
		checked := f.final.latest() != nil || f.final.refused[1] != "" || f.final.voids[1] > 0
		if contracts.Value(f.terminal).Status != contracts.Failed || !checked {
			return contracts.Refusef("%s did not end on failed checks of its merged result; name the task to retry, from `delegate task list %[1]s`", f.ID())
		}
		return f.commit(contracts.FlowEntry{Step: contracts.Reopened, Task: finalName})
	})
}

// command spells a command that hands the flow to the scheduler, so that it works when typed.
func (f *Flow) command(verb string, args ...string) string {
	if !f.scheduled() {
		args = append(args, "--live")
	}
	return "`" + strings.Join(append([]string{"delegate flow", verb, f.ID()}, args...), " ") + "`"
}

// howToGoOn is the remedy for a flow that has ended.
func (f *Flow) howToGoOn() string {
	const otherwise = "start a new flow"
	all := f.standings()
	failed := slices.IndexFunc(all, func(m contracts.Mark) bool { return dead(m) && (m.Reason != contracts.Dependency || m.ByHand) })
	switch {
	case f.discarded || f.overBudget() != "" || contracts.Value(f.terminal).Status == contracts.Successful:
		return otherwise
	case f.cancelled || slices.ContainsFunc(all, func(m contracts.Mark) bool { return f.closed && m.Reason == contracts.Cancelled }):
		return "go on with " + f.command("resume") + ", or " + otherwise
	case failed >= 0:
		return "reopen it with " + f.command("retry", f.tasks[failed].Name) + ", or " + otherwise
	case f.terminal != nil && f.final.latest() != nil:
		return "repeat its checks with " + f.command("retry") + ", or " + otherwise
	}
	return otherwise
}

func describeState(m contracts.Mark) string {
	if m.Detail == "" {
		return string(m.State)
	}
	return string(m.State) + " (" + plaintext.OneLine(m.Detail, 300) + ")"
}

// Cancel stops the flow's runs and ends it. A flow that has ended keeps its status.
func (f *Flow) Cancel(ctx context.Context) error {
	f.Offline() // The hosts are next asked to stop, not how they stand.
	err := f.coordinate(ctx, "cancel the flow", func() error {
		if f.terminal != nil || f.cancelled {
			return nil
		}
		return f.commit(contracts.FlowEntry{Step: contracts.FlowCancelled})
	})
	if err != nil {
		return err
	}
	return f.stopNow(ctx)
}

// stopNow cancels the attempts that are to stop, and settles them.
func (f *Flow) stopNow(ctx context.Context) error {
	live := f.live()
	errs := make([]error, len(live))
	var all sync.WaitGroup
	for i, a := range live {
		if folder := f.Store().Folder(a.RunID); a.stopping != "" {
			all.Go(func() {
				r, err := openRun(folder)
				if errs[i] = err; err == nil {
					errs[i] = r.Cancel(ctx)
				}
			})
		}
	}
	all.Wait()
	return errors.Join(append(errs, f.sync(ctx))...)
}

func (f *Flow) mustBeIdle(act string) error {
	if live := f.live(); len(live) > 0 {
		return contracts.Refusef("cannot %s %s while it has live runs, such as %s; wait for them, or stop that one with `delegate cancel %[3]s`", act, f.ID(), live[0].RunID)
	}
	return nil
}

// Close ends a flow that is driven by hand, after its checks on the merged result.
func (f *Flow) Close(ctx context.Context) error {
	return f.coordinate(ctx, "close the flow", func() error {
		switch {
		case f.terminal != nil || f.closed:
			return nil
		case f.scheduled():
			return contracts.Refusef("the scheduler has %s, and ends it by itself; `delegate cancel %[1]s` stops it early", f.ID())
		}
		if err := f.mustBeIdle("close"); err != nil {
			return err
		}
		return f.commit(contracts.FlowEntry{Step: contracts.FlowClosed})
	})
}

// Reset abandons the flow's tasks, its mail, or both. The journals keep them.
func (f *Flow) Reset(ctx context.Context, tasks, messages bool) error {
	return f.coordinate(ctx, "reset the flow", func() error {
		err := f.mustBeIdle("reset")
		if err == nil && tasks {
			err = f.mustBeUnfinished("reset its tasks")
		}
		if err == nil && tasks {
			err = f.commit(contracts.FlowEntry{Step: contracts.TasksReset})
		}
		if err == nil && messages {
			err = f.post(contracts.MailEntry{Step: contracts.MailReset})
		} else if err == nil {
			// A later task with the same name must not get an abandoned one's mail.
			err = f.post(contracts.MailEntry{Step: contracts.MailReset, Box: everyTask})
		}
		return err
	})
}

// CheckReadOnlyOwner refuses a gate's or a message's id if it may be of a flow that can write.
func CheckReadOnlyOwner(store journal.Store, id string) error {
	_, rest, _ := strings.Cut(id, "-")
	suffix, _, _ := strings.Cut(rest, "-")
	ids, err := store.Flows()
	for _, flowID := range ids {
		if !strings.HasSuffix(flowID, "-"+suffix) {
			continue
		}
		f, err := Open(store.Folder(flowID))
		if err != nil {
			return err
		}
		var tasks []contracts.Task
		for _, t := range f.tasks {
			tasks = append(tasks, t.Task)
		}
		if err := plan.CheckTasksReadOnly(&f.Meta.Plan, tasks); err != nil {
			return err
		}
	}
	return err
}
