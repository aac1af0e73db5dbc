package status

import (
	"delegate/contracts"
	"delegate/journal/plaintext"
)

// AttemptResult takes what a flow needs from a run's result.
func AttemptResult(result *contracts.Result) *contracts.AttemptResult {
	const maxSummary = 4000
	launched := Launched(result)
	r := &contracts.AttemptResult{
		Status: result.Status, Primary: result.Provenance.Primary, StatusReason: result.StatusReason, FailureKind: result.FailureKind,
		Summary: result.Summary, Verify: result.Verify, Paths: result.DirtyPathsChanged, Brought: result.BroughtAlong,
		Changes: result.Changes, Proof: result.Proof, Score: result.Score, Memory: contracts.Value(result.Memory), Lessons: result.Lessons,
		Measured: result.CoverageComplete, BrokeReadOnly: contracts.Value(result.ReadOnlyViolation),
		ResetsAt: result.ResetsAt, SpendingCap: result.SpendingCap, Launched: launched, Resumable: launched && result.SessionID != nil,
		Usage: contracts.Usage{Tokens: result.Tokens, CostUSD: result.CostUSD}, DurationMS: result.DurationMS,
	}
	if result.Status == contracts.Successful {
		r.Shortfall = Accept(result)
	}
	if len(r.Summary) > maxSummary {
		r.Summary = plaintext.OneLine(r.Summary, maxSummary)
	}
	if result.HasOutput() {
		r.Output = result.Output
	}
	return r
}

// DamagedAttempt is for an attempt whose run cannot be read. It has failed, and may have done anything.
func DamagedAttempt(err error) *contracts.AttemptResult {
	r := &contracts.AttemptResult{Status: contracts.Failed, Primary: contracts.ByParseError, StatusReason: err.Error(), Launched: true}
	r.Tokens.Fidelity = contracts.Unavailable
	return r
}
