package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"time"
	"unicode/utf8"

	"delegate/contracts"
	"delegate/contracts/printed"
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
	Offset   int               `json:"offset,omitempty" jsonschema:"with answer, where to go on: the next_offset of the last reply"`
	Summary  bool              `json:"summary,omitempty" jsonschema:"always so here: long strings and lists are cut"`
	MaxChars int               `json:"max_chars,omitempty"`
	MaxItems int               `json:"max_items,omitempty"`
}

// answer is a page of an agent's final message.
type answer struct {
	continued
	contracts.Answer
}

func (s *server) collect(ctx context.Context, id string, in collectInput) (json.RawMessage, error) {
	b := bounds{chars: cmp.Or(in.MaxChars, usual.chars), items: cmp.Or(in.MaxItems, usual.items)}
	if err := status.CheckBounds(b.chars, b.items); err != nil {
		return nil, err
	}
	if in.Offset != 0 && !in.Answer {
		return nil, contracts.Refusef("offset turns the pages of an answer; give answer too")
	}
	outcome, err := s.service.CollectLatest(ctx, id, s.bounded(in.Wait))
	id = s.service.AfterSteers(id)
	if contracts.Is[contracts.Pending](err) || contracts.Is[contracts.OutOfReach](err) {
		// Not having ended is no fault of the call. It may have ended since.
		now, unknown := s.service.Status(ctx, id)
		if unknown != nil {
			return nil, unknown
		} else if now.State() != contracts.Done {
			return s.standing(ctx, id, b, now)
		}
		outcome, err = s.service.CollectLatest(ctx, id, 0)
	}
	if outcome == nil {
		return nil, err
	}
	if err == nil {
		b.lead = verdictOn(outcome)
	} else {
		b.lead = headlineOnly(supervisor.Standing{Flow: outcome.Flow})
	}
	switch {
	case in.Answer:
		whole, err := s.service.Answer(ctx, id)
		if err != nil {
			return nil, err
		}
		return page(b.lead, whole, in.Offset, func(text string, more continued) answer {
			return answer{more, contracts.Answer{RunID: id, Answer: text}}
		})
	case outcome.Flow != nil:
		return b.fitFlow(outcome.Flow)
	}
	return b.fit(outcome.JSON)
}

// bounded keeps a wait within the client's timeout, which progress does not put off in every client.
func (s *server) bounded(wait contracts.Seconds) time.Duration {
	return min(wait.Duration(), s.MaxWait)
}

func (s *server) status(ctx context.Context, id string, _ target) (json.RawMessage, error) {
	now, err := s.service.Status(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.standing(ctx, id, usual, now)
}

func (s *server) cancel(ctx context.Context, id string, _ target) (json.RawMessage, error) {
	now, err := s.service.Cancel(context.WithoutCancel(ctx), id)
	if err != nil {
		return nil, err
	}
	return s.standing(ctx, s.service.AfterSteers(id), usual, now)
}

type steerInput struct {
	target
	Message string `json:"message" jsonschema:"what the agent is to do differently"`
	Rewind  bool   `json:"rewind,omitempty"`
}

func (s *server) steer(ctx context.Context, id string, in steerInput) (json.RawMessage, error) {
	steer := s.service.Steer
	if s.SandboxOnly {
		steer = s.service.SteerReadOnly
	}
	steered, err := steer(context.WithoutCancel(ctx), id, in.Message, in.Rewind)
	if steered.Flow != nil {
		return reply(usual, steered.Flow, err)
	}
	return reply(usual, steered.Run, err)
}

type listInput struct {
	Here  bool `json:"here,omitempty"`
	Limit int  `json:"limit,omitempty" jsonschema:"how many of the newest to list, up to 50 (default 20)"`
}

// listing is the newest runs and flows, and how many there are in all.
type listing struct {
	Runs       []contracts.Listed   `json:"runs"`
	Flows      []printed.ListedFlow `json:"flows"`
	TotalRuns  int                  `json:"total_runs"`
	TotalFlows int                  `json:"total_flows"`
}

func newest[T any](rows []T, n int) []T { return append([]T{}, rows[max(0, len(rows)-n):]...) }

func (s *server) list(_ context.Context, in listInput) (json.RawMessage, error) {
	limit := max(1, min(cmp.Or(in.Limit, 20), 50))
	runs, err := s.service.List(in.Here)
	if err != nil {
		return nil, err
	}
	flows, err := s.service.Flows(in.Here)
	if err != nil {
		return nil, err
	}
	sent, _, err := rows(usual.chars, limit, func(n int) listing {
		return listing{newest(runs, n), newest(flows, n), len(runs), len(flows)}
	})
	return sent, err
}

type todoInput struct {
	All bool `json:"all,omitempty"`
}

// todoList is the first rows of `todo`, and how many each group has in all.
type todoList struct {
	printed.Todo
	NeedsYou int `json:"total_needs_you"`
	Ready    int `json:"total_ready"`
	UnderWay int `json:"total_under_way"`
}

func (s *server) todo(ctx context.Context, in todoInput) (json.RawMessage, error) {
	list, err := s.service.Todo(ctx, in.All)
	if err != nil {
		return nil, err
	}
	counts := map[printed.TodoGroup]int{}
	for _, row := range list.Rows {
		counts[row.Group]++
	}
	sent, _, err := rows(usual.chars, min(len(list.Rows), 50), func(n int) todoList {
		first := printed.Todo{Rows: list.Rows[:n], Finished: list.Finished}
		return todoList{first, counts[printed.TodoNeedsYou], counts[printed.TodoReady], counts[printed.TodoUnderWay]}
	})
	return sent, err
}

type diffInput struct {
	target
	Stat       bool `json:"stat,omitempty"`
	Cumulative bool `json:"cumulative,omitempty"`
	Attempt    bool `json:"attempt,omitempty"`
	Tests      bool `json:"tests,omitempty"`
	Offset     int  `json:"offset,omitempty" jsonschema:"where to go on in a long patch: the next_offset of the last reply"`
}

// patch is a page of a diff. With Truncated, more follows.
type patch struct {
	Truncated bool `json:"truncated"`
	continued
	contracts.Patch
}

func (s *server) diff(ctx context.Context, id string, in diffInput) (json.RawMessage, error) {
	set, err := s.service.Changes(ctx, id, supervisor.DiffOptions{Cumulative: in.Cumulative, Attempt: in.Attempt, Tests: in.Tests})
	if err != nil {
		return nil, err
	}
	// These bytes hold more characters than a page does, so a page never takes a cut for the end.
	most := utf8.UTFMax * (min(max(in.Offset, 0), 1<<28) + maxText + 2)
	start, _, err := set.Text(ctx, id, in.Stat, most)
	if err != nil {
		return nil, err
	}
	return page(nil, start.Text, in.Offset, func(text string, more continued) patch {
		out := patch{more.NextOffset != nil, more, start}
		out.Text = text
		return out
	})
}

type logsInput struct {
	target
	Limit  int  `json:"limit,omitempty" jsonschema:"how many of the last lines to give, up to 200 (default 50)"`
	Raw    bool `json:"raw,omitempty"`
	Stderr bool `json:"stderr,omitempty"`
}

type transcript struct {
	Lines []printed.LogLine `json:"lines"`
}

func (s *server) logs(ctx context.Context, id string, in logsInput) (json.RawMessage, error) {
	out := transcript{Lines: []printed.LogLine{}}
	o := supervisor.LogOptions{Limit: max(1, min(cmp.Or(in.Limit, 50), 200)), Raw: in.Raw, Stderr: in.Stderr}
	err := s.service.Logs(ctx, id, o, func(line printed.LogLine) error {
		out.Lines = append(out.Lines, line)
		return nil
	})
	if err != nil {
		return nil, err
	}
	// The end of a transcript matters most, and a projection would keep the start.
	sent, _, err := rows(usual.chars, len(out.Lines), func(n int) transcript { return transcript{newest(out.Lines, n)} })
	return sent, err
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
