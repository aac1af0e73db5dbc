package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine/fold"
)

func blocking(all []contracts.Finding) []contracts.Finding {
	return slices.DeleteFunc(all, func(f contracts.Finding) bool { return !f.Blocks() })
}

// afterReview returns what follows from a review that was carried out, or nil while
// another reviewer is at work: the builder hears them all at once.
func (s *State) afterReview(a *fold.Attempt, all fold.TaskStates, now time.Time) *contracts.FlowEntry {
	t, builder := a.Task, s.Reviewed(a.Task)
	open := blocking(a.Findings())
	switch {
	case !gjson.GetBytes(a.Result.Output, "findings").IsArray():
		return decided(t, s.because(a, fold.Blocked(contracts.InvalidHandoff, "its output has no list of `findings`, so it is no review")))
	case len(open) == 0:
		return decided(t, contracts.Decision{State: contracts.TaskCompleted, RunID: a.RunID})
	}
	rounds := len(builder.Counted(0, contracts.ForFindings)) + 1
	if rounds >= t.Rounds || !s.Scheduled() || s.Winner(builder) == nil {
		why := fmt.Sprintf("after review %d, %d of its findings stay open, the first: %s",
			rounds, len(open), plaintext.OneLine(open[0].Problem, 300))
		return decided(t, s.because(a, fold.Blocked(contracts.OpenFindings, why)))
	}
	open = nil
	for _, other := range builder.Reviewers() {
		d := other.Decision
		if fold.Active(all.Of(other)) {
			if d = s.verdict(other, now); d == nil {
				return nil
			}
		}
		if d != nil && d.RunID != "" && (d.State == contracts.TaskCompleted || d.Reason == contracts.OpenFindings) {
			open = append(open, blocking(s.Attempt(d.RunID).Findings())...)
		}
	}
	return again(builder, &contracts.Again{Cause: contracts.ForFindings, Keep: contracts.KeepSession, Findings: open})
}
