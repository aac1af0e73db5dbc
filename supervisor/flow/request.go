package flow

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"delegate/contracts"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/plan"
)

// agentFor is the task's agent as it runs on the dispatch's CLI, which may be
// another than its own.
func agentFor(t *engine.Task, d *contracts.Dispatch) contracts.Agent {
	agent := t.Agents[d.Candidate-1]
	if agent.Harness != d.Harness {
		agent.Harness, agent.Model, agent.HarnessArgs, agent.Argv = d.Harness, "", nil, nil
		if !plan.TakesEffort(d.Harness, agent.Effort) {
			agent.Effort = ""
		}
	}
	return agent
}

func fillRequest(req *contracts.Request, t *engine.Task, agent contracts.Agent) {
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
