package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/supervisor/options/document"
)

func notInName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
}

// CheckName says what is wrong with a task's name, which is also an address.
func CheckName(name string) (problem string) {
	_, isID := journal.ParseID(name)
	switch {
	case name == "" || len(name) > 100 || name[0] == '-' || name[0] == '.' || strings.ContainsFunc(name, notInName):
		return "is not usable; use up to 100 letters, digits, _, - and dots, beginning with a letter or a digit"
	case name == contracts.Coordinator || isID:
		return "is reserved as an address; choose another"
	}
	return ""
}

// itemName names the task that for_each makes for its nth item.
func itemName(base, item string, n int, taken map[string]bool) string {
	slug := strings.Join(strings.FieldsFunc(item, notInName), "-")
	if name := base + "." + slug; slug != "" && len(slug) <= 40 && !taken[name] {
		return name
	}
	return fmt.Sprintf("%s.%d", base, n+1)
}

// readTasks reads a mapping of tasks, which may need one another and those that
// a flow has already.
func (p *Checked) readTasks(mapping *document.Node, existing []string) (tasks []contracts.Task, err error) {
	// meanings maps a name as it may be written to the tasks that it stands for.
	meanings, taken, written := map[string][]string{}, map[string]bool{}, p.drafts
	for _, name := range existing {
		meanings[name] = []string{name}
		taken[name] = true
	}
	// What for_each made earlier is still known by the name that it was given.
	for _, name := range existing {
		for i, r := range name {
			if base := name[:i]; r == '.' && !taken[base] {
				meanings[base] = append(meanings[base], name)
			}
		}
	}
	defaults, _ := json.Marshal(p.defaults()) // Its values have been checked.
	p.defaultBytes = len(defaults)
	runs := 0
	for i, key := range mapping.Keys {
		p.reading = key.Text
		d, err := p.readTask(key, mapping.Items[i])
		if err != nil {
			return nil, err
		}
		for n := range max(1, len(d.forEach)) {
			name, item := d.Name, (*string)(nil)
			if d.forEach != nil {
				name, item = itemName(d.Name, d.forEach[n], n, taken), &d.forEach[n]
				meanings[d.Name] = append(meanings[d.Name], name)
			}
			if taken[name] || item != nil && taken[d.Name] {
				return nil, key.Refusef("duplicate task %q; give it another name", name)
			} else if len(taken) == MaxTasks {
				return nil, key.Refusef("the flow has more than 1,000 tasks after expansion; split it")
			}
			task, err := p.expand(d, name, item)
			if err != nil {
				return nil, err
			}
			runs += len(task.Agents)
			if runs > maxRuns {
				return nil, key.Refusef("the flow has more than 5,000 candidates in all; split it")
			}
			tasks = append(tasks, task)
			meanings[name] = []string{name}
			taken[name] = true
			written[name] = d
		}
	}
	p.reading = ""
	for i := range tasks {
		if i > 0 && written[tasks[i].Name] == written[tasks[i-1].Name] {
			tasks[i].Needs = tasks[i-1].Needs
		} else if tasks[i].Needs, err = resolveNeeds(written[tasks[i].Name], meanings); err != nil {
			return nil, err
		}
	}
	if loop := findCycle(tasks); loop != nil {
		return nil, written[loop[0]].at.At("needs").Refusef("the needs form a cycle: %s; remove one of them",
			plaintext.OneLine(strings.Join(loop, " -> "), 1000))
	}
	return tasks, p.link(tasks)
}

// link checks what tasks say of their needs, beyond needing them.
func (p *Checked) link(tasks []contracts.Task) (err error) {
	named := map[string]*contracts.Task{}
	for _, t := range p.Plan.Tasks {
		named[t.Name] = &t
	}
	for i := range tasks {
		named[tasks[i].Name] = &tasks[i]
	}
	for i := range tasks {
		t, at := &tasks[i], p.drafts[tasks[i].Name].at
		if t.Reviews != "" {
			if err := linkReview(at.At("reviews"), t, named[t.Reviews]); err != nil {
				return err
			}
		}
		if when := at.Get("when"); when != nil {
			if t.When, err = p.readWhen(when, t, named); err != nil {
				return err
			}
		}
	}
	return nil
}

func resolveNeeds(d *draft, meanings map[string][]string) (needs []string, err error) {
	listed, named := map[string]bool{}, map[string]bool{}
	for _, name := range d.Needs {
		if named[name] {
			continue
		}
		named[name] = true
		if meanings[name] == nil {
			hint := "name one of the flow's tasks"
			if near := plaintext.Nearest(name, slices.Sorted(maps.Keys(meanings))); near != "" {
				hint = "did you mean " + near + "?"
			}
			return nil, d.at.At("needs").Refusef("%s needs the unknown task %q; %s", d.Name, plaintext.Cut(name, 80), hint)
		}
		for _, need := range meanings[name] {
			if !listed[need] {
				needs = append(needs, need)
				listed[need] = true
			}
		}
	}
	return needs, nil
}

// findCycle returns a loop of needs, with its first task again at the end.
func findCycle(tasks []contracts.Task) []string {
	needs := map[string][]string{}
	for _, t := range tasks {
		needs[t.Name] = t.Needs
	}
	entered, cleared := map[string]bool{}, map[string]bool{}
	var path []string
	var visit func(name string) []string
	visit = func(name string) []string {
		if cleared[name] {
			return nil
		} else if entered[name] {
			return append(path[slices.Index(path, name):], name)
		}
		entered[name] = true
		path = append(path, name)
		for _, need := range needs[name] {
			if loop := visit(need); loop != nil {
				return loop
			}
		}
		path = path[:len(path)-1]
		cleared[name] = true
		return nil
	}
	for _, t := range tasks {
		if loop := visit(t.Name); loop != nil {
			return loop
		}
	}
	return nil
}
