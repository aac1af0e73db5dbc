package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal/plaintext"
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

func blocking(all []contracts.Finding) []contracts.Finding {
	return slices.DeleteFunc(all, func(f contracts.Finding) bool { return !f.Blocks() })
}

// Reviewed returns the task that t reviews, or nil.
func (s *State) Reviewed(t *Task) *Task { return s.byName[t.Reviews] }

// Reviewers returns the tasks that review t.
func (t *Task) Reviewers() []*Task {
	return slices.DeleteFunc(slices.Clone(t.dependents), func(d *Task) bool { return d.Reviews != t.Name })
}

// LastReview returns the latest of a reviewer's attempts that gave its findings, of any round, or nil.
func (s *State) LastReview(t *Task) *Attempt {
	for _, a := range slices.Backward(t.Attempts) {
		if !a.Live() && a.Result.Status == contracts.Successful && a.Result.Shortfall == nil {
			return a
		}
	}
	return nil
}

// LastReviewed returns the attempt whose work a reviewer saw last, or nil.
func (s *State) LastReviewed(t *Task) *Attempt {
	for _, id := range contracts.Value(s.LastReview(t)).Inputs {
		if a := s.byRun[id]; a != nil && a.Task.Name == t.Reviews {
			return a
		}
	}
	return nil
}

// afterReview returns what follows from a review that was carried out, or nil while
// another reviewer is at work: the builder hears them all at once.
func (s *State) afterReview(a *Attempt, all TaskStates, now time.Time) *contracts.FlowEntry {
	t, builder := a.Task, s.Reviewed(a.Task)
	open := blocking(a.Findings())
	switch {
	case !gjson.GetBytes(a.Result.Output, "findings").IsArray():
		return decided(t, s.because(a, blocked(contracts.InvalidHandoff, "its output has no list of `findings`, so it is no review")))
	case len(open) == 0:
		return decided(t, contracts.Decision{State: contracts.TaskCompleted, RunID: a.RunID})
	}
	rounds := len(builder.counted(0, contracts.ForFindings)) + 1
	if rounds >= t.Rounds || !s.Scheduled() || s.Winner(builder) == nil {
		why := fmt.Sprintf("after review %d, %d of its findings stay open, the first: %s",
			rounds, len(open), plaintext.OneLine(open[0].Problem, 300))
		return decided(t, s.because(a, blocked(contracts.OpenFindings, why)))
	}
	open = nil
	for _, other := range builder.Reviewers() {
		d := other.decision
		if active(all.Of(other)) {
			if d = s.verdict(other, now); d == nil {
				return nil
			}
		}
		if d != nil && d.RunID != "" && (d.State == contracts.TaskCompleted || d.Reason == contracts.OpenFindings) {
			open = append(open, blocking(s.byRun[d.RunID].Findings())...)
		}
	}
	return again(builder, &contracts.Again{Cause: contracts.ForFindings, Keep: contracts.KeepSession, Findings: open})
}
