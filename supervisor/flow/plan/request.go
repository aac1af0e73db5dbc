package plan

import (
	"bytes"
	"encoding/json"
	"slices"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/options"
)

// Request returns the request for the attempt d at a task: flags, over the task's
// options, over the plan's. The caller has put the prompt and the place in flags.
func Request(plan *contracts.Plan, t *contracts.Task, d *contracts.Dispatch, flags contracts.Request) contracts.Request {
	own := taskRequest(t, t.Agents[d.Candidate-1])
	if own.Harness != d.Harness && !options.TakesEffort(d.Harness, own.Effort) {
		own.Effort = nil
	}
	// What a task says to one CLI means nothing to another, though both have the harness of all ACP commands.
	if d.Agent != own.Agent && contracts.Value(plan.Config).Agents[d.Agent].Options.ACP != nil {
		own.ACP, own.Model, own.HarnessArg = nil, nil, nil
	}
	// meta.json has indented it, which would only lengthen the prompt.
	var schema bytes.Buffer
	if json.Compact(&schema, own.OutputSchema) == nil {
		own.OutputSchema = schema.Bytes()
	}
	// The plan's other defaults are in its tasks already. These are also for the checks on the merged result.
	shared := contracts.Request{Layer: contracts.Layer{Setup: plan.Setup, Teardown: plan.Teardown, VerifyOverlap: plan.VerifyOverlap}}
	shared.Shell = plan.Shell
	flags.Harness = d.Harness
	if len(flags.Argv) == 0 {
		flags.Argv = nil
	}
	r := options.OverTask(options.Merge(shared, own, contracts.Request{Harness: d.Harness}), flags)
	r.Agent = d.Agent
	inheritsRules := r.Resume != "" && r.Constraint == nil
	if t.Owns != nil && !t.ReadOnly() && !inheritsRules {
		r.Constraint = append(slices.Clone(r.Constraint), engine.OwnsRule(t.Owns))
	}
	return r
}

// OnlyChecks puts a command that does nothing in the place of a request's agent.
func OnlyChecks(r contracts.Request) contracts.Request {
	r.Agent, r.Harness, r.Argv, r.Task, r.ACP = "", adapters.Command.Name, []string{"true"}, nil, nil
	r.Model, r.Effort, r.HarnessArg, r.Raw = nil, nil, nil, nil
	r.Deliverable, r.Constraint, r.Instructions, r.OutputSchema = nil, nil, nil, nil
	r.StartupTimeout, r.IdleTimeout, r.NoOutputAfter = nil, nil, nil
	return r
}

// taskRequest returns a task's options as one of its agents has them.
func taskRequest(t *contracts.Task, agent contracts.Agent) contracts.Request {
	r := join(agent, t.Layer, t.Host)
	r.Constraint = t.Constraints
	return r
}

// join and split translate between a request and a stored plan, which keeps
// apart what may differ between candidates.
func join(a contracts.Agent, layer contracts.Layer, host string) contracts.Request {
	layer.Model, layer.Effort = contracts.OrNull(a.Model), contracts.OrNull(a.Effort)
	layer.HarnessArg, layer.Timeout = a.HarnessArgs, a.Timeout
	return contracts.Request{Agent: a.Name, Harness: a.Harness, Argv: a.Argv, On: host, Layer: layer}
}

func split(r contracts.Request) (contracts.Agent, contracts.Layer) {
	agent := contracts.Agent{
		Name: r.Agent, Harness: r.Harness, Prompt: contracts.Value(r.Task), Argv: r.Argv,
		Model: contracts.Value(r.Model), Effort: contracts.Value(r.Effort), HarnessArgs: r.HarnessArg, Timeout: r.Timeout,
	}
	r.Model, r.Effort, r.HarnessArg, r.Timeout = nil, nil, nil, nil
	return agent, r.Layer
}
