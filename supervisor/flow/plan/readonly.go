package plan

import (
	"slices"

	"delegate/adapters"
	"delegate/contracts"
)

// CheckReadOnly refuses a plan that would run anything but read-only agents.
func CheckReadOnly(req contracts.FlowRequest) error {
	p, err := Load(&req)
	if err != nil {
		return err
	}
	return CheckTasksReadOnly(&p.Plan, p.Plan.Tasks)
}

func CheckTasksReadOnly(plan *contracts.Plan, tasks []contracts.Task) error {
	const rule = "only read-only agent runs are allowed here"
	if plan.Setup+plan.Teardown != "" || len(plan.Verify) > 0 {
		return contracts.Refusef("%s, and the flow has a setup, a teardown or checks, which are shell commands", rule)
	}
	for _, t := range tasks {
		runsMore := slices.ContainsFunc(t.Agents, func(a contracts.Agent) bool { return adapters.Named(a.Harness).TakesCommand || len(a.HarnessArgs) > 0 })
		if !t.Sandbox || runsMore || len(t.Verify)+len(t.AllowWrite) > 0 || t.Host != "" {
			return contracts.Refusef("%s, and the task %s is not one: it must have `sandbox: true`, and no argv, verify, harness_args, allow_write or host", rule, t.Name)
		}
	}
	return nil
}
