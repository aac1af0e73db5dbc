package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// List draws one line a run. It has no header, so that the first column is always an id.
func List(style Style, rows []contracts.Listed) string {
	return style.fit(tabulate(rows, func(row contracts.Listed) []string {
		status := either(row.Status == nil, "-", style.Standing(row.State, row.Status))
		task := plaintext.OneLine(cmp.Or(row.Task, row.Why), 80)
		if row.Queued {
			task = plaintext.OneLine(task, 30) + " " + style.Dim("("+plaintext.OneLine(row.Why, 200)+")")
		}
		if row.Host != "" {
			task = style.Dim("on "+line(row.Host)+":") + " " + task
		}
		return []string{row.RunID, style.Standing(row.State, nil), status, Seconds(row.ElapsedS), task}
	}))
}

// Waited draws how each run stands after a wait.
func Waited(style Style, rows []printed.Waited) string {
	return tabulate(rows, func(row printed.Waited) []string {
		note := cmp.Or(contracts.Value(row.Headline), line(row.Summary))
		if row.Accepted {
			note += "  " + style.Dim(line(row.Summary))
		}
		return []string{row.ID, style.Standing(row.State, row.Status), note}
	})
}

// Cancelled says what a cancel came to.
func Cancelled(style Style, s supervisor.Standing) string {
	what, rule := "had already ended", ""
	if WasCancelled(s) {
		what, rule = "is cancelled", " ("+string(contracts.ByRelayAborted)+")"
	}
	if f := s.Flow; f != nil {
		id := *f.FlowID
		if len(f.Items) == 1 {
			id = f.Items[0].ID
		}
		return fmt.Sprintf("%s %s: %s\n", id, what, style.Standing(f.State, f.Status))
	}
	return fmt.Sprintf("%s %s: %s%s\n", s.Run.RunID, what, style.Standing(s.Run.State, s.Run.Status), rule)
}

// WasCancelled tells a run or a flow that a cancel ended from one that had ended by itself.
func WasCancelled(s supervisor.Standing) bool {
	if s.Flow != nil {
		return contracts.Value(s.Flow.Status) == contracts.Abandoned
	}
	return contracts.Value(contracts.Value(s.Run).Provenance) == contracts.ByRelayAborted
}

// Pruned lists what `prune` removes and keeps.
func Pruned(style Style, p *contracts.Pruned) string {
	verb := either(p.Removed, "removed", "would remove")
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
		fmt.Fprintf(&page, "%s in all; add --yes to remove\n", plaintext.Plural(len(p.Runs), "run"))
	}
	return page.String()
}
