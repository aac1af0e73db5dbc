package engine

import (
	"fmt"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine/fold"
)

// busyItems returns those that hold one of the flow's places. One that waits for a limit or a person holds none.
func (s *State) busyItems() map[*fold.Item]bool {
	busy := map[*fold.Item]bool{}
	for _, a := range s.Live() {
		busy[a.Task.ItemOf()] = true
	}
	for _, it := range s.Items {
		if it.Releasing() {
			busy[it] = true
		}
	}
	return busy
}

// wouldWait reports whether a new item would come to a halt at a known limit, with its space left standing.
func (s *State) wouldWait(it *fold.Item, now time.Time) (first *contracts.Outage) {
	for _, t := range it.Tasks {
		var outage *contracts.Outage
		for _, n := range t.InRace() {
			if _, outage = s.available(t, n, 0, now); outage == nil {
				break
			}
		}
		if outage != nil && (first == nil || outage.Until.IsZero()) {
			first = outage
		}
	}
	return first
}

// endItem gives its verdict to the first item whose tasks are over.
func (s *State) endItem(all fold.TaskStates, _ time.Time) *contracts.FlowEntry {
	for _, it := range s.Items {
		if it.End != nil || slices.ContainsFunc(it.Tasks, func(t *fold.Task) bool { return fold.Unfinished(all.Of(t)) }) || it.Live() {
			continue
		}
		e := &contracts.FlowEntry{Step: contracts.ItemEnded, Item: it.Name, Decision: &contracts.Decision{State: contracts.TaskCompleted}}
		for _, t := range it.Tasks {
			// What was stopped for another's sake says less than that other.
			d := all.Of(t)
			if fold.Stuck(d) && (e.Task == "" || e.Decision.Collateral && !d.Collateral && d.Reason != contracts.Dependency) {
				e.Task, e.Decision = t.Name, &d
			}
		}
		// A cancel leaves the tasks that had not begun undecided.
		if e.Task != "" && s.Task(e.Task).Decision == nil && e.Decision.Reason == contracts.Cancelled {
			e.Decision.Collateral = true
		}
		return e
	}
	return nil
}

// itemRejection says why an attempt of a builder does not stand for accepted work, or is empty.
func (s *State) itemRejection(a *fold.Attempt) string {
	it := a.Task.ItemOf()
	switch {
	case it.End == nil:
		return "it is an attempt at " + s.ItemID(it) + ", which is still under way"
	case a != s.Version(it):
		return "it is not the latest version of " + s.ItemID(it)
	case it.End.Decision.State != contracts.TaskCompleted:
		return s.explain(it)
	}
	return ""
}

// describeItems says why a flow of items is not successful, or is empty.
func (s *State) describeItems() string {
	short := slices.DeleteFunc(slices.Clone(s.Items), func(it *fold.Item) bool { return it.End.Decision.State == contracts.TaskCompleted })
	if len(short) == 0 {
		return ""
	}
	why := plaintext.OneLine(s.explain(short[0]), 600)
	if len(s.Items) == 1 {
		return why
	}
	return fmt.Sprintf("%d of its %d items are not accepted, the first (%s) because %s", len(short), len(s.Items), s.ShortID(short[0]), why)
}

// Lands reports whether the item of that name has work that the flow is to land.
func (s *State) Lands(name string) bool {
	it := s.Item(name)
	if !s.Meta.Plan.Land || s.Cancelled() || it == nil || it.End == nil || it.End.Decision.State != contracts.TaskCompleted {
		return false
	}
	return it.Taken != contracts.ItemDiscarded && s.HasWork(it)
}

// maxLandings bounds the times that the flow sends an item back from its landing, since a person last continued it.
const maxLandings = 3

// MayFix reports whether an item that cannot land may be sent back.
func (s *State) MayFix(it *fold.Item) bool {
	sent := 0
	for _, g := range it.Builder.Repeats() {
		switch g.Cause {
		case contracts.ForConflict:
			sent++
		case contracts.ForResume, contracts.ForSteer:
			sent = 0
		}
	}
	return sent < maxLandings && !s.TimeUp
}
