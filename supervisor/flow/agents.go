package flow

import (
	"cmp"

	"delegate/contracts"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/options"
	"delegate/supervisor/options/config"
	"delegate/supervisor/run"
)

// chooseAgent has an attempt use the agent or the CLI that its flags name.
func (f *Flow) chooseAgent(t *fold.Task, d *contracts.Dispatch, flags *contracts.Request) error {
	if flags.Agent == "" && flags.Harness == "" {
		return nil
	}
	chosen, err := config.Stored(f.Meta.Plan.Config).Pick(contracts.Request{Agent: flags.Agent, Harness: flags.Harness})
	if err != nil {
		return err
	}
	h, err := options.FindHarness(chosen.Harness)
	switch {
	case err != nil:
		return err
	case t.Agents[0].Prompt == "" && !h.TakesCommand:
		return contracts.Refusef("%s is a command, with no prompt for an agent; drop --harness and --agent", t.Name)
	case d.Resumed && flags.Agent != "" && chosen.Agent != cmp.Or(d.Agent, d.Harness):
		return contracts.Refusef("a resume keeps its agent, which is %s; drop --agent", cmp.Or(d.Agent, d.Harness))
	}
	if flags.Agent != "" || h.Name != d.Harness {
		d.Agent, d.Harness = chosen.Agent, h.Name
	}
	return nil
}

// envOf returns an agent's variables. The scheduler was handed their values when it
// started, and any other process reads them from the config, for they are never stored.
func (f *Flow) envOf(agent string) ([]string, error) {
	names := contracts.Value(f.Meta.Plan.Config).Agents[agent].Env
	if len(names) == 0 {
		return nil, nil
	}
	if err := f.loadEnv(); err != nil {
		return nil, err
	}
	return (&config.Config{Env: f.env}).EnvOf(agent, names)
}

// loadEnv reads the values of the agents' variables, if there are any and it lacks them.
func (f *Flow) loadEnv() error {
	for _, agent := range contracts.Value(f.Meta.Plan.Config).Agents {
		if f.env != nil || len(agent.Env) == 0 {
			continue
		}
		c, err := run.LoadConfig(cmp.Or(f.Meta.Checkout, f.Meta.Cwd))
		if err != nil {
			return err
		}
		f.env = c.Env
	}
	return nil
}
