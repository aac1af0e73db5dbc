package view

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

// TaskState shows a task's state.
func (s Style) TaskState(t contracts.TaskReport) string {
	word := either(t.Skipped, "skipped", string(t.State))
	return s.State(word, word)
}

// TaskNote says in a line why a task is where it is, or what it did.
func TaskNote(t contracts.TaskReport) string {
	reason, detail := contracts.Value(t.Reason), contracts.Value(t.Detail)
	tests := status.ProofNote(t.WinnersProof(), nil)
	switch {
	case tests != "":
		return tests + "; changed " + names(t.Paths)
	case reason != "" && reason != detail:
		return plaintext.OneLine(reason+": "+detail, 400)
	case detail != "":
		return plaintext.OneLine(detail, 400)
	case t.State == contracts.TaskPending:
		return "needs " + names(t.Needs)
	case t.State == contracts.TaskCompleted && len(t.Paths) > 0:
		return "changed " + names(t.Paths)
	case t.State == contracts.TaskCompleted && t.Paths != nil:
		return "changed nothing"
	}
	return ""
}

// TaskProgress is the line for a task that has changed state.
func TaskProgress(style Style, t contracts.TaskReport) string {
	note := TaskNote(t)
	if t.State == contracts.TaskDispatched {
		note = contracts.Value(t.RunID)
	}
	return strings.TrimRight(fmt.Sprintf("  %s  %s  %s", line(t.Name), style.TaskState(t), style.Dim(note)), " ")
}

// Task draws one task's line.
func Task(style Style, t *contracts.TaskReport) string {
	return Tasks(style, []contracts.TaskReport{*t})
}

// Tasks draws one line a task, with its name first.
func Tasks(style Style, tasks []contracts.TaskReport) string {
	return style.fit(tabulate(tasks, func(t contracts.TaskReport) []string {
		return []string{line(t.Name), style.TaskState(t), style.Dim(cmp.Or(contracts.Value(t.RunID), "-")), TaskNote(t)}
	}))
}

// attempts draws a task's runs side by side.
func attempts(style Style, t contracts.TaskReport) string {
	race := len(t.Harnesses) > 1
	return tabulate(t.Attempts, func(a contracts.Attempt) []string {
		id := a.RunID
		if race {
			id = fmt.Sprintf("%d  %s", a.Candidate, a.RunID)
		}
		if a.AttemptResult == nil {
			return []string{id, style.Standing(contracts.Running, nil)}
		}
		size, spent, note := plaintext.Plural(len(a.Paths), "path"), "", plaintext.OneLine(a.StatusReason, 120)
		if a.Status == contracts.Successful || a.Primary == contracts.ByOriginalTests {
			note = status.ProofNote(a.Proof, a.Verify)
		}
		if a.Lines != nil {
			size += ", " + plaintext.Plural(*a.Lines, "line")
		}
		if a.Score != nil {
			size += fmt.Sprint(", score ", *a.Score)
		}
		if a.Tokens.Fidelity != contracts.Unavailable {
			spent = Count(a.Tokens.Total) + " tokens"
		}
		if a.CostUSD != nil {
			spent = commas(spent, dollars(*a.CostUSD))
		}
		if a.Won && race {
			note = commas(style.Good("won"), note)
		}
		return []string{id, style.Standing(contracts.Done, &a.Status), size, spent, note}
	})
}

// Flow draws a flow's result, or how it stands.
func Flow(style Style, f *contracts.Flow) string {
	if len(f.Items) > 0 {
		return itemsPage(style, f)
	}
	p := &page{Style: style}
	p.headline(status.Headline(status.Work{Flow: f}), f.Status == nil || *f.Status == contracts.Successful)
	changed := cmp.Or(names(f.Paths), "nothing")
	if f.Paths == nil {
		changed = "unknown (not a git repository)"
	}
	p.add("Changed", changed)
	if len(f.LeftInTree) > 0 {
		p.add("Left", style.Warn("in your tree by tasks that did not complete")+": "+names(f.LeftInTree))
	}
	if len(f.Dropped) > 0 {
		p.add("Dropped", "these ignored files went with the spaces: "+names(f.Dropped))
	}
	p.add("Checks", checks(style, f.Verify)...)
	p.add("Proof", proof(style, f.Proof)...)
	p.warnings(f.Warnings)
	p.add("Next", flowSteps(f)...)
	p.gap()
	p.reason(f.StatusReason, f.Verify)
	p.addTable("Tasks", Tasks(Style{Colour: style.Colour}, f.Tasks))
	for _, t := range f.Tasks {
		if len(t.Attempts) > 1 {
			p.add("Attempts", line(t.Name))
			p.addTable("", attempts(style, t))
		}
	}
	// The tasks that nothing needs have the last word.
	needed := map[string]bool{}
	for _, t := range f.Tasks {
		for _, need := range t.Needs {
			needed[need] = true
		}
	}
	for _, t := range f.Tasks {
		if !needed[t.Name] {
			p.add("Report", report(style, t)...)
		}
	}
	p.flowFoot(f, f.Objective)
	return p.text.String()
}

func (p *page) flowFoot(f *contracts.Flow, objective string) {
	spent := tokens(f.Tokens, f.CostUSD)
	if f.CostUSD == nil && f.KnownCostUSD > 0 {
		spent = commas(spent, "at least "+dollars(f.KnownCostUSD))
	}
	p.add("Tokens", spent)
	p.add("Flow", contracts.Value(f.FlowID)+"  "+commas(p.Standing(f.State, f.Status), Seconds(f.ElapsedS)),
		plaintext.OneLine(objective, 300))
}

// addTable appends rows under a label, cut rather than wrapped.
func (p *page) addTable(label, table string) {
	width := p.Width
	p.Width = 0
	p.add(label, strings.TrimSuffix(Style{Width: width - labelWidth}.fit(table), "\n"))
	p.Width = width
}

func flowSteps(f *contracts.Flow) (steps []string) {
	id := contracts.Value(f.FlowID)
	steps = append(steps, line(f.Why))
	i := slices.IndexFunc(f.Tasks, func(t contracts.TaskReport) bool {
		return t.RunID != nil && t.Reason != nil && *t.Reason != contracts.Cancelled && *t.Reason != contracts.Dependency
	})
	if i >= 0 && contracts.Value(f.Status) == contracts.Failed {
		steps = append(steps, fmt.Sprintf("look with `delegate collect %s`", *f.Tasks[i].RunID))
		// A spent budget lets nothing start. --live is for a flow that was driven by hand, and harms no other.
		if !slices.ContainsFunc(f.Tasks, func(t contracts.TaskReport) bool { return contracts.Value(t.Reason) == contracts.OverBudget }) {
			steps = append(steps, fmt.Sprintf("try again with `delegate flow retry %s %s --live`", id, line(f.Tasks[i].Name)))
		}
	}
	if status.FirstFailed(f.Verify) != nil {
		steps = append(steps, fmt.Sprintf("see the checks' output with `delegate collect %s`", contracts.Value(f.VerifyRunID)),
			fmt.Sprintf("if the cause lay outside the tree, repeat them with `delegate flow retry %s --live`", id))
		if len(f.Paths) > 0 && f.Workspace != contracts.Shared {
			steps = append(steps, fmt.Sprintf("to mend it yourself, take the work with `delegate apply %s --force`", id))
		}
	}
	if status.FailedOriginalTests(f) {
		steps = append(steps, "read its changes to the tests with `delegate diff "+id+" --tests`")
		if f.Workspace != contracts.Shared && !f.Applied {
			steps = append(steps, "if they are right, bring it in with `delegate apply "+id+" --allow-test-changes`")
		}
	}
	if contracts.Value(f.Status) == contracts.Abandoned {
		steps = append(steps, "go on with `delegate flow resume "+id+" --live`")
	}
	if contracts.Value(f.Status) == contracts.Successful && len(f.Paths) > 0 && f.Workspace != contracts.Shared && !f.Applied {
		steps = append(steps, "review it with `delegate diff "+id+"`", "bring it in with `delegate apply "+id+"`")
	}
	return steps
}

// Rehearsal draws a dry run.
func Rehearsal(style Style, f *contracts.Flow) string {
	p := &page{Style: style}
	p.add("Dry run", cmp.Or(plaintext.OneLine(f.Objective, 300), "the plan is valid"))
	p.addTable("Repos", tabulate(f.Repos, func(repo contracts.Repo) []string {
		return []string{line(repo.Prefix), either(repo.ReadOnly, "read-only", "")}
	}))
	p.addTable("Graph", tabulate(f.Tasks, func(t contracts.TaskReport) []string {
		return []string{line(t.Name), strings.Join(t.Harnesses, " | "), either(len(t.Needs) > 0, "needs "+names(t.Needs), "")}
	}))
	var order [][]string
	for i, wave := range f.Waves {
		order = append(order, []string{fmt.Sprintf("%d.", i+1), line(strings.Join(wave, ", "))})
	}
	p.addTable("Order", Table(order))
	if len(f.MissingCLIs) > 0 {
		p.add("Missing", p.Bad(strings.Join(f.MissingCLIs, ", "))+": not installed; see `delegate doctor`")
	}
	p.warnings(f.Warnings)
	p.add("Note", f.Note)
	return p.text.String()
}

// Flows draws one line a flow.
func Flows(style Style, rows []printed.ListedFlow) string {
	return style.fit(tabulate(rows, func(row printed.ListedFlow) []string {
		done := cmp.Or(row.Items, fmt.Sprintf("%d/%d", row.Completed, row.Tasks))
		return []string{
			row.FlowID, style.Standing(row.State, row.Status), strings.TrimSpace(done + " " + status.Until(row.WaitingUntil)),
			Seconds(row.ElapsedS), plaintext.OneLine(cmp.Or(row.Objective, row.Why), 80),
		}
	}))
}

// Blueprints draws one line a built-in plan.
func Blueprints(_ Style, all []printed.Blueprint) string {
	return tabulate(all, func(b printed.Blueprint) []string { return []string{b.Name, b.Description} })
}
