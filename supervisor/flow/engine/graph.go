package engine

import (
	"slices"

	"delegate/contracts"
)

// inDependencyOrder sorts tasks so that each follows its needs, and otherwise
// keeps the plan's order.
func inDependencyOrder(tasks []*Task) (order []*Task) {
	waiting := map[*Task]int{}
	for _, t := range tasks {
		waiting[t] = len(t.Needed)
	}
	for first := 0; first < len(tasks); {
		t := tasks[first]
		if waiting[t] != 0 {
			first++
			continue
		}
		order = append(order, t)
		waiting[t] = -1
		for _, dependent := range t.dependents {
			waiting[dependent]--
			if waiting[dependent] == 0 {
				first = min(first, dependent.index)
			}
		}
	}
	return order
}

func (t *Task) incompleteNeeds() (names []string) {
	for _, need := range t.Needed {
		if !need.Completed() {
			names = append(names, need.Name)
		}
	}
	return names
}

// Ancestors returns the completed tasks whose work t starts from, in dependency
// order. The way to them leads only through completed tasks, since whatever lies
// behind a failed one may or may not have finished yet.
func (s *State) Ancestors(t *Task, without []string) (found []*Task) {
	reached := make([]bool, len(s.Tasks))
	var visit func(t *Task, without []string)
	visit = func(t *Task, without []string) {
		for _, need := range t.Needed {
			if !reached[need.index] && need.Completed() && !slices.Contains(without, need.Name) {
				reached[need.index] = true
				visit(need, contracts.Value(s.Winner(need)).Without)
			}
		}
	}
	visit(t, without)
	for _, other := range s.order {
		if reached[other.index] || t == s.Final && other.Completed() {
			found = append(found, other)
		}
	}
	return found
}

// unexcused returns the tasks that did not complete, apart from those that a
// collect-all has done without on every way forward. Nothing does without a review.
func (s *State) unexcused() []*Task {
	excused := make([]bool, len(s.Tasks))
	insists := func(d *Task) bool { return !excused[d.index] || d.Completed() && d.FanIn != contracts.CollectAll }
	for _, t := range slices.Backward(s.order) {
		excused[t.index] = t.Completed() || t.Reviews == "" && len(t.dependents) > 0 && !slices.ContainsFunc(t.dependents, insists)
	}
	return slices.DeleteFunc(slices.Clone(s.order), func(t *Task) bool { return excused[t.index] })
}

// changedSince names the tasks whose work is no longer what an attempt began with.
func (s *State) changedSince(a *Attempt) (names []string) {
	later := s.Attempts[slices.Index(s.Attempts, a):]
	for _, earlier := range s.Ancestors(a.Task, nil) {
		if slices.Contains(later, s.Winner(earlier)) {
			names = append(names, earlier.Name)
		}
	}
	for _, need := range a.Task.Needed {
		if need.Completed() == slices.Contains(a.Without, need.Name) {
			names = append(names, need.Name)
		}
	}
	return Distinct(names)
}

// outdatedBy returns the tasks that must be done again if t completes: those that
// went on without it, or without a task that it was holding up, and all that was
// built on them.
func (s *State) outdatedBy(t *Task) (stale []*Task) {
	if !s.anyWithout {
		return nil
	}
	all := s.TaskStates()
	changing := map[*Task]bool{t: true}
	for _, d := range s.order {
		for _, need := range d.Needed {
			if !changing[need] || changing[d] {
				continue
			}
			lacked := slices.Contains(contracts.Value(d.Latest()).Without, need.Name)
			if !d.builtOnNeeds() {
				changing[d] = !Stuck(all.Of(d))
			} else if lacked || need != t && need.Completed() {
				changing[d] = true
				stale = append(stale, d)
			}
		}
	}
	return stale
}

// builtOnNeeds reports whether t has completed, or is under way.
func (t *Task) builtOnNeeds() bool { return t.Completed() || t.decision == nil && t.Latest() != nil }
