package flow

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/plan"
)

// Rehearse checks a plan and walks the real scheduler through it, with every
// handoff made up. It starts nothing and stores nothing.
func Rehearse(ctx context.Context, store journal.Store, req contracts.FlowRequest) (*contracts.Flow, error) {
	p, err := plan.Load(&req)
	if err != nil {
		return nil, err
	}
	m, err := newMeta(ctx, store, p, &req)
	if err == nil && m.Plan.Against != "" {
		err = checkChange(ctx, store, m)
	}
	if err != nil {
		return nil, err
	}
	// The tasks are shown as they are before the walk, so that none passes for done.
	r := engine.New(m).Report(engine.Observation{Supervised: true}, m.StartedAt.Time)
	r.DryRun, r.State = true, contracts.Rehearsed
	r.FlowID, r.Paths, r.StartedAt = nil, nil, contracts.Time{}
	r.Rehearsal = &contracts.Rehearsal{
		Order: []string{}, Waves: engine.Waves(m), MissingCLIs: []string{},
		Warnings: slices.Concat([]string{}, p.Warnings, budgetWarnings(&m.Plan)),
		Note:     "This was a dry run: nothing was executed or stored, and every handoff was simulated. It proves nothing about logins or models.",
	}
	for _, name := range slices.Concat(r.Waves...) {
		if !slices.Contains(r.Order, name) {
			r.Order = append(r.Order, name)
		}
	}
	here := m.Plan
	here.Tasks = slices.DeleteFunc(slices.Clone(here.Tasks), func(t contracts.Task) bool { return t.Host != "" })
	for _, h := range harnessesOf(&here) {
		if !plan.Installed(h.Name) {
			r.MissingCLIs = append(r.MissingCLIs, h.Name)
		}
	}
	return r, nil
}

func checkChange(ctx context.Context, store journal.Store, m *contracts.FlowMeta) error {
	scratch, err := os.MkdirTemp("", "delegate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	return saveChange(ctx, store, m, filepath.Join(scratch, againstDir))
}

// harnessesOf returns the agent CLIs that a plan may use.
func harnessesOf(plan *contracts.Plan) []*adapters.Harness {
	return slices.DeleteFunc(adapters.Agents(), func(h *adapters.Harness) bool {
		return !slices.ContainsFunc(plan.Tasks, func(t contracts.Task) bool {
			return slices.Contains(t.Fallback, h.Name) || slices.ContainsFunc(t.Agents, func(a contracts.Agent) bool { return a.Harness == h.Name })
		})
	})
}

func budgetWarnings(plan *contracts.Plan) []string {
	var silent []string
	for _, h := range harnessesOf(plan) {
		if !h.CostReported {
			silent = append(silent, h.Name)
		}
	}
	if plan.Budget.USD == nil || len(silent) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the cost of runs on %s is unknown, for none is reported, so the budget in usd cannot count them; budget.tokens can", strings.Join(silent, " and "))}
}
