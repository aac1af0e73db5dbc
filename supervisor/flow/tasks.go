package flow

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/local"
	"delegate/supervisor/space"
)

// AddTask adds a task, or with for_each several. options are those of its gate.
func (f *Flow) AddTask(ctx context.Context, name string, keys plan.Values, options []string) (added []contracts.TaskReport, warnings []string, err error) {
	var tasks []contracts.Task
	err = f.coordinate(ctx, "add a task", func() (err error) {
		if err := f.mustBeUnfinished("add a task"); err != nil {
			return err
		}
		var existing []string
		for _, t := range f.tasks {
			existing = append(existing, t.Name)
		}
		p, err := plan.ReadAdded(f.Meta.Plan, existing, name, keys, options)
		if err != nil {
			return err
		}
		tasks = p.Plan.Tasks
		// By hand the CLI can still be chosen when the task is started.
		if f.scheduled() {
			warnings = p.Warnings
		}
		return f.commit(contracts.FlowEntry{Step: contracts.TaskAdded, Tasks: tasks})
	})
	if err != nil {
		return nil, nil, err
	}
	all := f.standings()
	for _, spec := range tasks {
		t := f.byName[spec.Name]
		added = append(added, f.taskReport(t, all[t.index]))
	}
	return added, warnings, nil
}

// ShowTask describes one task, with the exact prompts that were sent.
func (f *Flow) ShowTask(ctx context.Context, name string) (*contracts.TaskDetail, error) {
	if err := f.Sync(ctx); err != nil {
		return nil, err
	}
	t, err := f.findTask(name)
	if err != nil {
		return nil, err
	}
	detail := &contracts.TaskDetail{TaskReport: f.taskReport(t, f.standings()[t.index]), Spec: t.Task, Prompts: map[string]string{}}
	for _, a := range t.attempts {
		if prompt, err := os.ReadFile(f.Store().Folder(a.RunID).Path(journal.PromptFile)); err == nil {
			detail.Prompt, detail.Prompts[a.RunID] = new(string(prompt)), string(prompt)
		}
	}
	return detail, nil
}

// UpdateTask sets a task's state by hand. A live attempt at it is cancelled.
func (f *Flow) UpdateTask(ctx context.Context, name string, state contracts.TaskState, reason string) (*contracts.TaskReport, error) {
	var t *task
	err := f.coordinate(ctx, "update a task", func() (err error) {
		if t, err = f.findTask(name); err != nil {
			return err
		}
		e := contracts.FlowEntry{Step: contracts.Reopened, Task: name, Detail: reason}
		switch {
		case state != contracts.TaskPending && state != contracts.TaskBlocked && state != contracts.TaskFailed:
			return contracts.Refusef("--state is %q; use pending, blocked or failed, since only a run's result completes a task", state)
		case state == contracts.TaskPending:
		case strings.TrimSpace(reason) == "":
			return contracts.Refusef("say why the task is %s, with --reason TEXT", state)
		default:
			e = *marked(t, contracts.Mark{State: state, Reason: reason, Detail: reason, ByHand: true})
		}
		if err := cmp.Or(checkText("--reason", reason, false), f.mustBeUnfinished("update a task"), t.mustBeUnused()); err != nil {
			return err
		}
		return f.commit(e)
	})
	if err == nil {
		err = f.stopNow(ctx)
	}
	if err == nil {
		// A reset may have come meanwhile.
		t, err = f.findTask(name)
	}
	if err != nil {
		return nil, err
	}
	return new(f.taskReport(t, f.standings()[t.index])), nil
}

// mustBeUnused refuses to take back work that another task has built on.
func (t *task) mustBeUnused() error {
	for _, d := range t.dependents {
		if t.completed() && d.builtOnNeeds() {
			return contracts.Refusef("%s has completed, and %s has built on its work; set that to pending first, or add a new task", t.Name, d.Name)
		}
	}
	return nil
}

// Dispatch starts a task by hand, with the options in req on top of its own.
func (f *Flow) Dispatch(ctx context.Context, req contracts.Request) (started *contracts.Started, err error) {
	err = f.coordinate(ctx, "start a task", func() error {
		t, err := f.findTask(req.TaskID)
		if err != nil {
			return err
		}
		if err := cmp.Or(f.mustBeUnfinished("start a task"), f.checkFlags(t, &req)); err != nil {
			return err
		}
		d, before, err := f.handDispatch(t, &req)
		if err != nil {
			return err
		}
		e := &contracts.FlowEntry{Step: contracts.Dispatched, Task: t.Name, Dispatch: d}
		started, err = f.startAttempt(ctx, e, req, nil, before...)
		return err
	})
	// The host is asked only now, without the lock.
	if err == nil && started.Host != "" {
		if r := OpenRemote(journal.Folder(started.RunDir)); r != nil {
			return r.Send(ctx)
		}
	}
	return started, err
}

// checkFlags refuses the flags of `start` that would undo what the flow settles.
func (f *Flow) checkFlags(t *task, req *contracts.Request) error {
	if req.Cwd != "" {
		if dir, err := local.RealDir("--cwd", req.Cwd); err != nil || dir != f.Meta.Cwd {
			return contracts.Refusef("the tasks of %s work in %s; drop --cwd", f.ID(), f.Meta.Cwd)
		}
	}
	_, taken := space.Find(f.Meta.Checkout, req.SpaceName)
	switch {
	case f.scheduled():
		return contracts.Refusef("the scheduler has %s, and starts its tasks itself; if %s has failed, %s reopens it", f.ID(), t.Name, f.command("retry", t.Name))
	case t.Race:
		return contracts.Refusef("%s has candidates, which only the scheduler races; hand it over with `delegate flow resume %s --live`", t.Name, f.ID())
	case req.Task != nil && req.Resume == "":
		return contracts.Refusef("%s is started with its stored prompt; drop --task, and add to it with `delegate send --flow %s --to %[1]s --body TEXT`", t.Name, f.ID())
	case req.Raw || req.Base != "" || req.Branch != "" || req.Setup+req.Teardown != "" || req.OutputSchema != nil || contracts.Value(req.AllowCommit):
		return contracts.Refusef("the flow settles --raw, --base, --branch, --setup, --teardown, --output-schema and --allow-commit for its tasks; drop them")
	case t.Sandbox && req.Sandbox != nil && !*req.Sandbox:
		return contracts.Refusef("%s is read-only; drop --bypass", t.Name)
	case f.shared() && (req.Space || req.SpaceName != "" || req.On != ""):
		return contracts.Refusef("%s has a shared workspace; drop --space and --on", f.ID())
	case req.SpaceName != "" && req.Resume == "" && taken == nil:
		return contracts.Refusef("the space %q exists, and a task starts in a new one; choose another name", req.SpaceName)
	}
	return nil
}

// handDispatch checks that a task may be started now, and returns the dispatch
// with the entries that must come before it.
func (f *Flow) handDispatch(t *task, req *contracts.Request) (d *contracts.Dispatch, before []contracts.FlowEntry, err error) {
	all, given := f.standings(), cmp.Or(req.RetryOf, req.Resume)
	m, last := all[t.index], f.byRun[contracts.Value(t.before(1))]
	d = &contracts.Dispatch{Harness: t.Agents[0].Harness, Candidate: 1, RetryOf: t.before(1), Without: t.failedNeeds()}
	// What its own attempt made of it, or a verdict of "failed" by hand, is what a retry is for.
	retriable := given != "" && t.mark != nil && (dead(m) && (!m.ByHand || m.State == contracts.TaskFailed) || req.Resume != "" && t.completed())
	met, _ := t.needsMet(all)
	switch {
	case last == nil && given != "":
		return nil, nil, contracts.Refusef("%s has had no attempt, so there is nothing to retry; drop --retry-of or --resume", t.Name)
	case last != nil && given != "" && (given != last.RunID || req.Resume != "" && req.Resume != last.RunID):
		return nil, nil, contracts.Refusef("%s is not the latest attempt at %s, which is %s; name that one", plaintext.OneLine(given, 80), t.Name, last.RunID)
	case last != nil && given == "" && (m.State == contracts.TaskReady || dead(m) && t.mark != nil):
		return nil, nil, contracts.Refusef("%s has been tried already and is %s; a new attempt needs --retry-of %s", t.Name, describeState(m), last.RunID)
	case m.State == contracts.TaskPending || retriable && !met:
		return nil, nil, contracts.Refusef("%s is not ready: it needs %s first", t.Name, listPaths(t.failedNeeds(), ""))
	case m.State != contracts.TaskReady && !retriable || last != nil && last.live() || slices.ContainsFunc(t.gates, func(g *gate) bool { return g.open() || g.Rejected }):
		return nil, nil, contracts.Refusef("%s is not ready: it is %s", t.Name, describeState(m))
	case f.overBudget() != "":
		return nil, nil, contracts.Refusef("%s cannot be started: %s; start a new flow", t.Name, f.overBudget())
	case retriable:
		before = append(before, contracts.FlowEntry{Step: contracts.Reopened, Task: t.Name})
	}
	if req.Resume != "" {
		if changed := f.changedSince(last); len(changed) > 0 {
			return nil, nil, contracts.Refusef("%s cannot be resumed: it built on %s, whose work has changed since; start afresh with `delegate start --flow %s --task-id %s --retry-of %[1]s`",
				last.RunID, listPaths(changed, ""), f.ID(), t.Name)
		}
		d.Harness, d.InPlace, d.Resumed, d.Without = last.Harness, true, true, last.Without
	}
	if req.Harness != "" {
		h, err := local.FindHarness(req.Harness)
		if err != nil {
			return nil, nil, err
		}
		if d.Harness = h.Name; t.Agents[0].Prompt == "" && !h.TakesCommand {
			return nil, nil, contracts.Refusef("%s is a command, with no prompt for an agent; drop --harness", t.Name)
		}
	}
	return d, before, t.mustBeUnused()
}
