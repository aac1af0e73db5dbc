package flow

import (
	"fmt"
	"slices"

	"delegate/contracts"
)

// standings holds each task's state, by its index. What is not a decision in the
// journal is derived, so that it lifts by itself when its cause does.
type standings []contracts.Mark

// dead reports whether a task will not complete unless someone steps in.
func dead(m contracts.Mark) bool {
	return m.State == contracts.TaskFailed || m.State == contracts.TaskBlocked && !atGate(m)
}

func atGate(m contracts.Mark) bool {
	return m.State == contracts.TaskBlocked && m.Reason == contracts.AtGate && !m.ByHand
}

func ended(m contracts.Mark) bool { return m.State == contracts.TaskCompleted || dead(m) }

func blocked(reason, format string, args ...any) contracts.Mark {
	return contracts.Mark{State: contracts.TaskBlocked, Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

func (s *state) standings() standings {
	all, spent := make(standings, len(s.tasks)), s.overBudget()
	anyDead := false
	for _, t := range s.order {
		all[t.index] = s.standing(t, all, spent, anyDead)
		anyDead = anyDead || dead(all[t.index])
	}
	return all
}

// standing is the table of task states in contracts/flow.md. The first row that holds decides.
func (s *state) standing(t *task, all standings, spent string, anyDead bool) contracts.Mark {
	if t.mark != nil {
		return *t.mark
	}
	var held *gate
	for _, g := range t.gates {
		if g.Rejected {
			return contracts.Mark{State: contracts.TaskFailed, Reason: contracts.AtGate, Detail: rejection(g)}
		} else if g.open() && held == nil {
			held = g
		}
	}
	underway := len(t.current()) > 0 || len(t.refused) > 0
	met, doom := t.unmet == 0, (*task)(nil)
	if !met && anyDead {
		met, doom = t.needsMet(all)
	}
	switch {
	case underway && held == nil:
		return contracts.Mark{State: contracts.TaskDispatched}
	case doom != nil && all[doom.index].Reason == contracts.OverBudget:
		return blocked(contracts.OverBudget, "%s", spent)
	case doom != nil:
		return blocked(contracts.Dependency, "it needs %s, which is %s", doom.Name, all[doom.index].State)
	case s.cancelled:
		return blocked(contracts.Cancelled, "the flow was cancelled first")
	case s.closed:
		return blocked(contracts.Cancelled, "the flow was closed first")
	case met && spent != "" && !s.skippable(t):
		return blocked(contracts.OverBudget, "%s", spent)
	case held != nil:
		return blocked(contracts.AtGate, "%s asks: %s", held.GateID, held.Question.Question)
	case !met:
		return contracts.Mark{State: contracts.TaskPending}
	}
	return contracts.Mark{State: contracts.TaskReady}
}

func rejection(g *gate) string {
	detail := g.GateID + " was rejected"
	if said := contracts.Value(g.Resolution); said != "" {
		detail += ": " + said
	}
	return detail
}

// needsMet reports whether t may start, or names the need for which it never can.
func (t *task) needsMet(all standings) (met bool, doom *task) {
	completed, waiting := 0, 0
	for _, need := range t.needs {
		switch m := all[need.index]; {
		case m.State == contracts.TaskCompleted:
			completed++
		case !dead(m):
			waiting++
		// The need that failed says more than one that was stopped for it.
		case doom == nil || all[doom.index].Collateral:
			doom = need
		}
	}
	if t.FanIn == contracts.CollectAll && (waiting > 0 || completed > 0) {
		doom = nil
	}
	return doom == nil && waiting == 0, doom
}

// skippable reports whether all that t needs has measurably changed nothing.
func (s *state) skippable(t *task) bool {
	if !t.SkipIfUnchanged || t.unmet > 0 {
		return false
	}
	return !slices.ContainsFunc(s.ancestors(t, nil), func(earlier *task) bool {
		won := s.winner(earlier)
		return won != nil && (!won.outcome.Measured || len(won.outcome.Paths) > 0)
	})
}

// waiting reports whether only gates remain.
func (s *state) waiting(all standings) bool {
	busy := slices.ContainsFunc(all, func(m contracts.Mark) bool {
		return m.State == contracts.TaskReady || m.State == contracts.TaskDispatched
	})
	return s.terminal == nil && !busy && slices.ContainsFunc(all, atGate) && len(s.live()) == 0
}

// unexcused returns the tasks that did not complete, apart from those whose
// failure a collect-all has absorbed on every way forward.
func (s *state) unexcused() (tasks []*task) {
	excused := make([]bool, len(s.tasks))
	for _, t := range slices.Backward(s.order) {
		excused[t.index] = t.completed() ||
			len(t.dependents) > 0 && !slices.ContainsFunc(t.dependents, func(d *task) bool {
				return !excused[d.index] || d.completed() && d.FanIn != contracts.CollectAll
			})
	}
	for _, t := range s.order {
		if !excused[t.index] {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

// changedSince names the tasks whose work is no longer what an attempt began with.
func (s *state) changedSince(a *attempt) (names []string) {
	later := s.attempts[slices.Index(s.attempts, a):]
	for _, earlier := range s.ancestors(a.task, nil) {
		if slices.Contains(later, s.winner(earlier)) {
			names = append(names, earlier.Name)
		}
	}
	for _, need := range a.task.needs {
		if need.completed() == slices.Contains(a.Without, need.Name) {
			names = append(names, need.Name)
		}
	}
	return distinct(names)
}

// outdatedBy returns the tasks that must be done again if t completes: the
// collectors that went on without it, or without a task that it was holding up,
// and all that was built on those.
func (s *state) outdatedBy(t *task) (stale []*task) {
	if !s.absorbed {
		return nil
	}
	all, due := s.standings(), map[*task]bool{t: true}
	for _, d := range s.order {
		for _, need := range d.needs {
			if !due[need] || due[d] {
				continue
			}
			lacked := slices.Contains(contracts.Value(d.latest()).Without, need.Name)
			if d.builtOnNeeds() && (lacked || need != t && need.completed()) {
				stale, due[d] = append(stale, d), true
			} else if !d.builtOnNeeds() && !dead(all[d.index]) {
				due[d] = true
			}
		}
	}
	return stale
}

// builtOnNeeds reports whether t has completed, or is under way.
func (t *task) builtOnNeeds() bool { return t.completed() || t.mark == nil && t.latest() != nil }
