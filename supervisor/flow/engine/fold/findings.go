package fold

import (
	"slices"

	"github.com/tidwall/gjson"

	"delegate/contracts"
)

// Findings returns what a reviewer's attempt found.
func (a *Attempt) Findings() (found []contracts.Finding) {
	for _, each := range gjson.GetBytes(a.Result.Output, "findings").Array() {
		f := contracts.Finding{
			Severity: each.Get("severity").String(), File: contracts.OrNull(each.Get("file").String()),
			Problem: each.Get("problem").String(), Fix: contracts.OrNull(each.Get("fix").String()), Task: a.Task.Name,
		}
		// A plan's own schema may allow plain text.
		if !each.IsObject() {
			f.Problem = each.String()
		}
		if line := int(each.Get("line").Int()); line > 0 {
			f.Line = &line
		}
		found = append(found, f)
	}
	return found
}

// Reviewed returns the task that t reviews, or nil.
func (h *History) Reviewed(t *Task) *Task { return h.byName[t.Reviews] }

// Reviewers returns the tasks that review t.
func (t *Task) Reviewers() []*Task {
	return slices.DeleteFunc(slices.Clone(t.Dependents), func(d *Task) bool { return d.Reviews != t.Name })
}

// LastReview returns the latest of a reviewer's attempts that gave its findings, of any round, or nil.
func (h *History) LastReview(t *Task) *Attempt {
	for _, a := range slices.Backward(t.Attempts) {
		if !a.Live() && a.Result.Status == contracts.Successful && a.Result.Shortfall == nil {
			return a
		}
	}
	return nil
}

// LastReviewed returns the attempt whose work a reviewer saw last, or nil.
func (h *History) LastReviewed(t *Task) *Attempt {
	for _, id := range contracts.Value(h.LastReview(t)).Inputs {
		if a := h.byRun[id]; a != nil && a.Task.Name == t.Reviews {
			return a
		}
	}
	return nil
}
