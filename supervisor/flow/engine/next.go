package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// Scheduler is what the engine must know of the process that starts a flow's runs.
type Scheduler struct {
	// Installed reports whether a CLI is on that process's PATH.
	Installed func(harness string) bool
	// dryRun skips no task, since it cannot know what would change.
	dryRun bool
}

// canRun takes another host to have every CLI, until an attempt there says otherwise.
func (s *State) canRun(t *Task, harness string) bool {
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
	if s.End != nil {
		return Step{}
	}
	step := s.wait(now)
	if now.Before(s.retryAt) {
		return step
	}
	all := s.TaskStates()
	for _, rule := range []func(TaskStates) *contracts.FlowEntry{
		s.prepareReady, s.decideTask, s.stopUnwanted, s.failFast, s.dispatch, s.conclude,
	} {
		step.Entry = rule(all)
		if step.Entry != nil {
			break
		}
	}
	return step
}

func decided(t *Task, d contracts.Decision) *contracts.FlowEntry {
	return &contracts.FlowEntry{Step: contracts.Decided, Task: t.Name, Decision: &d}
}

func (s *State) gateOpened(t *Task, q contracts.Question, origin string) *contracts.FlowEntry {
	return &contracts.FlowEntry{Step: contracts.GateOpened, Task: t.Name, Gate: &contracts.Gate{
		GateID: fmt.Sprintf("gate-%s-%d", s.Suffix(), len(s.Gates)+1), Task: t.Name, Question: q, Origin: origin,
	}}
}

// prepareReady opens a ready task's gate, or completes it if it can be skipped.
func (s *State) prepareReady(all TaskStates) *contracts.FlowEntry {
	for _, t := range s.order {
		switch {
		case all[t.index].State != contracts.TaskReady:
		case t.Gate != nil && !slices.ContainsFunc(t.Gates, func(g *Gate) bool { return g.Origin == gateOfPlan }):
			return s.gateOpened(t, *t.Gate, gateOfPlan)
		case !contracts.Value(s.Scheduler).dryRun && s.skippable(t):
			const why = "nothing that it needs changed anything"
			return decided(t, contracts.Decision{State: contracts.TaskCompleted, Skipped: true, Detail: why})
		}
	}
	return nil
}

// decideTask decides the first task whose candidates have all come to an end.
func (s *State) decideTask(all TaskStates) *contracts.FlowEntry {
	for _, t := range s.order {
		// A ready task can fail too: its CLI is missing, or its runs never launch.
		ready := all[t.index].State == contracts.TaskReady && s.Scheduler != nil
		mayFail := ready && (len(t.voids) > 0 || !s.canRun(t, t.Agents[0].Harness))
		if all[t.index].State != contracts.TaskDispatched && !mayFail {
			continue
		}
		d := s.verdict(t)
		if d == nil {
			continue
		}
		passed := d.State == contracts.TaskCompleted
		if !passed && t.OnAllFailed == "gate" && !s.cancelled && !s.closed && d.Reason != contracts.OverBudget {
			question := fmt.Sprintf("No attempt at %s passed (%s). Answer with guidance for a new round, or reject to fail the task.",
				t.Name, plaintext.OneLine(d.Detail, 600))
			return s.gateOpened(t, contracts.Question{Question: question, Options: []string{}}, gateAllFailed)
		}
		d.Collateral = s.cancelled && !passed
		return decided(t, *d)
	}
	return nil
}

// stopUnwanted cancels the attempts that can no longer matter.
func (s *State) stopUnwanted(TaskStates) *contracts.FlowEntry {
	for _, a := range s.live {
		why := ""
		switch {
		case a.Stopping:
		case s.cancelled:
			why = "the flow was cancelled"
		case a.Task == s.Final && a != s.Final.Latest():
			why = "the tasks changed, so the checks must run again"
		case a.Task != s.Final && !s.IsCurrent(a):
			why = "its task was decided without it"
		}
		if why != "" {
			return &contracts.FlowEntry{Step: contracts.Stopping, RunID: a.RunID, Detail: why}
		}
	}
	return nil
}

// failFast gives up the tasks that only stuck tasks need.
func (s *State) failFast(all TaskStates) *contracts.FlowEntry {
	// Over budget, what has been paid for is allowed to finish.
	if !s.Scheduled() || s.cancelled || !slices.ContainsFunc(all, Stuck) || s.OverBudget() != "" {
		return nil
	}
	mayGoAhead := func(t *Task) bool { return !Stuck(all.Of(t)) }
	for _, t := range slices.Backward(s.order) {
		if !unfinished(all.Of(t)) || len(t.dependents) == 0 || slices.ContainsFunc(t.dependents, mayGoAhead) {
			continue
		}
		first := t.dependents[0]
		why := fmt.Sprintf("given up, for only %s needs it, and that cannot go ahead: %s",
			first.Name, plaintext.OneLine(all.Of(first).Detail, 200))
		d := blocked(contracts.Dependency, why)
		if all.Of(t).State == contracts.TaskDispatched {
			d = failed(contracts.Cancelled, why)
		}
		d.Collateral = true
		return decided(t, d)
	}
	return nil
}

// dispatch starts the first attempt that is due, if there is room.
func (s *State) dispatch(all TaskStates) *contracts.FlowEntry {
	if s.Scheduler == nil || len(s.live) >= s.Meta.Plan.Concurrency {
		return nil
	}
	for _, t := range s.order {
		// An earlier round's run may still be stopping, and its edits may be in the same tree.
		if !active(all.Of(t)) || slices.ContainsFunc(t.Attempts[:t.round], (*Attempt).Live) {
			continue
		}
		for i := range t.Agents {
			if start, _ := s.candidate(t, i+1); start != nil {
				return dispatched(t, start)
			}
		}
	}
	return nil
}

func dispatched(t *Task, d *contracts.Dispatch) *contracts.FlowEntry {
	d.Without = t.incompleteNeeds()
	// The attempts of one round all start from the same work.
	if t.Latest() != nil {
		d.Without = t.Latest().Without
	}
	return &contracts.FlowEntry{Step: contracts.Dispatched, Task: t.Name, Dispatch: d}
}

// conclude runs the flow's own checks once its tasks are over, and then ends it.
func (s *State) conclude(all TaskStates) *contracts.FlowEntry {
	if s.Scheduler == nil && !s.closed && !s.cancelled || len(s.live) > 0 || slices.ContainsFunc(all, unfinished) {
		return nil
	}
	end := func(status contracts.Status, why string) *contracts.FlowEntry {
		return &contracts.FlowEntry{Step: contracts.FlowEnded, Status: status, Detail: why}
	}
	checks := s.Final.Latest()
	unexcused := s.unexcused()
	switch {
	case s.cancelled:
		return end(contracts.Abandoned, "the flow was cancelled")
	case len(unexcused) > 0:
		return end(contracts.Failed, describeFailures(unexcused, all))
	case len(s.Final.Verify) == 0:
	case s.Final.cannotStart(1) != "":
		return end(contracts.Failed, "the checks on the merged result could not be started: "+s.Final.cannotStart(1))
	case checks == nil:
		return dispatched(s.Final, &contracts.Dispatch{Harness: s.Final.Agents[0].Harness, Candidate: 1})
	case checks.Result.Status != contracts.Successful:
		return end(contracts.Failed, "on the merged result, "+checks.Result.StatusReason)
	case checks.Result.Shortfall != nil:
		return end(contracts.Failed, "the run of the checks on the merged result is not accepted: "+checks.Result.Shortfall.Reason)
	}
	return end(contracts.Successful, "")
}

// describeFailures names the first causes, and only counts what followed from them.
func describeFailures(tasks []*Task, all TaskStates) string {
	const most = 3
	var causes []string
	for _, t := range tasks {
		d := all.Of(t)
		if len(causes) < most && !d.Collateral && d.Reason != contracts.Dependency {
			causes = append(causes, fmt.Sprintf("%s is %s (%s): %s", t.Name, d.State, d.Reason, plaintext.OneLine(d.Detail, 400)))
		}
	}
	if len(tasks) > len(causes) {
		causes = append(causes, fmt.Sprintf("%d more did not complete", len(tasks)-len(causes)))
	}
	return strings.Join(causes, "; ")
}
