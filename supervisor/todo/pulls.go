package todo

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/forge"
)

// Pulls returns the records of the pieces' pull requests.
func (r *Reader) Pulls() forge.Records {
	return forge.Records{Store: r.Store, Latest: func(id string) string {
		if id = r.Latest(id); journal.IsFlow(id) {
			return id
		}
		return r.Latest(r.lastInSpace(r.Store.Folder(id)).ID())
	}}
}

// addPulls gives pieces their pull requests as they are now, and takes the work of a merged one as landed.
func (r *Reader) addPulls(ctx context.Context, pieces []*Piece) {
	records := r.Pulls()
	all, _ := records.All() // `land --pr` tells of one that cannot be read.
	for id, record := range all {
		if owner, _ := journal.SplitItem(id); !journal.Exists(string(r.Store.Folder(owner))) {
			_ = records.Remove(record) // Its work has been pruned. The next look tries again.
		}
	}
	var listed []*forge.Record
	for _, p := range pieces {
		if p.pull = all[p.ID]; p.pull != nil && !status.Taken(p.ItemReport) {
			listed = append(listed, p.pull)
			p.pullName = strconv.Itoa(p.pull.Pull.Number)
			if r.IsHere == nil || len(p.Repos) > 0 {
				p.pullName = p.pull.Pull.URL // Here, the number may be another repository's.
			}
		}
	}
	if r.Offline {
		return
	}
	records.Refresh(ctx, listed)
	for _, p := range pieces {
		if !p.inPull() || p.pull.Pull.State != contracts.PullMerged {
			continue
		}
		commit := cmp.Or(p.pull.MergeCommit, p.pull.Pushed.Commit)
		landing := contracts.Landing{
			ID: p.ID, ShortID: p.ShortID, Version: p.Version(), Branch: p.pull.Base, Commit: &commit, Subject: p.pull.Pushed.Title,
			Verify: []contracts.Check{}, PR: true, PullRequest: &p.pull.Pull,
		}
		// The next look tries again what fails here.
		_ = records.EndLanded(p.pull, func() error { return r.MarkLanded(ctx, landing) })
		r.readLanding(p)
	}
}

// inPull reports whether a pull request has the piece's latest version.
func (p *Piece) inPull() bool { return p.pull != nil && p.Ended && p.pull.Holds(p.Version()) }

// showPull adds a piece's pull request to its row.
func (p *Piece) showPull(row *printed.TodoRow) {
	pull := p.pull.Pull
	if pull.Number != 0 {
		row.PullRequest = &pull
	}
	if !p.inPull() || p.Edited {
		if row.Group == printed.TodoReady {
			row.Next = "delegate land " + p.ShortID + " --pr"
			row.Evidence += ", " + unpushed(pull)
		}
		return
	}
	words, group, next := "open", printed.TodoUnderWay, "gh pr view "+p.pullName+" --web"
	switch pull.State {
	case contracts.PullChecksFailing:
		words, group, next = "checks failing", printed.TodoNeedsYou, "delegate work --resume "+p.ShortID+" --from-pr"
	case contracts.PullChangesAsked:
		words, group, next = "changes asked", printed.TodoNeedsYou, "delegate work --resume "+p.ShortID+" --from-pr"
	case contracts.PullConflicts:
		words, group = "conflicts", printed.TodoNeedsYou
	case contracts.PullApproved:
		words, group, next = "approved", printed.TodoNeedsYou, "gh pr merge "+p.pullName
	case contracts.PullClosed:
		words, group, next = "closed", printed.TodoNeedsYou, "delegate discard "+p.ShortID
	case contracts.PullMerged:
		words, group, next = "merged", printed.TodoNeedsYou, "delegate discard "+p.ShortID
	case contracts.PullChecksPending:
		words, next = "checks pending", "gh pr checks "+p.pullName+" --watch"
	}
	row.Evidence, row.Group, row.Next = fmt.Sprintf("#%d %s", pull.Number, words), group, next
	row.Landable, row.Detail = false, &pull.URL
	if pull.Stale != "" {
		row.Evidence += " (last seen)"
		row.Detail = new(pull.URL + ", as it was at " + pull.SeenAt.Local().Format("2 Jan 15:04") + ": " + pull.Stale)
	}
}

func unpushed(pull contracts.PullRequest) string {
	if pull.Number == 0 {
		return "pull request not opened"
	}
	return fmt.Sprintf("not in #%d", pull.Number)
}
