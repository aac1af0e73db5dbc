package plan

import (
	"delegate/adapters"
	"delegate/contracts"
	"delegate/supervisor/options"
)

// CheckReadOnly refuses a plan that would run anything but read-only agents.
func CheckReadOnly(req contracts.FlowRequest) error {
	p, err := Load(&req)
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
	for _, t := range tasks {
		for _, agent := range t.Agents {
			if o := options.Forbidden(taskRequest(&t, agent)); o != nil {
				return contracts.Refusef("%s, and the task %s is not one: it has `%s`", options.ReadOnlyRule, t.Name, o.PlanKey())
			}
			if !t.ReadOnly() || adapters.Named(agent.Harness).TakesCommand {
				return contracts.Refusef("%s, and the task %s is not one: it must have `sandbox: true`", options.ReadOnlyRule, t.Name)
			}
		}
	}
	return nil
}
