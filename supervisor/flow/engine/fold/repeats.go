package fold

import (
	"slices"
	"time"

	"delegate/contracts"
)

// Again is an `again` entry of the journal.
type Again struct {
	contracts.Again
	// seq orders it among the attempts.
	seq int
	At  time.Time
}

// Counted returns the repeats that count against a bound: those since the task
// was reopened, or since a person continued it. Candidate zero means any.
func (t *Task) Counted(candidate int, causes ...contracts.Cause) (found []*Again) {
	for _, g := range t.repeats[t.boundsFrom:] {
		if g.isFor(candidate) && slices.Contains(causes, g.Cause) {
			found = append(found, g)
		}
	}
	return found
}

func (h *History) SinceResume(t *Task, candidate int, cause contracts.Cause) []*Again {
	return slices.DeleteFunc(t.Counted(candidate, cause), func(g *Again) bool { return g.seq < h.resumedAt })
}

// EarlyRetries counts the retries in a journal of an earlier format, which gives them no cause.
func (t *Task) EarlyRetries(candidate int) (retries int) {
	var last *Attempt
	for _, a := range t.Round() {
		if a.Candidate != candidate {
			continue
		}
		if last != nil && last.Fallback == a.Fallback && a.Cause == "" {
			retries++
		}
		last = a
	}
	return retries
}

func (g *Again) isFor(candidate int) bool {
	return candidate == 0 || g.Candidate == 0 || g.Candidate == candidate
}

// Since returns this round's repeats of a candidate that came after an attempt, which may be nil.
func (t *Task) Since(a *Attempt, candidate int) (found []*Again) {
	for _, g := range t.repeats[t.firstAgain:] {
		if g.isFor(candidate) && (a == nil || g.seq > a.Seq) {
			found = append(found, g)
		}
	}
	return found
}

// Reasons returns the repeats that a dispatch carries out.
func (h *History) Reasons(t *Task, d *contracts.Dispatch) []*Again {
	return t.Since(h.Previous(d), d.Candidate)
}

// Unheard is Reasons with those whose attempts were cut short, and so may not have reached the agent.
func (h *History) Unheard(t *Task, d *contracts.Dispatch) []*Again {
	a := h.Previous(d)
	for a != nil && a.mayNotHaveHeard() {
		a = h.Previous(&a.Dispatch)
	}
	return t.Since(a, d.Candidate)
}

func (a *Attempt) mayNotHaveHeard() bool {
	return a.Interrupted() || a.Result.Primary == contracts.ByExitCode || a.Cause == contracts.ForEdit
}

// Messages returns those that a dispatch must pass on. What a person has said is part
// of the task, so a session hears it all until it is known to have heard its first prompt.
func (h *History) Messages(t *Task, d *contracts.Dispatch) (messages []string) {
	first := d
	sameSession := func(d *contracts.Dispatch) bool { return d.Resumed || d.Cause == contracts.ForEdit && d.InPlace }
	for sameSession(first) && h.Previous(first).mayNotHaveHeard() {
		first = &h.Previous(first).Dispatch
	}
	unheard := h.Unheard(t, d)
	for _, g := range t.repeats {
		if g.Message != "" && (!sameSession(first) && g.Cause != contracts.ForConflict || slices.Contains(unheard, g)) {
			messages = append(messages, g.Message)
		}
	}
	return messages
}

// Rewinds reports whether a dispatch is to set aside the change of the attempt that it goes on from.
func (h *History) Rewinds(t *Task, d *contracts.Dispatch) bool {
	return d.InPlace && slices.ContainsFunc(h.Reasons(t, d), func(g *Again) bool {
		// The attempt that was meant may never have begun, and then there is nothing to set aside.
		between := func(a *Attempt) bool { return a.Candidate == d.Candidate && a.Seq > h.Previous(d).Seq && a.Seq < g.seq }
		return g.Rewind && !slices.ContainsFunc(t.Attempts, between)
	})
}

// MayChangeTests reports whether a person has accepted the task's changes to the tests.
func (t *Task) MayChangeTests() bool {
	return slices.ContainsFunc(t.repeats, func(g *Again) bool { return g.AllowTestChanges })
}

// Repeats returns all of the task's repeats, of any round, oldest first.
func (t *Task) Repeats() []*Again { return t.repeats }

// WasMovedOnto reports whether the task's work was ever sent to the repository's base.
func (t *Task) WasMovedOnto(repo contracts.Repo) bool {
	return slices.ContainsFunc(t.repeats, func(g *Again) bool { return g.OntoIn(repo.Prefix) == repo.Base })
}

// addAgain takes back what the task came to. All that was built on it is then stale.
func (h *History) addAgain(t *Task, g *Again) {
	fromOutside := []contracts.Cause{contracts.ForSteer, contracts.ForResume, contracts.ForConflict, contracts.ForEdit}
	byPerson := slices.Contains(fromOutside, g.Cause)
	over := t.Decision != nil && (!t.Completed() || t.item == nil) || t.item != nil && t.item.End != nil
	if byPerson && over {
		t.boundsFrom = len(t.repeats)
	}
	t.repeats = append(t.repeats, g)
	h.noteHostFault(t, g)
	// One that only a person ends is not cut short by what another attempt was told.
	if known := h.Outages[contracts.Value(g.Outage).Account]; g.Outage != nil && (known == nil || !known.Until.IsZero()) {
		h.Outages[g.Outage.Account] = g.Outage
	}
	if g.Budget != nil {
		h.budget = g.Budget
	}
	h.addNeeds(t, g.Needs...)
	if won := h.Winner(t); won != nil {
		t.Only = won.Candidate
	}
	if t.Decision != nil {
		t.setDecision(nil)
		h.outdate(t)
	}
	if !byPerson {
		return
	}
	clear(t.Refused)
	clear(t.Voids)
	if t.item == nil {
		h.goOn(true)
	} else {
		h.continueItem(t.item)
	}
}

// outdate reopens the tasks whose attempts began with t's work, directly or not.
func (h *History) outdate(t *Task) {
	seen := map[*Task]bool{}
	var visit func(t *Task)
	visit = func(t *Task) {
		for _, d := range t.Dependents {
			if seen[d] {
				continue
			}
			seen[d] = true
			if d.Latest() != nil || len(d.Refused) > 0 || d.Decision != nil && !d.Decision.ByHand {
				d.reopen()
			}
			visit(d)
		}
	}
	visit(t)
	h.Final.reopen()
}

// addNeeds has a task start from the work of tasks that its plan did not order it with.
func (h *History) addNeeds(t *Task, names ...string) {
	for _, name := range names {
		need := h.byName[name]
		if need == nil || slices.Contains(t.Needed, need) {
			continue
		}
		t.Needs = append(slices.Clone(t.Needs), name)
		t.Needed = append(t.Needed, need)
		need.Dependents = append(need.Dependents, t)
		t.Unmet = len(t.IncompleteNeeds())
		h.Order = inDependencyOrder(h.Tasks)
	}
}

// endOutages cuts short an account's waits, so that only the time spent counts towards max_wait.
func (h *History) endOutages(account string, at contracts.Time) {
	for _, t := range h.Tasks {
		for _, g := range t.repeats {
			if o := g.Outage; o != nil && o.Account == account && o.Until.After(at.Time) {
				o.Until = at
			}
		}
	}
	delete(h.Outages, account)
}
