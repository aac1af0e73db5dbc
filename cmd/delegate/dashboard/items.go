package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor"
)

// item is one line of the list: a run, a flow, or within a flow a task or an
// attempt. It is only a reference, so that thousands of them cost little.
type item struct {
	top *supervisor.Row
	*part
}

// part is a task of a flow, or with attempt above zero one of its attempts.
type part struct {
	task    *contracts.TaskReport
	attempt int
	// branch is the drawing of the graph to the left of its name.
	branch string
	// work is set where the line stands for an item of the flow. Its task is then the one that is at work, or was last.
	work *contracts.ItemReport
}

// key tells an item from the others, and outlasts a refresh.
type key struct {
	id, task string
	attempt  int
}

func (it item) key() key {
	switch {
	case it.top == nil:
		return key{}
	case it.part == nil:
		return key{id: it.top.ID}
	case it.work != nil:
		return key{id: it.top.ID, task: it.work.ID}
	}
	return key{it.top.ID, it.task.Name, it.attempt}
}

// row is the run or flow behind an item; nil for a task that has not started.
func (it item) row() *supervisor.Row {
	switch {
	case it.part == nil:
		return it.top
	case it.attempt > 0:
		return it.top.Runs[it.task.Attempts[it.attempt-1].RunID]
	}
	return it.top.Runs[contracts.Value(it.task.RunID)]
}

// unfold appends the rows to items, with the tasks of each flow that is open.
func unfold(items []item, rows []*supervisor.Row, open func(*supervisor.Row) bool) []item {
	for _, row := range rows {
		items = append(items, item{top: row})
		if row.Flow == nil || !open(row) {
			continue
		}
		if len(row.Flow.Items) > 0 {
			items = unfoldWork(items, row)
			continue
		}
		tasks := inGraphOrder(row.Flow.Tasks)
		for i, task := range tasks {
			branch, stem := "├ ", "│ "
			if i == len(tasks)-1 {
				branch, stem = "└ ", "  "
			}
			items = append(items, item{row, &part{task: task, branch: branch}})
			for n := 1; n <= len(task.Attempts) && len(task.Attempts) > 1; n++ {
				items = append(items, item{row, &part{task: task, attempt: n, branch: stem + "  "}})
			}
		}
	}
	return items
}

// unfoldWork appends a line for each of a flow's items.
func unfoldWork(items []item, row *supervisor.Row) []item {
	f, named := row.Flow, map[string]*contracts.TaskReport{}
	for i := range f.Tasks {
		named[f.Tasks[i].Name] = &f.Tasks[i]
	}
	for i := range f.Items {
		work := &f.Items[i]
		shown := &part{task: named[work.Tasks[0]], branch: "├ ", work: work}
		for _, name := range work.Tasks {
			t := named[name]
			if t.RunID != nil && *t.RunID == contracts.Value(work.RunID) || t.State == contracts.TaskDispatched {
				shown.task = t
			}
			if t.State == contracts.TaskDispatched {
				break
			}
		}
		if i == len(f.Items)-1 {
			shown.branch = "└ "
		}
		items = append(items, item{row, shown})
	}
	return items
}

// inGraphOrder puts each task after all that it needs.
func inGraphOrder(tasks []contracts.TaskReport) (ordered []*contracts.TaskReport) {
	waiting := map[string]*contracts.TaskReport{}
	for i := range tasks {
		waiting[tasks[i].Name] = &tasks[i]
	}
	var place func(name string)
	place = func(name string) {
		if t := waiting[name]; t != nil {
			delete(waiting, name)
			for _, need := range t.Needs {
				place(need)
			}
			ordered = append(ordered, t)
		}
	}
	for _, t := range tasks {
		place(t.Name)
	}
	return ordered
}

// ask is an open question or gate.
type ask struct {
	id, task string
	gate     bool
	contracts.Question
}

// asks returns what an item awaits an answer to; for a flow, all that its tasks do.
func (it item) asks() (asks []ask) {
	if it.top == nil || it.top.Flow == nil {
		return nil
	}
	for _, q := range it.top.Flow.Questions {
		if it.part == nil || it.attempt == 0 || it.task.Attempts[it.attempt-1].RunID == q.RunID {
			asks = append(asks, ask{q.ID, q.From, false, contracts.Question{Question: q.Body, Options: q.Options}})
		}
	}
	for _, g := range it.top.Flow.Gates {
		if it.part == nil || it.attempt == 0 {
			asks = append(asks, ask{g.GateID, g.Task, true, g.Question})
		}
	}
	return slices.DeleteFunc(asks, func(a ask) bool {
		return it.part != nil && a.task != it.task.Name && !slices.Contains(contracts.Value(it.work).Tasks, a.task)
	})
}

// cells is what an item shows, safe for one line each.
type cells struct{ state, id, cli, name, needs, activity, time, tokens, cost string }

func safe(text string) string { return plaintext.OneLine(text, 300) }

func (it item) cells() cells {
	var c cells
	if r := it.row(); r != nil {
		c = cells{state: string(r.State), id: r.ID, cli: r.Harness, name: r.Task, activity: r.Activity, time: view.Seconds(r.ElapsedS)}
		if contracts.Value(r.Status) == contracts.Successful && r.Attention != nil {
			c.state = "unaccepted"
		} else if r.Status != nil {
			c.state = string(*r.Status)
		} else if r.Attention != nil && *r.Attention != printed.HasFailed {
			c.state = string(*r.Attention)
		}
		if r.Tokens != nil {
			c.tokens = short(*r.Tokens)
		}
		if r.CostUSD != nil {
			c.cost = dollars(*r.CostUSD)
		} else if r.Flow != nil && r.Flow.KnownCostUSD > 0 {
			c.cost = "≥" + dollars(r.Flow.KnownCostUSD)
		}
		if r.Flow != nil && c.name == "" {
			c.name = taskNames(r.Flow.Tasks)
		}
	}
	switch {
	case it.part != nil && it.attempt > 0:
		c.name, c.state = fmt.Sprint("#", it.attempt), cmp.Or(c.state, "starting")
	case it.part != nil && it.work != nil:
		it.describeWork(&c)
	case it.part != nil:
		it.describeTask(&c)
	}
	if asks := it.asks(); len(asks) > 0 && it.part != nil {
		c.state, c.activity = "question", asks[0].Question.Question
		if asks[0].gate {
			c.state = "gate"
		}
	}
	c.state, c.name, c.needs, c.activity = safe(c.state), safe(c.name), safe(c.needs), safe(c.activity)
	return c
}

func (it item) describeWork(c *cells) {
	w, doing := it.work, c.activity
	c.id, c.name, c.state, c.activity = w.ShortID, w.Title, status.ItemWord(w.State), view.ItemNote(*w)
	if w.State == contracts.ItemRunning && doing != "" {
		c.activity += ": " + doing
	}
	// The figures are those of all its runs.
	var seconds, cost float64
	var tokens int64
	for _, t := range it.top.Flow.Tasks {
		if !slices.Contains(w.Tasks, t.Name) {
			continue
		}
		for _, a := range t.Attempts {
			r := contracts.Value(it.top.Runs[a.RunID])
			seconds += r.ElapsedS
			tokens += contracts.Value(r.Tokens)
			cost += contracts.Value(r.CostUSD)
		}
	}
	if seconds > 0 {
		c.time = view.Seconds(seconds)
	}
	if tokens > 0 {
		c.tokens = short(tokens)
	}
	if cost > 0 {
		c.cost = dollars(cost)
	}
}

func (it item) describeTask(c *cells) {
	t := it.task
	c.name, c.needs = t.Name, strings.Join(t.Needs, ", ")
	if c.cli == "" && len(t.Harnesses) > 0 {
		c.cli = t.Harnesses[0]
	}
	switch r := it.row(); {
	case t.Skipped:
		c.state, c.activity = "skipped", view.TaskNote(*t)
	case t.State == contracts.TaskPending || t.State == contracts.TaskReady:
		c.state, c.activity = string(t.State), ""
	case t.State != contracts.TaskDispatched:
		c.state, c.activity = string(t.State), view.TaskNote(*t)
	case r == nil || r.State == contracts.Done:
		c.state, c.activity = string(contracts.Running), ""
	}
}

func taskNames(tasks []contracts.TaskReport) string {
	var names []string
	for _, t := range tasks[:min(len(tasks), 20)] {
		names = append(names, t.Name)
	}
	return strings.Join(names, ", ")
}

// short writes a count in at most six cells.
func short(n int64) string {
	value, unit := float64(n), ""
	for _, next := range []string{"k", "M", "G"} {
		if value >= 999.95 {
			value, unit = value/1000, next
		}
	}
	if unit == "" {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%.1f%s", value, unit)
}

func dollars(usd float64) string {
	switch {
	case usd > 0 && usd < 0.005:
		return "<$0.01"
	case usd >= 99.995:
		return fmt.Sprintf("$%.0f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Table draws the list once, for a pipe or a file. Unfinished flows show their tasks.
func Table(rows []*supervisor.Row) string {
	table := [][]string{{"ID", "STATE", "CLI", "TIME", "TOKENS", "COST", "TASK", "ACTIVITY"}}
	for _, it := range unfold(nil, rows, func(r *supervisor.Row) bool { return r.State.Unfinished() }) {
		c := it.cells()
		if it.part != nil {
			c.name = it.branch + c.name
		}
		table = append(table, []string{
			cmp.Or(c.id, "-"), c.state, c.cli, cmp.Or(c.time, "-"), cmp.Or(c.tokens, "-"), cmp.Or(c.cost, "-"),
			view.Cut(c.name, 50), view.Cut(c.activity, 100),
		})
	}
	return view.Table(table)
}
