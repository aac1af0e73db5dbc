package fold

import (
	"fmt"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// TaskStates holds each task's state. What is not a decision in the journal is
// derived, so that it lifts by itself when its cause does.
type TaskStates []contracts.Decision

// Of returns one task's state.
func (all TaskStates) Of(t *Task) contracts.Decision { return all[t.Index] }

// Stuck reports whether a task will not complete unless someone steps in.
func Stuck(d contracts.Decision) bool {
	return d.State == contracts.TaskFailed || d.State == contracts.TaskBlocked && !AtGate(d)
}

func AtGate(d contracts.Decision) bool {
	return d.State == contracts.TaskBlocked && d.Reason == contracts.AtGate && !d.ByHand
}

func Active(d contracts.Decision) bool {
	return d.State == contracts.TaskReady || d.State == contracts.TaskDispatched
}

func Unfinished(d contracts.Decision) bool { return d.State != contracts.TaskCompleted && !Stuck(d) }

func Blocked(reason, detail string) contracts.Decision {
	return contracts.Decision{State: contracts.TaskBlocked, Reason: reason, Detail: detail}
}

func Failed(reason, detail string) contracts.Decision {
	return contracts.Decision{State: contracts.TaskFailed, Reason: reason, Detail: detail}
}

func Describe(d contracts.Decision) string {
	if d.Detail == "" {
		return string(d.State)
	}
	return string(d.State) + " (" + plaintext.OneLine(d.Detail, 300) + ")"
}

// TaskStates returns the state of every task.
func (h *History) TaskStates() TaskStates {
	all := make(TaskStates, len(h.Tasks))
	overBudget := h.OverBudget()
	anyStuck := false
	for _, t := range h.Order {
		all[t.Index] = h.taskState(t, all, overBudget, anyStuck)
		anyStuck = anyStuck || Stuck(all.Of(t))
	}
	return all
}

// taskState is the table of task states in contracts/flow.md. The first row that holds decides.
func (h *History) taskState(t *Task, all TaskStates, overBudget string, anyStuck bool) contracts.Decision {
	if t.Decision != nil {
		return *t.Decision
	}
	var open *Gate
	for _, g := range t.Gates {
		switch {
		case g.Rejected && contracts.Value(g.Resolution) != "":
			return Failed(contracts.AtGate, g.GateID+" was rejected: "+*g.Resolution)
		case g.Rejected:
			return Failed(contracts.AtGate, g.GateID+" was rejected")
		case g.Open() && open == nil:
			open = g
		}
	}
	met := t.Unmet == 0
	var blocker *Task
	if !met && anyStuck {
		met, blocker = t.NeedsMet(all)
	}
	switch {
	case open == nil && (t.Latest() != nil || len(t.Refused) > 0):
		return contracts.Decision{State: contracts.TaskDispatched}
	case blocker != nil && all.Of(blocker).Reason == contracts.OverBudget:
		return Blocked(contracts.OverBudget, overBudget)
	case blocker != nil:
		return Blocked(contracts.Dependency, fmt.Sprintf("it needs %s, which is %s", blocker.Name, all.Of(blocker).State))
	case t.item != nil && t.item.End != nil:
		return Blocked(t.item.End.Decision.Reason, t.item.End.Decision.Detail)
	case h.cancelled:
		return Blocked(contracts.Cancelled, "the flow was cancelled first")
	case h.Closed:
		return Blocked(contracts.Cancelled, "the flow was closed first")
	case met && overBudget != "" && h.WithoutRun(t) == nil:
		return Blocked(contracts.OverBudget, overBudget)
	case open != nil:
		return Blocked(contracts.AtGate, open.GateID+" asks: "+open.Question.Question)
	case !met:
		return contracts.Decision{State: contracts.TaskPending}
	}
	return contracts.Decision{State: contracts.TaskReady}
}

// NeedsMet reports whether t may start, or names the need that keeps it from ever starting.
func (t *Task) NeedsMet(all TaskStates) (met bool, blocker *Task) {
	completed, waiting := 0, 0
	for _, need := range t.Needed {
		switch {
		case need.Completed():
			completed++
		case !Stuck(all.Of(need)):
			waiting++
		// The need that failed says more than one that was stopped for it.
		case blocker == nil || all.Of(blocker).Collateral:
			blocker = need
		}
	}
	if t.FanIn == contracts.CollectAll && waiting+completed > 0 {
		blocker = nil
	}
	return blocker == nil && waiting == 0, blocker
}

func IsPause(d contracts.Decision) bool {
	return d.Collateral && (d.Reason == contracts.AtLimit || d.Reason == contracts.NoLogin || d.Reason == contracts.PastUntil)
}
