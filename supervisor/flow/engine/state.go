// Package engine decides what a flow does. Its State is a fold of the flow's
// journal, and Next a function of that and the time. It reads no file, starts no
// process and has no clock: what it must know of the world, its caller tells it.
package engine

import (
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
)

// State is a flow's journal, folded. Only Apply changes what the journal holds.
type State struct {
	Meta *contracts.FlowMeta
	// Tasks is in the plan's order, and order has each task after its needs.
	Tasks, order []*Task
	byName       map[string]*Task
	// Final runs the flow's own checks on the merged result. It is in no list.
	Final *Task
	// Attempts has every run that was ever dispatched, oldest first.
	Attempts []*Attempt
	byRun    map[string]*Attempt
	Gates    []*Gate
	// live is the attempts with no result, and spent what the others used. Both
	// could be derived, but every step asks for them.
	live  []*Attempt
	spent spending
	// anyWithout is set once a task begins without one of its needs. Until then no work can be stale.
	anyWithout bool
	// dropped outlasts a reopening, since the files stay gone.
	dropped []string

	// Items is empty for a flow whose tasks make one patch.
	Items      []*Item
	itemByName map[string]*Item
	// seq counts the entries so far, and resumedAt is that of the last `resumed`.
	seq, resumedAt int
	budget         *contracts.Budget
	// outages has the latest of each account, which may have passed.
	outages             map[string]*contracts.Outage
	timeUp, untilLifted bool

	// Milestones counts the entries that a person may want to be told of.
	Milestones int
	// End is the entry that ended the flow, or nil.
	End                              *contracts.FlowEntry
	hadSupervisor, closed, cancelled bool
	Applied, Discarded               bool

	// Scheduler is nil except in the flow's supervisor and in a dry run. Only
	// they start runs; any process may take the other steps.
	Scheduler *Scheduler
	timers
}

// Task is a task of the plan, with what has happened to it.
type Task struct {
	contracts.Task
	index int
	// Needed is the tasks that Needs names.
	Needed, dependents []*Task
	Attempts           []*Attempt
	// Voided has the dispatches whose CLI never ran. They count for nothing, but may have left a space.
	Voided []*Attempt
	// round is where the attempts since the task was last reopened begin.
	round    int
	decision *contracts.Decision
	item     *Item
	// repeats has all of its repeats. This round's begin at firstAgain, and those that count against a bound at boundsFrom.
	repeats                []*Again
	firstAgain, boundsFrom int
	// only is the candidate that won, once its work has been sent back.
	only int
	// unmet counts the needs that have not completed. setDecision keeps it true.
	unmet int
	Gates []*Gate
	// refused says, by candidate, why it could not be started in this round.
	refused map[int]string
	// voids counts, by candidate, the dispatches in a row whose CLI never ran.
	voids map[int]int
}

// Attempt is one run of a task.
type Attempt struct {
	contracts.Dispatch
	Task *Task
	seq  int
	// Result is nil while the attempt is live.
	Result *contracts.AttemptResult
	// Streamed is a live attempt's usage so far. The caller sets it; the journal does not hold it.
	Streamed contracts.Spent
	// Stopping is true once the flow has decided to cancel it.
	Stopping bool
	// finished is its place among the flow's attempts that have a result.
	finished int
	// decision is the last one that rested on it, which outlasts a reopening.
	decision *contracts.Decision
}

// Gate is a question to a person, which holds a task until it is answered.
type Gate struct {
	contracts.Gate
	// Openings counts how often it has been asked; a retry asks a rejected one again.
	Openings int
}

// The origins of a gate.
const (
	gateOfPlan    = "plan"
	gateByHand    = "hand"
	gateAllFailed = "all_failed"
)

// finalName is not a valid task name, so no task can take it.
const finalName = "(verify)"

// New returns the state of a flow whose journal is empty.
func New(meta *contracts.FlowMeta) *State {
	s := &State{Meta: meta, byName: map[string]*Task{}, byRun: map[string]*Attempt{}, budget: &meta.Plan.Budget}
	s.itemByName, s.outages = map[string]*Item{}, map[string]*contracts.Outage{}
	checks := contracts.Options{Verify: meta.Plan.Verify, Prove: meta.Plan.Prove, Tests: meta.Plan.Tests}
	s.Final = newTask(contracts.Task{
		Name:   finalName,
		Layer:  contracts.Layer{VerifyTimeout: meta.Plan.VerifyTimeout, Options: checks},
		Agents: []contracts.Agent{{Harness: adapters.Command.Name, Argv: []string{"/bin/sh", "-c", ":"}}},
	}, 0)
	s.addTasks(meta.Plan.Tasks)
	s.addItems()
	// Each item's builder has run the checks, and there is no merged result.
	if len(s.Items) > 0 {
		s.Final.Verify = nil
	}
	return s
}

func newTask(spec contracts.Task, index int) *Task {
	return &Task{Task: spec, index: index, refused: map[int]string{}, voids: map[int]int{}}
}

// Suffix is the end of the flow's id. The ids of its gates and messages repeat it.
func (s *State) Suffix() string { return s.Meta.FlowID[strings.LastIndex(s.Meta.FlowID, "-")+1:] }

// Scheduled is false for a flow that is driven by hand.
func (s *State) Scheduled() bool { return s.hadSupervisor || !s.Meta.ByHand }

// Shared reports whether the tasks work in the user's own tree.
func (s *State) Shared() bool { return s.Meta.Plan.Workspace == contracts.Shared }

// Task returns the plan's task with a name, or nil.
func (s *State) Task(name string) *Task { return s.byName[name] }

// TaskOf returns the task that an entry is about, which may be Final, or nil.
func (s *State) TaskOf(e *contracts.FlowEntry) *Task {
	if e.Task == finalName {
		return s.Final
	}
	return s.byName[e.Task]
}

// Names returns the tasks' names, in the plan's order.
func (s *State) Names() (names []string) {
	for _, t := range s.Tasks {
		names = append(names, t.Name)
	}
	return names
}

// FindTask is Task for a name that a user gave.
func (s *State) FindTask(name string) (*Task, error) {
	if t := s.byName[name]; t != nil {
		return t, nil
	}
	near := plaintext.Nearest(name, s.Names())
	if near != "" {
		return nil, contracts.Refusef("unknown task %q in %s; did you mean %s?", name, s.Meta.FlowID, near)
	}
	return nil, contracts.Refusef("unknown task %q; `delegate task list %s` shows the flow's tasks", plaintext.Cut(name, 80), s.Meta.FlowID)
}

// Has is false for Final, and for a task that a reset has abandoned.
func (s *State) Has(t *Task) bool { return s.byName[t.Name] == t }

// Attempt returns the attempt with a run's id, or nil.
func (s *State) Attempt(runID string) *Attempt { return s.byRun[runID] }

// Previous returns the attempt that a dispatch retries, or nil.
func (s *State) Previous(d *contracts.Dispatch) *Attempt { return s.byRun[contracts.Value(d.RetryOf)] }

// Live returns the attempts whose results have not been recorded.
func (s *State) Live() []*Attempt { return slices.Clone(s.live) }

// IsCurrent reports whether the attempt can still decide its task.
func (s *State) IsCurrent(a *Attempt) bool {
	return a.Live() && a.Task.decision == nil && s.Has(a.Task) && slices.Contains(a.Task.Round(), a)
}

// Winner returns the attempt whose work completed a task; nil if it was skipped or has not completed.
func (s *State) Winner(t *Task) *Attempt {
	if !t.Completed() {
		return nil
	}
	return s.byRun[t.decision.RunID]
}

// Won reports whether the attempt's work is in the flow's result.
func (s *State) Won(a *Attempt) bool { return s.Has(a.Task) && s.Winner(a.Task) == a }

// Gate returns the gate with an id, or nil.
func (s *State) Gate(id string) *Gate {
	for _, g := range s.Gates {
		if g.GateID == id {
			return g
		}
	}
	return nil
}

// Open reports whether the gate awaits an answer.
func (g *Gate) Open() bool { return g.Resolution == nil && !g.Rejected }

// Round returns the attempts since the task was last reopened.
func (t *Task) Round() []*Attempt { return t.Attempts[t.round:] }

// Latest returns the last attempt of this round, or nil.
func (t *Task) Latest() *Attempt {
	if t.round == len(t.Attempts) {
		return nil
	}
	return t.Attempts[len(t.Attempts)-1]
}

// Completed reports whether the task's work has passed the merge gate, or was not needed.
func (t *Task) Completed() bool {
	return t.decision != nil && t.decision.State == contracts.TaskCompleted
}

// Live reports whether the attempt's result has yet to be recorded.
func (a *Attempt) Live() bool { return a.Result == nil }

// Distinct sorts paths in place, and leaves each once.
func Distinct(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}
