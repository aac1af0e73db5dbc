package acp

import (
	"delegate/adapters/stream"
	"delegate/contracts"
)

// The names that agents give themselves, of those whose reply counts a whole turn.
// OpenCode's has only the last model call, and of the others nothing is known.
const (
	gemini  = "gemini-cli"
	copilot = "Copilot"
)

// tally reads a usage object. The protocol leaves open whether the input includes
// the cache and the output the thoughts, so the total has to tell.
func (p *Parser) tally(usage stream.Value) stream.Tally {
	t := stream.UsageKeys{
		Input: "inputTokens", CacheRead: "cachedReadTokens", CacheWrite: "cachedWriteTokens",
		Output: "outputTokens", Reasoning: "thoughtTokens",
	}.Read(usage)
	beyond, cached := stream.Count(usage.Get("totalTokens"))-t.Fresh-t.Output, t.Read+t.Write
	if beyond >= cached {
		beyond -= cached
	} else if t.Fresh >= cached {
		t.Fresh -= cached
	}
	// Gemini CLI leaves the thoughts out of the total too.
	if beyond >= t.Reasoning || t.Reasoning > t.Output || p.Agent == gemini {
		t.Output += t.Reasoning
	}
	return t
}

func (p *Parser) addSpent(record stream.Value) {
	p.Used.Add(p.tally(record.Get("usage")))
	if cost := record.Get("cost_usd"); stream.IsNumber(cost) {
		p.Cost.Price(cost)
	}
}

func (p *Parser) addTurnUsage(usage stream.Value) {
	turn := p.tally(usage)
	if !turn.Known || turn.Total() < p.Used.Total() {
		return
	}
	p.Used, p.Raw = turn, stream.RawUsage(usage)
	p.Exact = p.Agent == gemini || p.Agent == copilot
}

func (p *Parser) reportUsage(t *contracts.Telemetry, end stream.End) {
	used := p.Used
	if p.Cost.Priced {
		t.SessionUsage = new(p.Cost.Usage(false))
		before := contracts.Value(end.Prior).CostUSD
		if end.Resume == "" || before != nil && *before <= p.Cost.Cost {
			used.Cost, used.Priced = p.Cost.Cost-contracts.Value(before), true
		} else {
			t.Notes = append(t.Notes, "the cost is left out: the agent counts over the session, and its count before this run is not known")
		}
	}
	t.Usage = used.Usage(p.Exact)
}
