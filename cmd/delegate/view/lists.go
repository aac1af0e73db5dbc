package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// List draws one line a run. It has no header, so that the first column is always an id.
func List(style Style, rows []contracts.Listed) string {
	table := make([][]string, len(rows))
	for i, row := range rows {
		status := "-"
		if row.Status != nil {
			status = style.Standing(row.State, row.Status)
		}
		state := style.Standing(row.State, nil)
		if row.State == contracts.Done {
			state = style.Dim(string(row.State))
		}
		task := plaintext.OneLine(cmp.Or(row.Task, row.Why), 80)
		if row.Host != "" {
			task = style.Dim("on "+line(row.Host)+":") + " " + task
		}
		table[i] = []string{row.RunID, state, status, Seconds(row.ElapsedS), task}
	}
	return style.fit(Table(table))
}

// Waited draws how each run stands after a wait.
func Waited(style Style, rows []contracts.Waited) string {
	var table [][]string
	for _, row := range rows {
		note := line(row.Summary)
		if !row.Accepted && contracts.Value(row.Status) == contracts.Successful {
			note = style.Warn("not accepted: " + line(contracts.Value(row.Shortfall)))
		}
		table = append(table, []string{row.ID, style.Standing(row.State, row.Status), note})
	}
	return Table(table)
}

// Cancelled says what a cancel came to.
func Cancelled(style Style, s supervisor.Standing) string {
	if f := s.Flow; f != nil && contracts.Value(f.Status) == contracts.Abandoned {
		return fmt.Sprintf("%s is cancelled: %s\n", *f.FlowID, style.Standing(f.State, f.Status))
	} else if f != nil {
		return fmt.Sprintf("%s had already ended: %s\n", *f.FlowID, style.Standing(f.State, f.Status))
	}
	r := s.Run
	primary := contracts.Value(r.Provenance)
	if primary == contracts.ByRelayAborted {
		return fmt.Sprintf("%s is cancelled: %s (%s)\n", r.RunID, style.Standing(r.State, r.Status), primary)
	}
	return fmt.Sprintf("%s had already ended: %s\n", r.RunID, style.Standing(r.State, r.Status))
}

// Pruned lists what `prune` removes and keeps.
func Pruned(style Style, p *contracts.Pruned) string {
	verb := "would remove"
	if p.Removed {
		verb = "removed"
	}
	var page strings.Builder
	for _, id := range slices.Concat(p.Flows, p.Runs) {
		fmt.Fprintf(&page, "%s %s\n", verb, id)
	}
	for _, name := range p.Spaces {
		fmt.Fprintf(&page, "%s the space %s\n", verb, line(name))
	}
	if len(p.Dropped) > 0 {
		fmt.Fprintf(&page, "%s these ignored files with them: %s\n", verb, names(p.Dropped))
	}
	for _, id := range p.Backups {
		fmt.Fprintf(&page, "%s the backup from applying %s\n", verb, line(id))
	}
	for _, kept := range p.Kept {
		fmt.Fprintln(&page, style.Dim("keeping "+kept.RunID+": "+line(kept.Why)))
	}
	switch {
	case len(p.Runs)+len(p.Flows)+len(p.Spaces)+len(p.Backups) == 0:
		page.WriteString("nothing to remove\n")
	case !p.Removed:
		fmt.Fprintf(&page, "%s in all; add --yes to remove\n", plural(len(p.Runs), "run"))
	}
	return page.String()
}

// Activity says in a line what a run is doing.
func Activity(r *contracts.Report) string {
	e := contracts.Value(r.Execution)
	waiting := map[contracts.ProgressState]string{
		contracts.ProgressQueued:    "queued behind another run",
		contracts.ProgressPreparing: "preparing",
		contracts.ProgressHeartbeat: "waiting for output",
		contracts.ProgressStalled:   "no event yet",
	}[e.ProgressState]
	return Seconds(r.ElapsedS) + "  " + line(cmp.Or(r.Why, contracts.Value(e.Retry), contracts.Value(e.Activity), waiting, "working"))
}
