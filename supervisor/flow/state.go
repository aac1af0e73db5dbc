// Package flow runs many agents towards one checked result: plans, scheduling,
// the merge gate, gates and the inbox.
//
// A flow's state is a fold of its journal (state.go), and its next step a pure
// function of that state (next.go). The rest of the package takes those steps.
package flow

import (
	"slices"

	"delegate/adapters"
	"delegate/contracts"
)

// state is a flow's journal, folded.
type state struct {
	meta *contracts.FlowMeta
	// tasks is in the plan's order, and order has each task after its needs.
	tasks, order []*task
	byName       map[string]*task
	// final runs the flow's own checks on the merged result. It is in no list.
	final *task
	// attempts has every run that was ever dispatched, oldest first.
	attempts []*attempt
	byRun    map[string]*attempt
	gates    []*gate
	// unsettled is the live attempts, and sum what the others spent. Both could be
	// derived, but are asked for at every step.
	unsettled []*attempt
	sum       spending
	// absorbed is false until a collector begins without a need, which spares most flows a search.
	absorbed bool
	// dropped outlasts a reopening, for the files stay gone.
	dropped []string

	// supervisor is the latest one; without any, the flow is driven by hand.
	supervisor         *contracts.FlowEntry
	terminal           *contracts.FlowEntry
	closed, cancelled  bool
	applied, discarded bool
}

type task struct {
	contracts.Task
	index             int
	needs, dependents []*task
	attempts          []*attempt
	// round is where the attempts since the task was last reopened begin.
	round int
	mark  *contracts.Mark
	// unmet counts the needs that have not completed. Only setMark may change a mark.
	unmet int
	gates []*gate
	// refused says, by candidate, why it could not be started in this round.
	refused map[int]string
	// voids counts, by candidate, the dispatches in a row that came to nothing.
	voids map[int]int
}

type attempt struct {
	contracts.Dispatch
	task    *task
	outcome *contracts.Outcome
	// streamed is its usage when that was last read. The journal does not hold it.
	streamed contracts.Spent
	// stopping is why we are cancelling it.
	stopping string
	// verdict is the last decision that rested on it, which outlasts a reopening.
	verdict *contracts.Mark
}

type gate struct {
	contracts.Gate
	// openings counts how often it has been opened; a retry asks a rejected one again.
	openings int
}

// The origins of a gate.
const (
	gateOfPlan    = "plan"
	gateByHand    = "hand"
	gateAllFailed = "all_failed"
)

// finalName is no valid task name, so no task can take it.
const finalName = "(verify)"

func newState(meta *contracts.FlowMeta) *state {
	s := &state{meta: meta, byName: map[string]*task{}, byRun: map[string]*attempt{}}
	s.final = &task{Task: contracts.Task{
		Name: finalName, Verify: meta.Plan.Verify, VerifyTimeout: meta.Plan.VerifyTimeout,
		Agents: []contracts.Agent{{Harness: adapters.Command.Name, Argv: []string{"/bin/sh", "-c", ":"}}},
	}}
	s.addTasks(meta.Plan.Tasks)
	return s
}

func (s *state) addTasks(specs []contracts.Task) {
	first := len(s.tasks)
	for _, spec := range specs {
		if s.byName[spec.Name] == nil {
			s.byName[spec.Name] = &task{Task: spec, index: len(s.tasks)}
			s.tasks = append(s.tasks, s.byName[spec.Name])
		}
	}
	for _, t := range s.tasks[first:] {
		for _, name := range t.Needs {
			if need := s.byName[name]; need != nil {
				t.needs, need.dependents = append(t.needs, need), append(need.dependents, t)
				if !need.completed() {
					t.unmet++
				}
			}
		}
	}
	s.order = inDependencyOrder(s.tasks)
	s.final.reopen()
}

func (s *state) scheduled() bool { return s.supervisor != nil || !s.meta.ByHand }

func (s *state) shared() bool { return s.meta.Plan.Workspace == contracts.Shared }

func (s *state) named(name string) *task {
	if name == finalName {
		return s.final
	}
	return s.byName[name]
}

// apply takes in one entry. One that names nothing known changes nothing.
func (s *state) apply(e contracts.FlowEntry) {
	t, a := s.named(e.Task), s.byRun[e.RunID]
	switch {
	case e.Step == contracts.FlowSupervised:
		s.supervisor = &e
	case e.Step == contracts.TaskAdded:
		s.addTasks(e.Tasks)
	case e.Step == contracts.Dispatched && t != nil && e.Dispatch != nil:
		a = &attempt{Dispatch: *e.Dispatch, task: t}
		t.attempts, s.attempts, s.byRun[a.RunID] = append(t.attempts, a), append(s.attempts, a), a
		s.unsettled, s.absorbed = append(s.unsettled, a), s.absorbed || len(a.Without) > 0
	case e.Step == contracts.Refused && t != nil && e.Dispatch != nil:
		if t.refused == nil {
			t.refused = map[int]string{}
		}
		t.refused[e.Dispatch.Candidate] = e.Detail
	case e.Step == contracts.Voided && a != nil && a.live():
		s.void(a, e.Shortage)
	case e.Step == contracts.Stopping && a != nil:
		a.stopping = e.Detail
	case e.Step == contracts.Settled && a != nil && a.live() && e.Outcome != nil:
		a.outcome, s.unsettled = e.Outcome, slices.DeleteFunc(s.unsettled, a.is)
		delete(a.task.voids, a.Candidate)
		s.sum.add(a)
	case e.Step == contracts.Marked && t != nil:
		s.decide(t, e.Mark)
	case e.Step == contracts.Reopened && t != nil:
		t.reopen()
		s.revive(false)
	case e.Step == contracts.GateOpened && t != nil && e.Gate != nil:
		g := &gate{Gate: *e.Gate, openings: 1}
		t.gates, s.gates = append(t.gates, g), append(s.gates, g)
	case e.Step == contracts.GateResolved && e.Gate != nil:
		s.resolve(e.Gate)
	default:
		s.applyToFlow(e)
	}
}

func (s *state) applyToFlow(e contracts.FlowEntry) {
	switch e.Step {
	case contracts.TasksReset:
		s.tasks, s.order, s.byName = nil, nil, map[string]*task{}
		s.final.reopen()
	case contracts.FlowClosed:
		s.closed = true
	case contracts.FlowCancelled:
		s.cancelled = true
	case contracts.FlowResumed:
		s.revive(true)
	case contracts.FlowEnded:
		s.terminal, s.dropped = &e, distinct(append(s.dropped, e.Dropped...))
	case contracts.FlowApplied, contracts.FlowReverted:
		s.applied = e.Step == contracts.FlowApplied
	case contracts.FlowDiscarded:
		if s.discarded = true; s.terminal != nil {
			s.terminal.Warnings = e.Warnings
		}
	}
}

// void forgets a dispatch whose CLI never ran, as if it had not been made. A
// shortage is not held against the task.
func (s *state) void(a *attempt, shortage bool) {
	if i := slices.Index(a.task.attempts, a); i >= 0 && i < a.task.round {
		a.task.round--
	}
	a.task.attempts, s.attempts = slices.DeleteFunc(a.task.attempts, a.is), slices.DeleteFunc(s.attempts, a.is)
	s.unsettled = slices.DeleteFunc(s.unsettled, a.is)
	if a.task.voids == nil {
		a.task.voids = map[int]int{}
	}
	if !shortage {
		a.task.voids[a.Candidate]++
	}
	delete(s.byRun, a.RunID)
}

func (s *state) decide(t *task, m *contracts.Mark) {
	if a := s.byRun[contracts.Value(m).RunID]; a != nil {
		a.verdict = m
	}
	if t.setMark(m); m != nil && m.ByHand {
		s.final.reopen()
	}
	if t.completed() {
		for _, stale := range s.outdatedBy(t) {
			stale.reopen()
		}
	}
}

func (t *task) setMark(m *contracts.Mark) {
	was := t.completed()
	if t.mark = m; was == t.completed() {
		return
	}
	for _, dependent := range t.dependents {
		if was {
			dependent.unmet++
		} else {
			dependent.unmet--
		}
	}
}

// reopen begins a new round, in which the earlier attempts decide nothing.
func (t *task) reopen() {
	t.round, t.refused, t.voids = len(t.attempts), nil, nil
	t.setMark(nil)
	for _, g := range t.gates {
		if g.Rejected && g.Origin != gateAllFailed {
			g.Rejected, g.Resolution = false, nil
			g.openings++
		} else if g.Origin == gateAllFailed && (g.open() || g.Rejected) {
			// The reason for a rejection is no guidance for the new round.
			g.Resolution = new("")
		}
		g.Rejected = false
	}
}

// revive lets a flow go on, and reopens what was stopped for another's fault.
// If that fault still stands, they are stopped again.
func (s *state) revive(unchanged bool) {
	for _, t := range s.tasks {
		// A cancel may still be under way, with its runs stopping and their tasks undecided.
		stopping := t.mark == nil && slices.ContainsFunc(t.current(), (*attempt).stopped)
		if stopping || t.mark != nil && (t.mark.Collateral || s.cancelled && t.mark.Reason == string(contracts.ByRelayAborted)) {
			t.reopen()
			unchanged = false
		}
	}
	// Checks that came to a verdict stand until a task changes.
	if last := s.final.latest(); !unchanged || last == nil || last.stopped() || contracts.Value(last.outcome).Status == contracts.Abandoned {
		s.final.reopen()
	}
	s.terminal, s.cancelled, s.closed, s.applied, s.discarded = nil, false, false, false, false
}

func (s *state) resolve(decision *contracts.Gate) {
	g := s.gate(decision.GateID)
	if g == nil {
		return
	}
	g.Resolution, g.Rejected = decision.Resolution, decision.Rejected
	if t := s.byName[g.Task]; t != nil && g.Origin == gateAllFailed && !g.Rejected {
		t.reopen()
	}
}

func (s *state) gate(id string) *gate {
	if i := slices.IndexFunc(s.gates, func(g *gate) bool { return g.GateID == id }); i >= 0 {
		return s.gates[i]
	}
	return nil
}

func (g *gate) open() bool { return g.Resolution == nil && !g.Rejected }

// current returns the attempts of this round.
func (t *task) current() []*attempt { return t.attempts[t.round:] }

// latest returns the last attempt of this round, or nil.
func (t *task) latest() *attempt {
	if current := t.current(); len(current) > 0 {
		return current[len(current)-1]
	}
	return nil
}

func (t *task) completed() bool { return t.mark != nil && t.mark.State == contracts.TaskCompleted }

func (a *attempt) live() bool { return a.outcome == nil }

func (a *attempt) stopped() bool { return a.stopping != "" }

func (a *attempt) is(other *attempt) bool { return a == other }

// isCurrent reports whether the attempt can still settle its task.
func (s *state) isCurrent(a *attempt) bool {
	return a.live() && a.task.mark == nil && s.byName[a.task.Name] == a.task && slices.Contains(a.task.current(), a)
}

func (s *state) live() []*attempt { return slices.Clone(s.unsettled) }

// winner returns the attempt whose work a completed task stands on; nil if it was skipped.
func (s *state) winner(t *task) *attempt {
	if !t.completed() {
		return nil
	}
	return s.byRun[t.mark.RunID]
}

// ancestors returns the completed tasks whose work t starts from, in dependency
// order. The way to them leads only through completed tasks, since whatever lies
// behind a failed one may or may not have finished yet.
func (s *state) ancestors(t *task, without []string) (found []*task) {
	reached := make([]bool, len(s.tasks))
	var visit func(t *task, without []string)
	visit = func(t *task, without []string) {
		for _, need := range t.needs {
			if !reached[need.index] && need.completed() && !slices.Contains(without, need.Name) {
				reached[need.index] = true
				visit(need, contracts.Value(s.winner(need)).Without)
			}
		}
	}
	visit(t, without)
	for _, other := range s.order {
		if reached[other.index] || t == s.final && other.completed() {
			found = append(found, other)
		}
	}
	return found
}

// inDependencyOrder sorts tasks so that each follows its needs, and otherwise
// keeps the plan's order.
func inDependencyOrder(tasks []*task) (order []*task) {
	waiting := map[*task]int{}
	for _, t := range tasks {
		waiting[t] = len(t.needs)
	}
	for first := 0; first < len(tasks); {
		t := tasks[first]
		if waiting[t] != 0 {
			first++
			continue
		}
		order, waiting[t] = append(order, t), -1
		for _, dependent := range t.dependents {
			if waiting[dependent]--; waiting[dependent] == 0 {
				first = min(first, dependent.index)
			}
		}
	}
	return order
}
