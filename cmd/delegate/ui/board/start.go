package board

import (
	"context"

	"delegate/contracts"
	"delegate/supervisor"
)

// Work asks for what `work --detach` does. What it leaves empty comes from the config.
type Work struct {
	Repo string `json:"repo"`
	// Text is a task, or with Backlog a Markdown list.
	Text        string   `json:"text"`
	Backlog     bool     `json:"backlog"`
	Agents      []string `json:"agents"`
	Reviewers   []string `json:"reviewers"`
	Checks      []string `json:"checks"`
	NoChecks    bool     `json:"no_checks"`
	WithChanges bool     `json:"with_changes"`
	Land        bool     `json:"land"`
}

// Items has the titles of the items that work comes to. FlowID is set once it has started.
type Items struct {
	Titles   []string `json:"titles"`
	Warnings []string `json:"warnings"`
	FlowID   string   `json:"flow_id,omitempty"`
}

func (b board) preview(ctx context.Context, in Work) (*Items, error) { return b.work(ctx, in, true) }

func (b board) start(ctx context.Context, in Work) (*Items, error) { return b.work(ctx, in, false) }

func (b board) work(ctx context.Context, in Work, dryRun bool) (*Items, error) {
	if err := b.service.CheckRepository(in.Repo); err != nil {
		return nil, err
	}
	if len(in.Text) > supervisor.MaxWorkText {
		return nil, contracts.Refusef("the text is over %d KiB; put long material in a file, and name that", supervisor.MaxWorkText>>10)
	}
	req := supervisor.WorkRequest{
		Cwd: in.Repo, Agent: in.Agents, Review: in.Reviewers, NoVerify: in.NoChecks, WithChanges: in.WithChanges, Land: in.Land,
		DryRun: dryRun,
	}
	// An empty list would take the place of the config's.
	if len(in.Checks) > 0 {
		req.Verify = in.Checks
	}
	if in.Backlog {
		req.Backlog, req.BacklogText = "pasted", in.Text
	} else {
		req.Task = &in.Text
	}
	outcome, err := b.service.Work(ctx, req)
	if err != nil {
		return nil, err
	} else if dryRun {
		return &Items{Titles: outcome.Titles, Warnings: outcome.Warnings}, nil
	}
	return &Items{outcome.Titles, outcome.Started.Warnings, outcome.Started.FlowID}, nil
}
