package work

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status"
	"delegate/supervisor/run"
	"delegate/supervisor/work/history"
)

// lockBacklogs makes the repository's backlogs start in turn, so that two do not both take an item.
func (w *work) lockBacklogs(ctx context.Context) (*journal.Lock, error) {
	if err := run.PrepareStore(ctx, w.store); err != nil {
		return nil, err
	}
	dir := history.Dir(w.store, w.checkout)
	if err := disk.MakePrivate(dir); err != nil {
		return nil, err
	}
	return journal.Acquire(ctx, filepath.Join(dir, "start.lock"))
}

// stands reports whether an earlier try is a reason not to start an item again. One that waits for a person with work in hand is.
func stands(e history.Entry) bool {
	switch e.State {
	case contracts.ItemFailed, contracts.ItemEmpty, contracts.ItemDiscarded:
		return false
	case contracts.ItemNeedsYou:
		return !e.Ended || len(e.Paths) > 0
	}
	return true
}

// textOf is the part of a key that stays when an item moves under another heading.
func textOf(key string) string {
	text, _, _ := strings.Cut(key, "-")
	return text
}

// skipStarted leaves out the items that an earlier flow has, and says so.
func (w *work) skipStarted(items []item) (fresh []item, err error) {
	entries, warnings, err := history.Read(w.store, w.checkout)
	if err != nil {
		return nil, err
	}
	w.Warnings = append(w.Warnings, warnings...)
	byText := map[string][]history.Entry{}
	for _, e := range entries {
		byText[textOf(e.Key)] = append(byText[textOf(e.Key)], e)
	}
	var skipped []history.Entry
	for _, it := range items {
		another := func(e history.Entry) bool { return e.Key != it.Key && !it.unique }
		tries := slices.DeleteFunc(slices.Clone(byText[textOf(it.Key)]), another)
		if i := slices.IndexFunc(tries, stands); i >= 0 {
			tries[i].Title = it.Title
			skipped = append(skipped, tries[i])
			continue
		}
		fresh = append(fresh, it)
		for _, e := range tries {
			if e.State != contracts.ItemDiscarded && len(e.Paths) == 0 {
				w.Superseded = append(w.Superseded, e.ID)
			}
		}
	}
	if len(fresh) == 0 {
		return nil, contracts.Refusef("there is nothing new to start: every open item is skipped (%s); %s", tally(skipped), remedy(skipped))
	}
	w.tellSkipped(skipped)
	return fresh, nil
}

func tally(entries []history.Entry) string {
	var reports []contracts.ItemReport
	for _, e := range entries {
		reports = append(reports, e.ItemReport)
	}
	return status.ItemTally(reports)
}

func remedy(skipped []history.Entry) string {
	for _, e := range skipped {
		if e.Lost || e.Paused {
			flow, _ := journal.SplitItem(e.ShortID)
			return "go on with `delegate flow resume " + flow + "`"
		}
	}
	return "see `delegate todo`; to have one done again, discard it or reword it"
}

func (w *work) tellSkipped(skipped []history.Entry) {
	const named = 10
	for _, e := range skipped[:min(len(skipped), named)] {
		w.warn("skipped %s (%s): %s", e.ShortID, status.ItemWord(e.State), e.Title)
	}
	if len(skipped) > 0 {
		w.warn("%d skipped in all (%s); %s", len(skipped), tally(skipped), remedy(skipped))
	}
}
