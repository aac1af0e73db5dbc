package fold

import (
	"slices"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// Item is a piece of work, with what has happened to it.
type Item struct {
	contracts.Item
	// Tasks has each after its needs. Builder is the last that writes.
	Tasks   []*Task
	Builder *Task
	// End is its verdict, until it goes on.
	End            *contracts.FlowEntry
	Began          bool
	BeganAt        contracts.Time
	Ends, endedSeq int
	// releasing is set from its end until its spaces have been dealt with. Nothing of it starts meanwhile.
	releasing bool
	Warnings  []string
	// Taken is what the user did with this version. landed is the last version that landed, as Commit.
	Taken  contracts.ItemState
	landed *Attempt
	Commit string
	// PastUntil is set if a person continued it after the flow's `until`.
	PastUntil bool
}

func (h *History) addItems() {
	for _, spec := range h.Meta.Plan.Items {
		h.itemByName[spec.Name] = &Item{Item: spec}
		h.Items = append(h.Items, h.itemByName[spec.Name])
	}
	for _, t := range h.Order {
		if t.item = h.itemByName[t.Item]; t.item == nil {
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

// Item returns the item with a name, or nil.
func (h *History) Item(name string) *Item { return h.itemByName[name] }

// FindItem is Item for a name that a user gave.
func (h *History) FindItem(name string) (*Item, error) {
	if it := h.itemByName[name]; it != nil {
		return it, nil
	}
	return nil, contracts.Refusef("%s has no item %q; `delegate status %[1]s` shows what it has", h.Meta.FlowID, plaintext.Cut(name, 80))
}

// Ended reports whether the item has its verdict.
func (it *Item) Ended() bool { return it.End != nil }

// Releasing reports whether it has ended, and its spaces have yet to be dealt with.
func (it *Item) Releasing() bool { return it.releasing }

// Attempts returns those of all its tasks.
func (it *Item) Attempts() (all []*Attempt) {
	for _, t := range it.Tasks {
		all = append(all, t.Attempts...)
	}
	return all
}

// HasWork reports whether the item's version changes anything.
func (h *History) HasWork(it *Item) bool {
	version := h.Version(it)
	return version != nil && len(version.Result.Paths)+len(version.Result.Brought) > 0
}

// Untaken returns the first item with work that has been neither taken nor given up, or nil.
func (h *History) Untaken() *Item {
	for _, it := range h.Items {
		if it.Taken == "" && h.HasWork(it) {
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
func (it *Item) Landed(a *Attempt) bool { return it.landed != nil && a.Seq <= it.landed.Seq }

// EndedAfter reports whether the item has ended since an attempt began.
func (it *Item) EndedAfter(a *Attempt) bool { return a.Seq < it.endedSeq }

// Version returns the attempt whose patch is the item's work now, or nil.
func (h *History) Version(it *Item) *Attempt {
	for _, t := range slices.Backward(it.Tasks) {
		if t.ReadOnly() && t != it.Builder {
			continue
		}
		if a := h.byRun[contracts.Value(t.Decision).RunID]; a != nil && (t.Completed() || a.Result.Launched) {
			return a
		}
		for _, a := range slices.Backward(t.Attempts) {
			if !a.Live() && a.Result.Launched && (t.Only == 0 || a.Candidate == t.Only) {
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

func (h *History) applyToItem(it *Item, e *contracts.FlowEntry) {
	switch e.Step {
	case contracts.ItemEnded:
		it.End, it.endedSeq = e, h.seq
		it.Ends++
		// Work that `flow resume` will go on with keeps its spaces.
		it.releasing = it.Began && !contracts.Value(e.Decision).Collateral
	case contracts.ItemReleased:
		it.releasing, it.Warnings = false, e.Warnings
		h.Dropped = Distinct(append(h.Dropped, e.Dropped...))
	case contracts.ItemTaken:
		version := h.byRun[e.RunID]
		if e.Taken == contracts.ItemLanded {
			it.landed, it.Commit = version, e.Commit
		}
		// It may have gone on while that version was being taken. Work that has landed stays so.
		if it.End != nil && version == h.Version(it) && it.Taken != contracts.ItemLanded {
			it.Taken = e.Taken
		}
	}
}

func (it *Item) reopen() { it.End, it.Taken, it.Warnings = nil, "", nil }

// continueItem takes back the end of one item, and the flow's. The other items stay as they ended.
func (h *History) continueItem(it *Item) {
	if it.End != nil {
		for _, t := range it.Tasks {
			if contracts.Value(t.Decision).Collateral {
				t.setDecision(nil)
			}
		}
		for account, o := range h.Outages {
			if o.Until.IsZero() {
				delete(h.Outages, account)
			}
		}
		it.PastUntil = h.TimeUp
	}
	it.reopen()
	h.End = nil
	h.cancelled, h.Applied, h.Discarded = false, false, false
}

// ItemID is an item's name for life.
func (h *History) ItemID(it *Item) string { return h.Meta.FlowID + "." + it.Name }

func (h *History) ShortID(it *Item) string {
	if len(h.Items) == 1 {
		return h.Suffix()
	}
	return h.Suffix() + "." + it.Name
}
