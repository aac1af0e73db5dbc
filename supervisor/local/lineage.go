package local

import (
	"os"
	"strconv"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/run"
)

func assign(a run.Assignment, store journal.Store, m *contracts.Meta) (err error) {
	caller := contracts.Value(a.Caller)
	if a.Caller == nil {
		caller, err = run.FindCaller(store)
	}
	m.CallerRunID, m.Depth = contracts.OrNull(caller.RunID), caller.Depth+1
	m.FlowID, m.TaskID = contracts.OrNull(a.FlowID), contracts.OrNull(a.Task)
	return err
}

// lineageEnv is set under --clean-env too, or a limit could be shed by nesting.
func lineageEnv(m *contracts.Meta) []string {
	env := []string{run.DepthVar + "=" + strconv.Itoa(m.Depth)}
	if limit := os.Getenv(run.MaxDepthVar); limit != "" {
		env = append(env, run.MaxDepthVar+"="+limit)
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
