package printed

import "delegate/contracts"

// AgentState is the first of these that is true of an agent.
type AgentState string

// The states of an agent.
const (
	AgentBusy    AgentState = "busy"
	AgentLimited AgentState = "limited"
	AgentQueued  AgentState = "queued"
	AgentFree    AgentState = "free"
)

// RosterAgent is a named agent or a CLI, and what it is doing in any repository.
type RosterAgent struct {
	Name    string     `json:"name"`
	Harness string     `json:"harness"`
	Model   *string    `json:"model"`
	State   AgentState `json:"state"`
	// AtOnce is its entry in the config's `limits`.
	AtOnce      *int                   `json:"at_once"`
	Runs        []RosterRun            `json:"runs"`
	UsageLimits []contracts.UsageLimit `json:"usage_limits"`
	// ReadyTasks counts its tasks that wait for their turn in a flow, and have no run yet.
	ReadyTasks int `json:"ready_tasks"`
}

// RosterRun is a run that an agent is at, or that waits its turn.
type RosterRun struct {
	RunID  string  `json:"run_id"`
	FlowID *string `json:"flow_id"`
	// Task is, in a flow, the task's name.
	Task     string `json:"task"`
	Activity string `json:"activity"`
	Queued   bool   `json:"queued"`
}
