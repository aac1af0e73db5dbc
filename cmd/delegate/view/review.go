package view

import (
	"cmp"
	"fmt"
	"strings"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor"
)

// ReviewTitle names a piece on one line.
func ReviewTitle(style Style, row printed.TodoRow) string {
	return style.fit(style.Bold(row.ShortID+"  "+Title(row, false)) + "  " + style.Dim(Size(row)))
}

// Review draws the evidence, the commit message and the diff of a piece of work.
func Review(style Style, r *supervisor.Review) string {
	p, row := &page{Style: style}, r.Row()
	p.text.WriteString(ReviewTitle(style, row) + "\n\n")
	switch {
	case status.Taken(r.ItemReport):
		p.add("State", p.Warn(string(r.State)))
	case row.Group == printed.TodoReady:
		p.add("State", p.Good("ready")+": "+line(row.Evidence))
	default:
		p.add("State", p.Bad("needs you")+": "+line(row.Evidence), prose(cmp.Or(contracts.Value(r.Detail), contracts.Value(row.Detail))))
	}
	p.add("Checks", checks(style, r.Verify)...)
	p.add("Proof", proof(style, r.Proof)...)
	if note := status.ProofNote(r.Proof, r.Verify); note != "" {
		p.add("Tests", p.Warn(line(note)))
	}
	p.add("Review", reviewed(style, r.ItemReport)...)
	p.warnings(r.Warnings)
	p.add("Summary", prose(r.Summary))
	if r.Message != "" {
		p.gap()
		p.add("Commit", strings.TrimSpace(plaintext.Printable(r.Message)))
	}
	if !r.SeenAt.IsZero() {
		p.heading("Since you looked on " + moment(r.SeenAt))
		if len(r.Since) == 0 {
			p.text.WriteString("\nIts author has changed nothing.\n")
		}
		p.diff(r.Since)
		p.heading("The whole change")
	}
	p.diff(r.Files)
	return p.text.String()
}

// reviewed gives every finding, also those too slight to send the work back.
func reviewed(style Style, it contracts.ItemReport) (lines []string) {
	if it.Reviewed && len(it.Findings) == 0 {
		return []string{style.Good("no findings") + ", after " + plaintext.Plural(it.Rounds, "round")}
	}
	for _, f := range it.Findings {
		severity, place := style.Dim(line(f.Severity)), line(f.Place())
		if f.Blocks() {
			severity = style.Bad(line(f.Severity) + ", open")
		}
		lines = append(lines, strings.TrimSpace(severity+"  "+place), prose(f.Problem))
		if f.Fix != nil {
			lines = append(lines, style.Dim("fix: "+line(*f.Fix)))
		}
	}
	return lines
}

func (p *page) heading(text string) {
	p.text.WriteString("\n" + p.Bold(p.Active("== "+text+" ==")) + "\n")
}

func (p *page) diff(files []supervisor.DiffFile) {
	for _, file := range files {
		notes := commas(either(file.Test, "test", ""), strings.Join(file.Notes, ", "))
		p.text.WriteString("\n" + strings.TrimSpace(p.Bold(file.Path)+"  "+p.Dim(notes)) + "\n")
		for _, l := range file.Lines {
			p.text.WriteString(p.diffLine(l.Text) + "\n")
		}
	}
}

// Visited says what came of a shell.
func Visited(style Style, v *printed.Visited) string {
	switch {
	case v.Joined:
		return fmt.Sprintf("your edits to %s %s the work, which is being checked again\n", names(v.Edits), style.Good("join"))
	case len(v.Edits) > 0:
		return fmt.Sprintf("your edits to %s wait in the space; `delegate shell %s` goes on\n", names(v.Edits), v.ID)
	}
	return "you changed nothing, so the work is as it was\n"
}

// Commented says that comments went back.
func Commented(style Style, count int) string {
	return style.Good("sent") + " " + plaintext.Plural(count, "comment") + " to its session\n"
}
