package plan

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status/schema"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/local"
	"delegate/supervisor/remote/ssh"
)

// defaultSchema is what an agent hands back unless its task says otherwise.
const defaultSchema = `{"type":"object","required":["passed"],"properties":{` +
	`"passed":{"type":"boolean","description":"True if you carried the task out. A review that finds faults has passed."},` +
	`"summary":{"type":"string","description":"What later tasks need to know. They see nothing else of your answer."},` +
	`"findings":{"type":"array"},"open_questions":{"type":"array"},"error":{"type":["string","null"]}}}`

const (
	maxRetries    = 5
	maxCandidates = 32
)

// draft is a task as it was written, before it is expanded.
type draft struct {
	contracts.Task
	at    *node
	agent contracts.Agent
	// overrides has one element for each candidate.
	overrides  []contracts.Agent
	forEach    []string
	flowVerify bool
}

// TaskKeys lists the keys of a task.
func TaskKeys() []Key { return keysOf(newPlanner("").taskFields(&draft{})) }

func agentFields(a *contracts.Agent) []field {
	argv := listField("argv", Many, "run a command, with no shell: one `WORD` each time, or give it after --", &a.Argv)
	return []field{
		textField("prompt", "what the agent is to do, as `TEXT`", &a.Prompt),
		{argv.Key, func(n *node) error {
			if err := argv.read(n); err != nil || n.kind == listNode {
				return err
			}
			// One string is a command line, as long as it needs no shell to read it.
			line := placeholder().ReplaceAllString(n.text, "{{$1}}")
			if strings.ContainsAny(line, "'\"`|&;<>$*?\\()") {
				return n.refusef("argv is one string with shell syntax, and no shell reads it; write a list of words, such as [sh, -c, \"…\"]")
			}
			a.Argv = strings.Fields(line)
			return nil
		}},
		harnessField("harness", One, "the `CLI` that does it", func(names []string) { a.Harness = names[0] }),
		textField("model", "the `MODEL`", &a.Model),
		textField("effort", "the reasoning `LEVEL`", &a.Effort),
		listField("harness_args", Many, "pass `ARG` to the CLI (repeatable)", &a.HarnessArgs),
		timeField("timeout", "stop an attempt after `TIME`", &a.Timeout),
	}
}

func (p *Checked) taskFields(d *draft) []field {
	return append(agentFields(&d.agent),
		listField("needs", Names, "the `TASKS` that come first, separated by commas", &d.Needs),
		choiceField("fan_in", "`MODE`: fail-fast, or collect-all to go on if any need completed", &d.FanIn, contracts.FailFast, contracts.CollectAll),
		listField("owns", Many, "a `GLOB` of the paths that it may change, or !GLOB to leave some out (repeatable, or separated by commas)", &d.Owns),
		field{Key{"host", One, "run it on `HOST`, over ssh"}, func(n *node) error {
			if err := textField("host", "", &d.Host).read(n); err != nil {
				return err
			} else if err := ssh.CheckHost(d.Host); err != nil {
				return n.refusef("%v", err)
			}
			return nil
		}},
		switchField("sandbox", "read-only", &d.Sandbox),
		commandsField("verify", "a shell `CMD` that must pass afterwards (repeatable)", &d.Verify),
		switchField("flow_verify", "also run the flow's own checks on it", &d.flowVerify),
		timeField("verify_timeout", "stop a check after `TIME`", &d.VerifyTimeout),
		field{Key{"output_schema", One, "the JSON Schema of its handoff, in `FILE` or inline"}, func(n *node) (err error) {
			d.OutputSchema, err = p.readSchema(n)
			return err
		}},
		countField("retries", "under the scheduler, try again up to `N` times", 0, maxRetries, func(n int) { d.Retries = n }),
		harnessField("fallback", Names, "the `CLIS` to turn to when one cannot be used", func(names []string) { d.Fallback = names }),
		listField("for_each", Many, "make one task for each `ITEM` (repeatable, or given once and separated by commas)", &d.forEach),
		field{Key{"candidates", One, "race `N` attempts, or CLIs separated by commas, and keep one"}, d.readCandidates},
		textField("select", "`RULE` for the winner: first, smallest-diff, max:FIELD or min:FIELD", &d.Select),
		choiceField("on_all_failed", "`WHAT` to do when no candidate passes: fail or gate", &d.OnAllFailed, "fail", "gate"),
		switchField("skip_if_unchanged", "complete it with no run if its needs changed nothing", &d.SkipIfUnchanged),
		field{Key{"gate", One, "hold it until someone answers `QUESTION`"}, d.readGate},
		countField("context_bytes", "bound its prompt to `N` bytes", 1, 8<<20, func(n int) { d.ContextBytes = n }),
		listField("constraints", Many, "a `RULE` that the agent must keep (repeatable)", &d.Constraints),
		textField("deliverable", "what the agent is to hand back, as `TEXT`", &d.Deliverable),
		timeField("idle_timeout", "stop an attempt after `TIME` with no output", &d.IdleTimeout),
		switchField("confine", "have the kernel refuse its writes outside its space", &d.Confine),
		listField("allow_write", Many, "with confine or sandbox, also allow writes in `DIR` (repeatable)", &d.AllowWrite),
		switchField("clean_env", "pass on only the basic variables", &d.CleanEnv),
		listField("keep_env", Names, "with clean_env, also pass on these `NAMES`", &d.KeepEnv),
	)
}

func (p *Checked) readSchema(n *node) (json.RawMessage, error) {
	text := n.json()
	if n.kind == scalarNode && strings.HasPrefix(strings.TrimSpace(n.text), "{") {
		text = n.text
	} else if n.kind == scalarNode {
		var err error
		if text, err = readFile(p.path(n.text), "output_schema"); err != nil {
			return nil, n.refusef("%v", err)
		}
	}
	if !p.schemas[text] {
		began := time.Now()
		if err := schema.Check([]byte(text)); err != nil {
			return nil, n.refusef("%v", err)
		} else if p.schemaTime += time.Since(began); p.schemaTime > maxSchemaTime {
			return nil, n.refusef("the plan's schemas take over %v to read; simplify their patterns", maxSchemaTime)
		}
		p.schemas[text] = true
	}
	return json.RawMessage(text), nil
}

// path resolves a name in the plan against the plan's own folder.
func (p *Checked) path(name string) string {
	if !filepath.IsAbs(name) {
		name, _ = filepath.Abs(filepath.Join(p.dir, name))
	}
	return name
}

func (d *draft) readCandidates(n *node) error {
	d.Race = true
	if n.kind != listNode {
		return countField("candidates", "", 1, maxCandidates, func(count int) { d.overrides = make([]contracts.Agent, count) }).read(n)
	}
	if len(n.items) == 0 || len(n.items) > maxCandidates {
		return n.refusef("candidates has %d elements; give 1 to %d", len(n.items), maxCandidates)
	}
	d.overrides = make([]contracts.Agent, len(n.items))
	for i, item := range n.items {
		// A bare name is a harness.
		if item.kind == scalarNode {
			item = &node{kind: mapNode, where: item.where, keys: []*node{{text: "harness"}}, items: []*node{item}}
		}
		if err := readFields(item, "a candidate", agentFields(&d.overrides[i])); err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) readGate(n *node) (err error) {
	d.Gate = &contracts.Question{Question: n.text, Options: []string{}}
	if n.kind != scalarNode {
		err = readFields(n, "a gate", []field{textField("question", "", &d.Gate.Question), listField("options", Names, "", &d.Gate.Options)})
	}
	if err == nil && strings.TrimSpace(d.Gate.Question) == "" {
		return n.refusef("a gate needs a question")
	}
	return err
}

// readTask reads one task and checks that its keys make sense together.
func (p *Checked) readTask(name, n *node) (*draft, error) {
	d := &draft{at: n, Task: contracts.Task{
		Name: name.text, FanIn: contracts.FailFast, ContextBytes: p.Plan.ContextBytes, VerifyTimeout: p.Plan.VerifyTimeout,
	}}
	if problem := CheckName(d.Name); problem != "" {
		return nil, name.refusef("the task name %q %s", plaintext.Cut(d.Name, 80), problem)
	}
	if err := readFields(n, "the task "+d.Name, p.taskFields(d)); err != nil {
		return nil, err
	}
	p.warnUnfilled(n.at("verify"), "a shell command", d.Verify...)
	p.warnUnfilled(n, "a gate, a constraint or a deliverable", append([]string{d.Deliverable, contracts.Value(d.Gate).Question}, d.Constraints...)...)
	if d.flowVerify {
		d.Verify = slices.Concat(d.Verify, p.Plan.Verify)
	}
	for i, dir := range d.AllowWrite {
		if dir == "" {
			return nil, n.at("allow_write").refusef("allow_write holds an empty name; name a folder, or remove it")
		}
		if d.Host == "" {
			d.AllowWrite[i] = p.path(dir)
		}
	}
	shared := p.Plan.Workspace == contracts.Shared
	kind, field, _ := strings.Cut(d.Select, ":")
	switch {
	case d.Race && shared:
		return nil, n.at("candidates").refusef("candidates race in separate spaces, and a shared workspace has none; drop one of the two")
	case d.Host != "" && shared:
		return nil, n.at("host").refusef("a task on another host works in a space there, and a shared workspace has none; drop one of the two")
	case d.Select != "" && !d.Race:
		return nil, n.at("select").refusef("select picks among candidates, and %s has none; add `candidates`", d.Name)
	case !slices.Contains([]string{"", "first", "smallest-diff"}, d.Select) && (kind != "max" && kind != "min" || field == ""):
		return nil, n.at("select").refusef("select is %q; use first, smallest-diff, max:FIELD or min:FIELD", plaintext.Cut(d.Select, 60))
	case d.SkipIfUnchanged && len(d.Needs) == 0:
		return nil, n.at("skip_if_unchanged").refusef("%s needs nothing, so skip_if_unchanged would always skip it; give it `needs`", d.Name)
	case d.Confine && shared && !d.Sandbox:
		return nil, n.at("confine").refusef("confine needs a space or sandbox, which say where %s may write", d.Name)
	case d.forEach != nil && len(d.forEach) == 0:
		return nil, n.at("for_each").refusef("for_each is empty, so %s would not exist; list its items", d.Name)
	case d.AllowWrite != nil && !d.Confine && !d.Sandbox:
		return nil, n.at("allow_write").refusef("allow_write widens a confinement, and %s has none; add `confine: true`", d.Name)
	case d.KeepEnv != nil && !d.CleanEnv:
		return nil, n.at("keep_env").refusef("keep_env adds to clean_env, which %s lacks; add `clean_env: true`", d.Name)
	case slices.ContainsFunc(d.Fallback, func(name string) bool { return adapters.Named(name).TakesCommand }):
		return nil, n.at("fallback").refusef("fallback takes agent CLIs, and exec is none")
	}
	if d.Race {
		d.Select = cmp.Or(d.Select, "smallest-diff")
	}
	return d, nil
}

// instance is the draft as one task, with its variables filled in.
func (p *Checked) instance(d *draft, name string, item *string) (t contracts.Task, err error) {
	// Each instance is stored whole, so all its text counts.
	p.text += d.at.bytes + d.at.nodes + len(d.OutputSchema) + len(strings.Join(d.Verify, ""))
	if _, err := p.fill(d.at, "", nil); err != nil {
		return t, err
	}
	t = d.Task
	t.Name = name
	if t.Owns, err = p.fillOwns(d.Owns, item); err != nil {
		return t, d.at.at("owns").refusef("%v", err)
	}
	overrides := d.overrides
	if !d.Race {
		overrides = make([]contracts.Agent, 1)
	}
	for i, override := range overrides {
		agent, err := p.agent(d, override, i, item)
		if err != nil {
			return t, err
		}
		if t.Agents = append(t.Agents, agent); agent.Prompt != "" && t.OutputSchema == nil {
			t.OutputSchema = json.RawMessage(defaultSchema)
		}
	}
	return t, nil
}

func (p *Checked) fillOwns(written []string, item *string) (globs []string, err error) {
	globs = slices.Clone(written)
	escaped, size := engine.EscapeGlob(contracts.Value(item)), 0
	for i, glob := range globs {
		if size += len(glob) + strings.Count(glob, "{{item}}")*len(escaped); size > engine.MaxOwnsBytes {
			return nil, engine.ErrOwnsTooLarge
		}
		if item != nil {
			glob = strings.ReplaceAll(glob, "{{item}}", escaped)
		}
		if globs[i], err = engine.CleanGlob(glob); err != nil {
			return nil, err
		}
	}
	o, err := engine.NewOwnership(globs)
	if err != nil {
		return nil, err
	}
	p.text += o.Bytes
	return globs, nil
}

// agent lays the nth candidate's overrides over the task's keys and the plan's defaults.
func (p *Checked) agent(d *draft, a contracts.Agent, n int, item *string) (contracts.Agent, error) {
	own, defaults := d.agent, &p.Plan.Agent
	if a.Argv == nil {
		a.Argv = own.Argv
	}
	a.Prompt, a.Harness = cmp.Or(a.Prompt, own.Prompt), cmp.Or(a.Harness, own.Harness)
	switch {
	case strings.TrimSpace(a.Prompt) == "" && len(a.Argv) == 0:
		return a, d.at.refusef("the task %s has nothing to do; give it a `prompt`, or an `argv`", d.Name)
	case len(a.Argv) > 0 && a.Harness != "" && !adapters.Named(a.Harness).TakesCommand:
		return a, d.at.at("argv").refusef("the task %s has both argv and the harness %s; a command needs no harness", d.Name, a.Harness)
	case len(a.Argv) > 0:
		a.Harness = adapters.Command.Name
	case a.Harness == "" && d.Race:
		a.Harness = p.defaultHarness(n)
	case a.Harness == "":
		a.Harness = p.defaultHarness(p.turn)
		p.turn++
	}
	// A model's name and a CLI's flags mean nothing to another CLI.
	if own.Harness == "" || own.Harness == a.Harness {
		if a.Model = cmp.Or(a.Model, own.Model); a.HarnessArgs == nil {
			a.HarnessArgs = own.HarnessArgs
		}
	}
	a.Effort, a.Timeout = cmp.Or(a.Effort, own.Effort), cmp.Or(a.Timeout, own.Timeout, defaults.Timeout)
	if adapters.Named(a.Harness).HasModel && (defaults.Harness == "" || defaults.Harness == a.Harness) {
		a.Model = cmp.Or(a.Model, defaults.Model)
	}
	if a.Effort == "" && TakesEffort(a.Harness, defaults.Effort) {
		a.Effort = defaults.Effort
	}
	return p.fillAgent(d, a, item)
}

func (p *Checked) fillAgent(d *draft, a contracts.Agent, item *string) (_ contracts.Agent, err error) {
	if adapters.Named(a.Harness).TakesCommand && len(a.Argv) == 0 {
		return a, d.at.refusef("the task %s uses exec, which needs an `argv`", d.Name)
	}
	p.text += len(a.Model) + len(strings.Join(a.HarnessArgs, "")) + 32*len(a.HarnessArgs)
	if a.Prompt, err = p.fill(d.at.at("prompt"), a.Prompt, item); err != nil {
		return a, err
	}
	a.Argv = slices.Clone(a.Argv)
	for i := range a.Argv {
		if a.Argv[i], err = p.fill(d.at.at("argv"), a.Argv[i], item); err != nil {
			return a, err
		}
	}
	if err := tryLaunch(a, d.Sandbox); err != nil {
		return a, d.at.refusef("the task %s cannot be started: %v", d.Name, err)
	}
	return a, nil
}

// tryLaunch finds what an adapter would refuse, before anything has run.
func tryLaunch(a contracts.Agent, sandbox bool) error {
	h, err := local.FindHarness(a.Harness)
	if err == nil {
		_, err = h.Launch(adapters.Request{Prompt: "x", Sandbox: sandbox, Model: a.Model, Effort: a.Effort, Extra: slices.Concat(a.HarnessArgs, a.Argv)})
	}
	return err
}

func TakesEffort(harness, effort string) bool {
	return effort != "" && adapters.Named(harness).HasModel && tryLaunch(contracts.Agent{Harness: harness, Effort: effort}, false) == nil
}
