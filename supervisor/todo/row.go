package todo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/status"
)

// Row is the piece as `todo` shows it.
func (p *Piece) Row() printed.TodoRow {
	row := printed.TodoRow{
		ID: p.ID, ShortID: p.ShortID, State: p.State, Title: plaintext.OneLine(p.Title, 120), Ended: p.Ended, Landable: p.Landable(),
		Accepted: p.Accepted, Files: len(p.Paths), Checkout: p.Checkout, StartedAt: p.StartedAt, WaitingUntil: p.WaitingUntil,
		Repos: p.Repos, Questions: p.questions, Gates: p.gates,
	}
	row.Added, row.Removed = status.LinesChanged(p.ItemReport)
	detail := contracts.Value(p.Detail)
	var next string
	switch {
	case p.hold != nil:
		row.Group, row.Evidence, next = printed.TodoNeedsYou, p.hold.words, p.hold.command
		row.State, detail = contracts.ItemNeedsYou, p.hold.detail
	case p.State == contracts.ItemWaiting:
		row.Group, row.Evidence, next = printed.TodoUnderWay, "waits for a limit "+status.Until(p.WaitingUntil), "watch"
	case p.State == contracts.ItemQueued:
		row.Group, row.Evidence, next = printed.TodoUnderWay, p.Step, "watch"
	case !p.Ended:
		row.Group, row.Evidence, next = printed.TodoUnderWay, p.Step, "logs "+p.ShortID+" -f"
	case p.Accepted && p.Landable():
		row.Group, row.Evidence, next = printed.TodoReady, status.ItemEvidence(p.ItemReport), "land "+p.ShortID
	case p.Landable() || p.Unmerged || p.isItem():
		row.Group, row.Evidence, next = printed.TodoNeedsYou, p.shortfall(), "review "+p.ShortID
	default:
		row.Group, row.Evidence, next = printed.TodoNeedsYou, p.shortfall(), "collect "+p.ShortID
	}
	row.Evidence, row.Next = plaintext.OneLine(row.Evidence, 120), "delegate "+next
	row.Detail = contracts.OrNull(plaintext.OneLine(detail, 600))
	if p.pull != nil {
		p.showPull(&row)
	}
	return row
}

// shortfall says in a few words why work that has ended is not ready.
func (p *Piece) shortfall() string {
	if p.Accepted {
		return "changed nothing"
	}
	reason := contracts.Value(p.Reason)
	// For these the evidence says it already.
	told := []string{string(contracts.ByVerifyFailed), string(contracts.ByOriginalTests), contracts.OpenFindings}
	if slices.Contains(told, reason) {
		return status.ItemEvidence(p.ItemReport)
	} else if reason != "" {
		return reasonWords(reason)
	} else if len(p.Verify) > 0 {
		return status.ItemEvidence(p.ItemReport)
	}
	return strings.TrimSuffix("failed, "+p.Step, ", ")
}

// reasonWords spells the code of a reason.
func reasonWords(code string) string {
	words := map[string]string{
		contracts.AtLimit: "stopped at a usage limit", contracts.NoLogin: "not logged in", contracts.PastUntil: "stopped at --until",
		contracts.OverBudget: "over budget", string(contracts.BySelfReport): "the agent gave up", string(contracts.ByTimeout): "timed out",
		string(contracts.ByExitCode): "failed", string(contracts.ByHarnessTelemetry): "failed",
		contracts.LandYourChanges: "it conflicts with your changes", contracts.LandUncommitted: "it needs your uncommitted work",
	}
	return cmp.Or(words[code], strings.ReplaceAll(code, "_", " "))
}

func tasksDone(completed, all int) string { return fmt.Sprintf("%d of %d tasks done", completed, all) }
