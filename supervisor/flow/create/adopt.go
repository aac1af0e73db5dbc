package create

import (
	"context"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/status/gitstate/change"
	"delegate/supervisor/flow/patches"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/options/config"
)

// Adopted is finished work that is no item, and is to go on as one.
type Adopted struct {
	plan.Earlier
	// Result is that of the run whose session goes on, and Work the whole patch, on Base.
	Result       *contracts.Result
	Work         change.Set
	Cwd          string
	Base, Branch string
	// Repos has the further repositories, each with the base of the work there.
	Repos []contracts.Repo
	// Space is false if that run's space lacks some of the work, and so cannot be gone on in.
	Space bool
	// Landed is the commit that the work has landed as, if it has.
	Landed string
	Again  contracts.Again
}

// Adopt starts a flow of one item, whose first attempt is the adopted work.
func Adopt(ctx context.Context, store journal.Store, a Adopted, c *config.Config) (*contracts.FlowStarted, error) {
	p := plan.Continuing(a.Earlier, c)
	started, err := build(ctx, store, p, &contracts.FlowRequest{Cwd: a.Cwd, Base: a.Base}, c.Env, false, &a)
	if started != nil {
		started.FlowID += "." + p.Plan.Items[0].Name
	}
	return started, err
}

// write gives a new flow the journal that it would have if it had done the work itself.
func (a *Adopted) write(m *contracts.FlowMeta, draft *journal.Draft) error {
	t, id := m.Plan.Tasks[0], a.Result.RunID
	if err := a.Work.Save(draft.Path(patches.Dir + "/" + id)); err != nil {
		return fmt.Errorf("storing the patch of %s: %w", id, err)
	}
	d := &contracts.Dispatch{RunID: id, Agent: t.Agents[0].Name, Harness: t.Agents[0].Harness, Candidate: 1, Base: m.Base, Repos: m.Repos}
	d.Host = a.Host
	if a.Space {
		d.Space = &a.Result.Space.Name
	}
	r := status.AttemptResult(a.Result)
	r.Paths, r.Composed, r.Adopted = a.Work.Paths(), true, true
	// What it cost belongs to the run, and to no budget of this flow.
	r.Usage = contracts.Usage{Tokens: contracts.Tokens{Fidelity: r.Tokens.Fidelity}, CostUSD: new(0.0)}
	a.Again.Keep = contracts.KeepSession
	entries := []contracts.FlowEntry{
		{Step: contracts.Dispatched, Task: t.Name, Dispatch: d},
		{Step: contracts.Recorded, Task: t.Name, RunID: id, Result: r},
		{Step: contracts.DoAgain, Task: t.Name, Again: &a.Again},
	}
	if a.Landed != "" {
		entries = slices.Insert(entries, 2,
			contracts.FlowEntry{Step: contracts.ItemTaken, Item: t.Item, RunID: id, Taken: contracts.ItemLanded, Commit: a.Landed})
	}
	for i := range entries {
		entries[i].T = m.StartedAt
	}
	return journal.Commit(draft.Path(journal.JournalFile), entries...)
}
