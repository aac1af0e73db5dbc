package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/supervisor/flow/engine/fold"
)

// ReportItem describes an item's latest version.
func (s *State) ReportItem(it *fold.Item, all fold.TaskStates, now time.Time) contracts.ItemReport {
	r := contracts.ItemReport{
		ID: s.ItemID(it), ShortID: s.ShortID(it), Item: it.Item, Base: s.Meta.Base, Branch: contracts.OrNull(s.Meta.Branch),
		Repos:    s.Meta.Repos,
		Attempts: len(it.Builder.Attempts), Commit: contracts.OrNull(it.Commit), StartedAt: it.BeganAt,
		LiveRuns: []string{}, Paths: []string{}, Changes: []contracts.FileChange{}, Verify: []contracts.Check{},
		Findings: []contracts.Finding{}, Warnings: append([]string{}, it.Warnings...),
	}
	for _, t := range it.Tasks {
		r.Tasks = append(r.Tasks, t.Name)
	}
	if version := s.Version(it); version != nil {
		s.describeVersion(&r, version)
	}
	if it.End == nil {
		s.describeProgress(&r, it, all, now)
		return r
	}
	d := it.End.Decision
	r.Ended, r.EndedAt = true, it.End.T
	r.Accepted, r.Paused = d.State == contracts.TaskCompleted, d.Collateral && it.Taken == ""
	switch {
	case r.Accepted && len(r.Paths) == 0:
		r.State = contracts.ItemEmpty
	case r.Accepted:
		r.State = contracts.ItemReady
	case d.State == contracts.TaskBlocked || s.Task(it.End.Task).Reviews != "" || slices.Contains(forAPerson, d.Reason):
		r.State = contracts.ItemNeedsYou
	default:
		r.State = contracts.ItemFailed
	}
	if !r.Accepted {
		r.Reason, r.Detail = &d.Reason, new(s.explain(it))
	}
	r.State = cmp.Or(it.Taken, r.State)
	return r
}

// forAPerson lists the failures after which the work may well be good.
var forAPerson = []string{
	string(contracts.ByOriginalTests), string(contracts.CheckCannotRun), string(contracts.CheckFailsBefore), contracts.Cancelled,
}

// explain says why an item that has ended is not accepted.
func (s *State) explain(it *fold.Item) string {
	d := it.End.Decision
	if s.Task(it.End.Task).Reviews != "" && d.Reason != contracts.OpenFindings {
		return "its review " + it.End.Task + " was not carried out: " + d.Detail
	}
	return d.Detail
}

func (s *State) describeVersion(r *contracts.ItemReport, version *fold.Attempt) {
	result := version.Result
	r.RunID, r.Base = &version.RunID, cmp.Or(version.Base, r.Base)
	if version.Base != "" {
		r.Repos = version.Repos
	}
	r.Paths = append(r.Paths, fold.Distinct(slices.Concat(result.Paths, result.Brought))...)
	r.Changes = append(r.Changes, result.Changes...)
	r.Verify, r.Proof, r.Summary = append(r.Verify, result.Verify...), result.Proof, s.Session(version).Result.Summary
	it := version.Task.ItemOf()
	for a := version; a != nil && r.Message == nil && (a == version || !it.Landed(a)); a = s.Previous(&a.Dispatch) {
		r.Message = contracts.OrNull(gjson.GetBytes(contracts.Value(a.Result).Output, "commit_message").Str)
	}
	reviewers := it.Builder.Reviewers()
	r.Reviewed = len(reviewers) > 0
	var seen []string
	for _, t := range reviewers {
		last := s.LastReview(t)
		if last != nil && slices.Contains(last.Inputs, version.RunID) {
			r.Findings = append(r.Findings, last.Findings()...)
		} else {
			r.Reviewed = false
		}
		for _, a := range t.Attempts {
			if contracts.Value(a.Result).Status == contracts.Successful {
				seen = append(seen, fmt.Sprint(a.Inputs))
			}
		}
	}
	r.Rounds = len(fold.Distinct(seen))
}

// steps says what an attempt with a cause is doing.
var steps = map[contracts.Cause]string{
	contracts.ForCheck: "mending a check", contracts.ForTests: "restoring tests", contracts.ForFindings: "mending findings",
	contracts.ForConflict: "moving to the tip", contracts.ForSteer: "steered", contracts.ForFailure: "trying again",
	contracts.ForEdit: "checking your edits",
}

func (s *State) describeProgress(r *contracts.ItemReport, it *fold.Item, all fold.TaskStates, now time.Time) {
	r.State, r.Step = contracts.ItemQueued, "queued"
	var outage *contracts.Outage
	for _, t := range it.Tasks {
		for _, a := range t.Attempts {
			if !a.Live() {
				continue
			}
			r.LiveRuns = append(r.LiveRuns, a.RunID)
			r.State, r.Step = contracts.ItemRunning, cmp.Or(steps[a.Cause], "building")
			if builder := s.Reviewed(t); builder != nil {
				r.Step = fmt.Sprintf("review %d of %d", len(builder.Counted(0, contracts.ForFindings))+1, t.Rounds)
			}
		}
		outage = cmp.Or(outage, s.heldUp(t, all, now))
		if d := all.Of(t); fold.AtGate(d) {
			r.Reason, r.Detail = &d.Reason, &d.Detail
		}
	}
	switch {
	case r.State == contracts.ItemRunning:
		r.Reason, r.Detail = nil, nil
	case r.Reason != nil:
		r.State, r.Step = contracts.ItemNeedsYou, "at a gate"
	case outage != nil:
		r.State, r.Step = contracts.ItemWaiting, "waiting for a limit"
		r.WaitingUntil, r.Detail = outage.Until, new(describeWait(outage))
	}
}

// ConditionOf is Condition for one who waits for an item, to whom the questions of the others are no news. it may be nil.
func (s *State) ConditionOf(it *fold.Item, seen Observation) Condition {
	if it == nil {
		return s.Condition(seen)
	}
	others := func(q contracts.Message) bool { return !slices.Contains(it.Tasks, s.Task(q.From)) }
	seen.Questions = slices.DeleteFunc(slices.Clone(seen.Questions), others)
	c := s.Condition(seen)
	if c.State == contracts.Running && contracts.Is[contracts.Pending](c.Err) {
		c.Err = contracts.Errorf[contracts.Pending]("%s is still running; `delegate wait %[1]s` waits for it", s.ItemID(it))
	}
	return c
}

// Narrow makes the flow's JSON that of one item, with its own state and status.
func Narrow(r *contracts.Flow, name string) {
	item := r.Items[slices.IndexFunc(r.Items, func(it contracts.ItemReport) bool { return it.Name == name })]
	other := func(task string) bool { return !slices.Contains(item.Tasks, task) }
	r.Items, r.WaitingUntil = []contracts.ItemReport{item}, item.WaitingUntil
	r.Tasks = slices.DeleteFunc(r.Tasks, func(t contracts.TaskReport) bool { return other(t.Name) })
	r.Gates = slices.DeleteFunc(r.Gates, func(g contracts.Gate) bool { return other(g.Task) })
	r.Questions = slices.DeleteFunc(r.Questions, func(m contracts.Message) bool { return other(m.From) })
	r.Objective, r.Paths, r.Changes, r.Verify, r.Proof = item.Title, item.Paths, item.Changes, item.Verify, item.Proof
	r.Applied = item.State == contracts.ItemApplied
	if !item.Ended {
		return
	}
	r.State, r.Why, r.EndedAt = contracts.Done, "", item.EndedAt
	r.Status, r.StatusReason = new(contracts.Failed), contracts.Value(item.Detail)
	if item.Accepted {
		r.Status = new(contracts.Successful)
	} else if *item.Reason == contracts.Cancelled {
		r.Status = new(contracts.Abandoned)
	}
}
