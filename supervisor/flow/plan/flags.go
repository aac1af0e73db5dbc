package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"delegate/contracts"
	"delegate/status/gitstate/git"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/options"
	"delegate/supervisor/options/config"
	"delegate/supervisor/options/document"
)

// Values are a plan's keys as flags gave them. They are read as a plan file's are.
type Values map[string][]string

// node returns the values as the mapping that a plan file would have.
func (v Values) node(command string) *document.Node {
	shapes := map[string]document.Shape{}
	for _, key := range append(SettingKeys(), TaskKeys()...) {
		shapes[key.Name] = key.Shape
	}
	n := &document.Node{Kind: document.Map, Place: document.Place{Where: command}}
	for _, name := range slices.Sorted(maps.Keys(v)) {
		flag := document.Place{Where: "--" + strings.ReplaceAll(name, "_", "-")}
		value := &document.Node{Kind: document.List, Place: flag}
		texts, shape := v[name], shapes[name]
		switch {
		case name == "owns":
			texts = splitGlobs(texts)
		case name == "candidates" && strings.ContainsFunc(strings.Join(texts, ""), unicode.IsLetter):
			texts, shape = document.SplitNames(texts...), document.Names
		// Items that are given one by one may hold commas.
		case shape == document.Names, name == "for_each" && len(texts) == 1:
			texts = document.SplitNames(texts...)
		}
		for _, text := range texts {
			value.Items = append(value.Items, &document.Node{Text: text, Place: flag})
		}
		if len(texts) > 0 && (shape == document.One || shape == document.Switch) {
			value = value.Items[len(texts)-1]
		}
		n.Keys = append(n.Keys, &document.Node{Text: name, Place: flag})
		n.Items = append(n.Items, value)
	}
	return n
}

// splitGlobs reads "api/**,docs/**" as two globs, and "*.{c,h}" as one.
func splitGlobs(lists []string) (globs []string) {
	for _, list := range lists {
		start, depth := 0, 0
		for i := 0; i < len(list); i++ {
			switch c := list[i]; {
			case c == '\\':
				i++
			case c == '{' || c == '[':
				depth++
			case c == '}' || c == ']':
				depth--
			case c == ',' && depth == 0:
				globs = append(globs, strings.TrimSpace(list[start:i]))
				start = i + 1
			}
		}
		globs = append(globs, strings.TrimSpace(list[start:]))
	}
	return globs
}

// ReadNew reads the flags of `flow new`, which are a plan with no tasks.
func ReadNew(settings Values, req *contracts.FlowRequest, c *config.Config) (*Checked, error) {
	p := newChecked(".")
	p.literal = true
	if _, inGit := git.Locate(cmp.Or(req.Cwd, ".")); !inGit && settings["workspace"] == nil {
		p.Plan.Workspace = contracts.Shared
		p.Warnings = append(p.Warnings, "this is no git repository, so tasks will work in place, as with --workspace shared")
	}
	if err := p.readSettings(settings.node("flow new"), req, c); err != nil {
		return nil, err
	}
	if p.Plan.Objective == "" {
		return nil, contracts.Refusef("a flow needs --objective TEXT, which every task is told")
	}
	p.configureChecks()
	return p, nil
}

// ReadAdded reads the flags of `task add`. The plan that it returns has only the
// new tasks. answers are the options of their gate.
func ReadAdded(meta *contracts.FlowMeta, existing []*fold.Task, name string,
	keys Values, answers []string) (*Checked, error) {
	if err := checkFormat(meta, keys); err != nil {
		return nil, err
	}
	if len(meta.Plan.Items) > 0 {
		return nil, contracts.Refusef("%s is a flow of items, which takes no more tasks; "+
			"go on with one by `delegate work --resume ID TEXT`", meta.FlowID)
	}
	p := newChecked(".")
	p.Plan = meta.Plan
	p.Plan.Tasks = nil
	var names []string
	for _, t := range existing {
		p.Plan.Tasks, names = append(p.Plan.Tasks, t.Task), append(names, t.Name)
	}
	p.inGit = meta.Checkout != ""
	p.turn = len(existing)
	p.literal = true
	key := &document.Node{Text: name, Place: document.Place{Where: "task add"}}
	mapping := &document.Node{Kind: document.Map, Keys: []*document.Node{key}, Items: []*document.Node{keys.node("task add")}}
	tasks, err := p.readTasks(mapping, names)
	if err != nil {
		return nil, err
	}
	if len(answers) > 0 && tasks[0].Gate == nil {
		return nil, contracts.Refusef("--gate-options are the answers to --gate, which is not given; add it")
	}
	for _, t := range tasks {
		if len(answers) > 0 {
			t.Gate.Options = answers
		}
	}
	p.Plan.Tasks = tasks
	if meta.Checkout == "" {
		return p, CheckOutsideGit(&p.Plan, meta.Cwd)
	}
	return p, nil
}

// firstOptions are the options that a task has in contracts.FirstFlowFormat.
var firstOptions = strings.Fields(`harness prompt argv model effort harness_args timeout host sandbox verify verify_timeout
	output_schema constraints deliverable idle_timeout confine allow_write clean_env keep_env`)

// checkFormat refuses an option that the release which made a flow would ignore:
// that release may still be scheduling it.
func checkFormat(meta *contracts.FlowMeta, keys Values) error {
	const earlier = "%s was made by an earlier release, whose tasks have no %s; drop it, or start a new flow"
	for _, key := range []string{"reviews", "rounds", "stop_if_unchanged", "data", "when", "score"} {
		if meta.Outdated() && keys[key] != nil {
			return contracts.Refusef(earlier, meta.FlowID, key)
		}
	}
	for _, o := range options.All() {
		if meta.Format == contracts.FirstFlowFormat && keys[o.PlanKey()] != nil && !slices.Contains(firstOptions, o.PlanKey()) {
			return contracts.Refusef(earlier, meta.FlowID, o.PlanKey())
		}
	}
	return nil
}
