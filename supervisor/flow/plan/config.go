package plan

import (
	"bytes"
	"cmp"
	"slices"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options"
	"delegate/supervisor/options/config"
	"delegate/supervisor/options/document"
)

// This file lays a config under a plan. The plan stores that config, so a later edit changes no flow.

// decisive reports whether the flow itself goes by an option. Such an option is settled when
// its task is read. The rest are taken from the agent of each attempt, which may be a fallback.
func decisive(o *options.Option) bool {
	return slices.Contains([]string{
		"sandbox", "on", "verify", "prove", "allow_test_changes", "tests", "protect", "score", "output_schema", "raw",
	}, o.Name)
}

// useConfig keeps what of c a flow can use, and makes its default checks those on the merged result.
func (p *Checked) useConfig(c *config.Config, cwd string) {
	_, p.inGit = git.Locate(cmp.Or(cwd, "."))
	if c.Empty() {
		return
	}
	plan := &p.Plan
	p.configured = options.Merge(c.Defaults...)
	plan.Shell = cmp.Or(plan.Shell, p.configured.Shell)
	// The flow places its own tasks.
	unused := func(o *options.Option) bool {
		placing := []string{"space", "base", "branch", "repo", "queue"}
		return slices.Contains(placing, o.Name) || o.Name == "on" && plan.Workspace == contracts.Shared
	}
	plan.Config = &c.Without(unused, unused).Config
	if plan.Verify != nil || plan.ReadOnly() {
		p.configured.Verify = nil
		plan.Config = &withoutDefaultChecks(p.config()).Config
	} else {
		plan.Verify = p.configured.Verify
	}
}

func withoutDefaultChecks(c *config.Config) *config.Config {
	return c.Without(func(o *options.Option) bool { return o.Name == "verify" }, func(*options.Option) bool { return false })
}

// configureChecks finishes the checks on the merged result, once the tasks are known.
func (p *Checked) configureChecks() {
	plan := &p.Plan
	writes := slices.ContainsFunc(plan.Tasks, func(t contracts.Task) bool { return !t.ReadOnly() })
	if p.configured.Verify != nil && len(plan.Tasks) > 0 && !writes {
		plan.Verify = nil
	}
	if plan.Tests == nil {
		plan.Tests = p.configured.Tests
	}
	if p.inGit {
		plan.Prove = cmp.Or(plan.Prove, p.configured.Prove)
	}
	plan.AllowTestChanges = cmp.Or(plan.AllowTestChanges, p.configured.AllowTestChanges)
}

func (p *Checked) config() *config.Config { return config.Stored(p.Plan.Config) }

// findAgent checks the agent that a mapping names, and gives r that agent's CLI.
func (p *Checked) findAgent(n *document.Node, r *contracts.Request) (err error) {
	if r.Agent != "" {
		*r, err = p.config().Pick(*r)
	}
	return n.At("agent").Located(err)
}

// findNames reads the names of agents or CLIs, and returns their usual spelling.
func (p *Checked) findNames(n *document.Node, key string) ([]string, error) {
	names, err := n.List(key, options.Names)
	for i := range names {
		if names[i], _, err = p.config().Find(names[i]); err != nil {
			return nil, n.Located(err)
		}
	}
	return names, err
}

// nameOf returns the agent that a CLI's name comes to in this plan, or else that name.
func (p *Checked) nameOf(harness string) string {
	r, _ := p.config().Pick(options.Merge(p.defaults(), contracts.Request{Harness: harness})) // The plan's agent has been checked.
	return cmp.Or(r.Agent, r.Harness)
}

// nextAgent takes the next of the flow's agents for a task. One that may write passes over
// the read-only agents, unless all are, or it would succeed with nothing done.
func (p *Checked) nextAgent(task contracts.Request) (agent, harness string) {
	unfit := func(name string) bool { return task.Sandbox == nil && p.isReader(name) }
	anyFits := slices.ContainsFunc(p.Plan.Harnesses, func(name string) bool { return !unfit(name) })
	for {
		agent, harness = p.defaultAgent(p.turn)
		p.turn++
		if !anyFits || !unfit(agent) {
			return agent, harness
		}
	}
}

func (p *Checked) isReader(agent string) bool {
	o := p.config().Agents[agent].Options
	return o.ReadOnly()
}

// checkWriters refuses a read-only agent as a fallback or a candidate of a task that writes, for it would succeed with nothing done.
func (p *Checked) checkWriters(d *draft, candidates []contracts.Request) error {
	if !slices.ContainsFunc(candidates, func(r contracts.Request) bool { return !r.ReadOnly() }) {
		return nil
	}
	const problem = "the task %s writes, and its %s %s is read-only; name an agent that writes, or give the task `sandbox: true`"
	if i := slices.IndexFunc(d.Fallback, p.isReader); i >= 0 {
		return d.at.At("fallback").Refusef(problem, d.Name, "fallback", d.Fallback[i])
	}
	for _, r := range candidates {
		if d.Race && p.isReader(r.Agent) {
			return d.at.At("candidates").Refusef(problem, d.Name, "candidate", r.Agent)
		}
	}
	return nil
}

// configure gives a task's request its agent, and the decisive options that it lacks.
func (p *Checked) configure(d *draft, r contracts.Request) (contracts.Request, error) {
	if p.Plan.Config == nil {
		return r, nil
	}
	placed := r
	placed.Space = p.Plan.Workspace == contracts.Isolated
	c := p.config()
	// The default checks are for the merged result, but a race without them could pick a patch that fails there.
	if !d.Race {
		c = withoutDefaultChecks(c)
	}
	all, _, err := c.Apply(placed, p.inGit)
	for _, o := range options.All() {
		if !decisive(o) && o.Name != "agent" {
			o.Unset(&all)
		}
	}
	return options.Merge(all, r), err
}

// differs names a decisive option in which two candidates of a race differ, or is empty.
func (p *Checked) differs(a, b *contracts.Request) string {
	if p.Plan.Config == nil {
		return ""
	}
	for _, o := range options.All() {
		// A command that races an agent has no schema.
		if decisive(o) && o.Kind != options.JSON && (o.Active(a) || o.Active(b)) && !bytes.Equal(o.Value(a), o.Value(b)) {
			return o.PlanKey()
		}
	}
	return ""
}

// Configure lays the request for an attempt over its agent and the defaults, as the plan has them.
// A resume needs none of that, for its parent has it all.
func Configure(plan *contracts.Plan, req contracts.Request, inGit bool) (_ contracts.Request, warnings []string, err error) {
	if plan.Config == nil || req.Resume != "" {
		return req, nil, nil
	}
	// An agent that is read-only stays so, even as a fallback.
	settled := func(o *options.Option) bool { return decisive(o) && !o.Protects || o.Name == "prove" }
	return config.Stored(plan.Config).Without(decisive, settled).Apply(req, inGit)
}

// SetupOf returns the commands of a new space for a task, which may come from the config. A resume that makes one inherits none.
func SetupOf(plan *contracts.Plan, t contracts.Task) (setup, teardown string) {
	req := contracts.Request{Harness: adapters.Command.Name, Space: true}
	if len(t.Agents) > 0 {
		req.Agent, req.Harness = t.Agents[0].Name, t.Agents[0].Harness
	}
	req.Setup, req.Teardown = cmp.Or(t.Setup, plan.Setup), cmp.Or(t.Teardown, plan.Teardown)
	req, _, _ = Configure(plan, req, true) // The plan has been checked.
	return req.Setup, req.Teardown
}
