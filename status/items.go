package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// This file has the words for items, so that every view says the same of one.

// ItemWord is an item's state as a person reads it.
func ItemWord(state contracts.ItemState) string {
	return strings.ReplaceAll(string(state), "_", " ")
}

// ItemEvidence says in a few words what was measured of an item's latest version.
func ItemEvidence(it contracts.ItemReport) string {
	var words []string
	passed := len(it.Verify) > 0 && failedCheck(it.Verify) == ""
	switch {
	case it.RunID == nil || len(it.Paths)+len(it.Verify) == 0:
		return ""
	case passed:
		words = append(words, "checks passed", proofWords(contracts.Value(it.Proof)))
	case len(it.Verify) > 0:
		words = append(words, "checks failed")
	default:
		words = append(words, "not checked")
	}
	switch open := len(OpenFindings(it)); {
	case open > 0:
		words = append(words, plaintext.Plural(open, "open finding"))
	case it.Reviewed:
		words = append(words, "reviewed")
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ", ")
}

func proofWords(p contracts.Proof) string {
	switch {
	case contracts.Value(p.OriginalTests) == contracts.TreeFailed:
		return "original tests fail"
	case p.TestsNotRun != nil:
		return "no test ran"
	case p.NotRun != nil:
		return "not proven"
	case p.Weakens() && contracts.Value(p.OriginalTests) != contracts.TreePassed:
		return "tests changed"
	case p.Required:
		return "proven"
	}
	return ""
}

// LinesChanged sums those of an item's files.
func LinesChanged(it contracts.ItemReport) (added, removed int) {
	for _, file := range it.Changes {
		added += contracts.Value(file.Added)
		removed += contracts.Value(file.Removed)
	}
	return added, removed
}

// OpenFindings are those that keep an item from being accepted.
func OpenFindings(it contracts.ItemReport) []contracts.Finding {
	return slices.DeleteFunc(slices.Clone(it.Findings), func(f contracts.Finding) bool { return !f.Blocks() })
}

// Taken reports whether an item has been dealt with.
func Taken(it contracts.ItemReport) bool {
	return it.State == contracts.ItemApplied || it.State == contracts.ItemLanded || it.State == contracts.ItemDiscarded
}

// ItemTally counts items by their state, as in "2 ready, 1 failed".
func ItemTally(items []contracts.ItemReport) string {
	counts := map[contracts.ItemState]int{}
	for _, it := range items {
		counts[it.State]++
	}
	var parts []string
	for _, state := range []contracts.ItemState{
		contracts.ItemLanded, contracts.ItemApplied, contracts.ItemReady, contracts.ItemEmpty, contracts.ItemNeedsYou, contracts.ItemFailed,
		contracts.ItemDiscarded, contracts.ItemRunning, contracts.ItemWaiting, contracts.ItemQueued,
	} {
		switch n := counts[state]; {
		case n > 1 && state == contracts.ItemNeedsYou:
			parts = append(parts, fmt.Sprintf("%d need you", n))
		case n > 0:
			parts = append(parts, fmt.Sprintf("%d %s", n, ItemWord(state)))
		}
	}
	return strings.Join(parts, ", ")
}

// Until says how long a wait lasts, on the user's clock. It is empty for the zero time.
func Until(t contracts.Time) string {
	switch {
	case t.IsZero():
		return ""
	case t.Local().Format(time.DateOnly) == time.Now().Format(time.DateOnly):
		return t.Local().Format("until 15:04 MST")
	}
	return t.Local().Format("until Mon 2 Jan 15:04 MST")
}

func limitNote(f *contracts.Flow) string {
	if f.WaitingUntil.IsZero() {
		return ""
	}
	return "; it waits for a usage limit " + Until(f.WaitingUntil)
}

// itemsSentence is the headline of a flow of items, each of which has its own verdict.
func itemsSentence(f *contracts.Flow) sentence {
	if len(f.Items) == 1 && f.State != contracts.Lost {
		return itemSentence(f.Items[0])
	}
	tally := ItemTally(f.Items) + limitNote(f)
	switch items := plaintext.Plural(len(f.Items), "item"); {
	case f.Status == nil:
		return sentence{happened: fmt.Sprintf("The flow of %s is %s: %s", items, f.State, tally)}
	case *f.Status == contracts.Abandoned:
		return sentence{happened: fmt.Sprintf("The flow of %s was cancelled: %s", items, tally)}
	default:
		return sentence{happened: fmt.Sprintf("The flow of %s has ended: %s", items, tally)}
	}
}

func itemSentence(it contracts.ItemReport) sentence {
	s := sentence{checks: it.Verify, proof: it.Proof}
	switch it.State {
	case contracts.ItemQueued, contracts.ItemRunning:
		return sentence{happened: "The work is " + string(it.State), rule: it.Step}
	case contracts.ItemWaiting:
		return sentence{happened: strings.TrimSpace("The work is waiting " + Until(it.WaitingUntil)), rule: it.Step}
	case contracts.ItemDiscarded:
		return sentence{happened: "The work was discarded"}
	case contracts.ItemEmpty:
		return sentence{happened: "The agent finished, and changed nothing"}
	case contracts.ItemReady:
		s.happened = "The work is ready"
	case contracts.ItemLanded:
		s.happened = "The work has landed"
	case contracts.ItemApplied:
		s.happened = "The work has been applied"
	case contracts.ItemNeedsYou:
		s.happened = "The work needs you"
	default:
		s.happened = "The work failed"
	}
	switch {
	case !it.Accepted:
		why := cmp.Or(contracts.Value(it.Detail), failedCheck(it.Verify), "no reason is recorded")
		return sentence{happened: s.happened + ", and is not accepted: " + firstLine(why), rule: contracts.Value(it.Reason)}
	case len(it.Verify) == 0 && it.Reviewed:
		s.aside = "it passed its review, but no check was run"
	case len(it.Verify) == 0:
		s.aside = "no check was run"
	case it.Reviewed:
		s.aside = "it passed its review"
	}
	return s
}

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return strings.TrimSuffix(plaintext.OneLine(first, 500), ":")
}

// Title names a flow in a line: by its objective, or else by its items.
func Title(f *contracts.Flow) string {
	title := f.Objective
	if title == "" && len(f.Items) > 0 {
		title = f.Items[0].Title
		if more := len(f.Items) - 1; more > 0 {
			title = fmt.Sprintf("%s, and %d more", plaintext.OneLine(title, 60), more)
		}
	}
	return plaintext.OneLine(title, 120)
}
