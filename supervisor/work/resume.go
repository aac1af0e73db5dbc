package work

import (
	"strings"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow/plan"
)

// Again is what a request with Resume asks of earlier work.
func (r Request) Again() (contracts.Again, error) {
	again := contracts.Again{Cause: contracts.ForResume, Message: contracts.Value(r.Task)}
	if r.Task == nil && !r.FromPR {
		return again, contracts.Refusef(`--resume needs a message, as in delegate work --resume ID "Also handle a lone CR"`)
	}
	if r.Budget != nil {
		budget, err := plan.ParseBudget(*r.Budget)
		if err != nil {
			return again, err
		}
		again.Budget = &budget
	}
	again.AllowTestChanges = contracts.Value(r.AllowTestChanges)
	hasTask := r.Task != nil
	r.Resume, r.Task, r.TaskFile, r.Budget, r.AllowTestChanges, r.FromPR = "", nil, nil, nil, nil, false
	rest, err := journal.Encode(r)
	if err != nil {
		return again, err
	}
	if other := gjson.GetBytes(rest, "@keys.0"); other.Exists() {
		return again, contracts.Refusef("--resume goes on with the agents, checks and reviews that the work has; drop --%s",
			strings.ReplaceAll(other.Str, "_", "-"))
	}
	if !hasTask {
		return again, nil
	}
	return again, checkTask(again.Message)
}
