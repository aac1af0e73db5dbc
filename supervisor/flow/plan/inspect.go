package plan

import (
	"errors"
	"maps"
	"slices"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/supervisor/options/config"
	"delegate/supervisor/options/document"
)

// Inspection is what the planner says of a plan that is being written.
type Inspection struct {
	Fault    *Fault   `json:"fault"`
	Warnings []string `json:"warnings"`
	Inputs   []Input  `json:"inputs"`
	// Agents are the config's, and the CLIs that are installed.
	Agents []string `json:"agents"`
}

// Fault is the first thing that is wrong with a plan. Line is 0, and Task and Key are empty, where none is to blame.
type Fault struct {
	Problem string `json:"problem"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	// Task is named as it was written. Key is one of its keys, or with no Task one of the plan's.
	Task string `json:"task"`
	Key  string `json:"key"`
}

// Input is a {{name}} that a run can set, and must if it has no Default.
type Input struct {
	Name    string  `json:"name"`
	Default *string `json:"default"`
}

// Inspect is Load for a plan whose inputs are not yet known.
func Inspect(req contracts.FlowRequest, c *config.Config) *Inspection {
	p := newChecked("")
	p.inputs = map[string]bool{}
	found := &Inspection{Agents: slices.Sorted(maps.Keys(c.Agents))}
	if err := p.load(&req, c); err != nil {
		found.Fault = p.blame(err)
	}
	found.Warnings = p.Warnings
	for _, name := range slices.Sorted(maps.Keys(p.inputs)) {
		input := Input{Name: name}
		if value, set := p.Plan.Vars[name]; set {
			input.Default = &value
		}
		found.Inputs = append(found.Inputs, input)
	}
	for _, h := range adapters.Agents() {
		if Installed(h.Name) && !slices.Contains(found.Agents, h.Name) {
			found.Agents = append(found.Agents, h.Name)
		}
	}
	return found
}

func (p *Checked) blame(err error) *Fault {
	refusal, located := errors.AsType[document.Refusal](err)
	if !located {
		return &Fault{Problem: err.Error(), Task: p.reading}
	}
	at := refusal.At
	fault := &Fault{Problem: refusal.Problem, Line: at.Line, Column: at.Column}
	if p.root == nil {
		return fault
	}
	// Through an alias, several tasks may hold one value, so the one that is being read counts first.
	if tasks := p.root.Get("tasks"); tasks != nil {
		for i, name := range tasks.Keys {
			task := tasks.Items[i]
			if key := keyOf(task, at); name.Text == p.reading || p.reading == "" && (task == at || key != "") {
				fault.Task, fault.Key = name.Text, key
				return fault
			}
		}
	}
	fault.Key = keyOf(p.root, at)
	return fault
}

// keyOf names the key of a mapping under which a value was written, if it was.
func keyOf(mapping, value *document.Node) string {
	for i, key := range mapping.Keys {
		if mapping != value && (key == value || holds(mapping.Items[i], value)) {
			return key.Text
		}
	}
	return ""
}

// holds goes by places, since a value is copied when it gets back a #12.
func holds(n, value *document.Node) bool {
	return n.Place == value.Place || keyOf(n, value) != "" ||
		n.Kind == document.List && slices.ContainsFunc(n.Items, func(item *document.Node) bool { return holds(item, value) })
}
