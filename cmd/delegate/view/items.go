package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
)

// ItemState shows an item's state.
func (s Style) ItemState(state contracts.ItemState) string {
	return s.InItemColour(state, line(status.ItemWord(state)))
}

// InItemColour shows safe text in the colour of an item's state.
func (s Style) InItemColour(state contracts.ItemState, word string) string {
	switch state {
	case contracts.ItemReady, contracts.ItemLanded, contracts.ItemApplied:
		return s.Good(word)
	case contracts.ItemQueued, contracts.ItemDiscarded, contracts.ItemEmpty:
		return s.Dim(word)
	}
	return s.State(string(state), word)
}

// ItemNote says in a line what an item is doing, why it stopped, or what speaks for it.
func ItemNote(it contracts.ItemReport) string {
	switch {
	case it.State == contracts.ItemQueued && len(it.LiveRuns) > 0:
		return plaintext.OneLine(strings.TrimPrefix(it.Step, "queued: "), 300)
	case it.State == contracts.ItemQueued || it.State == contracts.ItemDiscarded:
		return ""
	case it.State == contracts.ItemEmpty:
		return "changed nothing"
	case it.State == contracts.ItemRunning || it.State == contracts.ItemWaiting:
		return line(it.Step + " " + status.Until(it.WaitingUntil))
	case it.Accepted || status.Taken(it):
		return status.ItemEvidence(it)
	}
	return plaintext.OneLine(contracts.Value(it.Detail), 300)
}

func itemSize(it contracts.ItemReport) string {
	row := printed.TodoRow{Files: len(it.Paths)}
	row.Added, row.Removed = status.LinesChanged(it)
	return Size(row)
}

// itemsPage draws a flow of items: one in full, or several by a row each, and then those that need a look.
func itemsPage(style Style, f *contracts.Flow) string {
	p := &page{Style: style}
	p.headline(status.Headline(status.Work{Flow: f}), f.Status == nil || *f.Status == contracts.Successful)
	if len(f.Items) == 1 {
		p.item(f, f.Items[0])
	} else {
		p.items(f)
	}
	p.flowFoot(f, "")
	return p.text.String()
}

// Item draws one of a flow's items in full.
func Item(style Style, f *contracts.Flow, it contracts.ItemReport) string {
	p := &page{Style: style}
	p.headline(status.Headline(status.Work{Flow: &contracts.Flow{Items: []contracts.ItemReport{it}}}), it.Accepted || !it.Ended)
	p.item(f, it)
	return p.text.String()
}

func (p *page) item(f *contracts.Flow, it contracts.ItemReport) {
	if it.RunID != nil {
		p.add("Changed", cmp.Or(names(it.Paths), "nothing"))
	}
	p.add("Checks", checks(p.Style, it.Verify)...)
	p.add("Proof", proof(p.Style, it.Proof)...)
	if it.Reviewed && len(it.Findings) == 0 {
		p.add("Review", p.Good("no findings")+" in round "+fmt.Sprint(it.Rounds))
	}
	p.add("Findings", findings(p.Style, it.Findings)...)
	p.warnings(slices.Compact(slices.Concat(f.Warnings, it.Warnings)))
	p.addUnwrapped("Next", itemSteps(it))
	if !it.Ended {
		p.add("Next", line(f.Why))
	}
	p.gap()
	p.reason(contracts.Value(it.Detail), it.Verify)
	p.add("Summary", prose(it.Summary))
	p.add("Commit", line(contracts.Value(it.Commit)))
	for _, t := range f.Tasks {
		if len(t.Attempts) > 1 && slices.Contains(it.Tasks, t.Name) {
			p.add("Attempts", line(t.Name))
			p.addTable("", attempts(p.Style, t))
		}
	}
	p.add("Work", it.ShortID+"  "+line(it.Title))
}

func (p *page) items(f *contracts.Flow) {
	p.text.WriteString(p.fit(tabulate(f.Items, func(it contracts.ItemReport) []string {
		note := either(it.Ended && !it.Accepted, status.ItemEvidence(it), ItemNote(it))
		return []string{it.ShortID, p.ItemState(it.State), Cut(line(it.Title), p.titleWidth()), p.Dim(itemSize(it)), note}
	})))
	p.gap()
	// One cause, such as a login, may have stopped them all.
	told := map[string]bool{}
	for _, it := range f.Items {
		why := ItemNote(it)
		if it.State != contracts.ItemNeedsYou && it.State != contracts.ItemFailed || it.Paused && told[why] {
			continue
		}
		told[why] = true
		open := findings(p.Style, status.OpenFindings(it))
		if contracts.Value(it.Reason) == contracts.OpenFindings && len(open) > 0 {
			why = "these findings stay open after " + plaintext.Plural(it.Rounds, "round") + " of review"
		}
		p.add(it.ShortID, append([]string{why}, open...)...)
		p.addUnwrapped("", itemSteps(it))
		p.gap()
	}
	warnings := slices.Clone(f.Warnings)
	for _, it := range f.Items {
		for _, warning := range it.Warnings {
			warnings = append(warnings, it.ShortID+": "+warning)
		}
	}
	p.warnings(warnings)
	p.add("State", line(f.Why))
	if slices.ContainsFunc(f.Items, func(it contracts.ItemReport) bool { return it.State == contracts.ItemReady }) {
		p.addUnwrapped("Next", []string{"read what is ready with `delegate review`", "or commit it all with `delegate land --all`"})
	}
}

// addUnwrapped is add for lines with commands, which must stay whole to be copied.
func (p *page) addUnwrapped(label string, lines []string) {
	width := p.Width
	p.Width = 0
	p.add(label, lines...)
	p.Width = width
}

// titleWidth leaves a row room for its evidence.
func (s Style) titleWidth() int {
	if s.Width == 0 {
		return 60
	}
	return min(60, max(20, s.Width-72))
}

func findings(style Style, all []contracts.Finding) (lines []string) {
	const most = 20
	all = slices.Clone(all)
	rank := map[string]int{"medium": 1, "low": 2}
	slices.SortStableFunc(all, func(a, b contracts.Finding) int { return rank[a.Severity] - rank[b.Severity] })
	for _, f := range all[:min(len(all), most)] {
		severity := either(f.Blocks(), style.Bad(line(f.Severity)), style.Dim(line(f.Severity)))
		lines = append(lines, strings.TrimSpace(severity+"  "+line(f.Place()))+"  "+line(f.Problem))
		if fix := line(contracts.Value(f.Fix)); fix != "" {
			lines = append(lines, style.Dim("fix: "+fix))
		}
	}
	if len(all) > most {
		lines = append(lines, fmt.Sprintf("and %d more, which --json has", len(all)-most))
	}
	return lines
}

// itemSteps says what can be done with an item now.
func itemSteps(it contracts.ItemReport) []string {
	id := it.ShortID
	flow, _ := journal.SplitItem(id)
	read := "read it with `delegate diff " + id + "`"
	sendBack := "send it back with `delegate work --resume " + id + ` "…"` + "`"
	switch {
	case !it.Ended || status.Taken(it):
		return nil
	case it.State == contracts.ItemReady:
		return []string{read, "commit it with `delegate land " + id + "`", "or take it unstaged with `delegate apply " + id + "`"}
	case it.Paused:
		return []string{"go on with `delegate flow resume " + flow + "`"}
	case contracts.Value(it.Reason) == contracts.OverBudget:
		return []string{"go on with `delegate work --resume " + id + ` "Go on" --budget AMOUNT` + "`"}
	case contracts.Value(it.Reason) == string(contracts.ByOriginalTests):
		return []string{
			"read its changes to the tests with `delegate diff " + id + " --tests`",
			"if they are right, `delegate land " + id + " --allow-test-changes`",
			"if not, " + sendBack,
		}
	case it.RunID == nil:
		return []string{"mend the cause, and try again with `delegate flow retry " + flow + " " + line(it.Tasks[0]) + "`"}
	case len(it.Paths) > 0:
		return []string{read, sendBack}
	}
	return []string{sendBack}
}
