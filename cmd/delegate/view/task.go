package view

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
)

// TaskDetail draws a task with its attempts and the latest prompt.
func TaskDetail(style Style, t *printed.TaskDetail) string {
	p := &page{Style: style}
	p.add("Task", line(t.Name))
	p.add("State", style.TaskState(t.TaskReport), TaskNote(t.TaskReport))
	p.add("Proof", proof(style, t.WinnersProof())...)
	p.add("Needs", names(t.Needs))
	p.addTable("Attempts", attempts(style, t.TaskReport))
	p.add("Report", report(style, t.TaskReport)...)
	title, prompt := "The prompt that was sent", contracts.Value(t.Prompt)
	if prompt == "" {
		agent := t.Spec.Agents[0]
		title, prompt = "What it is to do", cmp.Or(agent.Prompt, strings.Join(agent.Argv, " "))
	}
	return p.text.String() + "\n" + style.Bold(title) + "\n" + strings.TrimRight(plaintext.Printable(prompt), "\n") + "\n"
}

// report shows the parts of a task's handoff that are written for people.
func report(style Style, t contracts.TaskReport) (lines []string) {
	const most = 20
	output := gjson.ParseBytes(t.Output)
	for _, list := range []struct{ key, bullet string }{{"findings", "- "}, {"open_questions", "? "}} {
		items := output.Get(list.key).Array()
		for _, item := range items[:min(len(items), most)] {
			lines = append(lines, list.bullet+finding(item))
		}
		if len(items) > most {
			lines = append(lines, style.Dim("and "+plaintext.Plural(len(items)-most, "other")+"; --json has them all"))
		}
	}
	if summary := prose(output.Get("summary").Str); summary != "" || len(lines) > 0 {
		lines = append([]string{style.Bold(line(t.Name)+":") + " " + summary}, lines...)
	}
	return lines
}

// finding writes the shape that the blueprints ask for as a sentence, and any other as it is.
func finding(item gjson.Result) string {
	problem := item.Get("problem").String()
	if !item.IsObject() || problem == "" {
		return plaintext.OneLine(item.String(), 600)
	}
	where := strings.TrimSuffix(item.Get("file").String()+":"+item.Get("line").String(), ":")
	if fix := item.Get("fix").String(); fix != "" {
		problem += " Fix: " + fix
	}
	return plaintext.OneLine(item.Get("severity").String()+" "+where+" "+problem, 600)
}

// Gate draws one gate's line.
func Gate(style Style, g *contracts.Gate) string { return Gates(style, []contracts.Gate{*g}) }

// Gates draws one line a gate.
func Gates(style Style, gates []contracts.Gate) string {
	return tabulate(gates, func(g contracts.Gate) []string {
		answer := ""
		switch {
		case g.Rejected:
			answer = style.Bad("rejected")
		case g.Resolution != nil:
			answer = style.Good("answered: ") + line(*g.Resolution)
		case len(g.Options) > 0:
			answer = "[" + line(strings.Join(g.Options, ", ")) + "]"
		}
		return []string{g.GateID, line(g.Task), line(g.Question.Question), answer}
	})
}
