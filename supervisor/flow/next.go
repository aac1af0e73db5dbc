package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
)

// powers is what the process that asks for the next step can do.
type powers struct {
	// schedules is true only in the flow's supervisor and in a dry run. Anybody
	// may take the other steps.
	schedules bool
	// installed reports whether a CLI is there. Only a scheduler's PATH counts.
	installed func(harness string) bool
	// rehearsal skips nothing, since it cannot know what would change.
	rehearsal bool
}

// has takes another host to have every CLI, until an attempt there says otherwise.
func (p powers) has(t *task, harness string) bool {
	return !p.schedules || t.Host != "" || p.installed(harness)
}

// next returns the flow's next step, as the entry that records it, or nil when
// it can only wait. A dispatch lacks its run id, and a terminal entry its paths.
func (s *state) next(p powers) *contracts.FlowEntry {
	if s.terminal != nil {
		return nil
	}
	all := s.standings()
	for _, step := range []func(standings, powers) *contracts.FlowEntry{
		s.prepareReady, s.judge, s.stopUnwanted, s.failFast, s.dispatch, s.conclude,
	} {
		if e := step(all, p); e != nil {
			return e
		}
	}
	return nil
}

func marked(t *task, m contracts.Mark) *contracts.FlowEntry {
	return &contracts.FlowEntry{Step: contracts.Marked, Task: t.Name, Mark: &m}
}

// judge decides a task whose attempts have come to something.
func (s *state) judge(all standings, p powers) *contracts.FlowEntry {
	for _, t := range s.order {
		// A ready task can fail too, for want of its CLI.
		state := all[t.index].State
		troubled := state == contracts.TaskReady && p.schedules && (len(t.voids) > 0 || !p.has(t, t.Agents[0].Harness))
		if state != contracts.TaskDispatched && !troubled {
			continue
		}
		verdict := s.verdict(t, p)
		if verdict == nil {
			continue
		}
		if verdict.State != contracts.TaskCompleted && t.OnAllFailed == "gate" && !s.cancelled && !s.closed && verdict.Reason != contracts.OverBudget {
			question := fmt.Sprintf("No attempt at %s passed (%s). Answer with guidance for a new round, or reject to fail the task.", t.Name, plaintext.OneLine(verdict.Detail, 600))
			return s.openGate(t, contracts.Question{Question: question, Options: []string{}}, gateAllFailed)
		}
		verdict.Collateral = s.cancelled && verdict.State != contracts.TaskCompleted
		return marked(t, *verdict)
	}
	return nil
}

func (s *state) openGate(t *task, q contracts.Question, origin string) *contracts.FlowEntry {
	id, _ := journal.ParseID(s.meta.FlowID)
	return &contracts.FlowEntry{Step: contracts.GateOpened, Task: t.Name, Gate: &contracts.Gate{
		GateID: fmt.Sprintf("gate-%s-%d", id.Suffix, len(s.gates)+1), Task: t.Name, Question: q, Origin: origin,
	}}
}

// stopUnwanted cancels the attempts that can no longer matter.
func (s *state) stopUnwanted(standings, powers) *contracts.FlowEntry {
	for _, a := range s.live() {
		why := ""
		switch {
		case a.stopped():
		case s.cancelled:
			why = "the flow was cancelled"
		case a.task == s.final && a != s.final.latest():
			why = "the tasks changed, so the checks must run again"
		case a.task != s.final && !s.isCurrent(a):
			why = "its task was decided without it"
		}
		if why != "" {
			return &contracts.FlowEntry{Step: contracts.Stopping, RunID: a.RunID, Detail: why}
		}
	}
	return nil
}

// failFast gives up the tasks that only doomed tasks need.
func (s *state) failFast(all standings, _ powers) *contracts.FlowEntry {
	// What has been paid for is allowed to finish.
	if !s.scheduled() || s.cancelled || !slices.ContainsFunc(all, dead) || s.overBudget() != "" {
		return nil
	}
	for _, t := range slices.Backward(s.order) {
		if ended(all[t.index]) || len(t.dependents) == 0 || slices.ContainsFunc(t.dependents, func(d *task) bool { return !dead(all[d.index]) }) {
			continue
		}
		d := t.dependents[0]
		m := blocked(contracts.Dependency, "given up, for only %s needs it, and that cannot go ahead: %s", d.Name, plaintext.OneLine(all[d.index].Detail, 200))
		if all[t.index].State == contracts.TaskDispatched {
			m.State, m.Reason = contracts.TaskFailed, contracts.Cancelled
		}
		m.Collateral = true
		return marked(t, m)
	}
	return nil
}

// prepareReady opens a ready task's gate, or completes it if it can be skipped.
func (s *state) prepareReady(all standings, p powers) *contracts.FlowEntry {
	for _, t := range s.order {
		switch {
		case all[t.index].State != contracts.TaskReady:
		case t.Gate != nil && !slices.ContainsFunc(t.gates, func(g *gate) bool { return g.Origin == gateOfPlan }):
			return s.openGate(t, *t.Gate, gateOfPlan)
		case !p.rehearsal && s.skippable(t):
			return marked(t, contracts.Mark{State: contracts.TaskCompleted, Skipped: true, Detail: "nothing that it needs changed anything"})
		}
	}
	return nil
}

// dispatch starts the first attempt that is due, if there is room.
func (s *state) dispatch(all standings, p powers) *contracts.FlowEntry {
	if !p.schedules || len(s.live()) >= s.meta.Plan.Concurrency {
		return nil
	}
	for _, t := range s.order {
		if state := all[t.index].State; state != contracts.TaskReady && state != contracts.TaskDispatched {
			continue
		}
		// An earlier round's run may still be stopping, and its edits may be in the same tree.
		if slices.ContainsFunc(t.attempts[:t.round], (*attempt).live) {
			continue
		}
		for i := range t.Agents {
			if start := s.lane(t, i+1, p).start; start != nil {
				return dispatched(t, *start)
			}
		}
	}
	return nil
}

func dispatched(t *task, d contracts.Dispatch) *contracts.FlowEntry {
	// The attempts of one round all start from the same work.
	if first := t.latest(); first != nil {
		d.Without = first.Without
	} else {
		d.Without = t.failedNeeds()
	}
	return &contracts.FlowEntry{Step: contracts.Dispatched, Task: t.Name, Dispatch: &d}
}

func (t *task) failedNeeds() (names []string) {
	for _, need := range t.needs {
		if !need.completed() {
			names = append(names, need.Name)
		}
	}
	return names
}

// conclude runs the flow's own checks once its tasks are over, and then ends it.
func (s *state) conclude(all standings, p powers) *contracts.FlowEntry {
	if !p.schedules && !s.closed && !s.cancelled || len(s.live()) > 0 || slices.ContainsFunc(all, func(m contracts.Mark) bool { return !ended(m) }) {
		return nil
	}
	end := func(status contracts.Status, format string, args ...any) *contracts.FlowEntry {
		return &contracts.FlowEntry{Step: contracts.FlowEnded, Status: status, Detail: fmt.Sprintf(format, args...)}
	}
	checked := s.final.latest()
	switch unexcused := s.unexcused(); {
	case s.cancelled:
		return end(contracts.Abandoned, "the flow was cancelled")
	case len(unexcused) > 0:
		return end(contracts.Failed, "%s", describeFailures(unexcused, all))
	case len(s.final.Verify) == 0:
	case s.final.refused[1] != "" || s.final.voids[1] >= maxVoids:
		return end(contracts.Failed, "the checks on the merged result could not be started: %s", cmp.Or(s.final.refused[1], diedEachTime))
	case checked == nil:
		return dispatched(s.final, contracts.Dispatch{Harness: adapters.Command.Name, Candidate: 1})
	case checked.outcome.Status != contracts.Successful:
		return end(contracts.Failed, "on the merged result, %s", checked.outcome.StatusReason)
	case checked.outcome.Shortfall != nil:
		return end(contracts.Failed, "the run of the checks on the merged result is not accepted: %s", checked.outcome.Shortfall.Reason)
	}
	return end(contracts.Successful, "")
}

// describeFailures names the first causes, and only counts what followed from them.
func describeFailures(tasks []*task, all standings) string {
	const most = 3
	var causes []string
	for _, t := range tasks {
		if m := all[t.index]; len(causes) < most && !m.Collateral && m.Reason != contracts.Dependency {
			causes = append(causes, fmt.Sprintf("%s is %s (%s): %s", t.Name, m.State, m.Reason, plaintext.OneLine(m.Detail, 400)))
		}
	}
	if more := len(tasks) - len(causes); more > 0 {
		causes = append(causes, fmt.Sprintf("%d more did not complete", more))
	}
	return strings.Join(causes, "; ")
}
