package flow

import (
	"cmp"
	"context"
	"errors"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/flow/patches"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/flow/prompt"
	"delegate/supervisor/options/config"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

var errPutOff = errors.New("the attempt is put off until a usage limit has reset")

// dispatch starts an attempt that the engine has asked for. A refusal ends that
// candidate, not the flow.
func (f *Flow) dispatch(ctx context.Context, e *contracts.FlowEntry) error {
	caller := &run.Caller{RunID: f.Meta.CallerRunID, Depth: f.Meta.CallerDepth}
	_, err := f.startAttempt(ctx, []contracts.FlowEntry{*e}, contracts.Request{}, caller)
	switch {
	case contracts.Is[contracts.BadInput](err):
		return f.commit(contracts.FlowEntry{Step: contracts.Refused, Task: e.Task, Dispatch: e.Dispatch, Detail: err.Error()})
	case errors.Is(err, errPutOff):
		return nil
	case contracts.Is[contracts.NoSupervisor](err):
		return nil // That run has a result, which is recorded like any other.
	}
	return err
}

// Dispatch starts a task by hand, with the options in req on top of its own.
func (f *Flow) Dispatch(ctx context.Context, req contracts.Request) (started *contracts.Started, err error) {
	err = f.coordinate(ctx, "start a task", func() error {
		t, err := f.state.FindTask(req.TaskID)
		if err != nil {
			return err
		}
		if err := f.checkFlags(t, &req); err != nil {
			return err
		}
		entries, err := f.state.StartByHand(t, req.RetryOf, req.Resume)
		if err != nil {
			return err
		}
		d := entries[len(entries)-1].Dispatch
		if err := f.chooseAgent(t, d, &req); err != nil {
			return err
		}
		f.state.HostByHand(t, d, req.On)
		started, err = f.startAttempt(ctx, entries, req, nil)
		return err
	})
	if err != nil {
		return started, err
	}
	// Another host is asked only now, without the lock.
	h, err := run.Open(journal.Folder(started.RunDir))
	if err != nil {
		return started, err
	}
	return h.Launch(ctx, started)
}

// checkFlags refuses a `start` that would undo what the flow decides.
func (f *Flow) checkFlags(t *fold.Task, req *contracts.Request) error {
	if err := f.state.MustBeUnfinished("start a task"); err != nil {
		return err
	}
	_, noSuchSpace := space.Find(f.Meta.Checkout, req.SpaceName)
	switch {
	case req.Cwd != "" && disk.RealPath(req.Cwd) != f.Meta.Cwd:
		return contracts.Refusef("the tasks of %s work in %s; drop --cwd", f.ID(), f.Meta.Cwd)
	case f.state.Scheduled():
		return contracts.Refusef("the scheduler has %s, and starts its tasks itself; if %s has failed, %s reopens it",
			f.ID(), t.Name, f.state.Command("retry", t.Name))
	case t.Race:
		return contracts.Refusef("%s has candidates, which only the scheduler races; hand it over with %s",
			t.Name, f.state.Command("resume"))
	case req.Task != nil && req.Resume == "":
		return contracts.Refusef("%s is started with its stored prompt; drop --task, "+
			"and add to it with `delegate send --flow %s --to %[1]s --body TEXT`", t.Name, f.ID())
	case contracts.Value(req.Raw) || req.Base+req.Branch+req.Setup+req.Teardown != "" || req.OutputSchema != nil,
		contracts.Value(req.AllowCommit):
		return contracts.Refusef("the flow decides --raw, --base, --branch, --setup, --teardown, --output-schema and --allow-commit " +
			"for its tasks; drop them")
	case req.Repo != nil:
		return contracts.Refusef("all tasks of %s have the repositories that it began with; drop --repo", f.ID())
	case t.ReadOnly() && req.Sandbox != nil && !*req.Sandbox:
		return contracts.Refusef("%s is read-only; drop --bypass", t.Name)
	case f.state.Shared() && (req.Space || req.SpaceName != "" || req.On != ""):
		return contracts.Refusef("%s has a shared workspace; drop --space and --on", f.ID())
	case req.SpaceName != "" && req.Resume == "" && noSuchSpace == nil:
		return contracts.Refusef("the space %q exists, and a task starts in a new one; choose another name", req.SpaceName)
	}
	return nil
}

// startAttempt starts the run that the last of the entries dispatches. What req
// gives wins over the task's own keys. The entries are journalled once the request
// is known to be sound, and before anything starts. It needs the lock.
func (f *Flow) startAttempt(ctx context.Context, entries []contracts.FlowEntry, req contracts.Request,
	caller *run.Caller) (*contracts.Started, error) {
	e := &entries[len(entries)-1]
	t, d := f.state.TaskOf(e), e.Dispatch
	d.RunID = journal.NewID(d.Harness, time.Now())
	edit := d.Cause == contracts.ForEdit
	if edit {
		d.RunID = journal.NewID(adapters.Command.Name, time.Now())
	}
	agent := t.Agents[d.Candidate-1]
	var messages []*contracts.Message
	assignment := run.Assignment{
		RunID: d.RunID, FlowID: f.ID(), Task: t.Name, Caller: caller, Movable: f.state.Movable(t, d),
		AtLimit: func(limit contracts.UsageLimit) error {
			if again := f.state.HeedLimit(t, d, limit, time.Now()); again != nil {
				return cmp.Or(f.commit(*again), errPutOff)
			}
			return nil
		},
		Announce: func() error {
			if err := f.commit(entries...); err != nil {
				return err
			}
			return f.mail.Prompted(t.Name, d.RunID, messages)
		},
	}
	if err := f.place(ctx, &req, &assignment, t, d); err != nil {
		return nil, err
	}
	if !edit && (agent.Prompt != "" || !adapters.Named(d.Harness).TakesCommand) {
		messages = f.mail.ForPrompt(t.Name, d.Candidate)
		extra := prompt.Extra{FollowUp: contracts.Value(req.Task), Mail: messages}
		var err error
		if extra.Patch, err = patches.Compose(ctx, f.patchesToReview(t, d)); err != nil {
			return nil, err
		}
		if t.Reviews != "" && !d.Resumed {
			extra.SinceReview, err = f.patches.Between(ctx, f.state.LastReviewed(t), f.state.Winner(f.state.Reviewed(t)))
		}
		if err != nil {
			return nil, err
		}
		text, err := prompt.Build(ctx, f.state, t, d, extra)
		if err != nil {
			return nil, err
		}
		req.Task = &text
		assignment.Coordination = prompt.Coordination(f.Meta, t, d.Harness)
	}
	if t == f.state.Final {
		f.proveMerged(&req, &assignment)
	}
	req = plan.Request(&f.Meta.Plan, &t.Task, d, req)
	req.On = d.Host
	// A run that the flow has adopted may lack checks that the whole of the work must pass.
	if parent, err := run.ReadResult(f.Store().Folder(req.Resume)); d.Resumed && err == nil && contracts.Value(parent.FlowID) != f.ID() {
		req.Verify = t.Verify
	}
	if assignment.Remake {
		req.Setup, req.Teardown = plan.SetupOf(&f.Meta.Plan, t.Task)
	}
	if t.MayChangeTests() {
		req.AllowTestChanges = new(true)
	}
	req, warnings, err := plan.Configure(&f.Meta.Plan, req, f.Meta.Checkout != "")
	if err != nil {
		return nil, err
	}
	d.Agent = req.Agent
	kept := config.Stored(f.Meta.Plan.Config)
	assignment.Limits, assignment.Host = kept.Limits, kept.Host(d.Host)
	if assignment.Env, err = f.envOf(req.Agent); err != nil {
		return nil, err
	}
	d.AllowTestChanges = contracts.Value(req.AllowTestChanges)
	if d.Resumed && req.AllowTestChanges == nil {
		d.AllowTestChanges = f.state.Previous(d).AllowTestChanges
	}
	if edit {
		req, d.Agent, d.Harness = plan.OnlyChecks(req), "", adapters.Command.Name
	}
	started, err := run.Start(ctx, f.Store(), req, assignment)
	if started != nil {
		started.Warnings = append(started.Warnings, warnings...)
	}
	return started, err
}

// proveMerged has the flow's own checks take the tasks' work for theirs, so that their proof covers it.
func (f *Flow) proveMerged(req *contracts.Request, assignment *run.Assignment) {
	req.AllowTestChanges = new(f.state.AllowsTestChanges())
	assignment.ProveSets = assignment.Sets
	if !f.state.Shared() {
		return
	}
	for _, a := range f.state.MergedWork() {
		if patches.Exists(a.Result) {
			assignment.ProveSets = append(assignment.ProveSets, f.patches.Of(a))
		}
	}
}

// patchesToReview returns where the patches are that go into a read-only task's first prompt.
func (f *Flow) patchesToReview(t *fold.Task, d *contracts.Dispatch) (stores []string) {
	if !t.ReadOnly() || d.Resumed || f.Meta.Checkout == "" {
		return nil
	}
	if f.Meta.Plan.Against != "" {
		stores = []string{f.Path(patches.AgainstDir)}
	}
	return append(stores, f.patches.Before(t, d.Without)...)
}
