package fold

import (
	"fmt"

	"delegate/adapters"
	"delegate/contracts"
)

// spending sums up the agents' attempts that have ended.
type spending struct {
	Tokens contracts.Tokens
	USD    float64
	// Runs counts those attempts, and WithCost the ones that reported a cost.
	Runs, WithCost int
}

func (sum *spending) add(a *Attempt) {
	r, t := a.Result, a.Result.Tokens
	// A command that is given no prompt spends nothing, unless it says so.
	plainCommand := !adapters.Named(a.Harness).HasModel && a.Task.Agents[a.Candidate-1].Prompt == ""
	if !r.Launched || plainCommand && r.CostUSD == nil {
		return
	}
	sum.Tokens.InputTotal += t.InputTotal
	sum.Tokens.InputFresh += t.InputFresh
	sum.Tokens.CacheRead += t.CacheRead
	sum.Tokens.CacheWrite += t.CacheWrite
	sum.Tokens.OutputTotal += t.OutputTotal
	sum.Tokens.Reasoning += t.Reasoning
	sum.Tokens.Total += t.Total
	if sum.Runs > 0 && sum.Tokens.Fidelity != t.Fidelity || t.Fidelity != contracts.Exact && t.Fidelity != contracts.Unavailable {
		t.Fidelity = contracts.Partial
	}
	sum.Tokens.Fidelity = t.Fidelity
	sum.Runs++
	if r.CostUSD != nil {
		sum.USD += *r.CostUSD
		sum.WithCost++
	}
}

// OverBudget says which budget is spent, or is empty.
func (h *History) OverBudget() string {
	if !h.HasBudget() {
		return ""
	}
	return OverBudget(h.Ledger(), func(runID string) contracts.Spent { return h.byRun[runID].Streamed })
}

// Ledger returns all that the budget depends on, apart from what the live runs have used.
func (h *History) Ledger() contracts.Ledger {
	l := contracts.Ledger{Format: contracts.LedgerFormat, Budget: *h.budget, USD: h.Spent.USD, Tokens: h.Spent.Tokens.Total}
	for _, a := range h.live {
		l.Live = append(l.Live, a.RunID)
	}
	return l
}

// OverBudget is the method for a process that has only the ledger.
func OverBudget(l contracts.Ledger, streamed func(runID string) contracts.Spent) string {
	budget, usd, tokens := l.Budget, l.USD, l.Tokens
	for _, id := range l.Live {
		spent := streamed(id)
		usd += spent.USD
		tokens += spent.Tokens
	}
	// Sums of cents are not exact in binary.
	if budget.USD != nil && usd >= *budget.USD*(1-1e-9) {
		return fmt.Sprintf("the budget of $%g is spent ($%.4f so far)", *budget.USD, usd)
	}
	if budget.Tokens != nil && tokens >= *budget.Tokens {
		return fmt.Sprintf("the budget of %d tokens is spent (%d so far)", *budget.Tokens, tokens)
	}
	return ""
}

// HasBudget reports whether usage is bounded at all.
func (h *History) HasBudget() bool { return *h.budget != contracts.Budget{} }
