package status

import (
	"cmp"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

var waitingFor = map[contracts.ProgressState]string{
	contracts.ProgressQueued:    "queued behind another run",
	contracts.ProgressPreparing: "preparing",
	contracts.ProgressHeartbeat: "waiting for output",
	contracts.ProgressStalled:   "no event yet",
}

// Activity says in a line what a run that has not ended is doing, or is empty.
func Activity(r *contracts.Report) string {
	e := contracts.Value(r.Execution)
	doing := cmp.Or(r.Why, contracts.Value(e.Retry), contracts.Value(e.Activity), waitingFor[e.ProgressState])
	if r.Host != "" {
		doing = strings.TrimSuffix("on "+r.Host+": "+doing, ": ")
	}
	return plaintext.OneLine(doing, 1000)
}
