package local

import (
	"os"
	"strconv"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// The variables that tell a run where it stands among others.
const (
	depthVar    = "DELEGATE_DEPTH"
	maxDepthVar = "DELEGATE_MAX_DEPTH"
)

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

// FindCaller reads the caller from the environment, and refuses one that is as
// deep as runs may go.
func FindCaller(store journal.Store) (run.Caller, error) {
	var caller run.Caller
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

func assign(a run.Assignment, store journal.Store, m *contracts.Meta) (err error) {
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
		env = append(env, run.FlowIDVar+"="+*m.FlowID, run.TaskIDVar+"="+contracts.Value(m.TaskID))
	}
	return env
}

// isCallersTask picks the variables that would make a worker's own runs pass for it.
func isCallersTask(pair string) bool {
	return envName(pair) == run.FlowIDVar || envName(pair) == run.TaskIDVar
}
