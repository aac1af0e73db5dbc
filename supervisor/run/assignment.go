package run

import (
	"os"
	"strconv"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/journal"
	"delegate/supervisor/options"
	"delegate/supervisor/proc"
)

// The variables that tell a run where it stands among others.
const (
	DepthVar    = "DELEGATE_DEPTH"
	MaxDepthVar = "DELEGATE_MAX_DEPTH"
	FlowIDVar   = "DELEGATE_FLOW_ID"
	TaskIDVar   = "DELEGATE_TASK_ID"
)

// Assignment is what a flow decides for an attempt beyond its request. The zero
// value is a run on its own.
type Assignment struct {
	// RunID is chosen beforehand, so that the dispatch can be journalled first.
	RunID        string
	FlowID, Task string
	// Caller stands in for the one in our environment.
	Caller *Caller
	// Start is the store of a new space's starting tree, and Sets those of the
	// changes that go on top of it.
	Start string
	Sets  []string
	// Repos stands in for the request's further repositories, with the commit at which each is to start.
	Repos []contracts.Repo
	// ProveSets are the stores of changes that are in the tree already and count as the
	// run's work, for the checks on a flow's merged result.
	ProveSets []string
	// Remake has a resume make its parent's space anew, at the same path, from the request's
	// Base, Setup and Teardown and from Start and Sets. That space must be gone.
	Remake bool
	// Remade names the runs whose work a new space has, and that may be resumed in it.
	Remade []string
	// Rewind is the store of a change that the run takes back out of its tree before the CLI starts.
	Rewind string
	// Steered has a resume, like a flow's, make up for a parent whose prompt may not be in its session.
	Steered bool
	// Below is the folder to work in, under the request's. Only the space need have it.
	Below string
	// Coordination is the envelope's section on asking and sending.
	Coordination string
	// Memory is the envelope's section on that, for a run whose memory is on the machine that sent it.
	Memory *string
	// Env has the NAME=value pairs of the run's agent, which are never stored.
	Env []string
	// Limits is the config's cap on the runs at once, by the name of an agent or a CLI.
	Limits map[string]int
	// Host is the config's entry for the request's host, if it has one.
	Host *host.Entry
	// Movable says that the flow has another host for it, should this one fail.
	Movable bool
	// Borrowed has the checks run in a tree that the run neither makes nor measures.
	Borrowed *Borrowed
	// AtLimit is told of a usage limit that another run on this machine has met, and that this one would. An error ends the start.
	AtLimit func(contracts.UsageLimit) error
	// Announce is called once the request is known to be sound, before anything exists.
	Announce func() error
	// WriteFiles adds to the run's folder before that is visible.
	WriteFiles func(draft journal.Folder) error
}

// Borrowed is a tree that belongs to whoever started the run.
type Borrowed struct {
	// Dir is where the checks run, and Env has NAME=value pairs that they get in place of any others.
	Dir string
	Env []string
	// Lock is held by the tree's owner. The run is cancelled once it is free.
	Lock string
}

// Caller is the run, if any, from inside which something is started.
type Caller struct {
	RunID string
	Depth int
}

// FindCaller reads the caller from the environment, and refuses one that is as
// deep as runs may go.
func FindCaller(store journal.Store) (Caller, error) {
	var caller Caller
	caller.Depth, _ = strconv.Atoi(os.Getenv(DepthVar))
	caller.Depth = max(caller.Depth, 0)
	id := proc.OwnerOf(os.Getenv(proc.RunIDVar))
	if _, ok := journal.ParseID(id); ok && !journal.IsFlow(id) {
		caller.RunID, caller.Depth = id, max(caller.Depth, 1)
		if h, err := Open(store.Folder(id)); err == nil {
			caller.Depth = max(caller.Depth, h.Metadata().Depth)
		}
	}
	limit, err := options.Setting(MaxDepthVar, 3, 0)
	if err == nil && float64(caller.Depth+1) > limit {
		err = contracts.Refusef("this run would be at depth %d, past %s=%v; do the work in the calling run, or raise the limit",
			caller.Depth+1, MaxDepthVar, limit)
	}
	return caller, err
}

// CallerOf returns the run from inside which a run or a flow was started, if any.
func CallerOf(folder journal.Folder) string {
	meta, _ := journal.ReadJSON[struct {
		Caller string `json:"caller_run_id"`
	}](folder.Path(journal.MetaFile))
	return meta.Caller
}
