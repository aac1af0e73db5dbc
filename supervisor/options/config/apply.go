package config

import (
	"cmp"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/status/glob"
	"delegate/supervisor/options"
)

// Pick settles a request's agent and CLI. The default agent gives way to a request for another CLI.
func (c *Config) Pick(req contracts.Request) (_ contracts.Request, err error) {
	if h, known := adapters.Lookup(req.Harness); known {
		req.Harness = h.Name
	}
	if req.Agent != "" {
		var harness string
		req.Agent, harness, err = c.Find(req.Agent)
		req.Harness = cmp.Or(req.Harness, harness)
		return req, err
	}
	agent, harness := c.defaultAgent(len(c.Defaults))
	req.Harness = cmp.Or(req.Harness, harness)
	if same, named := c.Agents[req.Harness]; named && same.Options.Harness == req.Harness {
		req.Agent = req.Harness
	}
	if agent != "" && req.Harness == harness {
		req.Agent = agent
	}
	// A command that is given is not the agent's own.
	if len(req.Argv) > 0 && c.Agents[req.Agent].Options.Argv != nil {
		req.Agent = ""
	}
	return req, nil
}

// defaultAgent returns the agent, if any, and the CLI that the lowest n files choose.
func (c *Config) defaultAgent(n int) (agent, harness string) {
	for _, layer := range c.Defaults[:n] {
		if layer.Agent != "" {
			agent, harness, _ = c.Find(layer.Agent) // Load has checked it.
		}
		if layer.Harness != "" && layer.Harness != harness {
			agent, harness = "", layer.Harness
		}
	}
	return agent, harness
}

// Apply lays a new run's request over its agent and the defaults, less what of those does
// not fit that run. It warns of a protection that is left out.
func (c *Config) Apply(req contracts.Request, inGit bool) (_ contracts.Request, warnings []string, err error) {
	if req, err = c.Pick(req); err != nil || c.Empty() {
		return req, nil, err
	}
	if len(req.Argv) == 0 {
		req.Argv = nil // The flags give an empty list when there is no command.
	}
	under := c.under(&req)
	h, known := adapters.Lookup(req.Harness)
	if !known {
		return req, nil, nil // It is refused where any other would be.
	}
	fitCLI(&under, &req, h)
	warnings = fitPlace(&under, &req, inGit)
	if under.Repo != nil {
		under.Repo, err = c.Repos()
	}
	return options.Merge(under, req), warnings, err
}

// Repos returns the further repositories of a space. Whoever has cloned only the first is told which line asks for more.
func (c *Config) Repos() ([]string, error) {
	repos := options.Merge(c.Defaults...).Repo
	for _, repo := range repos {
		if path := strings.TrimSuffix(repo, contracts.ReadOnlyEnding); !journal.Exists(path) {
			return nil, contracts.Refusef("%s: `repos` names %q, which does not exist; clone it there, or give --repo= to do without",
				c.values["defaults.repos"].Source, path)
		}
	}
	return repos, nil
}

// under merges the layers below req, and leaves only what req does not speak of.
func (c *Config) under(req *contracts.Request) contracts.Request {
	layers := slices.Clone(c.Defaults)
	for i := range layers {
		// A default model is for the default CLI.
		agent, harness := c.defaultAgent(i + 1)
		layers[i].Harness = harness
		if agent != "" && layers[i].ACP == nil {
			layers[i].ACP = c.Agents[agent].Options.ACP
		}
	}
	layers = append(layers, c.Agents[req.Agent].Options, contracts.Request{Harness: req.Harness})
	readOnly, settled := req.ReadOnly(), req.Sandbox != nil
	for i := range slices.Backward(layers) {
		layer := &layers[i]
		// What is meant for work that writes does not bind a run that a higher layer made read-only.
		if readOnly && !layer.ReadOnly() {
			layer.Verify, layer.Prove, layer.Score, layer.AllowCommit = nil, nil, nil, nil
		}
		if !settled && layer.Sandbox != nil {
			readOnly, settled = *layer.Sandbox, true
		}
		for _, o := range options.All() {
			clears := func(r contracts.Request) bool { return slices.Contains(r.Cleared, o.Name) }
			if o.Name != "harness" && (o.Says(req) || slices.ContainsFunc(layers[i+1:], clears)) {
				o.Unset(layer)
			}
		}
	}
	under := options.Merge(layers...)
	under.Agent = ""
	return under
}

// fitCLI drops what the run's CLI would refuse, or a plain command could not meet.
func fitCLI(under, req *contracts.Request, h *adapters.Harness) {
	if h.TakesCommand {
		under.HarnessArg = nil
	}
	if !h.HasModel {
		under.Model = nil
	}
	if !options.TakesEffort(h.Name, under.Effort) {
		under.Effort = nil
	}
	if h.TakesCommand && req.Task == nil {
		under.OutputSchema = nil
	}
}

// fitPlace drops what needs a repository, a space, a check or a confinement that the run lacks.
func fitPlace(under, req *contracts.Request, inGit bool) (warnings []string) {
	leftOut := func(key, why string) { warnings = append(warnings, "the config's `"+key+"` is left out, since "+why) }
	if !inGit {
		const why = "this is no git repository"
		if under.Space {
			leftOut("space", why)
		}
		if under.On != "" {
			leftOut("host", why)
		}
		if len(under.Protect) > 0 {
			leftOut("protect", why)
		}
		under.Space, under.On, under.Protect, under.Prove = false, "", nil, nil
	}
	all := options.Merge(*under, *req)
	inSpace := all.Space || all.SpaceName != "" || all.On != "" || len(req.Repo) > 0
	if !inSpace {
		under.Repo, under.Protect, under.Tests = nil, glob.InFirst(under.Protect), glob.InFirst(under.Tests)
		under.Base, under.Branch, under.Setup, under.Teardown = "", "", "", ""
	}
	if len(all.Verify) == 0 {
		under.Prove = nil
	}
	switch {
	case !contracts.Value(under.Confine):
	case !inSpace && !all.ReadOnly():
		leftOut("confine", "the run has neither a space nor sandbox")
		under.Confine = nil
	case contracts.Value(req.AllowCommit):
		leftOut("confine", "the run may commit")
		under.Confine = nil
	}
	confined := contracts.Value(cmp.Or(req.Confine, under.Confine))
	if confined {
		under.AllowCommit = nil
	}
	// The folders are this machine's.
	if !confined && !all.ReadOnly() || all.On != "" {
		under.AllowWrite = nil
	}
	return warnings
}
