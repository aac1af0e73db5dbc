package stream

import (
	"encoding/json"
	"math"

	"delegate/contracts"
)

// A Tally counts tokens in kinds that do not overlap, except that Output
// includes Reasoning.
type Tally struct {
	Fresh, Read, Write, Output, Reasoning int64
	Cost                                  float64
	// Known and Priced tell a reported zero from no report.
	Known, Priced bool
}

// maxCount keeps sums of counts far from overflow.
const maxCount = 1 << 40

// amount reads a number that cannot be negative.
func amount(v Value) float64 {
	if v.Num >= 0 && v.Num <= maxCount {
		return v.Num
	}
	return 0
}

func Count(v Value) int64 { return int64(amount(v)) }

// UsageKeys says where a CLI's usage object has each figure that it reports.
type UsageKeys struct {
	Input, CacheRead, CacheWrite, Output, Reasoning, Cost string
	// InputHasCache is set where the input count includes both counts of the cache.
	InputHasCache bool
}

func (k UsageKeys) Read(usage Value) Tally {
	at := func(path string) Value {
		if path == "" {
			return Value{}
		}
		return usage.Get(path)
	}
	input, output := at(k.Input), at(k.Output)
	t := Tally{
		Fresh: Count(input), Read: Count(at(k.CacheRead)), Write: Count(at(k.CacheWrite)),
		Output: Count(output), Reasoning: Count(at(k.Reasoning)), Known: IsNumber(input) || IsNumber(output),
	}
	if k.InputHasCache {
		t.Fresh = max(t.Fresh-t.Read-t.Write, 0)
	}
	t.Price(at(k.Cost))
	return t
}

func (t *Tally) Add(o Tally) {
	t.Fresh += o.Fresh
	t.Read += o.Read
	t.Write += o.Write
	t.Output += o.Output
	t.Reasoning += o.Reasoning
	t.Cost += o.Cost
	t.Known, t.Priced = t.Known || o.Known, t.Priced || o.Priced
}

func (t *Tally) Price(cost Value) { t.Cost, t.Priced = amount(cost), IsNumber(cost) }

func (t Tally) Total() int64 { return t.Fresh + t.Read + t.Write + t.Output }

func (t Tally) Usage(exact bool) contracts.Usage {
	u := contracts.Usage{Tokens: contracts.Tokens{
		InputTotal: t.Fresh + t.Read + t.Write, InputFresh: t.Fresh, CacheRead: t.Read, CacheWrite: t.Write,
		OutputTotal: t.Output, Reasoning: t.Reasoning, Total: t.Total(), Fidelity: contracts.Partial,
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

// Since subtracts an earlier running total. It fails if there is none, or if the
// count has not grown from it, as then the two are not of one series.
func (t Tally) Since(prior *contracts.Usage) (Tally, bool) {
	if prior == nil || prior.Tokens.Fidelity == contracts.Unavailable {
		return t, false
	}
	p := prior.Tokens
	d := Tally{
		Fresh: t.Fresh - p.InputFresh, Read: t.Read - p.CacheRead, Write: t.Write - p.CacheWrite,
		Output: t.Output - p.OutputTotal, Reasoning: t.Reasoning - p.Reasoning, Known: true,
	}
	if min(d.Fresh, d.Read, d.Write, d.Output, d.Reasoning) < 0 {
		return t, false
	}
	return d, true
}

// ProgressWith is Progress for a CLI that reports the usage of each model call.
func (s *State) ProgressWith(used Tally) Progress {
	p := s.Progress()
	p.Spent = contracts.Spent{Tokens: used.Total(), USD: used.Cost}
	return p
}

// ReportShare fills in the usage for a CLI that counts over the whole session.
func (s *State) ReportShare(t *contracts.Telemetry, session Tally, end End, exact bool) {
	// A resume that fails before it has loaded the session counts nothing.
	if !session.Known || end.Resume != "" && session.Total() == 0 && s.Outcome == "" {
		return
	}
	t.SessionUsage = new(session.Usage(true))
	if end.Resume == "" || s.strayed(end) {
		t.Usage = session.Usage(exact)
		return
	}
	own, ok := session.Since(end.Prior)
	// A run that got an answer cannot have used nothing.
	if ok && (own.Total() > 0 || s.Outcome != contracts.Successful) {
		t.Usage = own.Usage(exact && end.Prior.Tokens.Fidelity == contracts.Exact)
		return
	}
	t.Usage = session.Usage(false)
	t.Notes = append(t.Notes, "the tokens may include earlier runs: "+
		"the CLI counts over the session, and its count before this run is not known")
}

const maxRawUsage = 16 << 10

// RawUsage copies a CLI's own figures, unless they would damage a result.
func RawUsage(v Value) json.RawMessage {
	if len(v.Raw) > maxRawUsage || !v.IsObject() || !json.Valid([]byte(v.Raw)) {
		return nil
	}
	return json.RawMessage(v.Raw)
}
