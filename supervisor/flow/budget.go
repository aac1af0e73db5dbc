package flow

import (
	"fmt"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/supervisor/run"
)

// spending sums up the agents' attempts that have ended.
type spending struct {
	tokens contracts.Tokens
	usd    float64
	// costs counts the runs that reported a cost, and unknown those that did not.
	costs, unknown   int
	counted, inexact bool
}

func (sum *spending) add(a *attempt) {
	out, t := a.outcome, a.outcome.Tokens
	if !out.Launched || !adapters.Named(a.Harness).HasModel && agentFor(a.task, &a.Dispatch).Prompt == "" && out.CostUSD == nil {
		return
	}
	sum.tokens.InputTotal += t.InputTotal
	sum.tokens.InputFresh += t.InputFresh
	sum.tokens.CacheRead += t.CacheRead
	sum.tokens.CacheWrite += t.CacheWrite
	sum.tokens.OutputTotal += t.OutputTotal
	sum.tokens.Reasoning += t.Reasoning
	sum.tokens.Total += t.Total
	sum.counted, sum.inexact = sum.counted || t.Fidelity != contracts.Unavailable, sum.inexact || t.Fidelity != contracts.Exact
	if sum.usd += contracts.Value(out.CostUSD); out.CostUSD == nil {
		sum.unknown++
	} else {
		sum.costs++
	}
}

func (s *state) spending() spending {
	sum := s.sum
	switch {
	case !sum.counted:
		sum.tokens.Fidelity = contracts.Unavailable
	case sum.inexact:
		sum.tokens.Fidelity = contracts.Partial
	default:
		sum.tokens.Fidelity = contracts.Exact
	}
	return sum
}

// countStreamed reads what the live attempts have used so far.
func (f *Flow) countStreamed() {
	if f.Meta.Plan.Budget.USD == nil && f.Meta.Plan.Budget.Tokens == nil {
		return
	}
	for _, a := range f.unsettled {
		a.streamed = run.Spent(f.Store().Folder(a.RunID))
	}
}

// overBudget says which budget is spent, or is empty.
func (s *state) overBudget() string {
	budget, usd, tokens := s.meta.Plan.Budget, s.sum.usd, s.sum.tokens.Total
	for _, a := range s.unsettled {
		usd, tokens = usd+a.streamed.USD, tokens+a.streamed.Tokens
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
