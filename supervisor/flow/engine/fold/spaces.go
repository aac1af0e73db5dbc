package fold

import (
	"slices"

	"delegate/contracts"
)

// setAside notes that a task has completed. Only the latest to do so keep their spaces, as many as may run at once: they are the
// likeliest to be sent back, and disk then follows the concurrency and not the plan. An item frees its own spaces.
func (h *History) setAside(t *Task) {
	won := h.Winner(t)
	if won == nil || won.Space == nil || t.item != nil || !h.Scheduled() || h.Meta.Outdated() {
		return
	}
	h.aside = slices.DeleteFunc(h.aside, func(other *Task) bool { return other == t || !other.Completed() })
	// On another host a session goes with its space, and this one may yet have findings to hear.
	if won.Host != "" && slices.ContainsFunc(t.Reviewers(), func(r *Task) bool { return !r.Completed() }) {
		return
	}
	h.aside = append(h.aside, t)
	if len(h.aside) > h.Meta.Plan.Concurrency {
		oldest := h.aside[0]
		h.aside = h.aside[1:]
		oldest.Releases++
		for _, a := range oldest.Attempts {
			a.Freed = true
		}
		h.Releasing = append(h.Releasing, oldest)
	}
}

func (h *History) noteReleased(t *Task, e *contracts.FlowEntry) {
	h.Releasing = slices.DeleteFunc(h.Releasing, func(other *Task) bool { return other == t })
	if len(e.Dropped) > 0 {
		h.Dropped = Distinct(append(h.Dropped, e.Dropped...))
	}
}

// Unreplaced returns a task whose spaces were freed while it stood completed with a patch, and that no longer does, or nil.
// Nothing but the flow then keeps that patch.
func (h *History) Unreplaced() *Task {
	changed := func(a *Attempt) bool { return len(contracts.Value(a.Result).Paths) > 0 }
	for _, a := range h.Attempts {
		if a.Task.Releases > 0 && !a.Task.Completed() && changed(a) {
			return a.Task
		}
	}
	return nil
}

// AllTaken reports whether the flow has ended, and all that it made has been applied, landed or discarded.
func (h *History) AllTaken() bool {
	waits := func(it *Item) bool {
		return it.Taken == "" && (it.End == nil || it.End.Decision.State != contracts.TaskCompleted || h.HasWork(it))
	}
	switch {
	case h.End == nil:
		return false
	case len(h.Items) > 0:
		return !slices.ContainsFunc(h.Items, waits)
	}
	return h.Applied || h.Discarded || h.End.Status == contracts.Successful && len(h.End.Paths) == 0
}
