package adapters

import (
	"encoding/json"
	"math"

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

// maxCount keeps sums of counts far from overflow.
const maxCount = 1 << 40

// amount reads a number that cannot be negative.
func amount(v value) float64 {
	if v.Num >= 0 && v.Num <= maxCount {
		return v.Num
	}
	return 0
}

func count(v value) int64 { return int64(amount(v)) }

// usageKeys says where a CLI's usage object has each figure that it reports.
type usageKeys struct {
	input, cacheRead, cacheWrite, output, reasoning, cost string
	// inputHasCache is set where the input count includes both counts of the cache.
	inputHasCache bool
}

func (k usageKeys) read(usage value) tally {
	at := func(path string) value {
		if path == "" {
			return value{}
		}
		return usage.Get(path)
	}
	input, output := at(k.input), at(k.output)
	t := tally{
		Fresh: count(input), Read: count(at(k.cacheRead)), Write: count(at(k.cacheWrite)),
		Output: count(output), Reasoning: count(at(k.reasoning)), Known: isNumber(input) || isNumber(output),
	}
	if k.inputHasCache {
		t.Fresh = max(t.Fresh-t.Read-t.Write, 0)
	}
	t.price(at(k.cost))
	return t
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

func (t *tally) price(cost value) { t.Cost, t.Priced = amount(cost), isNumber(cost) }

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
	t.Notes = append(t.Notes, "the tokens may include earlier runs: "+
		"the CLI counts over the session, and its count before this run is not known")
}

const maxRawUsage = 16 << 10

// rawUsage copies a CLI's own figures, unless they would damage a result.
func rawUsage(v value) json.RawMessage {
	if len(v.Raw) > maxRawUsage || !v.IsObject() || !json.Valid([]byte(v.Raw)) {
		return nil
	}
	return json.RawMessage(v.Raw)
}
