package fold

import (
	"cmp"
	"slices"

	"delegate/contracts"
)

// Apply folds in one entry of the journal. One that names nothing known changes nothing.
func (h *History) Apply(e contracts.FlowEntry) {
	t, a := h.TaskOf(&e), h.byRun[e.RunID]
	h.seq++
	switch e.Step {
	case contracts.ItemEnded, contracts.ItemReleased, contracts.ItemTaken, contracts.GateOpened, contracts.FlowEnded:
		h.Milestones++
	}
	switch {
	case h.itemByName[e.Item] != nil:
		h.applyToItem(h.itemByName[e.Item], &e)
	case e.Step == contracts.FlowSupervised:
		h.hadSupervisor = true
	case e.Step == contracts.TaskAdded:
		h.addTasks(e.Tasks)
	case e.Step == contracts.Dispatched && t != nil && e.Dispatch != nil:
		h.addAttempt(&Attempt{Dispatch: *e.Dispatch, Task: t, Seq: h.seq})
		if t.item != nil && !t.item.Began {
			t.item.Began, t.item.BeganAt = true, e.T
		}
	case e.Step == contracts.Refused && t != nil && e.Dispatch != nil:
		t.Refused[e.Dispatch.Candidate] = e.Detail
	case e.Step == contracts.Voided && a != nil && a.Live():
		h.void(a, e.Shortage)
	case e.Step == contracts.Stopping && a != nil:
		a.Stopping = true
	case e.Step == contracts.Recorded && a != nil && a.Live() && e.Result != nil:
		a.Result = e.Result
		h.live = remove(h.live, a)
		h.LiveOn[a.Host]--
		if !a.Interrupted() && !a.HostFailed() {
			delete(h.HostFaults, HostCLI{a.Host, a.Harness})
		}
		a.Finished = len(h.Attempts) - len(h.live)
		h.Spent.add(a)
		delete(a.Task.Voids, a.Candidate)
	case e.Step == contracts.Decided && t != nil:
		h.decide(t, e.Decision)
	case e.Step == contracts.TaskReleased && t != nil:
		h.noteReleased(t, &e)
	case e.Step == contracts.Reopened && t != nil:
		h.addNeeds(t, contracts.Value(e.Again).Needs...)
		h.retryTask(t)
	case e.Step == contracts.DoAgain && t != nil && e.Again != nil:
		h.addAgain(t, &Again{Again: *e.Again, seq: h.seq, At: e.T.Time})
	case e.Step == contracts.LoginChanged:
		h.endOutages(e.Detail, e.T)
	case e.Step == contracts.TimeUp:
		h.TimeUp = true
	case e.Step == contracts.GateOpened && t != nil && e.Gate != nil:
		g := &Gate{Gate: *e.Gate, Openings: 1}
		t.Gates = append(t.Gates, g)
		h.Gates = append(h.Gates, g)
	case e.Step == contracts.GateResolved && e.Gate != nil:
		h.resolve(e.Gate)
	case e.Step == contracts.TasksReset:
		h.Tasks, h.Order, h.aside, h.Releasing = nil, nil, nil, nil
		clear(h.byName)
		h.Final.reopen()
	case e.Step == contracts.FlowClosed:
		h.Closed = true
	case e.Step == contracts.FlowCancelled:
		h.cancelled = true
	case e.Step == contracts.FlowResumed:
		h.goOn(false)
	case e.Step == contracts.FlowEnded:
		h.End = &e
		h.Dropped = Distinct(append(h.Dropped, e.Dropped...))
	case e.Step == contracts.FlowApplied || e.Step == contracts.FlowReverted:
		h.Applied = e.Step == contracts.FlowApplied
	case e.Step == contracts.FlowDiscarded:
		h.Discarded = true
		for _, it := range h.Items {
			it.Taken = cmp.Or(it.Taken, contracts.ItemDiscarded)
		}
		if h.End != nil {
			h.End.Warnings = e.Warnings
		}
	}
}

func (h *History) addTasks(specs []contracts.Task) {
	first := len(h.Tasks)
	for _, spec := range specs {
		if h.byName[spec.Name] == nil {
			h.byName[spec.Name] = newTask(spec, len(h.Tasks))
			h.Tasks = append(h.Tasks, h.byName[spec.Name])
		}
	}
	for _, t := range h.Tasks[first:] {
		for _, name := range t.Needs {
			need := h.byName[name]
			if need == nil {
				continue
			}
			t.Needed = append(t.Needed, need)
			need.Dependents = append(need.Dependents, t)
		}
		t.Unmet = len(t.IncompleteNeeds())
	}
	h.Order = inDependencyOrder(h.Tasks)
	h.Final.reopen()
}

func (h *History) addAttempt(a *Attempt) {
	a.Task.Attempts = append(a.Task.Attempts, a)
	h.Attempts = append(h.Attempts, a)
	h.live = append(h.live, a)
	h.LiveOn[a.Host]++
	h.byRun[a.RunID] = a
	h.anyWithout = h.anyWithout || len(a.Without) > 0
}

func remove(attempts []*Attempt, a *Attempt) []*Attempt {
	return slices.DeleteFunc(attempts, func(other *Attempt) bool { return other == a })
}

// void forgets a dispatch whose CLI never ran, as if it had not been made. A
// shortage is not held against the task.
func (h *History) void(a *Attempt, shortage bool) {
	t := a.Task
	if !slices.Contains(t.Round(), a) {
		t.round--
	}
	t.Attempts, t.Voided = remove(t.Attempts, a), append(t.Voided, a)
	h.Attempts = remove(h.Attempts, a)
	h.live = remove(h.live, a)
	h.LiveOn[a.Host]--
	delete(h.byRun, a.RunID)
	if !shortage {
		t.Voids[a.Candidate]++
	}
}

func (h *History) decide(t *Task, d *contracts.Decision) {
	if a := h.byRun[contracts.Value(d).RunID]; a != nil {
		a.Decision = d
	}
	t.setDecision(d)
	if d != nil && d.ByHand {
		h.Final.reopen()
	}
	if t.Completed() {
		for _, stale := range h.OutdatedBy(t) {
			stale.reopen()
		}
		if built := h.Reviewed(t); built != nil && contracts.Value(h.Winner(built)).Host != "" {
			h.setAside(built)
		}
		h.setAside(t)
	}
}

func (t *Task) setDecision(d *contracts.Decision) {
	was := t.Completed()
	t.Decision = d
	for _, dependent := range t.Dependents {
		if was && !t.Completed() {
			dependent.Unmet++
		} else if !was && t.Completed() {
			dependent.Unmet--
		}
	}
}

// retryTask reopens a task for a person.
func (h *History) retryTask(t *Task) {
	t.reopen()
	if t.item == nil {
		h.goOn(true)
		return
	}
	h.outdate(t)
	h.continueItem(t.item)
}

// reopen begins a new round, in which the earlier attempts decide nothing.
func (t *Task) reopen() {
	t.round, t.Only = len(t.Attempts), 0
	t.firstAgain, t.boundsFrom = len(t.repeats), len(t.repeats)
	clear(t.Refused)
	clear(t.Voids)
	t.setDecision(nil)
	for _, g := range t.Gates {
		if g.Rejected && g.Origin != GateAllFailed {
			g.Resolution = nil
			g.Openings++
		} else if g.Origin == GateAllFailed && (g.Open() || g.Rejected) {
			// The reason for a rejection is no guidance for the new round.
			g.Resolution = new("")
		}
		g.Rejected = false
	}
}

// goOn takes back the flow's end, and reopens the tasks that were stopped for a
// fault that was not theirs. If that fault still stands, they are stopped again.
func (h *History) goOn(tasksChanged bool) {
	wasOver := h.End != nil || h.CutShort()
	for _, t := range h.Tasks {
		// A cancel may still be under way, with its runs stopping and their tasks undecided.
		stopped := slices.ContainsFunc(t.Round(), func(a *Attempt) bool { return a.Stopping })
		if t.Decision != nil {
			stopped = t.Decision.Collateral || h.cancelled && t.Decision.Reason == string(contracts.ByRelayAborted)
		}
		switch {
		case t.item != nil && t.item.Taken != "":
		case t.item != nil && contracts.Value(t.Decision).Collateral, stopped && IsPause(contracts.Value(t.Decision)):
			t.setDecision(nil)
			tasksChanged = true
		// A run that was stopped for a steer is followed by its own next attempt.
		case stopped && t.item == nil && (t.Decision != nil || h.cancelled):
			t.reopen()
			tasksChanged = true
		}
	}
	for _, it := range h.Items {
		if it.End != nil && it.End.Decision.Collateral && it.Taken == "" {
			it.reopen()
		}
	}
	// Whoever goes on means to have the agents tried, and to pass `until`.
	if wasOver {
		clear(h.Outages)
		h.resumedAt, h.UntilLifted = h.seq, h.TimeUp
	}
	// Checks that ran to their end stand until a task changes.
	last := h.Final.Latest()
	if tasksChanged || last == nil || last.Stopping || contracts.Value(last.Result).Status == contracts.Abandoned {
		h.Final.reopen()
	}
	h.End = nil
	h.cancelled, h.Closed, h.Applied, h.Discarded = false, false, false, false
}

func (h *History) resolve(answer *contracts.Gate) {
	g := h.Gate(answer.GateID)
	if g == nil {
		return
	}
	g.Resolution, g.Rejected = answer.Resolution, answer.Rejected
	t := h.byName[g.Task]
	if t != nil && g.Origin == GateAllFailed && !g.Rejected {
		t.reopen()
	}
}

func (h *History) CutShort() bool {
	stopped := func(d contracts.Decision) bool { return d.Reason == contracts.Cancelled }
	itemStopped := func(it *Item) bool { return it.End != nil && it.End.Decision.Collateral && it.Taken == "" }
	if len(h.Items) > 0 {
		return h.cancelled || slices.ContainsFunc(h.Items, itemStopped)
	}
	all := h.TaskStates()
	return h.cancelled || h.Closed && slices.ContainsFunc(all, stopped) || slices.ContainsFunc(all, IsPause)
}
