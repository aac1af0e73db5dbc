package plan

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/status/glob"
	"delegate/supervisor/options"
)

// expand makes one task of a draft, with the plan's defaults and its variables filled in.
func (p *Checked) expand(d *draft, name string, item *string) (t contracts.Task, err error) {
	// Each task is stored whole, so all its text counts.
	own := d.at.Bytes + d.at.Nodes + len(d.own.OutputSchema) + len(strings.Join(d.own.Verify, ""))
	if err := p.count(d.at, own+p.defaultBytes); err != nil {
		return t, err
	}
	t = d.Task
	t.Name = name
	if t.Owns, err = p.fillOwns(d.Owns, item); err != nil {
		return t, d.at.At("owns").Located(err)
	}
	candidates := make([]contracts.Request, len(d.candidates))
	for i := range candidates {
		if candidates[i], err = p.resolve(d, i); err != nil {
			return t, err
		}
	}
	if err := p.checkWriters(d, candidates); err != nil {
		return t, err
	}
	var schema json.RawMessage
	for _, r := range candidates {
		if key := p.differs(&candidates[0], &r); key != "" {
			return t, d.at.At("candidates").Refusef("the agents that race for %s differ in `%s`; set it on the task, for them all",
				d.Name, key)
		}
		if err := p.fillRequest(d, &r, item); err != nil {
			return t, err
		}
		agent, layer := split(r)
		t.Agents = append(t.Agents, agent)
		t.Layer, t.Host = layer, r.On
		if r.OutputSchema != nil {
			schema = r.OutputSchema
		}
	}
	t.OutputSchema = schema
	if t.Race && t.Scores() {
		t.Select = cmp.Or(t.Select, "max:score")
	} else if t.Race {
		t.Select = cmp.Or(t.Select, "smallest-diff")
	}
	// A stored task spells this one option in its own way.
	t.Constraints, t.Constraint = t.Constraint, nil
	return t, nil
}

// defaults returns the plan's options for its tasks. Its checks are for the
// merged result alone, and Request adds its setup and teardown.
func (p *Checked) defaults() contracts.Request {
	r := join(p.Plan.Agent, p.Plan.Layer, p.Plan.Host)
	r.Verify, r.Repo, r.Setup, r.Teardown = nil, nil, "", ""
	return r
}

// resolve lays the nth candidate's options over the task's and the plan's.
func (p *Checked) resolve(d *draft, n int) (contracts.Request, error) {
	r := options.Merge(d.own, d.candidates[n])
	prompt := contracts.Value(r.Task)
	if len(r.Argv) == 0 {
		r.Argv = p.config().Agents[r.Agent].Options.Argv
	}
	switch {
	case strings.TrimSpace(prompt) == "" && len(r.Argv) == 0:
		return r, d.at.Refusef("the task %s has nothing to do; give it a `prompt`, or an `argv`", d.Name)
	case len(r.Argv) > 0 && r.Harness != "" && !adapters.Named(r.Harness).TakesCommand:
		return r, d.at.At("argv").Refusef("the task %s has both argv and the harness %s; a command needs no harness", d.Name, r.Harness)
	case len(r.Argv) > 0:
		r.Harness = adapters.Command.Name
	case r.Harness == "" && d.Race:
		r.Agent, r.Harness = p.defaultAgent(n)
	case r.Harness == "":
		r.Agent, r.Harness = p.nextAgent(options.Merge(p.defaults(), r))
	}
	// The flow's default agent may be a command too.
	if len(r.Argv) == 0 {
		r.Argv = p.config().Agents[r.Agent].Options.Argv
	}
	h, defaults := adapters.Named(r.Harness), p.defaults()
	if h.TakesCommand && len(r.Argv) == 0 {
		return r, d.at.Refusef("the task %s uses exec, which needs an `argv`", d.Name)
	}
	if r.Agent != defaults.Agent && p.config().Agents[r.Agent].Options.ACP != nil {
		defaults.ACP, defaults.Model, defaults.HarnessArg = nil, nil, nil
	}
	// A default is for the tasks that can use it.
	if !h.HasModel {
		defaults.Model, defaults.HarnessArg = nil, nil
	}
	if !options.TakesEffort(r.Harness, defaults.Effort) {
		defaults.Effort = nil
	}
	if prompt == "" {
		defaults.OutputSchema = nil
	}
	r, err := p.configure(d, options.Merge(defaults, r))
	if err != nil {
		return r, d.at.Located(err)
	}
	if d.Reviews != "" {
		r.Verify, r.Score = nil, nil
	}
	p.resolveProof(d, &r)
	if !r.ReadOnly() && !contracts.Value(r.Confine) {
		r.AllowWrite = nil
	}
	// It is the envelope that asks for the handoff.
	if prompt != "" && r.OutputSchema == nil && !contracts.Value(r.Raw) {
		r.OutputSchema = json.RawMessage(defaultSchema)
	}
	return r, nil
}

func (p *Checked) fillRequest(d *draft, r *contracts.Request, item *string) error {
	p.bytes += len(contracts.Value(r.Model)) + len(strings.Join(r.HarnessArg, "")) + 32*len(r.HarnessArg)
	prompt, err := p.fill(d.at.At("prompt"), contracts.Value(r.Task), item)
	if err != nil {
		return err
	}
	r.Task, r.Argv = &prompt, slices.Clone(r.Argv)
	for i := range r.Argv {
		if r.Argv[i], err = p.fill(d.at.At("argv"), r.Argv[i], item); err != nil {
			return err
		}
	}
	all, _, err := Configure(&p.Plan, *r, p.inGit)
	if err == nil {
		err = options.TryLaunch(&all)
	}
	if err != nil {
		return d.at.Refusef("the task %s cannot be started: %v", d.Name, err)
	}
	return nil
}

func (p *Checked) fillOwns(written []string, item *string) (globs []string, err error) {
	globs = slices.Clone(written)
	escaped, size := glob.Escape(contracts.Value(item)), 0
	for i, pattern := range globs {
		if size += len(pattern) + strings.Count(pattern, "{{item}}")*len(escaped); size > glob.MaxBytes {
			return nil, glob.ErrTooLarge
		}
		if item != nil {
			pattern = strings.ReplaceAll(pattern, "{{item}}", escaped)
		}
		if globs[i], err = glob.Clean(pattern); err != nil {
			return nil, err
		}
	}
	// With further repositories, FindRepos has the last word.
	if err := glob.CheckRepos(globs, nil); err != nil && len(p.Plan.Repo) == 0 {
		return nil, err
	}
	o, err := glob.New(globs)
	if err != nil {
		return nil, err
	}
	p.bytes += o.Bytes
	return globs, nil
}
