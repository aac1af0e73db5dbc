package status

import (
	"cmp"
	"slices"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
)

// SummarizeFlow is Summarize for a flow, whose lists nest. It tightens the
// limits until the whole fits 64 times maxChars bytes, or 32 KiB if that is more.
// Where tasks or items are left out, those that went wrong come first.
func SummarizeFlow(report *contracts.Flow, maxChars, maxItems int) ([]byte, error) {
	const leastChars = 128
	room := max(64*maxChars, 32<<10)
	for {
		whole, err := journal.Encode(withItems(withTasks(*report, maxItems), maxItems))
		if err != nil {
			return nil, err
		}
		cut, err := Summarize(whole, maxChars, maxItems)
		switch {
		case err != nil || len(cut) <= room || maxChars == leastChars && maxItems == 1:
			return cut, err
		case maxChars > leastChars:
			maxChars = max(maxChars/2, leastChars)
		default:
			maxItems /= 2
		}
	}
}

// withTasks blanks the tasks that a summary will only count.
func withTasks(report contracts.Flow, kept int) contracts.Flow {
	if len(report.Tasks) <= kept {
		return report
	}
	rank := func(t contracts.TaskReport) int {
		reason := contracts.Value(t.Reason)
		switch {
		case reason != "" && reason != contracts.Dependency && reason != contracts.Cancelled:
			return 0
		case t.State == contracts.TaskDispatched:
			return 1
		}
		return 2
	}
	report.Tasks = slices.Clone(report.Tasks)
	slices.SortStableFunc(report.Tasks, func(a, b contracts.TaskReport) int { return rank(a) - rank(b) })
	clear(report.Tasks[kept:])
	return report
}

// withItems is withTasks for items.
func withItems(report contracts.Flow, kept int) contracts.Flow {
	if len(report.Items) <= kept {
		return report
	}
	rank := func(it contracts.ItemReport) int {
		return -slices.Index([]contracts.ItemState{contracts.ItemRunning, contracts.ItemFailed, contracts.ItemNeedsYou}, it.State)
	}
	report.Items = slices.Clone(report.Items)
	slices.SortStableFunc(report.Items, func(a, b contracts.ItemReport) int { return rank(a) - rank(b) })
	clear(report.Items[kept:])
	return report
}

// FlowRow is a flow's JSON cut down to its row of `flow list`.
func FlowRow(id string, r *contracts.Flow) printed.ListedFlow {
	return printed.ListedFlow{
		FlowID: id, State: r.State, Status: r.Status, Why: cmp.Or(r.Why, r.StatusReason),
		Objective: Title(r), Items: ItemTally(r.Items), WaitingUntil: r.WaitingUntil,

		Tasks: len(r.Tasks), Completed: Completed(r), Waiting: len(r.Gates) + len(r.Questions),
		StartedAt: r.StartedAt, ElapsedS: r.ElapsedS, Cwd: r.Cwd, Checkout: r.Checkout, Repos: r.Repos,
	}
}

// Completed counts the tasks that have.
func Completed(r *contracts.Flow) (n int) {
	for _, t := range r.Tasks {
		if t.State == contracts.TaskCompleted {
			n++
		}
	}
	return n
}
