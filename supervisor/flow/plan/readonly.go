package plan

import (
	"cmp"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/supervisor/options"
	"delegate/supervisor/options/config"
)

// CheckReadOnly refuses a plan that would run anything but read-only agents.
func CheckReadOnly(req contracts.FlowRequest, c *config.Config) error {
	p, err := Load(&req, c)
	if err != nil {
		return err
	}
	return CheckTasksReadOnly(&p.Plan, p.Plan.Tasks)
}

// CheckTasksReadOnly is CheckReadOnly for a stored plan, with the tasks that its flow has now.
func CheckTasksReadOnly(plan *contracts.Plan, tasks []contracts.Task) error {
	if o := options.Forbidden(join(plan.Agent, plan.Layer, plan.Host)); o != nil {
		return contracts.Refusef("%s, and the flow has `%s`", options.ReadOnlyRule, o.PlanKey())
	}
	switch {
	case plan.Notify != "":
		return contracts.Refusef("%s, and the flow has `notify`", options.ReadOnlyRule)
	case plan.Land:
		return contracts.Refusef("%s, and the flow has `land`", options.ReadOnlyRule)
	}
	for _, t := range tasks {
		agents := slices.Clone(t.Agents)
		for _, name := range append(strings.Fields(limitAgent(plan)), t.Fallback...) {
			agents = append(agents, contracts.Agent{Name: name, Harness: plan.HarnessOf(name)})
		}
		for _, agent := range agents {
			placed := taskRequest(&t, agent)
			placed.Space = plan.Workspace == contracts.Isolated
			req, _, err := Configure(plan, placed, true)
			if err != nil {
				return err
			}
			if o := options.Forbidden(req); o != nil {
				return contracts.Refusef("%s, and the task %s is not one: it has `%s`", options.ReadOnlyRule, t.Name, cmp.Or(o.Key, o.Name))
			}
			if !t.ReadOnly() || adapters.Named(agent.Harness).TakesCommand {
				return contracts.Refusef("%s, and the task %s is not one: it must have `sandbox: true`", options.ReadOnlyRule, t.Name)
			}
		}
	}
	return nil
}
