package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/status"
	"delegate/supervisor"
)

type target struct {
	ID string `json:"id" jsonschema:"a run's or a flow's id, or its last six hex digits"`
}

func (t target) givenID() string { return t.ID }

type collectInput struct {
	target
	Wait     contracts.Seconds `json:"wait,omitempty"`
	Answer   bool              `json:"answer,omitempty"`
	Summary  bool              `json:"summary,omitempty" jsonschema:"always so here: long strings and lists are cut"`
	MaxChars int               `json:"max_chars,omitempty"`
	MaxItems int               `json:"max_items,omitempty"`
}

func (s *server) collect(ctx context.Context, id string, in collectInput) (json.RawMessage, error) {
	b := bounds{chars: cmp.Or(in.MaxChars, usual.chars), items: cmp.Or(in.MaxItems, usual.items)}
	if err := status.CheckBounds(b.chars, b.items); err != nil {
		return nil, err
	}
	outcome, err := s.service.Collect(ctx, id, in.Wait.Duration())
	if contracts.Is[contracts.Pending](err) || contracts.Is[contracts.OutOfReach](err) {
		// Not having ended is no fault of the call. It may have ended since.
		if standing, err := s.service.Status(ctx, id); err != nil || standing.State() != contracts.Done {
			return b.standing(standing, err)
		}
		outcome, err = s.service.Collect(ctx, id, 0)
	}
	if outcome == nil {
		return nil, err
	}
	if err == nil {
		b.verdict = &verdict{outcome.Headline(), outcome.Shortfall == "", contracts.OrNull(outcome.Shortfall)}
	}
	switch {
	case in.Answer:
		answer, err := s.service.Answer(id)
		return reply(bounds{chars: maxText, items: 1, verdict: b.verdict}, contracts.Answer{RunID: id, Answer: answer}, err)
	case outcome.Flow != nil:
		return b.fitFlow(outcome.Flow)
	}
	return b.fit(outcome.JSON)
}

func (s *server) status(ctx context.Context, id string, _ target) (json.RawMessage, error) {
	return usual.standing(s.service.Status(ctx, id))
}

func (s *server) cancel(ctx context.Context, id string, _ target) (json.RawMessage, error) {
	return usual.standing(s.service.Cancel(context.WithoutCancel(ctx), id))
}

type listInput struct {
	Here  bool `json:"here,omitempty"`
	Limit int  `json:"limit,omitempty" jsonschema:"how many of the newest to list, up to 50 (default 20)"`
}

// listing is the newest runs and flows, and how many there are in all.
type listing struct {
	Runs       []contracts.Listed     `json:"runs"`
	Flows      []contracts.ListedFlow `json:"flows"`
	TotalRuns  int                    `json:"total_runs"`
	TotalFlows int                    `json:"total_flows"`
}

func newest[T any](rows []T, n int) []T { return append([]T{}, rows[max(0, len(rows)-n):]...) }

func (s *server) list(_ context.Context, in listInput) (json.RawMessage, error) {
	limit := max(1, min(cmp.Or(in.Limit, 20), 50))
	runs, err := s.service.List(in.Here)
	if err != nil {
		return nil, err
	}
	flows, err := s.service.Flows(in.Here)
	return reply(bounds{chars: usual.chars, items: limit, whole: true},
		listing{newest(runs, limit), newest(flows, limit), len(runs), len(flows)}, err)
}

type diffInput struct {
	target
	Stat       bool `json:"stat,omitempty"`
	Cumulative bool `json:"cumulative,omitempty"`
	Tests      bool `json:"tests,omitempty"`
}

// patch is a diff, or with Truncated its beginning.
type patch struct {
	contracts.Patch
	Truncated bool `json:"truncated"`
}

func (s *server) diff(ctx context.Context, id string, in diffInput) (json.RawMessage, error) {
	set, err := s.service.Changes(ctx, id, supervisor.DiffOptions{Cumulative: in.Cumulative, Tests: in.Tests})
	if err != nil {
		return nil, err
	}
	var out patch
	out.Patch, out.Truncated, err = set.Text(ctx, id, in.Stat, maxText)
	b := bounds{chars: maxText, items: 100}
	cut, err := reply(b, out, err)
	if !out.Truncated && gjson.GetBytes(cut, `projection.omissions.#(path=="text")`).Exists() {
		out.Truncated = true
		return reply(b, out, err)
	}
	return cut, err
}

type logsInput struct {
	target
	Limit  int  `json:"limit,omitempty" jsonschema:"how many of the last lines to give, up to 200 (default 50)"`
	Raw    bool `json:"raw,omitempty"`
	Stderr bool `json:"stderr,omitempty"`
}

type transcript struct {
	Lines []contracts.LogLine `json:"lines"`
}

func (s *server) logs(ctx context.Context, id string, in logsInput) (json.RawMessage, error) {
	out := transcript{Lines: []contracts.LogLine{}}
	o := supervisor.LogOptions{Limit: max(1, min(cmp.Or(in.Limit, 50), 200)), Raw: in.Raw, Stderr: in.Stderr}
	err := s.service.Logs(ctx, id, o, func(line contracts.LogLine) error {
		out.Lines = append(out.Lines, line)
		return nil
	})
	// The end of a transcript matters most, and a projection would keep the start.
	for {
		cut, err := reply(bounds{chars: usual.chars, items: o.Limit, whole: true}, out, err)
		if len(cut) <= maxReply || len(out.Lines) < 2 {
			return cut, err
		}
		out.Lines = slices.Clone(out.Lines[len(out.Lines)/2:])
	}
}

type applyInput struct {
	target
	Check            bool   `json:"check,omitempty"`
	Force            bool   `json:"force,omitempty"`
	Undo             bool   `json:"undo,omitempty"`
	Revert           bool   `json:"revert,omitempty"`
	AllowTestChanges bool   `json:"allow_test_changes,omitempty"`
	Cwd              string `json:"cwd,omitempty"`
}

func (s *server) apply(ctx context.Context, id string, in applyInput) (json.RawMessage, error) {
	o := supervisor.ApplyOptions{
		Check: in.Check, Force: in.Force, Undo: in.Undo, Revert: in.Revert, AllowTestChanges: in.AllowTestChanges, Cwd: in.Cwd,
	}
	applied, err := s.service.Apply(ctx, id, o)
	return reply(usual, applied, err)
}

func (s *server) doctor(ctx context.Context, _ struct{}) (json.RawMessage, error) {
	return reply(usual, supervisor.Doctor(ctx), nil)
}
