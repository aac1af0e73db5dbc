package engine

import (
	"fmt"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// Item is a piece of work, with what has happened to it.
type Item struct {
	contracts.Item
	// Tasks has each after its needs. Builder is the last that writes.
	Tasks   []*Task
	Builder *Task
	// end is its verdict, until it goes on.
	end            *contracts.FlowEntry
	began          bool
	beganAt        contracts.Time
	ends, endedSeq int
	// releasing is set from its end until its spaces have been dealt with. Nothing of it starts meanwhile.
	releasing bool
	warnings  []string
	// taken is what the user did with this version. landed is the last version that landed, as commit.
	taken  contracts.ItemState
	landed *Attempt
	commit string
	// pastUntil is set if a person continued it after the flow's `until`.
	pastUntil bool
}

func (s *State) addItems() {
	for _, spec := range s.Meta.Plan.Items {
		s.itemByName[spec.Name] = &Item{Item: spec}
		s.Items = append(s.Items, s.itemByName[spec.Name])
	}
	for _, t := range s.order {
		if t.item = s.itemByName[t.Item]; t.item == nil {
			continue
		}
		t.item.Tasks = append(t.item.Tasks, t)
		if t.item.Builder == nil || !t.ReadOnly() {
			t.item.Builder = t
		}
	}
}

// ItemOf returns the item that a task is part of, or nil.
func (t *Task) ItemOf() *Item { return t.item }

// IsBuilder reports whether the task's patch is the whole of an item's work.
func (t *Task) IsBuilder() bool { return t.item != nil && t.item.Builder == t }

// FindItem returns the item that a user named.
func (s *State) FindItem(name string) (*Item, error) {
	if it := s.itemByName[name]; it != nil {
		return it, nil
	}
	return nil, contracts.Refusef("%s has no item %q; `delegate status %[1]s` shows what it has", s.Meta.FlowID, plaintext.Cut(name, 80))
}

// Ended reports whether the item has its verdict.
func (it *Item) Ended() bool { return it.end != nil }

// Releasing reports whether it has ended, and its spaces have yet to be dealt with.
func (it *Item) Releasing() bool { return it.releasing }

// Attempts returns those of all its tasks.
func (it *Item) Attempts() (all []*Attempt) {
	for _, t := range it.Tasks {
		all = append(all, t.Attempts...)
	}
	return all
}

// Untaken returns the first item with work that has been neither taken nor given up, or nil.
func (s *State) Untaken() *Item {
	for _, it := range s.Items {
		if version := s.Version(it); it.taken == "" && version != nil && len(version.Result.Paths)+len(version.Result.Brought) > 0 {
			return it
		}
	}
	return nil
}

// Live reports whether any of the item's attempts is.
func (it *Item) Live() bool {
	return slices.ContainsFunc(it.Tasks, func(t *Task) bool { return slices.ContainsFunc(t.Attempts, (*Attempt).Live) })
}

// Landed reports whether an attempt's work is on the branch already.
func (it *Item) Landed(a *Attempt) bool { return it.landed != nil && a.seq <= it.landed.seq }

// EndedAfter reports whether the item has ended since an attempt began.
func (it *Item) EndedAfter(a *Attempt) bool { return a.seq < it.endedSeq }

// Version returns the attempt whose patch is the item's work now, or nil.
func (s *State) Version(it *Item) *Attempt {
	for _, t := range slices.Backward(it.Tasks) {
		if t.ReadOnly() && t != it.Builder {
			continue
		}
		if a := s.byRun[contracts.Value(t.decision).RunID]; a != nil && (t.Completed() || a.Result.Launched) {
			return a
		}
		for _, a := range slices.Backward(t.Attempts) {
			if !a.Live() && a.Result.Launched && (t.only == 0 || a.Candidate == t.only) {
				return a
			}
		}
	}
	return nil
}

// Writer returns the task that a person's message is for: the first that has yet to write its part.
func (it *Item) Writer() *Task {
	for _, t := range it.Tasks {
		if !t.ReadOnly() && !t.Completed() {
			return t
		}
	}
	return it.Builder
}

// endItem gives its verdict to the first item whose tasks are over.
func (s *State) endItem(all TaskStates, _ time.Time) *contracts.FlowEntry {
	for _, it := range s.Items {
		if it.end != nil || slices.ContainsFunc(it.Tasks, func(t *Task) bool { return unfinished(all.Of(t)) }) || it.Live() {
			continue
		}
		e := &contracts.FlowEntry{Step: contracts.ItemEnded, Item: it.Name, Decision: &contracts.Decision{State: contracts.TaskCompleted}}
		for _, t := range it.Tasks {
			// What was stopped for another's sake says less than that other.
			if d := all.Of(t); Stuck(d) && (e.Task == "" || e.Decision.Collateral && !d.Collateral && d.Reason != contracts.Dependency) {
				e.Task, e.Decision = t.Name, &d
			}
		}
		// A cancel leaves the tasks that had not begun undecided.
		if e.Task != "" && s.byName[e.Task].decision == nil && e.Decision.Reason == contracts.Cancelled {
			e.Decision.Collateral = true
		}
		return e
	}
	return nil
}

func (s *State) applyToItem(it *Item, e *contracts.FlowEntry) {
	switch e.Step {
	case contracts.ItemEnded:
		it.end, it.endedSeq = e, s.seq
		it.ends++
		// Work that `flow resume` will go on with keeps its spaces.
		it.releasing = it.began && !contracts.Value(e.Decision).Collateral
	case contracts.ItemReleased:
		it.releasing, it.warnings = false, e.Warnings
		s.dropped = Distinct(append(s.dropped, e.Dropped...))
	case contracts.ItemTaken:
		version := s.byRun[e.RunID]
		if e.Taken == contracts.ItemLanded {
			it.landed, it.commit = version, e.Commit
		}
		// It may have gone on while that version was being taken. Work that has landed stays so.
		if it.end != nil && version == s.Version(it) && it.taken != contracts.ItemLanded {
			it.taken = e.Taken
		}
	}
}

func (it *Item) reopen() { it.end, it.taken, it.warnings = nil, "", nil }

// continueItem takes back the end of one item, and the flow's. The other items stay as they ended.
func (s *State) continueItem(it *Item) {
	if it.end != nil {
		for _, t := range it.Tasks {
			if contracts.Value(t.decision).Collateral {
				t.setDecision(nil)
			}
		}
		for account, o := range s.outages {
			if o.Until.IsZero() {
				delete(s.outages, account)
			}
		}
		it.pastUntil = s.timeUp
	}
	it.reopen()
	s.End = nil
	s.cancelled, s.Applied, s.Discarded = false, false, false
}

// busyItems returns those that hold one of the flow's places. One that waits for a limit or a person holds none.
func (s *State) busyItems() map[*Item]bool {
	busy := map[*Item]bool{}
	for _, a := range s.live {
		busy[a.Task.item] = true
	}
	for _, it := range s.Items {
		if it.releasing {
			busy[it] = true
		}
	}
	return busy
}

// wouldWait reports whether a new item would come to a halt at a known limit, with its space left standing.
func (s *State) wouldWait(it *Item, now time.Time) (first *contracts.Outage) {
	for _, t := range it.Tasks {
		var outage *contracts.Outage
		for _, n := range t.inRace() {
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

// CancelItem stops an item, and no other. Its work stays.
func (s *State) CancelItem(it *Item) (entries []contracts.FlowEntry) {
	all := s.TaskStates()
	for _, t := range it.Tasks {
		if it.end == nil && unfinished(all.Of(t)) {
			entries = append(entries, *decided(t, failed(contracts.Cancelled, "it was cancelled")))
		}
	}
	return entries
}

// itemRejection says why an attempt of a builder does not stand for accepted work, or is empty.
func (s *State) itemRejection(a *Attempt) string {
	it := a.Task.item
	switch {
	case it.end == nil:
		return "it is an attempt at " + s.ItemID(it) + ", which is still under way"
	case a != s.Version(it):
		return "it is not the latest version of " + s.ItemID(it)
	case it.end.Decision.State != contracts.TaskCompleted:
		return s.explain(it)
	}
	return ""
}

// describeItems says why a flow of items is not successful, or is empty.
func (s *State) describeItems() string {
	short := slices.DeleteFunc(slices.Clone(s.Items), func(it *Item) bool { return it.end.Decision.State == contracts.TaskCompleted })
	if len(short) == 0 {
		return ""
	}
	why := plaintext.OneLine(s.explain(short[0]), 600)
	if len(s.Items) == 1 {
		return why
	}
	return fmt.Sprintf("%d of its %d items are not accepted, the first (%s) because %s", len(short), len(s.Items), s.shortID(short[0]), why)
}

// Lands reports whether the item of that name has work that the flow is to land.
func (s *State) Lands(name string) bool {
	it := s.itemByName[name]
	if !s.Meta.Plan.Land || s.cancelled || it == nil || it.end == nil || it.end.Decision.State != contracts.TaskCompleted {
		return false
	}
	version := s.Version(it)
	return it.taken != contracts.ItemDiscarded && version != nil && len(version.Result.Paths)+len(version.Result.Brought) > 0
}

// maxLandings bounds the times that the flow sends an item back from its landing, since a person last continued it.
const maxLandings = 3

// MayFix reports whether an item that cannot land may be sent back.
func (s *State) MayFix(it *Item) bool {
	sent := 0
	for _, g := range it.Builder.repeats {
		switch g.Cause {
		case contracts.ForConflict:
			sent++
		case contracts.ForResume, contracts.ForSteer:
			sent = 0
		}
	}
	return sent < maxLandings && !s.timeUp
}

// Cancelled reports whether the flow has been told to stop.
func (s *State) Cancelled() bool { return s.cancelled }
