package engine

import (
	"cmp"
	"slices"

	"delegate/contracts"
)

// Apply folds in one entry of the journal. One that names nothing known changes nothing.
func (s *State) Apply(e contracts.FlowEntry) {
	t, a := s.TaskOf(&e), s.byRun[e.RunID]
	s.seq++
	switch e.Step {
	case contracts.ItemEnded, contracts.ItemReleased, contracts.ItemTaken, contracts.GateOpened, contracts.FlowEnded:
		s.Milestones++
	}
	switch {
	case s.itemByName[e.Item] != nil:
		s.applyToItem(s.itemByName[e.Item], &e)
	case e.Step == contracts.FlowSupervised:
		s.hadSupervisor = true
	case e.Step == contracts.TaskAdded:
		s.addTasks(e.Tasks)
	case e.Step == contracts.Dispatched && t != nil && e.Dispatch != nil:
		s.addAttempt(&Attempt{Dispatch: *e.Dispatch, Task: t, seq: s.seq})
		if t.item != nil && !t.item.began {
			t.item.began, t.item.beganAt = true, e.T
		}
	case e.Step == contracts.Refused && t != nil && e.Dispatch != nil:
		t.refused[e.Dispatch.Candidate] = e.Detail
	case e.Step == contracts.Voided && a != nil && a.Live():
		s.void(a, e.Shortage)
	case e.Step == contracts.Stopping && a != nil:
		a.Stopping = true
	case e.Step == contracts.Recorded && a != nil && a.Live() && e.Result != nil:
		a.Result = e.Result
		s.live = remove(s.live, a)
		a.finished = len(s.Attempts) - len(s.live)
		s.spent.add(a)
		delete(a.Task.voids, a.Candidate)
	case e.Step == contracts.Decided && t != nil:
		s.decide(t, e.Decision)
	case e.Step == contracts.Reopened && t != nil:
		s.addNeeds(t, contracts.Value(e.Again).Needs...)
		s.retryTask(t)
	case e.Step == contracts.DoAgain && t != nil && e.Again != nil:
		s.addAgain(t, &Again{Again: *e.Again, seq: s.seq, at: e.T.Time})
	case e.Step == contracts.TimeUp:
		s.timeUp = true
	case e.Step == contracts.GateOpened && t != nil && e.Gate != nil:
		g := &Gate{Gate: *e.Gate, Openings: 1}
		t.Gates = append(t.Gates, g)
		s.Gates = append(s.Gates, g)
	case e.Step == contracts.GateResolved && e.Gate != nil:
		s.resolve(e.Gate)
	case e.Step == contracts.TasksReset:
		s.Tasks, s.order = nil, nil
		clear(s.byName)
		s.Final.reopen()
	case e.Step == contracts.FlowClosed:
		s.closed = true
	case e.Step == contracts.FlowCancelled:
		s.cancelled = true
	case e.Step == contracts.FlowResumed:
		s.goOn(false)
	case e.Step == contracts.FlowEnded:
		s.End = &e
		s.dropped = Distinct(append(s.dropped, e.Dropped...))
	case e.Step == contracts.FlowApplied || e.Step == contracts.FlowReverted:
		s.Applied = e.Step == contracts.FlowApplied
	case e.Step == contracts.FlowDiscarded:
		s.Discarded = true
		for _, it := range s.Items {
			it.taken = cmp.Or(it.taken, contracts.ItemDiscarded)
		}
		if s.End != nil {
			s.End.Warnings = e.Warnings
		}
	}
}

func (s *State) addTasks(specs []contracts.Task) {
	first := len(s.Tasks)
	for _, spec := range specs {
		if s.byName[spec.Name] == nil {
			s.byName[spec.Name] = newTask(spec, len(s.Tasks))
			s.Tasks = append(s.Tasks, s.byName[spec.Name])
		}
	}
	for _, t := range s.Tasks[first:] {
		for _, name := range t.Needs {
			need := s.byName[name]
			if need == nil {
				continue
			}
			t.Needed = append(t.Needed, need)
			need.dependents = append(need.dependents, t)
		}
		t.unmet = len(t.incompleteNeeds())
	}
	s.order = inDependencyOrder(s.Tasks)
	s.Final.reopen()
}

func (s *State) addAttempt(a *Attempt) {
	a.Task.Attempts = append(a.Task.Attempts, a)
	s.Attempts = append(s.Attempts, a)
	s.live = append(s.live, a)
	s.byRun[a.RunID] = a
	s.anyWithout = s.anyWithout || len(a.Without) > 0
}

func remove(attempts []*Attempt, a *Attempt) []*Attempt {
	return slices.DeleteFunc(attempts, func(other *Attempt) bool { return other == a })
}

// void forgets a dispatch whose CLI never ran, as if it had not been made. A
// shortage is not held against the task.
func (s *State) void(a *Attempt, shortage bool) {
	t := a.Task
	if !slices.Contains(t.Round(), a) {
		t.round--
	}
	t.Attempts, t.Voided = remove(t.Attempts, a), append(t.Voided, a)
	s.Attempts = remove(s.Attempts, a)
	s.live = remove(s.live, a)
	delete(s.byRun, a.RunID)
	if !shortage {
		t.voids[a.Candidate]++
	}
}

func (s *State) decide(t *Task, d *contracts.Decision) {
	if a := s.byRun[contracts.Value(d).RunID]; a != nil {
		a.decision = d
	}
	t.setDecision(d)
	if d != nil && d.ByHand {
		s.Final.reopen()
	}
	if t.Completed() {
		for _, stale := range s.outdatedBy(t) {
			stale.reopen()
		}
	}
}

func (t *Task) setDecision(d *contracts.Decision) {
	was := t.Completed()
	t.decision = d
	for _, dependent := range t.dependents {
		if was && !t.Completed() {
			dependent.unmet++
		} else if !was && t.Completed() {
			dependent.unmet--
		}
	}
}

// retryTask reopens a task for a person.
func (s *State) retryTask(t *Task) {
	t.reopen()
	if t.item == nil {
		s.goOn(true)
		return
	}
	s.outdate(t)
	s.continueItem(t.item)
}

// reopen begins a new round, in which the earlier attempts decide nothing.
func (t *Task) reopen() {
	t.round, t.only = len(t.Attempts), 0
	t.firstAgain, t.boundsFrom = len(t.repeats), len(t.repeats)
	clear(t.refused)
	clear(t.voids)
	t.setDecision(nil)
	for _, g := range t.Gates {
		if g.Rejected && g.Origin != gateAllFailed {
			g.Resolution = nil
			g.Openings++
		} else if g.Origin == gateAllFailed && (g.Open() || g.Rejected) {
			// The reason for a rejection is no guidance for the new round.
			g.Resolution = new("")
		}
		g.Rejected = false
	}
}

// goOn takes back the flow's end, and reopens the tasks that were stopped for a
// fault that was not theirs. If that fault still stands, they are stopped again.
func (s *State) goOn(tasksChanged bool) {
	wasOver := s.End != nil || s.cutShort()
	for _, t := range s.Tasks {
		// A cancel may still be under way, with its runs stopping and their tasks undecided.
		stopped := slices.ContainsFunc(t.Round(), func(a *Attempt) bool { return a.Stopping })
		if t.decision != nil {
			stopped = t.decision.Collateral || s.cancelled && t.decision.Reason == string(contracts.ByRelayAborted)
		}
		switch {
		case t.item != nil && t.item.taken != "":
		case t.item != nil && contracts.Value(t.decision).Collateral, stopped && isPause(contracts.Value(t.decision)):
			t.setDecision(nil)
			tasksChanged = true
		// A run that was stopped for a steer is followed by its own next attempt.
		case stopped && t.item == nil && (t.decision != nil || s.cancelled):
			t.reopen()
			tasksChanged = true
		}
	}
	for _, it := range s.Items {
		if it.end != nil && it.end.Decision.Collateral && it.taken == "" {
			it.reopen()
		}
	}
	// Whoever goes on means to have the agents tried, and to pass `until`.
	if wasOver {
		clear(s.outages)
		s.resumedAt, s.untilLifted = s.seq, s.timeUp
	}
	// Checks that ran to their end stand until a task changes.
	last := s.Final.Latest()
	if tasksChanged || last == nil || last.Stopping || contracts.Value(last.Result).Status == contracts.Abandoned {
		s.Final.reopen()
	}
	s.End = nil
	s.cancelled, s.closed, s.Applied, s.Discarded = false, false, false, false
}

func (s *State) resolve(answer *contracts.Gate) {
	g := s.Gate(answer.GateID)
	if g == nil {
		return
	}
	g.Resolution, g.Rejected = answer.Resolution, answer.Rejected
	t := s.byName[g.Task]
	if t != nil && g.Origin == gateAllFailed && !g.Rejected {
		t.reopen()
	}
}
