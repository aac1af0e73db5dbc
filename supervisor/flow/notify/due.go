package notify

import (
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/plan"
)

// sharedCauses stop many items at once, and are told once.
var sharedCauses = []string{contracts.NoLogin, contracts.AtLimit, contracts.PastUntil, contracts.OverBudget, contracts.CLIMissing}

// stateWords are the states that are news, the best first. The others are under way, or the user's own doing.
var stateWords = []struct {
	state       contracts.ItemState
	verb, tally string
}{
	{contracts.ItemEmpty, "changed nothing", "unchanged"}, {contracts.ItemLanded, "has landed", "landed"},
	{contracts.ItemReady, "is ready", "ready"}, {contracts.ItemNeedsYou, "needs you", "for you to see to"},
	{contracts.ItemFailed, "has failed", "failed"},
}

func verb(state contracts.ItemState) string {
	for _, words := range stateWords {
		if words.state == state {
			return words.verb
		}
	}
	return ""
}

// due returns the notices that r calls for, and the keys of all that they cover.
func (n *Notifier) due(r *contracts.Flow) (notices []printed.Notice, keys []string) {
	isNew := func(parts ...string) bool {
		key := strings.Join(parts, " ")
		if n.told[key] {
			return false
		}
		n.told[key] = true
		keys = append(keys, key)
		return true
	}
	ended := r.State == contracts.Done
	stopped := map[string]int{}
	for i, item := range r.Items {
		// Work that is about to land is told of once it has, or once it is clear that it will not.
		landing := n.meta.Plan.Land && item.State == contracts.ItemReady
		if landing && (ended || len(item.Warnings) > 0) {
			item.State, item.Detail, landing = contracts.ItemNeedsYou, new(strings.Join(item.Warnings, "; ")), false
			r.Items[i] = item
		}
		landedByHand := !n.meta.Plan.Land && item.State == contracts.ItemLanded
		reason := contracts.Value(item.Reason)
		quiet := !item.Ended || verb(item.State) == "" || landing || landedByHand || reason == contracts.Cancelled
		if quiet || !isNew(item.ID, string(item.State), item.EndedAt.String()) {
			continue
		}
		if i, again := stopped[reason]; again {
			notices[i].ItemIDs = append(notices[i].ItemIDs, item.ID)
			notices[i].RunID = nil
			notices[i].Message = withDetail(fmt.Sprintf("%d items have stopped", len(notices[i].ItemIDs)), contracts.Value(item.Detail))
		} else if !n.stops[reason] {
			if slices.Contains(sharedCauses, reason) {
				n.stops[reason], stopped[reason] = true, len(notices)
			}
			notices = append(notices, ofItem(item))
		}
	}
	for _, g := range r.Gates {
		if isNew(g.GateID) {
			notices = append(notices, asking(printed.NoticeGate, g.GateID, g.Task, g.Question.Question))
		}
	}
	for _, q := range r.Questions {
		if isNew(q.ID) {
			notices = append(notices, asking(printed.NoticeQuestion, q.ID, q.From, q.Body))
		}
	}
	if r.State == contracts.Lost {
		lost := printed.Notice{Event: printed.NoticeFlow, State: contracts.ItemNeedsYou, ID: n.meta.FlowID}
		lost.Message = lost.ID + " is lost: " + r.Why
		notices = append(notices, lost)
	}
	if ended && isNew("end", r.EndedAt.String()) && n.endIsNews(r) {
		notices = append(notices, n.ofEnd(r))
	}
	return notices, keys
}

// endIsNews is false after a cancel, and when one notice has already told of all the items.
func (n *Notifier) endIsNews(r *contracts.Flow) bool {
	if contracts.Value(r.Status) == contracts.Abandoned || len(r.Items) == 1 {
		return false
	}
	unstopped := func(item contracts.ItemReport) bool { return !n.stops[contracts.Value(item.Reason)] }
	return len(r.Items) == 0 || slices.ContainsFunc(r.Items, unstopped)
}

func ofItem(item contracts.ItemReport) printed.Notice {
	headline := fmt.Sprintf("%s (%s) %s", plaintext.OneLine(item.Title, 80), item.ShortID, verb(item.State))
	return printed.Notice{
		Event: printed.NoticeItem, State: item.State, ID: item.ID, ItemIDs: []string{item.ID}, RunID: item.RunID, Reason: item.Reason,
		Message: withDetail(headline, contracts.Value(item.Detail)),
	}
}

func asking(event printed.NoticeEvent, id, task, question string) printed.Notice {
	message := fmt.Sprintf("%s asks (%s): %s", task, id, question)
	return printed.Notice{Event: event, State: contracts.ItemNeedsYou, ID: id, Message: message}
}

func (n *Notifier) ofEnd(r *contracts.Flow) printed.Notice {
	notice := printed.Notice{Event: printed.NoticeFlow, State: contracts.ItemReady, ID: n.meta.FlowID}
	if contracts.Value(r.Status) != contracts.Successful {
		notice.State = contracts.ItemFailed
	}
	name := n.meta.FlowID
	if r.Objective != "" {
		name = plaintext.OneLine(plan.Masked(r.Objective), 80) + " (" + name + ")"
	}
	if len(r.Items) == 0 {
		notice.Message = withDetail(name+" "+verb(notice.State), r.StatusReason)
		return notice
	}
	counts := map[contracts.ItemState]int{}
	for _, item := range r.Items {
		counts[item.State]++
		notice.ItemIDs = append(notice.ItemIDs, item.ID)
	}
	var tally []string
	for _, words := range stateWords {
		if counts[words.state] > 0 {
			notice.State = words.state
			tally = append(tally, fmt.Sprintf("%d %s", counts[words.state], words.tally))
		}
	}
	notice.Message = withDetail(name+" has ended", strings.Join(tally, ", "))
	return notice
}

func withDetail(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + ": " + detail
}
