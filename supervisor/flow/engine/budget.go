package engine

import (
	"fmt"

	"delegate/adapters"
	"delegate/contracts"
)

// spending sums up the agents' attempts that have ended.
type spending struct {
	tokens contracts.Tokens
	usd    float64
	// runs counts those attempts, and withCost the ones that reported a cost.
	runs, withCost int
}

func (sum *spending) add(a *Attempt) {
	r, t := a.Result, a.Result.Tokens
	// A command that is given no prompt spends nothing, unless it says so.
	plainCommand := !adapters.Named(a.Harness).HasModel && a.Task.Agents[a.Candidate-1].Prompt == ""
	if !r.Launched || plainCommand && r.CostUSD == nil {
		return
	}
	sum.tokens.InputTotal += t.InputTotal
	sum.tokens.InputFresh += t.InputFresh
	sum.tokens.CacheRead += t.CacheRead
	sum.tokens.CacheWrite += t.CacheWrite
	sum.tokens.OutputTotal += t.OutputTotal
	sum.tokens.Reasoning += t.Reasoning
	sum.tokens.Total += t.Total
	if sum.runs > 0 && sum.tokens.Fidelity != t.Fidelity || t.Fidelity != contracts.Exact && t.Fidelity != contracts.Unavailable {
		t.Fidelity = contracts.Partial
	}
	sum.tokens.Fidelity = t.Fidelity
	sum.runs++
	if r.CostUSD != nil {
		sum.usd += *r.CostUSD
		sum.withCost++
	}
}

// OverBudget says which budget is spent, or is empty.
func (s *State) OverBudget() string {
	if !s.HasBudget() {
		return ""
	}
	return OverBudget(s.Ledger(), func(runID string) contracts.Spent { return s.byRun[runID].Streamed })
}

// Ledger returns all that the budget depends on, apart from what the live runs have used.
func (s *State) Ledger() contracts.Ledger {
	l := contracts.Ledger{Format: contracts.LedgerFormat, Budget: *s.budget, USD: s.spent.usd, Tokens: s.spent.tokens.Total}
	for _, a := range s.live {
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
func (s *State) HasBudget() bool { return *s.budget != contracts.Budget{} }
