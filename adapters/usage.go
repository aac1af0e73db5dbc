package adapters

import (
	"encoding/json"
	"math"
	"slices"

	"delegate/contracts"
)

// A tally counts tokens in kinds that do not overlap, except that Output
// includes Reasoning.
type tally struct {
	Fresh, Read, Write, Output, Reasoning int64
	Cost                                  float64
	// Known and Priced tell a reported zero from no report.
	Known, Priced bool
}

// inclusive makes the tally for a CLI whose input count includes the cache.
func inclusive(input, read, write, output, reasoning int64) tally {
	return tally{Fresh: max(input-read-write, 0), Read: read, Write: write, Output: output, Reasoning: reasoning, Known: true}
}

func (t *tally) add(o tally) {
	t.Fresh += o.Fresh
	t.Read += o.Read
	t.Write += o.Write
	t.Output += o.Output
	t.Reasoning += o.Reasoning
	t.Cost += o.Cost
	t.Known, t.Priced = t.Known || o.Known, t.Priced || o.Priced
}

func (t *tally) price(cost value) { t.Cost, t.Priced = cost.amount(), cost.isNumber() }

func (t tally) total() int64 { return t.Fresh + t.Read + t.Write + t.Output }

func (t tally) usage(exact bool) contracts.Usage {
	u := contracts.Usage{Tokens: contracts.Tokens{
		InputTotal: t.Fresh + t.Read + t.Write, InputFresh: t.Fresh, CacheRead: t.Read, CacheWrite: t.Write,
		OutputTotal: t.Output, Reasoning: t.Reasoning, Total: t.total(), Fidelity: contracts.Partial,
	}}
	if !t.Known {
		u.Tokens.Fidelity = contracts.Unavailable
	} else if exact {
		u.Tokens.Fidelity = contracts.Exact
	}
	if t.Priced {
		// Sums of floats pick up digits that no price has.
		u.CostUSD = new(math.Round(t.Cost*1e10) / 1e10)
	}
	return u
}

// since subtracts an earlier running total. It fails if there is none, or if the
// count has not grown from it, as then the two are not of one series.
func (t tally) since(prior *contracts.Usage) (tally, bool) {
	if prior == nil || prior.Tokens.Fidelity == contracts.Unavailable {
		return t, false
	}
	p := prior.Tokens
	d := tally{
		Fresh: t.Fresh - p.InputFresh, Read: t.Read - p.CacheRead, Write: t.Write - p.CacheWrite,
		Output: t.Output - p.OutputTotal, Reasoning: t.Reasoning - p.Reasoning, Known: true,
	}
	if min(d.Fresh, d.Read, d.Write, d.Output, d.Reasoning) < 0 {
		return t, false
	}
	return d, true
}

// progressWith is Progress for a CLI that reports the usage of each model call.
func (s *stream) progressWith(used tally) Progress {
	p := s.Progress()
	p.Spent = contracts.Spent{Tokens: used.total(), USD: used.Cost}
	return p
}

// reportShare fills in the usage for a CLI that counts over the whole session.
func (s *stream) reportShare(t *contracts.Telemetry, session tally, end End, exact bool) {
	// A resume that fails before it has loaded the session counts nothing.
	if !session.Known || end.Resume != "" && session.total() == 0 && s.Outcome == "" {
		return
	}
	t.SessionUsage = new(session.usage(true))
	if end.Resume == "" || s.strayed(end) {
		t.Usage = session.usage(exact)
		return
	}
	own, ok := session.since(end.Prior)
	// A run that got an answer cannot have used nothing.
	if ok && (own.total() > 0 || s.Outcome != contracts.Successful) {
		t.Usage = own.usage(exact && end.Prior.Tokens.Fidelity == contracts.Exact)
		return
	}
	t.Usage = session.usage(false)
	t.Notes = append(t.Notes, "the tokens may include earlier runs: the CLI counts over the session, and its count before this run is not known")
}

const maxRawUsage = 16 << 10

// rawUsage copies a CLI's own figures, unless they would damage a result.
func rawUsage(v value) json.RawMessage {
	if len(v) > maxRawUsage || !v.isObject() || !json.Valid(v) {
		return nil
	}
	return slices.Clone([]byte(v))
}

const subagentsUncounted = "the tokens leave out subagents, which the CLI does not report"
