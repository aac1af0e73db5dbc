package flow

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/local"
	"delegate/supervisor/remote"
	"delegate/supervisor/run"
)

// dispatchDue starts an attempt that next has asked for. A refusal ends that
// lane, not the flow.
func (f *Flow) dispatchDue(ctx context.Context, e *contracts.FlowEntry) error {
	caller := &run.Caller{RunID: f.Meta.CallerRunID, Depth: f.Meta.CallerDepth}
	_, err := f.startAttempt(ctx, e, contracts.Request{}, caller)
	switch {
	case contracts.Is[contracts.BadInput](err):
		return f.commit(contracts.FlowEntry{Step: contracts.Refused, Task: e.Task, Dispatch: e.Dispatch, Detail: err.Error()})
	case contracts.Is[contracts.NoSupervisor](err):
		return nil // That run has a result, which settles it like any other.
	}
	return err
}

// startAttempt starts the run that a dispatched entry describes. What req gives
// wins over the task's own keys. The entry, after any others, is journalled once
// the request is known to be sound and before anything starts. It needs the lock.
func (f *Flow) startAttempt(ctx context.Context, e *contracts.FlowEntry, req contracts.Request, caller *run.Caller, before ...contracts.FlowEntry) (*contracts.Started, error) {
	t, d := f.named(e.Task), e.Dispatch
	d.RunID = journal.NewID(d.Harness, time.Now())
	if d.Host = cmp.Or(req.On, t.Host); d.InPlace {
		d.Host = cmp.Or(req.On, f.byRun[contracts.Value(d.RetryOf)].Host)
	}
	agent := agentFor(t, d)
	var mail []*contracts.Message
	assignment := run.Assignment{
		RunID: d.RunID, FlowID: f.ID(), Task: t.Name, Caller: caller,
		Announce: func() error {
			if err := f.commit(append(before, *e)...); err != nil {
				return err
			}
			return f.notePrompted(t, d, mail)
		},
	}
	if agent.Prompt != "" || !adapters.Named(d.Harness).TakesCommand {
		mail = f.mailFor(t, d)
		prompt, err := f.prompt(ctx, t, d, cmp.Or(agent.Prompt, "Do this task."), contracts.Value(req.Task), mail)
		if err != nil {
			return nil, err
		}
		req.Task, assignment.Coordination = &prompt, f.coordination(t, d)
	}
	f.place(&req, &assignment, t, d)
	fillRequest(&req, t, agent)
	if f.Meta.Plan.VerifyOverlap {
		req.VerifyOverlap = new(true)
	}
	if req.On = d.Host; d.Host != "" {
		return remote.Create(ctx, f.Store(), req, assignment)
	}
	return local.Start(ctx, f.Store(), req, assignment)
}

// agentFor is the task's agent as it runs on the dispatch's CLI, which may be
// another than its own.
func agentFor(t *task, d *contracts.Dispatch) contracts.Agent {
	agent := t.Agents[d.Candidate-1]
	if agent.Harness != d.Harness {
		agent.Harness, agent.Model, agent.HarnessArgs, agent.Argv = d.Harness, "", nil, nil
		if !plan.TakesEffort(d.Harness, agent.Effort) {
			agent.Effort = ""
		}
	}
	return agent
}

func fillRequest(req *contracts.Request, t *task, agent contracts.Agent) {
	req.Harness = agent.Harness
	if len(req.Argv) == 0 {
		req.Argv = agent.Argv
	}
	// A resume inherits what it does not give. Its parent's options hold the task's already.
	resumes := req.Resume != ""
	if !resumes {
		req.Model, req.Effort = cmp.Or(req.Model, contracts.OrNull(agent.Model)), cmp.Or(req.Effort, contracts.OrNull(agent.Effort))
		req.Timeout, req.IdleTimeout = cmp.Or(req.Timeout, agent.Timeout), cmp.Or(req.IdleTimeout, t.IdleTimeout)
		req.VerifyTimeout, req.Deliverable = cmp.Or(req.VerifyTimeout, t.VerifyTimeout), cmp.Or(req.Deliverable, contracts.OrNull(t.Deliverable))
	}
	if t.Owns != nil && !t.Sandbox && (!resumes || req.Constraint != nil) {
		req.Constraint = append(req.Constraint, engine.OwnsRule(t.Owns))
	}
	for given, own := range map[*[]string][]string{
		&req.HarnessArg: agent.HarnessArgs, &req.Verify: t.Verify, &req.AllowWrite: t.AllowWrite, &req.KeepEnv: t.KeepEnv, &req.Constraint: t.Constraints,
	} {
		if !resumes || *given != nil {
			*given = slices.Concat(own, *given)
		}
	}
	// A flag can add a protection, and never take the task's away.
	for flag, set := range map[**bool]bool{&req.Sandbox: t.Sandbox, &req.Confine: t.Confine, &req.CleanEnv: t.CleanEnv} {
		if set {
			*flag = new(true)
		}
	}
	// meta.json has indented it, which would only lengthen the prompt.
	var schema bytes.Buffer
	if json.Compact(&schema, t.OutputSchema) == nil {
		req.OutputSchema = schema.Bytes()
	}
}

// place says where an attempt works, and what it starts from.
func (f *Flow) place(req *contracts.Request, assignment *run.Assignment, t *task, d *contracts.Dispatch) {
	earlier := f.byRun[contracts.Value(d.RetryOf)]
	req.Cwd = f.Meta.Cwd
	if d.Resumed {
		req.Resume, req.Cwd = earlier.RunID, ""
	}
	switch {
	case f.shared():
		req.Queue = new(true)
		return
	case d.InPlace:
		d.Space = earlier.Space
	default:
		id, _ := journal.ParseID(d.RunID)
		d.Space = new(cmp.Or(req.SpaceName, id.Suffix))
	}
	if d.Resumed {
		return
	}
	// The user may have switched to a branch that lacks the folder.
	req.Cwd, assignment.Below = f.Meta.Checkout, strings.TrimPrefix(f.Meta.Cwd, f.Meta.Checkout)
	// A space that has gone is made anew, with the work that it held.
	req.Space, req.Base, req.Setup, req.Teardown = true, f.Meta.Base, f.Meta.Plan.Setup, f.Meta.Plan.Teardown
	// A flow that was given --base starts clean, and has no starting tree.
	if f.Has(startDir) {
		assignment.Start = f.Path(startDir)
	}
	assignment.Sets = f.stores(f.ancestors(t, d.Without))
	if d.InPlace {
		req.SpaceName, assignment.Sets = *d.Space, append(assignment.Sets, f.storeOf(earlier))
	}
}

// stores returns where the patches of completed tasks are, leaving out empty ones.
func (f *Flow) stores(tasks []*task) (stores []string) {
	for _, t := range tasks {
		if won := f.winner(t); won != nil && len(won.outcome.Paths)+len(won.outcome.Brought) > 0 {
			stores = append(stores, f.storeOf(won))
		}
	}
	return stores
}

// storeOf is where an attempt's patch is, with those of the attempts that it went on from.
func (f *Flow) storeOf(a *attempt) string {
	if a.outcome.Composed {
		return f.Path(patchesDir + "/" + a.RunID)
	}
	return f.Store().Folder(a.RunID).Path(journal.GitDir)
}
