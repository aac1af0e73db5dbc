package supervisor

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options"
	"delegate/supervisor/options/config"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// Config reports what is in force here.
func Config() (contracts.ConfigReport, error) {
	c, err := run.LoadConfig("")
	if err != nil {
		return contracts.ConfigReport{}, err
	}
	return c.Report(), nil
}

// ConfigAt reads the config for work in a folder.
func ConfigAt(dir string) (*config.Config, error) { return run.LoadConfig(dir) }

// AgentNames lists the config's agents, of which a broken or untrusted one has none.
func AgentNames() []string {
	c, _ := run.LoadConfig("")
	return slices.Sorted(maps.Keys(contracts.Value(c).Agents))
}

// UntrustedConfig is the error for a repository's file that the user has yet to agree to.
type UntrustedConfig = config.Untrusted

// ShowConfigValue spells a value for a person.
func ShowConfigValue(v contracts.ConfigValue) string { return config.Show(v) }

// MayTrust reports whether the caller may trust a file. An agent may not, or it could change its own checks.
func MayTrust() bool { return os.Getenv(proc.RunIDVar) == "" }

// TrustConfig trusts this repository's file as it is now.
func TrustConfig() (contracts.ConfigReport, error) {
	root := run.ConfigRoot("")
	if !MayTrust() || root == "" {
		return contracts.ConfigReport{}, contracts.Refusef("a run cannot trust a config, which holds its checks; " +
			"ask the user to run `delegate config trust` in their checkout")
	}
	return config.Trust(root)
}

// startAlone starts a run that is no attempt in a flow, with the config under its request.
func (d *Service) startAlone(ctx context.Context, req contracts.Request, readOnly bool) (*contracts.Started, error) {
	if req.Resume != "" {
		return d.resume(ctx, req)
	}
	c, err := run.LoadConfig(req.Cwd)
	if err != nil {
		return nil, err
	}
	if readOnly {
		c = c.ReadOnly()
	}
	_, inGit := git.Locate(cmp.Or(req.Cwd, "."))
	req, warnings, err := c.Apply(req, inGit)
	if err == nil && readOnly {
		req, err = options.ForceReadOnly(nil, req)
	}
	if err != nil {
		return nil, err
	}
	started, err := d.startWithRoom(ctx, req, c)
	if started != nil {
		started.Warnings = append(started.Warnings, warnings...)
	}
	return started, err
}

// resume takes no option from the config, for its parent has them all as they were. Only
// the values of its agent's variables, and the limits, are read again.
func (d *Service) resume(ctx context.Context, req contracts.Request) (*contracts.Started, error) {
	h, unopened := d.open(req.Resume)
	if unopened != nil {
		return run.Start(ctx, d.store, req, run.Assignment{}) // The backend says what is wrong.
	}
	parent := h.Metadata()
	agent := contracts.Value(parent.Agent)
	if req.Agent != "" && req.Agent != agent && req.Agent != parent.Harness {
		return nil, contracts.Refusef("cannot resume %s: its agent is %s, not %q; drop --agent, or start a new run",
			req.Resume, cmp.Or(agent, parent.Harness), req.Agent)
	}
	req.Agent = agent
	if at := h.Look().Host; slices.Contains(host.Split(req.On), at) {
		req.On = at
	}
	assignment, err := resumeAssignment(parent)
	if err != nil {
		return nil, err
	}
	return run.Start(ctx, d.store, req, assignment)
}

func resumeAssignment(parent *contracts.Meta) (run.Assignment, error) {
	c, err := run.LoadConfig(cmp.Or(parent.Checkout, parent.Cwd))
	if err != nil {
		return run.Assignment{}, err
	}
	env, err := c.EnvOf(contracts.Value(parent.Agent), parent.AgentEnv)
	return run.Assignment{Env: env, Limits: c.Limits}, err
}
