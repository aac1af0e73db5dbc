package live

import (
	"cmp"
	"context"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
)

// Named is a run, a flow or an item.
type Named struct {
	ID string `json:"id"`
}

// find makes a short id whole.
func (l *live) find(_ context.Context, in Named) (Named, error) {
	id, err := l.service.Resolve(in.ID, true)
	return Named{id}, err
}

// Flow is a flow as it stands.
type Flow struct {
	Report *contracts.Flow `json:"report"`
	Title  string          `json:"title"`
	// Headline says what came of it, once it has ended.
	Headline string `json:"headline"`
	// Latest is the id of the item that its work has become, or else its own.
	Latest string `json:"latest"`
}

func (l *live) flow(_ context.Context, in Named) (out Flow, err error) {
	f, err := l.service.Offline().Flow(in.ID)
	if err != nil {
		return out, err
	}
	if out.Report, err = f.Report(); err != nil {
		return out, err
	}
	out.Title, out.Latest = status.Title(out.Report), in.ID
	if out.Report.State == contracts.Done {
		out.Headline = status.Headline(status.Work{Flow: out.Report})
	}
	if out.Report.State == contracts.Done && len(out.Report.Items) == 0 {
		out.Latest = l.service.Latest(in.ID)
	}
	return out, nil
}

// Run is a run as it stands.
type Run struct {
	Report *contracts.Report `json:"report"`
	// Task is what it was asked, or its command.
	Task      string         `json:"task"`
	Agent     string         `json:"agent"`
	Model     *string        `json:"model"`
	Checkout  string         `json:"checkout"`
	StartedAt contracts.Time `json:"started_at"`
	FlowID    *string        `json:"flow_id"`
	TaskID    *string        `json:"task_id"`
	// Parent is the run that it goes on from, and Next the run or the item as which it has gone on.
	Parent *string `json:"parent"`
	Next   *string `json:"next"`
	// Activity says what it is doing, or what came of it.
	Activity string `json:"activity"`
	// The rest is set once its result is on this machine.
	HasResult bool     `json:"has_result"`
	HasWork   bool     `json:"has_work"`
	Tokens    *int64   `json:"total_tokens"`
	CostUSD   *float64 `json:"cost_usd"`
}

func (l *live) run(ctx context.Context, in Named) (out Run, err error) {
	paged, err := l.service.Paged(in.ID)
	if err != nil {
		return out, err
	}
	m := paged.Meta
	standing, err := l.service.Offline().Status(ctx, in.ID)
	if err != nil || journal.IsFlow(in.ID) {
		return out, cmp.Or(err, contracts.Refusef("%s is no run; open it as a flow", in.ID))
	}
	out = Run{
		Report: standing.Run, Task: shown(cmp.Or(m.Task, strings.Join(contracts.Value(m.Launched).Argv, " "))),
		Agent: cmp.Or(contracts.Value(m.Agent), standing.Run.Harness), Model: m.Model, Checkout: plaintext.Visible(m.Checkout),
		StartedAt: m.StartedAt, FlowID: m.FlowID, TaskID: m.TaskID, Parent: m.ParentRunID, Activity: status.Activity(standing.Run),
	}
	if standing.State() != contracts.Done {
		return out, nil
	}
	if m.FlowID == nil {
		if latest := l.service.Latest(in.ID); latest != in.ID {
			out.Next = &latest
		}
	}
	outcome, err := l.service.Offline().Collect(ctx, in.ID, 0)
	if contracts.Is[contracts.Pending](err) {
		return out, nil
	} else if err != nil {
		return out, err
	}
	result := outcome.Run
	out.Activity, out.CostUSD, out.HasResult = outcome.Headline(), result.CostUSD, true
	out.HasWork = len(result.Changes) > 0 || result.ParentRunID != nil && result.Space != nil
	if result.Tokens.Fidelity != contracts.Unavailable {
		out.Tokens = &result.Tokens.Total
	}
	return out, nil
}
