package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine/fold"
)

// Scheduler is what the engine must know of the process that starts a flow's runs.
type Scheduler struct {
	// Installed reports whether a CLI is on that process's PATH.
	Installed func(harness string) bool
	// dryRun skips no task, since it cannot know what would change.
	dryRun bool
}

// canRun takes another host to have every CLI, until an attempt there says otherwise.
func (s *State) canRun(t *fold.Task, harness string) bool {
	return s.Scheduler == nil || t.Host != "" || s.Scheduler.Installed(harness)
}

// Step is what a flow does next.
type Step struct {
	// Entry records the step, or is nil if the flow can only wait. A dispatch
	// lacks its run's id, and the flow's end its paths.
	Entry *contracts.FlowEntry
	// Jobs should be going on while the flow waits.
	Jobs []Job
	// WakeAt is when to ask again although nothing has happened. Zero is never.
	WakeAt time.Time
}

// Next returns the flow's next step. It changes nothing.
func Next(s *State, now time.Time) Step {
	step := s.Wait(now)
	if s.End != nil || now.Before(s.retryAt) {
		return step
	}
	if step.Entry = s.noteTime(now); step.Entry != nil {
		return step
	}
	all := s.TaskStates()
	for _, rule := range []func(fold.TaskStates, time.Time) *contracts.FlowEntry{
		s.prepareReady, s.decideTask, s.stopUnwanted, s.failFast, s.endItem, s.dispatch, s.conclude,
	} {
		step.Entry = rule(all, now)
		if step.Entry != nil {
			break
		}
	}
	return step
}

func decided(t *fold.Task, d contracts.Decision) *contracts.FlowEntry {
	return &contracts.FlowEntry{Step: contracts.Decided, Task: t.Name, Decision: &d}
}

func (s *State) gateOpened(t *fold.Task, q contracts.Question, origin string) *contracts.FlowEntry {
	return &contracts.FlowEntry{Step: contracts.GateOpened, Task: t.Name, Gate: &contracts.Gate{
		GateID: fmt.Sprintf("gate-%s-%d", s.Suffix(), len(s.Gates)+1), Task: t.Name, Question: q, Origin: origin,
	}}
}

// prepareReady decides a ready task that needs no run, or else opens its gate.
func (s *State) prepareReady(all fold.TaskStates, _ time.Time) *contracts.FlowEntry {
	for _, t := range s.Order {
		if all.Of(t).State != contracts.TaskReady {
			continue
		}
		asks := t.Gate != nil && !slices.ContainsFunc(t.Gates, func(g *fold.Gate) bool { return g.Origin == fold.GateOfPlan })
		// A gate is asked even if nothing changed, but not on a branch that is not taken.
		if !contracts.Value(s.Scheduler).dryRun && (!asks || t.When != nil) {
			if d := s.WithoutRun(t); d != nil {
				return decided(t, *d)
			}
		}
		if asks {
			return s.gateOpened(t, *t.Gate, fold.GateOfPlan)
		}
	}
	return nil
}

// decideTask takes the first task with an attempt that must be repeated, or whose candidates have all come to an end.
func (s *State) decideTask(all fold.TaskStates, now time.Time) *contracts.FlowEntry {
	for _, t := range s.Order {
		// A ready task can stop too: its CLI is missing or out of use, its runs never launch, or the time is up.
		ready := all.Of(t).State == contracts.TaskReady && s.Scheduler != nil
		mayStop := ready && (len(t.Voids)+len(s.Outages) > 0 || s.TimeUp || !s.canRun(t, t.Agents[0].Harness))
		if all.Of(t).State != contracts.TaskDispatched && !mayStop {
			continue
		}
		d := s.verdict(t, now)
		if d != nil {
			if e := s.afterVerdict(t, *d, all, now); e != nil {
				return e
			}
			continue
		}
		for _, n := range t.InRace() {
			// Only a scheduler knows which fallbacks are installed. An outage cannot wait, or the next command could hide it.
			if g := s.candidate(t, n, now).again; g != nil && (s.Scheduler != nil || g.Outage != nil) {
				return again(t, g)
			}
		}
	}
	return nil
}

// afterVerdict returns the step that a task's verdict leads to, if any can be taken yet.
func (s *State) afterVerdict(t *fold.Task, d contracts.Decision, all fold.TaskStates, now time.Time) *contracts.FlowEntry {
	passed := d.State == contracts.TaskCompleted
	goesOn := s.Scheduled() && !s.Cancelled() && !s.Closed && d.Reason != contracts.OverBudget && !fold.IsPause(d)
	switch {
	case passed && t.Reviews != "":
		return s.afterReview(s.Attempt(d.RunID), all, now)
	case d.With != "" && goesOn && s.mayRepeat(t, 0, contracts.ForOwners):
		return again(t, &contracts.Again{Cause: contracts.ForOwners, Keep: contracts.KeepNothing, Needs: []string{d.With}})
	case !passed && t.OnAllFailed == "gate" && !s.Cancelled() && !s.Closed && d.Reason != contracts.OverBudget && !fold.IsPause(d):
		question := fmt.Sprintf("No attempt at %s passed (%s). Answer with guidance for a new round, or reject to fail the task.",
			t.Name, plaintext.OneLine(d.Detail, 600))
		return s.gateOpened(t, contracts.Question{Question: question, Options: []string{}}, fold.GateAllFailed)
	}
	d.Collateral = d.Collateral || s.Cancelled() && !passed
	return decided(t, d)
}

// stopUnwanted cancels the attempts that can no longer matter.
func (s *State) stopUnwanted(fold.TaskStates, time.Time) *contracts.FlowEntry {
	for _, a := range s.Live() {
		why := ""
		switch {
		case a.Stopping:
		case s.Cancelled():
			why = "the flow was cancelled"
		case a.Task == s.Final && a != s.Final.Latest():
			why = "the tasks changed, so the checks must run again"
		case a.Task != s.Final && !s.IsCurrent(a):
			why = "its task was decided without it"
		case len(a.Task.Since(a, a.Candidate)) > 0:
			why = "it was steered"
		}
		if why != "" {
			return &contracts.FlowEntry{Step: contracts.Stopping, RunID: a.RunID, Detail: why}
		}
	}
	return nil
}

// failFast gives up the tasks that only stuck tasks need.
func (s *State) failFast(all fold.TaskStates, _ time.Time) *contracts.FlowEntry {
	// Over budget, what has been paid for is allowed to finish.
	if !s.Scheduled() || s.Cancelled() || s.TimeUp && !s.UntilLifted || !slices.ContainsFunc(all, fold.Stuck) || s.OverBudget() != "" {
		return nil
	}
	mayGoAhead := func(t *fold.Task) bool { return !fold.Stuck(all.Of(t)) }
	for _, t := range slices.Backward(s.Order) {
		if !fold.Unfinished(all.Of(t)) || len(t.Dependents) == 0 || slices.ContainsFunc(t.Dependents, mayGoAhead) {
			continue
		}
		first := t.Dependents[0]
		why := fmt.Sprintf("given up, for only %s needs it, and that cannot go ahead: %s",
			first.Name, plaintext.OneLine(all.Of(first).Detail, 200))
		d := fold.Blocked(contracts.Dependency, why)
		if all.Of(t).State == contracts.TaskDispatched {
			d = fold.Failed(contracts.Cancelled, why)
		}
		d.Collateral = true
		return decided(t, d)
	}
	return nil
}

// dispatch starts the first attempt that is due, if there is room. Items that have begun go before new ones.
func (s *State) dispatch(all fold.TaskStates, now time.Time) *contracts.FlowEntry {
	if s.Scheduler == nil || len(s.Items) == 0 && len(s.Live()) >= s.Meta.Plan.Concurrency {
		return nil
	}
	// Spaces must not be made faster than they go.
	if len(s.Releasing) > s.Meta.Plan.Concurrency {
		return nil
	}
	busy := s.busyItems()
	var first *contracts.FlowEntry
	for _, t := range s.Order {
		// An earlier round's run may still be stopping, and its edits may be in the same tree.
		if !fold.Active(all.Of(t)) || slices.ContainsFunc(t.Earlier(), (*fold.Attempt).Live) || slices.Contains(s.Releasing, t) {
			continue
		}
		it := t.ItemOf()
		isNew := it != nil && !it.Began
		if isNew && first != nil || it != nil && (it.Releasing() || !busy[it] && len(busy) >= s.Meta.Plan.Concurrency) {
			continue
		}
		for _, n := range t.InRace() {
			start := s.candidate(t, n, now).start
			if start == nil || !s.assignHost(t, start, now) {
				continue
			}
			if !isNew {
				return s.dispatched(t, start)
			} else if first == nil {
				first = s.dispatched(t, start)
			}
		}
	}
	return first
}

func (s *State) dispatched(t *fold.Task, d *contracts.Dispatch) *contracts.FlowEntry {
	d.Without = t.IncompleteNeeds()
	// The attempts of one round all start from the same work.
	if t.Latest() != nil {
		d.Without, d.Base, d.Repos = t.Latest().Without, t.Latest().Base, t.Latest().Repos
	}
	for _, need := range t.Needed {
		if won := s.Winner(need); won != nil && !slices.Contains(d.Without, need.Name) {
			d.Inputs = append(d.Inputs, won.RunID)
			if d.Base == "" {
				d.Base, d.Repos = won.Base, won.Repos
			}
		}
	}
	return &contracts.FlowEntry{Step: contracts.Dispatched, Task: t.Name, Dispatch: d}
}

// conclude runs the flow's own checks once its tasks are over, and then ends it.
func (s *State) conclude(all fold.TaskStates, _ time.Time) *contracts.FlowEntry {
	if s.Scheduler == nil && !s.Closed && !s.Cancelled() || len(s.Live()) > 0 || slices.ContainsFunc(all, fold.Unfinished) {
		return nil
	}
	end := func(status contracts.Status, why string) *contracts.FlowEntry {
		return &contracts.FlowEntry{Step: contracts.FlowEnded, Status: status, Detail: why}
	}
	checks := s.Final.Latest()
	unexcused := s.Unexcused()
	switch {
	case s.Cancelled():
		return end(contracts.Abandoned, "the flow was cancelled")
	case len(s.Releasing) > 0 || slices.ContainsFunc(s.Items, func(it *fold.Item) bool { return it.Releasing() }):
		return nil
	case len(s.Items) > 0 && s.describeItems() != "":
		return end(contracts.Failed, s.describeItems())
	case len(unexcused) > 0:
		return end(contracts.Failed, describeFailures(unexcused, all))
	case len(s.Final.Verify) == 0:
	case cannotStart(s.Final, 1) != "":
		return end(contracts.Failed, "the checks on the merged result could not be started: "+cannotStart(s.Final, 1))
	case checks == nil:
		return s.dispatched(s.Final, &contracts.Dispatch{Harness: s.Final.Agents[0].Harness, Candidate: 1})
	case checks.Result.Status != contracts.Successful:
		return end(contracts.Failed, "on the merged result, "+checks.Result.StatusReason)
	case checks.Result.Shortfall != nil:
		return end(contracts.Failed, "the run of the checks on the merged result is not accepted: "+checks.Result.Shortfall.Reason)
	}
	return end(contracts.Successful, "")
}

// describeFailures names the first causes, and only counts what followed from them.
func describeFailures(tasks []*fold.Task, all fold.TaskStates) string {
	const most = 3
	var causes []string
	for _, t := range tasks {
		d := all.Of(t)
		if len(causes) < most && (!d.Collateral || fold.IsPause(d)) && d.Reason != contracts.Dependency {
			causes = append(causes, fmt.Sprintf("%s is %s (%s): %s", t.Name, d.State, d.Reason, plaintext.OneLine(d.Detail, 400)))
		}
	}
	if len(tasks) > len(causes) {
		causes = append(causes, fmt.Sprintf("%d more did not complete", len(tasks)-len(causes)))
	}
	return strings.Join(causes, "; ")
}
