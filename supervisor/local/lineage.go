package local

import (
	"context"
	"os"
	"strconv"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
)

// The variables that tell a run where it stands among others.
const (
	FlowIDVar   = "DELEGATE_FLOW_ID"
	TaskIDVar   = "DELEGATE_TASK_ID"
	depthVar    = "DELEGATE_DEPTH"
	maxDepthVar = "DELEGATE_MAX_DEPTH"
)

// Assignment is what a flow settles for an attempt beyond its request. The zero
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
	// Below is the folder to work in, under the request's. Only the space need have it.
	Below string
	// Coordination is the envelope's section on asking and sending.
	Coordination string
	// Announce is called once the request is known to be sound, before anything exists.
	Announce func() error
	// Furnish adds to the run's folder before that is visible.
	Furnish func(draft journal.Folder) error
}

// Companion is a flow's presence in the supervisor of one of its runs.
type Companion interface {
	// Asking is the latest moment at which the run had a question open.
	Asking() time.Time
	// OverBudget says which of the flow's budgets is spent, or is empty. It counts
	// what the live runs have saved as their progress.
	OverBudget() string
	// Ended is called last, with or without a result.
	Ended()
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
	caller.Depth, _ = strconv.Atoi(os.Getenv(depthVar))
	caller.Depth = max(caller.Depth, 0)
	id := os.Getenv(proc.RunIDVar)
	if _, ok := journal.ParseID(id); ok && !journal.IsFlow(id) {
		caller.RunID, caller.Depth = id, max(caller.Depth, 1)
		if r, err := Open(store.Folder(id)); err == nil {
			caller.Depth = max(caller.Depth, r.Meta.Depth)
		}
	}
	limit, err := Setting(maxDepthVar, 3, 0)
	if err == nil && float64(caller.Depth+1) > limit {
		err = contracts.Refusef("this run would be at depth %d, past %s=%v; do the work in the calling run, or raise the limit", caller.Depth+1, maxDepthVar, limit)
	}
	return caller, err
}

func (a Assignment) apply(store journal.Store, m *contracts.Meta) (err error) {
	caller := contracts.Value(a.Caller)
	if a.Caller == nil {
		caller, err = FindCaller(store)
	}
	m.CallerRunID, m.Depth = contracts.OrNull(caller.RunID), caller.Depth+1
	m.FlowID, m.TaskID = contracts.OrNull(a.FlowID), contracts.OrNull(a.Task)
	return err
}

// lineageEnv is set under --clean-env too, or a limit could be shed by nesting.
func lineageEnv(m *contracts.Meta) []string {
	env := []string{depthVar + "=" + strconv.Itoa(m.Depth)}
	if limit := os.Getenv(maxDepthVar); limit != "" {
		env = append(env, maxDepthVar+"="+limit)
	}
	if m.FlowID != nil {
		env = append(env, FlowIDVar+"="+*m.FlowID, TaskIDVar+"="+contracts.Value(m.TaskID))
	}
	return env
}

// isCallersTask picks the variables that would make a worker's own runs pass for it.
func isCallersTask(pair string) bool { return envName(pair) == FlowIDVar || envName(pair) == TaskIDVar }

// cancelFlow stops a nested flow through its supervisor, which its journal names
// just as a run's does.
func cancelFlow(ctx context.Context, folder journal.Folder) {
	for _, lock := range []string{journal.StartLock, journal.AliveLock} {
		if lock == journal.AliveLock {
			entries, _ := journal.Replay[struct {
				Step contracts.Step `json:"state"`
				contracts.Process
			}](folder.Path(journal.JournalFile))
			for _, e := range entries {
				if e.Step == contracts.SupervisorStarted {
					proc.Terminate(e.Process)
				}
			}
		}
		select {
		case <-journal.Released(folder.Path(lock)):
		case <-ctx.Done():
		}
	}
}
