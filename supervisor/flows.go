package supervisor

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/supervisor/flow"
	"delegate/supervisor/flow/create"
	"delegate/supervisor/flow/mail"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/options/config"
	"delegate/supervisor/run"
)

// Flow opens a flow. With no id it is the one that our environment names, so
// that a worker passes none.
func (d *Service) Flow(id string) (*flow.Flow, error) {
	id = cmp.Or(id, os.Getenv(run.FlowIDVar))
	if id == "" {
		return nil, contracts.Refusef("there is no flow: this is not one of a flow's runs, so give the flow's id")
	}
	f, err := flow.Find(d.store, id)
	if err == nil && d.offline {
		f.Offline()
	}
	return f, err
}

// flowFor returns the flow in which a request is an attempt, or nil. A resume of
// a run of an open flow is a new attempt at its task.
func (d *Service) flowFor(req *contracts.Request) (*flow.Flow, error) {
	if req.Resume != "" && req.Flow == "" {
		var parent contracts.Meta
		if h, err := d.open(req.Resume); err == nil {
			parent = *h.Metadata()
		}
		if parent.FlowID != nil && flow.Describe(d.store.Folder(*parent.FlowID)).State.Unfinished() {
			req.Flow, req.TaskID = *parent.FlowID, contracts.Value(parent.TaskID)
		}
	}
	switch {
	case req.Flow == "" && req.TaskID == "" && req.RetryOf == "":
		return nil, nil
	case req.TaskID == "":
		return nil, contracts.Refusef("--flow and --retry-of start a task of a flow; name it with --task-id NAME")
	}
	return d.Flow(req.Flow)
}

// StartFlow starts a flow from a plan, or with DryRun only rehearses it. One of
// the two results is set.
func (d *Service) StartFlow(ctx context.Context, req contracts.FlowRequest) (*contracts.FlowStarted, *contracts.Flow, error) {
	c, err := run.LoadConfig(req.Cwd)
	if err != nil {
		return nil, nil, err
	}
	return d.startFlow(ctx, req, c)
}

func (d *Service) startFlow(ctx context.Context, req contracts.FlowRequest,
	c *config.Config) (*contracts.FlowStarted, *contracts.Flow, error) {
	if req.Live == req.DryRun {
		return nil, nil, contracts.Refusef("give one of --live, which starts agents and spends tokens, and --dry-run, which only rehearses")
	}
	if req.DryRun {
		rehearsal, err := create.Rehearse(ctx, d.store, req, c)
		return nil, rehearsal, err
	}
	started, err := create.FromPlan(ctx, d.store, req, c)
	return started, nil, err
}

// InspectPlan checks a plan that is being written. It runs nothing and stores nothing.
func InspectPlan(req contracts.FlowRequest) (*PlanInspection, error) { return create.Inspect(req) }

// NewFlow makes a flow for the caller to drive.
func (d *Service) NewFlow(ctx context.Context, settings plan.Values, req contracts.FlowRequest) (*contracts.FlowStarted, error) {
	c, err := run.LoadConfig(req.Cwd)
	if err != nil {
		return nil, err
	}
	return create.ByHand(ctx, d.store, settings, req, c)
}

// CollectFlow is Collect for a flow. progress, if any, is told of each task that
// changes state during the wait.
func (d *Service) CollectFlow(ctx context.Context, id string, wait time.Duration, progress func(contracts.TaskReport)) (*Outcome, error) {
	f, err := d.Flow(id)
	if err != nil {
		return nil, err
	}
	ctx, cancel := bounded(ctx, wait)
	defer cancel()
	report, pending := f.Collect(ctx, wait != 0, progress)
	if pending != nil && !contracts.Is[contracts.NeedsAnswer](pending) {
		return nil, pending
	}
	outcome := &Outcome{Flow: report}
	if outcome.JSON, err = journal.Encode(report); err != nil {
		return nil, err
	}
	status := contracts.Value(report.Status)
	if status != contracts.Successful {
		outcome.Shortfall = "it ended as " + string(status)
	}
	if len(report.Items) == 1 && !report.Items[0].Accepted && report.Items[0].Ended {
		outcome.Shortfall = contracts.Value(report.Items[0].Detail)
	}
	return outcome, pending
}

// Flows describes the flows, oldest first. With here, only this repository's.
func (d *Service) Flows(here bool) ([]printed.ListedFlow, error) {
	rows, err := flow.List(d.store)
	if here {
		isHere := Here()
		rows = slices.DeleteFunc(rows, func(row printed.ListedFlow) bool { return !isHere(row.Checkout, row.Cwd, row.Repos) })
	}
	return rows, err
}

// ResolveGate answers a gate, or with reject fails its task.
func (d *Service) ResolveGate(ctx context.Context, id, resolution string, reject bool) (*contracts.Gate, error) {
	return flow.ResolveGate(ctx, d.store, id, resolution, reject)
}

// Reply answers a worker's message.
func (d *Service) Reply(ctx context.Context, id, body string) (*contracts.Sent, error) {
	return flow.Reply(ctx, d.store, id, body)
}

// Inbox returns the caller's oldest mail in a flow, after waiting for some for up to wait.
func (d *Service) Inbox(ctx context.Context, id string, wait time.Duration, o mail.InboxOptions) (*contracts.Delivery, error) {
	f, err := d.Flow(id)
	if err != nil {
		return nil, err
	}
	ctx, cancel := bounded(ctx, wait)
	defer cancel()
	o.Wait = wait != 0
	return f.Inbox(ctx, o)
}
