package work

import (
	"cmp"
	"context"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/environ"
	"delegate/supervisor/local/doctor"
	"delegate/supervisor/options"
	"delegate/supervisor/options/document"
	"delegate/supervisor/run/program"
)

// builder is an agent that a flag names. key is "agent" or "harness".
type builder struct{ key, name string }

// findAgents looks up the names that the flags give.
func (w *work) findAgents() error {
	for flag, given := range map[string][]string{"agent": w.Agent, "harness": w.Harness, "review": w.Review} {
		if slices.ContainsFunc(given, func(names string) bool { return len(document.SplitNames(names)) == 0 }) {
			return contracts.Refusef("--%s is empty; give it a name, or leave it out", flag)
		}
	}
	for _, given := range document.SplitNames(w.Agent...) {
		name, _, err := w.config.Find(given)
		if err != nil {
			return err
		}
		if err := w.checkWrites(name); err != nil {
			return err
		}
		w.builders = append(w.builders, builder{"agent", name})
	}
	for _, given := range document.SplitNames(w.Harness...) {
		h, err := options.FindHarness(given)
		if err != nil {
			return err
		}
		w.builders = append(w.builders, builder{"harness", h.Name})
	}
	for _, given := range document.SplitNames(w.Review...) {
		name, _, err := w.config.Find(given)
		if err != nil {
			return err
		}
		if !slices.Contains(w.reviewers, name) {
			w.reviewers = append(w.reviewers, name)
		}
	}
	return nil
}

func (w *work) readOnly(agent string) bool {
	o := w.config.Agents[agent].Options
	return o.ReadOnly()
}

func (w *work) checkWrites(agent string) error {
	if w.readOnly(agent) {
		return contracts.Refusef("%s is read-only; name an agent that writes, or ask it with `delegate run -a %[1]s`", agent)
	}
	return nil
}

// checkAgents refuses a plan with an agent that is known to be unusable. Some CLIs take seconds to say so, so all are asked at once.
func (w *work) checkAgents(ctx context.Context, p *contracts.Plan) error {
	var agents []contracts.Agent
	for _, t := range p.Tasks {
		if t.Host == "" {
			agents = append(agents, t.Agents...)
		}
	}
	if len(agents) > 0 && p.OnLimit != contracts.LimitWait && p.OnLimit != contracts.LimitStop {
		agents = append(agents, contracts.Agent{Name: p.OnLimit, Harness: p.HarnessOf(p.OnLimit)})
	}
	var all errgroup.Group
	asked := map[[2]string]bool{}
	for _, agent := range agents {
		if who := [2]string{agent.Name, agent.Harness}; !asked[who] {
			asked[who] = true
			all.Go(func() error { return w.checkAgent(ctx, agent) })
		}
	}
	return all.Wait()
}

func (w *work) checkAgent(ctx context.Context, agent contracts.Agent) error {
	given := contracts.Request{Agent: agent.Name, Harness: agent.Harness, Argv: agent.Argv}
	given.HarnessArg = agent.HarnessArgs
	req, _, err := w.config.Apply(given, true)
	if err != nil || req.On != "" {
		return err
	}
	h, own := adapters.Named(req.Harness), w.config.Env[req.Agent]
	if command := slices.Concat(req.ACP, req.Argv); len(command) > 0 {
		_, err := program.Command(command[0], w.dir, environ.Get(own, "PATH"))
		return err
	}
	if h.Binary == "" {
		return contracts.Refusef("%s has no command of its own; give one to an agent in the config, and name that with --agent", h.Name)
	}
	executable, err := program.Executable(h)
	// Its own arguments may give it a login that we cannot see.
	if err != nil || w.DryRun || len(req.HarnessArg) > 0 {
		return err
	}
	if loggedIn := doctor.LoggedIn(ctx, h, executable, environ.With(os.Environ(), own...), w.dir); loggedIn != nil && !*loggedIn {
		return contracts.Refusef("%s cannot work, for %s is not logged in; %s", cmp.Or(req.Agent, h.Name), h.Label, h.LoginHint)
	}
	return nil
}
