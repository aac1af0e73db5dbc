package create

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/patches"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/options/config"
	"delegate/supervisor/run"
)

// Inspect checks a plan that is being written, under the config of the place where it would run.
func Inspect(req contracts.FlowRequest) (*plan.Inspection, error) {
	c, err := run.LoadConfig(req.Cwd)
	if err != nil {
		return nil, err
	}
	return plan.Inspect(req, c), nil
}

// Rehearse checks a plan and walks the real scheduler through it, with every
// handoff made up. It starts nothing and stores nothing.
func Rehearse(ctx context.Context, store journal.Store, req contracts.FlowRequest, c *config.Config) (*contracts.Flow, error) {
	p, err := plan.Load(&req, c)
	if err != nil {
		return nil, err
	}
	m, err := newMeta(ctx, store, p, &req)
	var gaps []string
	if err == nil && m.Plan.Against != "" {
		gaps, err = checkChange(ctx, store, m)
	}
	if err != nil {
		return nil, err
	}
	// The tasks are shown as they are before the walk, so that none passes for done.
	r := engine.New(m).Report(engine.Observation{Supervised: true}, m.StartedAt.Time)
	r.DryRun, r.State = true, contracts.Rehearsed
	r.FlowID, r.Paths, r.StartedAt = nil, nil, contracts.Time{}
	r.Warnings = append(r.Warnings, slices.Concat(p.Warnings, gaps, budgetWarnings(&m.Plan))...)
	r.Rehearsal = &contracts.Rehearsal{
		Order: []string{}, Waves: engine.Waves(m), MissingCLIs: []string{},
		Note: "This was a dry run: nothing was executed or stored, and every handoff was simulated. " +
			"It proves nothing about logins or models.",
	}
	for _, name := range slices.Concat(r.Waves...) {
		if !slices.Contains(r.Order, name) {
			r.Order = append(r.Order, name)
		}
	}
	here := slices.DeleteFunc(slices.Clone(m.Plan.Tasks), func(t contracts.Task) bool { return t.Host != "" })
	for _, h := range harnessesOf(&m.Plan, here) {
		if !plan.Installed(h.Name) {
			r.MissingCLIs = append(r.MissingCLIs, h.Name)
		}
	}
	return r, nil
}

func checkChange(ctx context.Context, store journal.Store, m *contracts.FlowMeta) (warnings []string, err error) {
	scratch, remove, err := journal.TempFolder()
	if err != nil {
		return nil, err
	}
	defer remove()
	return saveChange(ctx, store, m, filepath.Join(scratch, patches.AgainstDir))
}

// harnessesOf returns the agent CLIs that some tasks may use.
func harnessesOf(p *contracts.Plan, tasks []contracts.Task) []*adapters.Harness {
	var names []string
	for _, t := range tasks {
		for _, name := range t.Fallback {
			names = append(names, p.HarnessOf(name))
		}
		for _, agent := range t.Agents {
			names = append(names, agent.Harness)
		}
	}
	all := append(adapters.Agents(), adapters.Bridged()...)
	return slices.DeleteFunc(all, func(h *adapters.Harness) bool { return !slices.Contains(names, h.Name) })
}

func budgetWarnings(plan *contracts.Plan) []string {
	var silent []string
	for _, h := range harnessesOf(plan, plan.Tasks) {
		if !h.CostReported {
			silent = append(silent, h.Name)
		}
	}
	if plan.Budget.USD == nil || len(silent) == 0 {
		return nil
	}
	return []string{"the cost of runs on " + strings.Join(silent, " and ") + " is unknown, for none is reported, " +
		"so the budget in usd cannot count them; budget.tokens can"}
}
