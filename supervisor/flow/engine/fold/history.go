// Package fold is what has happened to a flow: its journal, folded into tasks, attempts, gates and items.
// It decides nothing. Like the engine above it, it reads no file, starts no process and has no clock.
package fold

import (
	"slices"
	"strings"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
)

// History is a flow's journal, folded. Only Apply changes what the journal holds.
type History struct {
	Meta *contracts.FlowMeta
	// Tasks is in the plan's order, and Order has each task after its needs.
	Tasks, Order []*Task
	byName       map[string]*Task
	// Final runs the flow's own checks on the merged result. It is in no list.
	Final *Task
	// Attempts has every run that was ever dispatched, oldest first.
	Attempts []*Attempt
	byRun    map[string]*Attempt
	Gates    []*Gate
	// live is the attempts with no result, and Spent what the others used. Both
	// could be derived, but every step asks for them.
	live  []*Attempt
	Spent spending
	// LiveOn counts the live attempts by host. HostFaults says when one last had to leave a host, until another has worked there.
	LiveOn     map[string]int
	HostFaults map[HostCLI]time.Time
	// anyWithout is set once a task begins without one of its needs. Until then no work can be stale.
	anyWithout bool
	// aside has the completed tasks that keep their spaces, and Releasing those whose spaces are being freed.
	aside, Releasing []*Task
	// Dropped outlasts a reopening, since the files stay gone.
	Dropped []string

	// Items is empty for a flow whose tasks make one patch.
	Items      []*Item
	itemByName map[string]*Item
	// seq counts the entries so far, and resumedAt is that of the last `resumed`.
	seq, resumedAt int
	budget         *contracts.Budget
	// Outages has the latest of each account, which may have passed.
	Outages             map[string]*contracts.Outage
	TimeUp, UntilLifted bool

	// Milestones counts the entries that a person may want to be told of.
	Milestones int
	// End is the entry that ended the flow, or nil.
	End                              *contracts.FlowEntry
	hadSupervisor, Closed, cancelled bool
	Applied, Discarded               bool
}

// Task is a task of the plan, with what has happened to it.
type Task struct {
	contracts.Task
	Index int
	// Needed is the tasks that Needs names.
	Needed, Dependents []*Task
	Attempts           []*Attempt
	// Voided has the dispatches whose CLI never ran. They count for nothing, but may have left a space.
	Voided []*Attempt
	// round is where the attempts since the task was last reopened begin.
	round    int
	Decision *contracts.Decision
	item     *Item
	// repeats has all of its repeats. This round's begin at firstAgain, and those that count against a bound at boundsFrom.
	repeats                []*Again
	firstAgain, boundsFrom int
	// Only is the candidate that won, once its work has been sent back.
	Only int
	// Unmet counts the needs that have not completed. setDecision keeps it true.
	Unmet int
	Gates []*Gate
	// Refused says, by candidate, why it could not be started in this round.
	Refused map[int]string
	// Voids counts, by candidate, the dispatches in a row whose CLI never ran.
	Voids map[int]int
	// Releases counts the times that its spaces were to be freed before the flow's end.
	Releases int
}

// Attempt is one run of a task.
type Attempt struct {
	contracts.Dispatch
	Task *Task
	Seq  int
	// Result is nil while the attempt is live.
	Result *contracts.AttemptResult
	// Streamed is a live attempt's usage so far. The caller sets it; the journal does not hold it.
	Streamed contracts.Spent
	// Stopping is true once the flow has decided to cancel it.
	Stopping bool
	// Freed is true once its space was to go before the flow's end.
	Freed bool
	// Finished is its place among the flow's attempts that have a result.
	Finished int
	// Decision is the last one that rested on it, which outlasts a reopening.
	Decision *contracts.Decision
}

// Gate is a question to a person, which holds a task until it is answered.
type Gate struct {
	contracts.Gate
	// Openings counts how often it has been asked; a retry asks a rejected one again.
	Openings int
}

// The origins of a gate.
const (
	GateOfPlan    = "plan"
	GateByHand    = "hand"
	GateAllFailed = "all_failed"
)

// FinalName is not a valid task name, so no task can take it.
const FinalName = "(verify)"

// New returns that of a flow whose journal is empty.
func New(meta *contracts.FlowMeta) *History {
	h := &History{Meta: meta, byName: map[string]*Task{}, byRun: map[string]*Attempt{}, budget: &meta.Plan.Budget}
	h.itemByName, h.Outages = map[string]*Item{}, map[string]*contracts.Outage{}
	h.LiveOn, h.HostFaults = map[string]int{}, map[HostCLI]time.Time{}
	checks := contracts.Options{Verify: meta.Plan.Verify, Prove: meta.Plan.Prove, Tests: meta.Plan.Tests}
	h.Final = newTask(contracts.Task{
		Name:   FinalName,
		Layer:  contracts.Layer{VerifyTimeout: meta.Plan.VerifyTimeout, Options: checks},
		Agents: []contracts.Agent{{Harness: adapters.Command.Name, Argv: []string{"/bin/sh", "-c", ":"}}},
	}, 0)
	h.addTasks(meta.Plan.Tasks)
	h.addItems()
	// Each item's builder has run the checks, and there is no merged result.
	if len(h.Items) > 0 {
		h.Final.Verify = nil
	}
	return h
}

func newTask(spec contracts.Task, index int) *Task {
	return &Task{Task: spec, Index: index, Refused: map[int]string{}, Voids: map[int]int{}}
}

// Suffix is the end of the flow's id. The ids of its gates and messages repeat it.
func (h *History) Suffix() string { return h.Meta.FlowID[strings.LastIndex(h.Meta.FlowID, "-")+1:] }

// Scheduled is false for a flow that is driven by hand.
func (h *History) Scheduled() bool { return h.hadSupervisor || !h.Meta.ByHand }

// Shared reports whether the tasks work in the user's own tree.
func (h *History) Shared() bool { return h.Meta.Plan.Workspace == contracts.Shared }

// Task returns the plan's task with a name, or nil.
func (h *History) Task(name string) *Task { return h.byName[name] }

// TaskOf returns the task that an entry is about, which may be Final, or nil.
func (h *History) TaskOf(e *contracts.FlowEntry) *Task {
	if e.Task == FinalName {
		return h.Final
	}
	return h.byName[e.Task]
}

// Names returns the tasks' names, in the plan's order.
func (h *History) Names() (names []string) {
	for _, t := range h.Tasks {
		names = append(names, t.Name)
	}
	return names
}

// FindTask is Task for a name that a user gave.
func (h *History) FindTask(name string) (*Task, error) {
	if t := h.byName[name]; t != nil {
		return t, nil
	}
	near := plaintext.Nearest(name, h.Names())
	if near != "" {
		return nil, contracts.Refusef("unknown task %q in %s; did you mean %s?", name, h.Meta.FlowID, near)
	}
	return nil, contracts.Refusef("unknown task %q; `delegate task list %s` shows the flow's tasks", plaintext.Cut(name, 80), h.Meta.FlowID)
}

// Has is false for Final, and for a task that a reset has abandoned.
func (h *History) Has(t *Task) bool { return h.byName[t.Name] == t }

// Attempt returns the attempt with a run's id, or nil.
func (h *History) Attempt(runID string) *Attempt { return h.byRun[runID] }

// Previous returns the attempt that a dispatch retries, or nil.
func (h *History) Previous(d *contracts.Dispatch) *Attempt {
	return h.byRun[contracts.Value(d.RetryOf)]
}

// Live returns the attempts whose results have not been recorded.
func (h *History) Live() []*Attempt { return slices.Clone(h.live) }

// IsCurrent reports whether the attempt can still decide its task.
func (h *History) IsCurrent(a *Attempt) bool {
	return a.Live() && a.Task.Decision == nil && h.Has(a.Task) && slices.Contains(a.Task.Round(), a)
}

// Winner returns the attempt whose work completed a task; nil if it was skipped or has not completed.
func (h *History) Winner(t *Task) *Attempt {
	if !t.Completed() {
		return nil
	}
	return h.byRun[t.Decision.RunID]
}

// Won reports whether the attempt's work is in the flow's result.
func (h *History) Won(a *Attempt) bool { return h.Has(a.Task) && h.Winner(a.Task) == a }

// Gate returns the gate with an id, or nil.
func (h *History) Gate(id string) *Gate {
	for _, g := range h.Gates {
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

// Earlier returns the attempts of the rounds before this one.
func (t *Task) Earlier() []*Attempt { return t.Attempts[:t.round] }

// Latest returns the last attempt of this round, or nil.
func (t *Task) Latest() *Attempt {
	if t.round == len(t.Attempts) {
		return nil
	}
	return t.Attempts[len(t.Attempts)-1]
}

// Completed reports whether the task's work has passed the merge gate, or was not needed.
func (t *Task) Completed() bool {
	return t.Decision != nil && t.Decision.State == contracts.TaskCompleted
}

// Distinct sorts paths in place, and leaves each once.
func Distinct(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Cancelled reports whether the flow has been told to stop.
func (h *History) Cancelled() bool { return h.cancelled }
