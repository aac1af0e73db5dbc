package fold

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
		for _, dependent := range t.Dependents {
			waiting[dependent]--
			if waiting[dependent] == 0 {
				first = min(first, dependent.Index)
			}
		}
	}
	return order
}

func (t *Task) IncompleteNeeds() (names []string) {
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
func (h *History) Ancestors(t *Task, without []string) (found []*Task) {
	reached := make([]bool, len(h.Tasks))
	var visit func(t *Task, without []string)
	visit = func(t *Task, without []string) {
		for _, need := range t.Needed {
			if !reached[need.Index] && need.Completed() && !slices.Contains(without, need.Name) {
				reached[need.Index] = true
				visit(need, contracts.Value(h.Winner(need)).Without)
			}
		}
	}
	visit(t, without)
	for _, other := range h.Order {
		if reached[other.Index] || t == h.Final && other.Completed() {
			found = append(found, other)
		}
	}
	return found
}

// Unexcused returns the tasks that did not complete, apart from those that a
// collect-all has done without on every way forward. Nothing does without a review.
func (h *History) Unexcused() []*Task {
	excused := make([]bool, len(h.Tasks))
	insists := func(d *Task) bool { return !excused[d.Index] || d.Completed() && d.FanIn != contracts.CollectAll }
	for _, t := range slices.Backward(h.Order) {
		excused[t.Index] = t.Completed() || t.Reviews == "" && len(t.Dependents) > 0 && !slices.ContainsFunc(t.Dependents, insists)
	}
	return slices.DeleteFunc(slices.Clone(h.Order), func(t *Task) bool { return excused[t.Index] })
}

// ChangedSince names the tasks whose work is no longer what an attempt began with.
func (h *History) ChangedSince(a *Attempt) (names []string) {
	later := h.Attempts[slices.Index(h.Attempts, a):]
	for _, earlier := range h.Ancestors(a.Task, nil) {
		if slices.Contains(later, h.Winner(earlier)) {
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

// OutdatedBy returns the tasks that must be done again if t completes: those that
// went on without it, or without a task that it was holding up, and all that was
// built on them.
func (h *History) OutdatedBy(t *Task) (stale []*Task) {
	if !h.anyWithout {
		return nil
	}
	all := h.TaskStates()
	changing := map[*Task]bool{t: true}
	for _, d := range h.Order {
		for _, need := range d.Needed {
			if !changing[need] || changing[d] {
				continue
			}
			lacked := slices.Contains(contracts.Value(d.Latest()).Without, need.Name)
			if !d.BuiltOnNeeds() {
				changing[d] = !Stuck(all.Of(d))
			} else if lacked || need != t && need.Completed() {
				changing[d] = true
				stale = append(stale, d)
			}
		}
	}
	return stale
}

// BuiltOnNeeds reports whether t has completed, or is under way.
func (t *Task) BuiltOnNeeds() bool { return t.Completed() || t.Decision == nil && t.Latest() != nil }
