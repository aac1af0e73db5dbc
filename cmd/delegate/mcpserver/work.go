package mcpserver

import (
	"context"
	"encoding/json"
	"strings"

	"delegate/contracts"
	"delegate/supervisor"
)

// planned is the reply to a dry run of work.
type planned struct {
	PlanText string   `json:"plan_text"`
	Warnings []string `json:"warnings,omitempty"`
}

func (s *server) workTool() tool {
	t := typed(tool{
		name: "work", command: "work", starts: true, output: shapes(schemaOf[contracts.FlowStarted], schemaOf[planned]),
		description: "Hand over a change, or a backlog of them; use this first. Each is built in a worktree from HEAD, sent back until " +
			"its checks pass, and reviewed if you name a reviewer. Returns a flow_id at once: call collect, whose items each have an " +
			"id and a verdict. The agent knows only what task says. resume sends finished work back, with task as the message.",
	}, s.work)
	t.allowed = strings.Fields(`task task_file backlog issue label resume from_pr agent harness review retries concurrency budget until
		on_limit max_wait notify with_changes land cwd dry_run verify no_verify prove allow_test_changes protect setup
		repo model effort timeout memory on`)
	return t
}

func (s *server) work(ctx context.Context, req supervisor.WorkRequest) (_ json.RawMessage, err error) {
	if req.Task, err = taskOf(req.Task, req.TaskFile); err != nil {
		return nil, err
	}
	if req.Backlog != "" {
		if req.BacklogText, err = readText("backlog", req.Backlog, supervisor.MaxWorkText); err != nil {
			return nil, err
		}
	}
	outcome, err := s.service.Work(context.WithoutCancel(ctx), req)
	switch {
	case err != nil:
		return nil, err
	case req.DryRun:
		return reply(bounds{chars: maxText, items: usual.items}, planned{outcome.Plan, outcome.Warnings}, nil)
	}
	return reply(usual, outcome.Started, nil)
}
