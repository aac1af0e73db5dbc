// Package roster says what each agent is doing. It starts no CLI and connects to no host.
package roster

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/options/config"
	"delegate/supervisor/run"
	"delegate/supervisor/run/program"
	"delegate/supervisor/run/quota"
)

type roster struct {
	config *config.Config
	agents map[string]*printed.RosterAgent
}

// Of lists by name the installed CLIs, the agents of the config here, and any other that has work or is at a limit.
func Of(ctx context.Context, store journal.Store, unfinished []string, flows []*contracts.Flow) []printed.RosterAgent {
	c, _ := run.LoadConfig("") // One that is broken or untrusted has no agents.
	r := roster{config: cmp.Or(c, &config.Config{}), agents: map[string]*printed.RosterAgent{}}
	for name := range r.config.Agents {
		if _, harness, err := r.config.Find(name); err == nil {
			r.agent(name, harness)
		}
	}
	for _, h := range adapters.Agents() {
		if _, err := program.Executable(h); err == nil {
			r.agent(h.Name, h.Name)
		}
	}
	for _, id := range unfinished {
		r.addRun(ctx, store.Folder(id))
	}
	for _, flow := range flows {
		r.addReady(flow)
	}
	for harness, limits := range quota.Spent(store) {
		for _, limit := range limits {
			r.addLimit(harness, limit)
		}
	}
	list := []printed.RosterAgent{}
	for _, name := range slices.Sorted(maps.Keys(r.agents)) {
		a := *r.agents[name]
		a.State = stateOf(a)
		list = append(list, a)
	}
	return list
}

func (r roster) agent(name, harness string) *printed.RosterAgent {
	if r.agents[name] == nil {
		r.agents[name] = &printed.RosterAgent{
			Name: name, Harness: harness, Model: r.config.Agents[name].Options.Model, AtOnce: contracts.OrNull(r.config.Limits[name]),
			Runs: []printed.RosterRun{}, UsageLimits: []contracts.UsageLimit{},
		}
	}
	return r.agents[name]
}

func (r roster) addRun(ctx context.Context, folder journal.Folder) {
	h, err := run.Open(folder)
	if err != nil {
		return
	}
	m := h.Metadata()
	report, err := h.Offline().Status(ctx)
	if err != nil || !report.State.Live() || m.Harness == adapters.Command.Name {
		return
	}
	a := r.agent(cmp.Or(contracts.Value(m.Agent), m.Harness), m.Harness)
	a.Runs = append(a.Runs, printed.RosterRun{
		RunID: m.RunID, FlowID: m.FlowID, Task: cmp.Or(contracts.Value(m.TaskID), run.Row(m).Task), Activity: status.Activity(report),
		Queued: contracts.Value(report.Execution).ProgressState == contracts.ProgressQueued,
	})
}

// addReady counts the tasks that a scheduler will start as soon as it has room.
func (r roster) addReady(flow *contracts.Flow) {
	for _, task := range flow.Tasks {
		for _, agent := range task.Agents {
			if flow.State.Live() && task.State == contracts.TaskReady && agent.Harness != adapters.Command.Name {
				r.agent(cmp.Or(agent.Name, agent.Harness), agent.Harness).ReadyTasks++
			}
		}
	}
}

// addLimit gives a limit to the agent that met it, and to those with the same login and model.
func (r roster) addLimit(harness string, limit contracts.UsageLimit) {
	met := r.agent(cmp.Or(contracts.Value(limit.Agent), harness), harness)
	h, known := adapters.Lookup(harness)
	for _, a := range r.agents {
		alike := known && a.Harness == harness && contracts.Value(a.Model) == contracts.Value(limit.Model)
		if a == met || alike && contracts.Value(h.Login(append(os.Environ(), r.config.Env[a.Name]...))).ID == limit.Login.ID {
			a.UsageLimits = append(a.UsageLimits, limit)
		}
	}
}

func stateOf(a printed.RosterAgent) printed.AgentState {
	switch {
	case slices.ContainsFunc(a.Runs, func(r printed.RosterRun) bool { return !r.Queued }):
		return printed.AgentBusy
	case len(a.UsageLimits) > 0:
		return printed.AgentLimited
	case len(a.Runs) > 0 || a.ReadyTasks > 0:
		return printed.AgentQueued
	}
	return printed.AgentFree
}
