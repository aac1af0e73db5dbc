package plan

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"delegate/contracts"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/supervisor/options"
	"delegate/supervisor/options/document"
)

const maxTitle = 100

var redactor = sync.OnceValue(logs.OwnRedactor)

// Masked is a plan's text as it may be shown, committed or sent in a notice.
func Masked(text string) string { return redactor().Answer(text) }

// Title makes an item's title. It masks first, since a secret that is cut short is no longer known.
func Title(text string) string { return plaintext.OneLine(Masked(text), maxTitle) }

// checkItemName refuses a name that could not follow a flow's id and a dot.
func checkItemName(n *document.Node, name string) error {
	if name == "" || len(name) > 40 || name[0] == '-' || !plaintext.Alphanumeric(name, "_-") {
		return n.Refusef("%q is no name for an item; use up to 40 letters, digits, _ and -", plaintext.Cut(name, 60))
	}
	return nil
}

func (p *Checked) readItems(n *document.Node) error {
	if n.Kind != document.Map {
		return n.Refusef("items must be a mapping from names to their titles, such as {crlf: {title: Accept CRLF}}")
	}
	for i, key := range n.Keys {
		if err := checkItemName(key, key.Text); err != nil {
			return err
		}
		item, value := contracts.Item{Name: key.Text, Title: n.Items[i].Text}, n.Items[i]
		if value.Kind == document.Map || value.Kind == document.List {
			err := document.ReadFields(value, "the item "+item.Name, []document.Field{
				document.TextField("title", options.Prose, "", &item.Title),
				document.TextField("key", options.Plain, "", &item.Key),
				document.CountField("issue", "", 1, 1<<31-1, &item.Issue),
			})
			if err != nil {
				return err
			}
		}
		p.Plan.Items = append(p.Plan.Items, item)
	}
	return nil
}

// settleItems checks the tasks of each item, and gives its builder the plan's checks.
func (p *Checked) settleItems(root *document.Node) error {
	plan := &p.Plan
	members, order := map[string][]*contracts.Task{}, []string{}
	for i := range plan.Tasks {
		t := &plan.Tasks[i]
		if t.Item != "" && members[t.Item] == nil {
			order = append(order, t.Item)
		}
		members[t.Item] = append(members[t.Item], t)
	}
	switch loose := members[""]; {
	case len(order)+len(plan.Items) == 0 && plan.Land:
		return root.At("land").Refusef("land takes each item as it becomes ready, and the plan has none; give its tasks an `item`")
	case len(order)+len(plan.Items) == 0:
		return nil
	case len(loose) > 0:
		return p.drafts[loose[0].Name].at.Refusef("the plan has items, and %s is in none; give it an `item`", loose[0].Name)
	case plan.Workspace == contracts.Shared:
		return root.At("workspace").Refusef("each item has a patch of its own, which a shared workspace cannot keep; drop one of the two")
	}
	listed := map[string]bool{}
	for _, item := range plan.Items {
		listed[item.Name] = true
	}
	for _, name := range order {
		if !listed[name] {
			plan.Items = append(plan.Items, contracts.Item{Name: name})
		}
	}
	for i := range plan.Items {
		item := &plan.Items[i]
		if members[item.Name] == nil {
			return root.At("items").At(item.Name).Refusef("the item %s has no task; give one `item: %[1]s`, or remove it", item.Name)
		}
		if same := slices.IndexFunc(plan.Items, func(other contracts.Item) bool { return strings.EqualFold(other.Name, item.Name) }); same < i {
			return p.drafts[members[item.Name][0].Name].at.Refusef("the items %s and %s differ only by case, "+
				"so on macOS and Windows they would share their files; rename one", plan.Items[same].Name, item.Name)
		}
		builder, err := p.findBuilder(item.Name, members[item.Name])
		if err != nil {
			return err
		}
		p.makeBuilder(builder)
		agent := builder.Agents[0]
		first, _, _ := strings.Cut(strings.TrimSpace(agent.Prompt), "\n")
		item.Title = Title(cmp.Or(strings.TrimSpace(item.Title), first, strings.Join(agent.Argv, " ")))
	}
	return nil
}

// findBuilder returns the one writer of an item that comes after all its others.
func (p *Checked) findBuilder(item string, tasks []*contracts.Task) (*contracts.Task, error) {
	named := map[string]*contracts.Task{}
	for _, t := range tasks {
		named[t.Name] = t
	}
	for _, t := range tasks {
		if i := slices.IndexFunc(t.Needs, func(need string) bool { return named[need] == nil }); i >= 0 {
			return nil, p.drafts[t.Name].at.At("needs").Refusef("%s needs %s, which is in another item, and each item stands alone; "+
				"put both in one", t.Name, t.Needs[i])
		}
	}
	earlier := map[string]bool{}
	var mark func(*contracts.Task)
	mark = func(t *contracts.Task) {
		for _, need := range t.Needs {
			if !earlier[need] {
				earlier[need] = true
				mark(named[need])
			}
		}
	}
	writers := slices.DeleteFunc(slices.Clone(tasks), (*contracts.Task).ReadOnly)
	for _, t := range writers {
		mark(t)
	}
	last := slices.DeleteFunc(slices.Clone(writers), func(t *contracts.Task) bool { return earlier[t.Name] })
	switch {
	case len(last) == 0:
		return nil, p.drafts[tasks[0].Name].at.Refusef("the item %s has only read-only tasks, and so no work; add one that writes", item)
	case len(last) > 1:
		return nil, p.drafts[last[1].Name].at.Refusef("the item %s ends in both %s and %s, and its patch is that of one task; "+
			"have one need the other", item, last[0].Name, last[1].Name)
	case len(writers) > 1 && last[0].Owns != nil:
		return nil, p.drafts[last[0].Name].at.At("owns").Refusef("the patch of %s holds the work of its needs too, "+
			"so it cannot have `owns`; drop it, or use `protect`", last[0].Name)
	case len(writers) > 1 && last[0].When != nil:
		return nil, p.drafts[last[0].Name].at.At("when").Refusef("%s runs the checks on the work of its needs too, "+
			"so it cannot be skipped; drop `when`", last[0].Name)
	}
	return last[0], nil
}

// makeBuilder gives a task what the merged result has in a flow with no items.
func (p *Checked) makeBuilder(t *contracts.Task) {
	checks := slices.Concat(t.Verify, p.Plan.Verify)
	t.Verify = nil
	for _, check := range checks {
		if !slices.Contains(t.Verify, check) {
			t.Verify = append(t.Verify, check)
		}
	}
	ofAgent := p.config().Agents[t.Agents[0].Name].Options.Prove
	prove := cmp.Or(p.drafts[t.Name].own.Prove, p.Plan.Prove, ofAgent, p.configured.Prove, &t.Race)
	t.Prove = onOrNil(*prove && len(t.Verify) > 0)
	askForMessage(t)
}
