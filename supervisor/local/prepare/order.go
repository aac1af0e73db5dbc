package prepare

import (
	"time"

	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// Order is what `start` tells the supervisor beyond meta.json. It holds the
// values of variables, so it goes through a pipe and is never stored.
type Order struct {
	Folder  journal.Folder
	Command proc.Command
	// Shell has the environment and confinement of setup and checks.
	Shell proc.Command
	// AgentEnv has the variables that the config gives the agent, and the one that has them masked.
	AgentEnv []string
	// Containment says what --confine enforces.
	Containment string
	ExitGrace   time.Duration
	// AskVersion starts the CLI when its version is not yet known.
	AskVersion []string
	// Space is how to make the run's space, if it is not a parent's.
	Space *SpaceOrder
	// ProveSets, Rewind and Borrowed are as in a run.Assignment.
	ProveSets []string
	Rewind    string
	Borrowed  *run.Borrowed
	// Limits are those of the config that the run counts against.
	Limits map[string]int
}

// SpaceOrder is how the supervisor is to make a space.
type SpaceOrder struct {
	// Dir and Below are as in a space.MakeOptions.
	Dir      string
	Below    string
	Clean    bool
	Start    string
	Sets     []string
	Remade   []string
	Setup    string
	Teardown string
}
