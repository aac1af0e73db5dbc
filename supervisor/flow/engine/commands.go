package engine

import (
	"cmp"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine/fold"
)

// The methods in this file are a coordinator's commands. Each returns the entry
// that carries the command out, or nil if there is nothing to do, or a refusal.

// Cancel stops the flow. One that has ended keeps its status.
func (s *State) Cancel() (*contracts.FlowEntry, error) {
	if s.End != nil || s.Cancelled() {
		return nil, nil
	}
	return &contracts.FlowEntry{Step: contracts.FlowCancelled}, nil
}

// Close ends a flow that is driven by hand.
func (s *State) Close() (*contracts.FlowEntry, error) {
	switch {
	case s.End != nil || s.Closed:
		return nil, nil
	case s.Scheduled():
		return nil, contracts.Refusef("the scheduler has %s, and ends it by itself; `delegate cancel %[1]s` stops it early", s.Meta.FlowID)
	}
	return &contracts.FlowEntry{Step: contracts.FlowClosed}, s.MustBeIdle("close")
}

// Resume takes back a cancel, a close that cut tasks short, or a stop at a limit, a login or `until`.
func (s *State) Resume() (*contracts.FlowEntry, error) {
	checks := contracts.Value(contracts.Value(s.Final.Latest()).Result)
	if s.Discarded || !s.CutShort() && checks.Status != contracts.Abandoned {
		return nil, nil
	}
	return &contracts.FlowEntry{Step: contracts.FlowResumed}, nil
}

// Retry reopens a task, and with it all that it blocked.
func (s *State) Retry(name string) (*contracts.FlowEntry, error) {
	t, err := s.FindTask(name)
	if err != nil {
		return nil, err
	}
	d := s.TaskStates().Of(t)
	switch {
	case !fold.Stuck(d):
		return nil, contracts.Refusef("%s is %s; only a task that has failed or is blocked can be retried", name, fold.Describe(d))
	case !retriable(d):
		return nil, contracts.Refusef("%s is blocked only because %s; retry the task that failed", name, d.Detail)
	case s.OverBudget() != "":
		return nil, contracts.Refusef("%s cannot be retried: %s; start a new flow", name, s.OverBudget())
	}
	return reopened(t, true), nil
}

// reopened begins a new round. If that is afresh after an ownership conflict, it starts from the winner's work.
func reopened(t *fold.Task, afresh bool) *contracts.FlowEntry {
	e := &contracts.FlowEntry{Step: contracts.Reopened, Task: t.Name}
	if winner := contracts.Value(t.Decision).With; winner != "" && afresh {
		e.Again = &contracts.Again{Cause: contracts.ForOwners, Keep: contracts.KeepNothing, Needs: []string{winner}}
	}
	return e
}

func retriable(d contracts.Decision) bool {
	return fold.Stuck(d) && (d.Reason != contracts.Dependency || d.ByHand)
}

// RetryItem reopens the task on which an item failed.
func (s *State) RetryItem(it *fold.Item) (*contracts.FlowEntry, error) {
	all := s.TaskStates()
	first := slices.IndexFunc(it.Tasks, func(t *fold.Task) bool { return retriable(all.Of(t)) })
	if first < 0 {
		return nil, contracts.Refusef("no task of %s has failed; `delegate work --resume %[1]s TEXT` sends it back", s.ShortID(it))
	}
	return s.Retry(it.Tasks[first].Name)
}

// RetryChecks repeats the checks on the merged result, and no task. They may have
// failed for a cause outside the tree, such as a server that was down.
func (s *State) RetryChecks() (*contracts.FlowEntry, error) {
	tried := s.Final.Latest() != nil || s.Final.Refused[1] != "" || s.Final.Voids[1] > 0
	if contracts.Value(s.End).Status != contracts.Failed || !tried {
		return nil, contracts.Refusef("%s did not end on failed checks of its merged result; "+
			"name the task to retry, from `delegate task list %[1]s`", s.Meta.FlowID)
	}
	return &contracts.FlowEntry{Step: contracts.Reopened, Task: fold.FinalName}, nil
}

// UpdateTask sets a task's state by hand.
func (s *State) UpdateTask(name string, state contracts.TaskState, reason string) (*contracts.FlowEntry, error) {
	t, err := s.FindTask(name)
	if err != nil {
		return nil, err
	}
	e := decided(t, contracts.Decision{State: state, Reason: reason, Detail: reason, ByHand: true})
	switch {
	case state == contracts.TaskPending:
		e = &contracts.FlowEntry{Step: contracts.Reopened, Task: t.Name, Detail: reason}
	case state != contracts.TaskBlocked && state != contracts.TaskFailed:
		return nil, contracts.Refusef("--state is %q; use pending, blocked or failed, since only a run's result completes a task", state)
	case strings.TrimSpace(reason) == "":
		return nil, contracts.Refusef("say why the task is %s, with --reason TEXT", state)
	}
	if err := s.MustBeUnfinished("update a task"); err != nil {
		return nil, err
	}
	return e, mustBeUnused(t)
}

// OpenGate holds a task that has not started.
func (s *State) OpenGate(name string, q contracts.Question) (*contracts.FlowEntry, error) {
	t, err := s.FindTask(name)
	if err != nil {
		return nil, err
	}
	if err := s.MustBeUnfinished("open a gate"); err != nil {
		return nil, err
	}
	if t.Latest() != nil || t.Completed() {
		return nil, contracts.Refusef("%s has started already, and a gate only holds a task that has not", name)
	}
	q.Options = append([]string{}, q.Options...)
	return s.gateOpened(t, q, fold.GateByHand), nil
}

// ResolveGate answers a gate, or with reject fails its task. Repeating the same answer is harmless.
func (s *State) ResolveGate(g *fold.Gate, resolution string, reject bool) (_ *contracts.FlowEntry, err error) {
	if !reject {
		if resolution, err = PickOption(g.Options, resolution); err != nil {
			return nil, err
		}
	}
	id := g.GateID
	ended := s.MustBeUnfinished("resolve a gate")
	switch {
	case !g.Open() && g.Rejected == reject && contracts.Value(g.Resolution) == resolution:
		return nil, nil
	case g.Rejected && (s.Scheduled() || ended != nil):
		return nil, contracts.Refusef("%s has been rejected already; %s asks again", id, s.Command("retry", g.Task))
	case g.Rejected:
		return nil, contracts.Refusef("%s has been rejected already; `delegate task update %s %s --state pending` asks again",
			id, s.Meta.FlowID, g.Task)
	case !g.Open():
		return nil, contracts.Refusef("%s has been answered already, with %q", id, plaintext.Cut(*g.Resolution, 200))
	case s.Task(g.Task) == nil || !slices.Contains(s.Task(g.Task).Gates, g):
		return nil, contracts.Refusef("%s belongs to a task that was abandoned by a reset", id)
	}
	answer := &contracts.Gate{GateID: id, Task: g.Task, Resolution: contracts.OrNull(resolution), Rejected: reject}
	return &contracts.FlowEntry{Step: contracts.GateResolved, Gate: answer}, ended
}

// PickOption returns the option that an answer means, or with no options the answer.
func PickOption(options []string, answer string) (string, error) {
	if len(options) == 0 || slices.Contains(options, answer) {
		return answer, nil
	}
	for _, option := range options {
		if strings.EqualFold(option, strings.TrimSpace(answer)) {
			return option, nil
		}
	}
	return "", contracts.Refusef("%q is not one of the options; answer with one of: %s",
		plaintext.Cut(answer, 80), plaintext.OneLine(strings.Join(options, ", "), 400))
}

// StartByHand starts a task that is ready, or tries one again: afresh after the
// run retryOf, or in the session of the run resume. The last entry is the dispatch.
func (s *State) StartByHand(t *fold.Task, retryOf, resume string) (entries []contracts.FlowEntry, err error) {
	all := s.TaskStates()
	state := all.Of(t)
	d := &contracts.Dispatch{Harness: t.Agents[0].Harness, Candidate: 1, RetryOf: t.LastRun(1), Without: t.IncompleteNeeds()}
	d.Agent = t.Agents[0].Name
	last := s.Previous(d)
	named := cmp.Or(retryOf, resume)
	// A retry undoes what the task's own attempt made of it, or a "failed" that was set by hand.
	undoable := fold.Stuck(state) && (!state.ByHand || state.State == contracts.TaskFailed) || resume != "" && t.Completed()
	reopens := named != "" && t.Decision != nil && undoable
	met, _ := t.NeedsMet(all)
	held := slices.ContainsFunc(t.Gates, func(g *fold.Gate) bool { return g.Open() || g.Rejected })
	switch {
	case last == nil && named != "":
		return nil, contracts.Refusef("%s has had no attempt, so there is nothing to retry; drop --retry-of or --resume", t.Name)
	case named != "" && (named != last.RunID || resume != "" && resume != last.RunID):
		return nil, contracts.Refusef("%s is not the latest attempt at %s, which is %s; name that one",
			plaintext.OneLine(named, 80), t.Name, last.RunID)
	case last != nil && named == "" && (state.State == contracts.TaskReady || fold.Stuck(state) && t.Decision != nil):
		return nil, contracts.Refusef("%s has been tried already and is %s; a new attempt needs --retry-of %s",
			t.Name, fold.Describe(state), last.RunID)
	case state.State == contracts.TaskPending || reopens && !met:
		return nil, contracts.Refusef("%s is not ready: it needs %s first", t.Name, List(d.Without, ""))
	case state.State != contracts.TaskReady && !reopens || last != nil && last.Live() || held:
		return nil, contracts.Refusef("%s is not ready: it is %s", t.Name, fold.Describe(state))
	case s.OverBudget() != "":
		return nil, contracts.Refusef("%s cannot be started: %s; start a new flow", t.Name, s.OverBudget())
	case reopens:
		entries = append(entries, *reopened(t, resume == ""))
	}
	if resume != "" {
		changed := s.ChangedSince(last)
		if len(changed) > 0 {
			return nil, contracts.Refusef("%s cannot be resumed: it built on %s, whose work has changed since; start afresh with "+
				"`delegate start --flow %s --task-id %s --retry-of %[1]s`", last.RunID, List(changed, ""), s.Meta.FlowID, t.Name)
		}
		d.Agent, d.Harness, d.Without = last.Agent, last.Harness, last.Without
		d.InPlace, d.Resumed = true, true
	}
	return append(entries, contracts.FlowEntry{Step: contracts.Dispatched, Task: t.Name, Dispatch: d}), mustBeUnused(t)
}

// mustBeUnused refuses to take back work that another task has built on.
func mustBeUnused(t *fold.Task) error {
	for _, d := range t.Dependents {
		if t.Completed() && d.BuiltOnNeeds() {
			return contracts.Refusef("%s has completed, and %s has built on its work; set that to pending first, or add a new task",
				t.Name, d.Name)
		}
	}
	return nil
}

// MustBeUnfinished refuses an act on a flow that has ended, or is ending.
func (s *State) MustBeUnfinished(act string) error {
	if s.End != nil || s.Closed || s.Cancelled() {
		return contracts.Refusef("cannot %s: %s has ended; %s", act, s.Meta.FlowID, s.HowToGoOn())
	}
	return nil
}

// MustBeIdle refuses an act on a flow that has live runs.
func (s *State) MustBeIdle(act string) error {
	if len(s.Live()) > 0 {
		return contracts.Refusef("cannot %s %s while it has live runs, such as %s; "+
			"wait for them, or stop that one with `delegate cancel %[3]s`", act, s.Meta.FlowID, s.Live()[0].RunID)
	}
	return nil
}

// Command spells a command that hands the flow to the scheduler, so that it works when typed.
func (s *State) Command(verb string, args ...string) string {
	if !s.Scheduled() {
		args = append(args, "--live")
	}
	return "`" + strings.Join(append([]string{"delegate flow", verb, s.Meta.FlowID}, args...), " ") + "`"
}

// HowToGoOn is the remedy for a flow that has ended.
func (s *State) HowToGoOn() string {
	const otherwise = "start a new flow"
	first := slices.IndexFunc(s.TaskStates(), retriable)
	switch {
	case s.Discarded || s.OverBudget() != "" || contracts.Value(s.End).Status == contracts.Successful:
	case s.CutShort():
		return "go on with " + s.Command("resume") + ", or " + otherwise
	case first >= 0:
		return "reopen it with " + s.Command("retry", s.Tasks[first].Name) + ", or " + otherwise
	case s.End != nil && s.Final.Latest() != nil:
		return "repeat its checks with " + s.Command("retry") + ", or " + otherwise
	}
	return otherwise
}

// Continue is a person's or a landing's command to do a task again. A live attempt at it is interrupted.
func (s *State) Continue(t *fold.Task, g contracts.Again) (*contracts.FlowEntry, error) {
	id := s.Meta.FlowID
	g.Keep = contracts.KeepSession
	edit := g.Cause == contracts.ForEdit
	if edit && t.IsBuilder() {
		g.Candidate = contracts.Value(s.Version(t.ItemOf())).Candidate
	}
	switch {
	case s.Meta.Outdated():
		return nil, contracts.Refusef("%s was made by an earlier release, which cannot steer; send it mail with `delegate send`", id)
	case !s.Scheduled():
		return nil, contracts.Refusef("%s is driven by hand; cancel the run, and go on with `delegate start --resume RUN_ID`", id)
	case t == s.Final || !s.Has(t) || t.Agents[0].Prompt == "" && !edit:
		return nil, contracts.Refusef("%s is a command, with no agent to tell; %s runs it again", t.Name, s.Command("retry", t.Name))
	case s.Cancelled() && s.End == nil:
		return nil, contracts.Refusef("%s is being cancelled; try again after `delegate wait %[1]s`", id)
	case g.Budget == nil && s.OverBudget() != "" && !edit:
		return nil, contracts.Refusef("it cannot go on: %s; give a higher one with `delegate work --resume ID TEXT --budget N`",
			s.OverBudget())
	}
	return again(t, &g), nil
}

// CancelItem stops an item, and no other. Its work stays.
func (s *State) CancelItem(it *fold.Item) (entries []contracts.FlowEntry) {
	all := s.TaskStates()
	for _, t := range it.Tasks {
		if it.End == nil && fold.Unfinished(all.Of(t)) {
			entries = append(entries, *decided(t, fold.Failed(contracts.Cancelled, "it was cancelled")))
		}
	}
	return entries
}
