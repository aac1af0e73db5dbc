package flow

import (
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
)

// CheckReadOnly refuses a plan that would run anything but read-only agents.
func CheckReadOnly(req contracts.FlowRequest) error {
	p, err := loadPlan(&req)
	if err != nil {
		return err
	}
	return checkReadOnly(&p.plan, p.plan.Tasks)
}

func checkReadOnly(plan *contracts.Plan, tasks []contracts.Task) error {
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

// CheckReadOnlyOwner refuses a gate's or a message's id if it may be of a flow that can write.
func CheckReadOnlyOwner(store journal.Store, id string) error {
	_, rest, _ := strings.Cut(id, "-")
	suffix, _, _ := strings.Cut(rest, "-")
	ids, err := store.Flows()
	for _, flowID := range ids {
		if !strings.HasSuffix(flowID, "-"+suffix) {
			continue
		}
		f, err := Open(store.Folder(flowID))
		if err != nil {
			return err
		}
		var tasks []contracts.Task
		for _, t := range f.tasks {
			tasks = append(tasks, t.Task)
		}
		if err := checkReadOnly(&f.Meta.Plan, tasks); err != nil {
			return err
		}
	}
	return err
}
