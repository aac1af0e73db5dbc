package supervisor

import (
	"context"

	"delegate/supervisor/options"
	planner "delegate/supervisor/work"
)

type (
	// WorkRequest has the flags of `work`.
	WorkRequest = planner.Request
	// WorkOutcome is its plan, and the flow that it started.
	WorkOutcome = planner.Outcome
)

// MaxWorkText bounds a task or a backlog.
const MaxWorkText = planner.MaxText

// WorkOptions lists the options of a run that `work` takes.
func WorkOptions() []*options.Option { return planner.Options() }

// Work starts a flow for a task, a backlog or some issues, or goes on with earlier work.
func (d *Service) Work(ctx context.Context, req WorkRequest) (*WorkOutcome, error) {
	if req.Resume != "" {
		return d.resumeWork(ctx, req)
	}
	outcome, err := planner.Start(ctx, d.store, req)
	if err != nil || req.DryRun {
		return outcome, err
	}
	// Or `flow resume` would do them a second time.
	for _, id := range outcome.Superseded {
		if _, err := d.DiscardItem(ctx, id); err != nil {
			outcome.Started.Warnings = append(outcome.Started.Warnings, "the earlier try "+id+" could not be discarded: "+err.Error())
		}
	}
	return outcome, nil
}

func (d *Service) resumeWork(ctx context.Context, req WorkRequest) (*WorkOutcome, error) {
	again, err := req.Again()
	if err != nil {
		return nil, err
	}
	id, err := d.Resolve(req.Resume, false)
	if err != nil {
		return nil, err
	}
	if req.FromPR {
		started, err := planner.FromPull(ctx, d.pieces().Pulls(), id, again, d.Continue)
		return &WorkOutcome{Started: started}, err
	}
	started, err := d.Continue(ctx, id, again)
	return &WorkOutcome{Started: started}, err
}
