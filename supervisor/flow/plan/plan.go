// Package plan turns the text of a plan, or the flags that stand for one, into a checked contracts.Plan.
package plan

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/options"
	"delegate/supervisor/options/config"
	"delegate/supervisor/options/document"
	"delegate/supervisor/run/program"
)

// The limits of a plan, beside those of any document.
const (
	MaxTasks = 1000
	// maxRuns bounds the first attempts of all tasks, with each candidate counted.
	maxRuns = 5000
	// maxSchemaTime bounds the checking of all of a plan's schemas.
	maxSchemaTime = 10 * time.Second
)

// Checked is a plan that has been read, and what reading it needs.
type Checked struct {
	Plan     contracts.Plan
	Warnings []string
	// dir is where files that the plan names are looked for.
	dir      string
	readFile func(path, what string) (string, error)
	// root is the plan as it was written, and reading the task that is being read, if any.
	root    *document.Node
	reading string
	// inputs is set for Inspect. It gathers each {{name}} that a run can set, which then need not be set.
	inputs map[string]bool
	// drafts has each task as it was written.
	drafts map[string]*draft
	// base is the plan's default for --base.
	base string
	// reposAt is where the plan names the flow's further repositories, if it does.
	reposAt *document.Node
	// turn counts the tasks that took one of the default harnesses.
	turn int
	// bytes is the size of the tasks after expansion, and defaultBytes what the plan's defaults add to each.
	bytes, defaultBytes int
	// schemas holds those that have been checked, which is slow.
	schemas    map[string]bool
	schemaTime time.Duration
	// literal leaves an unset {{name}} as text, for a flow or a task made by hand has no way to set one.
	literal bool
	// flags has the options that the command line gave.
	flags contracts.Options
	// configured has the config's defaults, and inGit says whether the flow is in a repository.
	configured contracts.Request
	inGit      bool
}

func newChecked(dir string) *Checked {
	return &Checked{dir: dir, readFile: document.ReadFile, drafts: map[string]*draft{}, schemas: map[string]bool{}, Plan: contracts.Plan{
		Workspace: contracts.Isolated, Concurrency: 2, ContextBytes: 65536, Vars: map[string]string{}, Tasks: []contracts.Task{},
	}}
}

// planSource finds the text that a request names.
func planSource(req *contracts.FlowRequest) (name, text, dir string, err error) {
	given := slices.DeleteFunc([]string{req.Plan, req.PlanText, req.Blueprint}, func(s string) bool { return s == "" })
	switch {
	case len(given) != 1:
		return "", "", "", contracts.Refusef("give one plan: a file, or --blueprint NAME (`delegate flow blueprints` lists them)")
	case req.Blueprint != "":
		blueprint, err := FindBlueprint(req.Blueprint)
		return "blueprint " + req.Blueprint, blueprint.Plan, req.Cwd, err
	case req.PlanText != "":
		text, err = plaintext.ReadText(strings.NewReader(req.PlanText), document.MaxBytes, "the plan")
		return "plan", text, req.Cwd, err
	}
	text, err = document.ReadFile(req.Plan, "the plan")
	return req.Plan, text, filepath.Dir(req.Plan), err
}

// Load reads, checks and expands the plan that a request names. A request with no Base gets the plan's.
func Load(req *contracts.FlowRequest, c *config.Config) (*Checked, error) {
	p := newChecked("")
	if err := p.load(req, c); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Checked) load(req *contracts.FlowRequest, c *config.Config) error {
	name, text, dir, err := planSource(req)
	if err != nil {
		return err
	}
	root, err := document.Parse(name, "plan", text)
	if err != nil {
		return err
	}
	if root == nil {
		top := document.Node{Place: document.Place{Where: name + ":1", Line: 1}}
		return top.Refusef("the plan is empty; it needs `tasks`")
	}
	p.root, p.dir = root, dir
	if req.Files != nil {
		p.dir, p.readFile = req.Files.Dir, req.Files.Read
	}
	if err := p.readSettings(root, req, c); err != nil {
		return err
	}
	tasks := root.Get("tasks")
	if tasks == nil || tasks.Kind != document.Map || len(tasks.Keys) == 0 {
		return root.At("tasks").Refusef("the plan needs `tasks`: " +
			"a mapping from each task's name to its keys, such as {fix: {prompt: …}}")
	}
	if p.Plan.Tasks, err = p.readTasks(tasks, nil); err != nil {
		return err
	}
	if err := p.settleItems(root); err != nil {
		return err
	}
	if req.Task != nil && !strings.Contains(text, "task}}") && !strings.Contains(text, "task }}") && root.Get("objective") != nil {
		p.Warnings = append(p.Warnings, "the plan has no {{task}}, so no agent is told what --task says")
	}
	p.configureChecks()
	return p.checkProveFlag()
}

// SettingKeys lists the top-level keys of a plan.
func SettingKeys() []document.Key {
	return document.KeysOf(newChecked("").settingFields(&contracts.Request{}))
}

const noSpaceToSetUp = "setup and teardown belong to a space, and a shared workspace has none; make them tasks, ordered by `needs`"

func (p *Checked) settingFields(defaults *contracts.Request) []document.Field {
	plan := &p.Plan
	fields := slices.Insert(p.boundFields(), 0,
		document.Ignored("tasks"), document.Ignored("description"), document.Ignored("$schema"),
		document.CountField("version", "", 1, 1, new(int)),
		document.SwitchField("questions", "", &plan.Questions),
		document.TextField("against", options.Plain, "", &plan.Against),
		document.TextField("base", options.Plain, "", &p.base),
		document.NewField("items", document.FileOnly, "", options.Plain, p.readItems),
		document.SwitchField("land", "", &plan.Land),
		document.NewField("vars", document.FileOnly, "", options.Words, p.readDefaultVars),
	)
	for i := range fields {
		fields[i].Shape = document.FileOnly
	}
	fields = append(fields,
		document.TextField("objective", options.Prose, "what the whole flow is for, as `TEXT`; every task is told", &plan.Objective),
		document.CountField("concurrency", "the scheduler keeps at most `N` runs going (default 2)", 1, MaxTasks, &plan.Concurrency),
		document.ChoiceField("workspace", "`KIND`: isolated (a space for each task) or shared (your own tree)",
			&plan.Workspace, contracts.Isolated, contracts.Shared),
		document.CountField("context_bytes", "bound a task's prompt to `N` bytes (default 65536)", 1, 8<<20, &plan.ContextBytes),
	)
	for _, f := range p.optionFields(defaults, func(o *options.Option) bool { return !o.NoDefault }) {
		f.Usage = "for each task: " + f.Usage
		if f.Name == "verify" {
			f.Usage = "a shell `CMD` that must pass on the merged result (repeatable)"
		}
		fields = append(fields, f)
	}
	return fields
}

func (p *Checked) readDefaultVars(n *document.Node) (err error) {
	if n.Kind != document.Map {
		return n.Refusef("vars must be a mapping from names to their default values")
	}
	for i, key := range n.Keys {
		if p.Plan.Vars[key.Text], err = n.Items[i].Scalar(key.Text, options.Words); err != nil {
			return err
		}
	}
	return nil
}

// readSettings reads the top-level keys, and lays the request's flags over them.
func (p *Checked) readSettings(root *document.Node, req *contracts.FlowRequest, c *config.Config) (err error) {
	plan := &p.Plan
	if req.Until != "" {
		if plan.Until, err = ParseUntil(req.Until, time.Now()); err != nil {
			return err
		}
	}
	var defaults contracts.Request
	if err := document.ReadFields(root, "the plan", p.settingFields(&defaults)); err != nil {
		return err
	}
	if defaults.Agent != "" {
		if defaults, err = c.Pick(defaults); err != nil {
			return root.At("agent").Located(err)
		}
	}
	if defaults.On = cmp.Or(req.On, defaults.On); req.On != "" {
		if err := options.CheckHosts(req.On); err != nil {
			return err
		}
	}
	p.resolveFolders(defaults.AllowWrite, defaults.On)
	plan.Agent, plan.Layer = split(defaults)
	plan.Host = defaults.On
	if err := p.readVars(req); err != nil {
		return err
	}
	if plan.Objective, err = p.fill(root.At("objective"), plan.Objective, nil); err != nil {
		return err
	}
	if plan.Against, err = p.fill(root.At("against"), plan.Against, nil); err != nil {
		return err
	}
	plan.Objective = cmp.Or(strings.TrimSpace(plan.Objective), plan.Vars["task"])
	plan.Against = cmp.Or(req.Against, plan.Against)
	req.Base = cmp.Or(req.Base, p.base)
	p.warnUnfilled(root.At("verify"), "a shell command", append([]string{plan.Setup, plan.Teardown}, plan.Verify...)...)
	plan.Verify = append(plan.Verify, req.Verify...)
	p.useConfig(c, req.Cwd)
	if req.Concurrency != nil {
		plan.Concurrency = *req.Concurrency
	} else if root.Get("concurrency") == nil && plan.Workspace != contracts.Shared {
		plan.Concurrency = cmp.Or(c.Places(cmp.Or(plan.Host, p.configured.On)), plan.Concurrency)
	}
	switch shared := plan.Workspace == contracts.Shared; {
	case plan.Concurrency < 1:
		return contracts.Refusef("--concurrency is %d, so nothing could run; give 1 or more", plan.Concurrency)
	case shared && plan.Setup+plan.Teardown != "":
		return cmp.Or(root.Get("setup"), root.At("teardown")).Refusef(noSpaceToSetUp)
	case shared && req.Base != "":
		return contracts.Refusef("--base says where spaces start, and a shared workspace has none; drop it")
	}
	if err := p.readFlags(req); err != nil {
		return err
	}
	if err := p.readRepos(root, req, c); err != nil {
		return err
	}
	if err := p.readBoundFlags(root, req, c.Notify); err != nil {
		return err
	}
	return p.readHarnesses(req)
}

func (p *Checked) readVars(req *contracts.FlowRequest) error {
	for _, pair := range req.Set {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || !isVariable(name) {
			return contracts.Refusef("--set %q is not NAME=VALUE; a name has letters, digits, _ and -", plaintext.Cut(pair, 60))
		}
		p.Plan.Vars[name] = value
	}
	if req.Against != "" {
		p.Plan.Vars["against"] = req.Against
	}
	if req.Task == nil {
		return nil
	}
	if strings.TrimSpace(*req.Task) == "" || strings.ContainsRune(*req.Task, 0) {
		return contracts.Refusef("the task is empty or holds a NUL byte; say in plain text what is to be done")
	}
	p.Plan.Vars["task"] = *req.Task
	return nil
}

// readHarnesses settles whom tasks take in turn: those that the flags name, or else the plan's or the config's one.
func (p *Checked) readHarnesses(req *contracts.FlowRequest) error {
	plan := &p.Plan
	for _, given := range document.SplitNames(req.Agent...) {
		name, _, err := p.config().Find(given)
		if err != nil {
			return err
		}
		plan.Harnesses = append(plan.Harnesses, name)
	}
	for _, name := range document.SplitNames(req.Harness...) {
		h, err := options.FindHarness(name)
		if err != nil {
			return err
		}
		plan.Harnesses = append(plan.Harnesses, p.nameOf(h.Name))
	}
	if name := p.nameOf(""); len(plan.Harnesses) == 0 && name != "" {
		plan.Harnesses = []string{name}
	}
	if len(plan.Harnesses) > 0 {
		plan.Agent.Harness = cmp.Or(plan.Agent.Harness, plan.HarnessOf(plan.Harnesses[0]))
	}
	return nil
}

// defaultAgent is the nth of the flow's agents, in a ring. A flow that names
// none gets the first CLI that is installed.
func (p *Checked) defaultAgent(n int) (agent, harness string) {
	plan := &p.Plan
	if len(plan.Harnesses) == 0 {
		all := adapters.Agents()
		name := all[max(0, slices.IndexFunc(all, func(h *adapters.Harness) bool { return Installed(h.Name) }))].Name
		plan.Harnesses, plan.Agent.Harness = []string{name}, name
		p.Warnings = append(p.Warnings, "no agent is named, so tasks use "+name+"; choose with --agent, or `agent` in the config or the plan")
	}
	name := plan.Harnesses[n%len(plan.Harnesses)]
	if plan.Config == nil {
		return "", name
	}
	return name, plan.HarnessOf(name)
}

// Installed reports whether a harness's CLI can be found here.
func Installed(name string) bool {
	h, err := options.FindHarness(name)
	if err == nil && h.Binary != "" {
		_, err = program.Executable(h)
	}
	return err == nil
}
