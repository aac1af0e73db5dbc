package acp

import (
	"cmp"
	"strings"

	"delegate/adapters/envelope"
	"delegate/adapters/stream"
	"delegate/contracts"
)

// authRequired is the protocol's code for a missing login. Some agents give it to any error.
const authRequired = -32000

// Parser reads the bridge's records.
type Parser struct {
	stream.State
	Agent, MessageID string
	// Complaint is the latest piece of text, if that reads as an error.
	Complaint string
	// Refusal is what the agent was last refused, Noise its last stray line, and
	// Death how it ended, if that was before its reply.
	Refusal, Noise, Death string
	Used                  stream.Tally
	// Exact is set when Used covers the whole turn, in a make-up that is known.
	Exact   bool
	Resumed bool
	// Cost is that of the whole session.
	Cost stream.Tally
}

func (p *Parser) Line(line []byte) {
	record, kind := stream.Record(line)
	text := record.Get("text").Str
	switch kind {
	case Started:
		stream.SetName(&p.Agent, record.Get("name"))
		if p.Agent != "" {
			p.Note("the agent calls itself " + p.Agent + " " + text)
		}
	case Session:
		stream.SetName(&p.Session, record.Get("id"))
		p.Resumed = stream.IsTrue(record.Get("ok"))
	case Model:
		stream.SetName(&p.Model, record.Get("name"))
	case Text:
		p.addText(record, text)
	case Tool:
		p.Show(record)
		p.Said.Closed, p.Complaint = true, ""
	case Thought:
		p.Show(record)
	case Refused:
		p.Refusal = stream.OneLine(text, stream.MaxNameLen)
		p.Note("permission refused: " + p.Refusal)
	case Spent:
		p.addSpent(record)
	case Ended, Error, Died:
		if !stream.Whole(record) {
			return
		}
		p.end(record, kind)
	case Noise:
		p.Noise = stream.OneLine(text, stream.MessageChars)
		p.Note("the agent printed lines that are not of the protocol; `delegate logs` shows them")
		return
	case Result, Busy:
	default:
		return
	}
	p.Events++
}

func (p *Parser) addText(record stream.Value, text string) {
	p.Show(record)
	if id := record.Get("id").Str; id != "" && id != p.MessageID {
		p.Said.Closed, p.MessageID = true, strings.Clone(id[:min(len(id), stream.MaxNameLen)])
	}
	// Copilot reports on a tool in the model's voice, and the answer would run on from that.
	remark := p.Agent == copilot && p.Said.Closed && strings.HasPrefix(text, "Info: ")
	p.Said.Add(text, "")
	p.Said.Closed = p.Said.Closed || remark
	if strings.TrimSpace(text) != "" {
		p.Complaint = complaint(text)
	}
}

// complaint returns text if it is an error that an agent has put in the model's mouth.
func complaint(text string) string {
	if !strings.HasPrefix(strings.TrimSpace(text), "Error:") {
		return ""
	}
	return stream.OneLine(text, stream.MessageChars)
}

func (p *Parser) end(record stream.Value, kind string) {
	text := record.Get("text").Str
	switch kind {
	case Ended:
		p.addTurnUsage(record.Get("usage"))
		p.End(p.judge(record.Get("name").Str))
	case Error:
		f := stream.NewFault(text, "", 0)
		f.Kind = contracts.FailureKind(strings.Clone(record.Get("kind").Str))
		code := record.Get("code").Int()
		if code >= 400 && code < 600 {
			f.Status = code
		}
		if code == authRequired && f.Classify() == contracts.FailOther {
			f.Kind = contracts.FailAuth
		}
		p.End(contracts.Failed, f)
	case Died:
		p.Death = stream.OneLine(text, stream.MessageChars)
		p.End(contracts.Failed, stream.Fault{})
	}
}

// judge decides what a stop reason comes to. Agents say end_turn after a refused
// key, a dropped stream and a length stop too, so it takes the result block to succeed.
func (p *Parser) judge(reason string) (contracts.Status, stream.Fault) {
	answer := p.Answer()
	switch said := cmp.Or(p.Complaint, complaint(answer)); {
	case reason == "cancelled":
		return contracts.Abandoned, stream.Stopped("the turn was cancelled")
	case reason == "max_tokens":
		return contracts.Abandoned, stream.Stopped(stream.LengthStop)
	case reason == "max_turn_requests":
		return contracts.Abandoned, stream.Stopped("the agent reached its limit of model calls in one turn")
	case reason == "refusal":
		return contracts.Failed, stream.Stopped("the model refused to go on")
	case reason != "end_turn":
		return contracts.Failed, stream.Stopped("the agent stopped for an unknown reason: " + cmp.Or(reason, "it gave none"))
	case said != "":
		return contracts.Failed, stream.NewFault(said, "", 0)
	case !p.Said.Closed && envelope.ReadBlock(answer) != nil:
		return contracts.Successful, stream.Fault{}
	case p.Refusal != "":
		return contracts.Failed, stream.Stopped("the agent ended its turn with no result, after permission was refused for: " + p.Refusal)
	case p.Said.Closed || strings.TrimSpace(answer) == "":
		return contracts.Failed, stream.Stopped("the agent ended its turn with no answer")
	}
	return contracts.Abandoned, stream.Stopped("the agent ended its turn with no result block, so its answer may have been cut off")
}

func (p *Parser) Progress() stream.Progress {
	progress := p.ProgressWith(p.Used)
	if !p.Resumed {
		progress.Spent.USD = p.Cost.Cost
	}
	return progress
}

func (p *Parser) Finish(end stream.End) contracts.Telemetry {
	// An agent that will not start may say why on either stream.
	end.Stdout, end.Stderr = "", cmp.Or(strings.TrimSpace(end.Stderr), p.Noise)
	t := p.Telemetry(end)
	if p.Death != "" {
		t.Message = strings.TrimSuffix(p.Death+": "+t.Message, ": ")
	}
	p.reportUsage(&t, end)
	return t
}
