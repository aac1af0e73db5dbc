package adapters

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"delegate/contracts"
)

// --tools alone keeps MCP tools. --no-approve keeps the project's extensions out.
const piReadOnly = "--tools read,grep,find,ls --no-mcp --no-approve"

var pi = &Harness{
	Name: "pi", Label: "Pi", Capabilities: agentCapabilities,
	Binary: "pi", Install: "npm install -g @earendil-works/pi-coding-agent # needs Node 22", Tested: "1.10.0", Tier: verified,
	ReadOnly: piReadOnly, LoginHint: "run `pi` and use /login, or set the provider's API key",
	SessionCapture: Streaming, CostReported: true, ModelReported: true,
	Launch:     launchPi,
	NewParser:  func() Parser { return &piParser{stream: stream{transcribe: transcriber(piEvents)}} },
	StateDirs:  piStateDirs,
	Transcribe: transcriber(piEvents),
	Pieces:     pieces(piPiece),
}

func piStateDirs(env []string) []string {
	return absolute(envDir(env, "PI_CODING_AGENT_DIR", ".pi/agent"), getenv(env, "PI_CODING_AGENT_SESSION_DIR"))
}

func launchPi(r Request) (Launch, error) {
	if r.Effort == "none" {
		r.Effort = "off"
	}
	err := limits{name: "pi", efforts: []string{"off", "minimal", "low", "medium", "high", "xhigh", "max"}, letters: "tae"}.check(r)
	if err != nil {
		return Launch{}, err
	}
	bypass := "--approve"
	if r.Resume != "" {
		// A session keeps its tool list, which may be the read-only one. Plain
		// names would drop the tools of the user's extensions.
		bypass += " --tools +read,+bash,+edit,+write"
	}
	mode, applied := permission("pi", r, bypass, piReadOnly)
	args := slices.Concat([]string{"--mode", "json", "-p"}, mode,
		option("--model", r.Model), option("--thinking", r.Effort), option("--session", r.Resume), r.Extra)
	// It trims a prompt before it looks for a command, so a space would not do.
	return Launch{Args: args, Prompt: asText(r.Prompt, "Task: "), Permission: applied}, nil
}

type piParser struct {
	stream
	Said  reply
	Used  tally
	Calls int64
	// Stop is why the current turn's model call ended. The CLI exits 0 whatever it is.
	Stop   string
	InCall bool
}

func (p *piParser) Line(line []byte) {
	event, kind := record(line)
	switch string(kind) {
	case "session":
		setName(&p.Session, event.get("id"))
	case "agent_start", "turn_start":
		p.Outcome, p.Stop = "", ""
	case "message_update":
		p.InCall = true
	case "message_end":
		if event.get("message", "role").is("assistant") {
			p.message(event)
		}
	case "tool_execution_start":
		p.show(event)
	case "auto_retry_start":
		p.retry(piRetry(event), piFault(event.get("errorMessage").text()))
	case "compaction_end":
		p.Used.add(piTokens(&cursor{b: event.get("result", "usage")}))
	case "agent_settled":
		if !json.Valid(event) {
			return
		}
		p.settle(event.get("aborted").isTrue())
	case "message_start", "turn_end", "agent_end", "tool_execution_update", "tool_execution_end", "auto_retry_end", "compaction_start":
	default:
		return
	}
	p.Events++
}

func (p *piParser) message(event value) {
	var content, model, served, stop, problem value
	var used tally
	c := cursor{b: event}
	for key := range c.members {
		if string(key) != "message" {
			continue
		}
		for key := range c.members {
			switch string(key) {
			case "content":
				content = c.take()
			case "model":
				model = c.take()
			case "responseModel":
				served = c.take()
			case "stopReason":
				stop = c.take()
			case "errorMessage":
				problem = c.take()
			case "usage":
				used = piTokens(&c)
			}
		}
	}
	if c.cut {
		return
	}
	p.working()
	p.show(event)
	p.Calls++
	p.Used.add(used)
	if served.isString() {
		model = served
	}
	setName(&p.Model, model)
	if setName(&p.Stop, stop); stop == nil {
		p.Stop = "stop"
	}
	if problem.isString() {
		p.Fault = piFault(problem.text())
	}
	p.InCall, p.Said.Closed = false, true
	p.Said.add(content, "")
	c = cursor{b: content}
	for range c.elements {
		for key := range c.members {
			if string(key) == "text" {
				p.Said.add(c.take(), "\n\n")
			}
		}
	}
}

func piTokens(c *cursor) (t tally) {
	for key := range c.members {
		switch string(key) {
		case "input":
			t.Fresh, t.Known = c.take().count(), true
		case "output":
			t.Output, t.Known = c.take().count(), true
		case "cacheRead":
			t.Read = c.take().count()
		case "cacheWrite":
			t.Write = c.take().count()
		case "reasoning":
			t.Reasoning = c.take().count()
		case "cost":
			t.price(c.take().get("total"))
		}
	}
	return t
}

func (p *piParser) settle(aborted bool) {
	switch {
	case aborted || p.Stop == "aborted":
		p.end(contracts.Abandoned, cmp.Or(p.Fault, stopped("the CLI was interrupted")))
	case p.Stop == "stop":
		p.end(contracts.Successful, fault{})
	case p.Stop == "length":
		p.end(contracts.Abandoned, stopped(lengthStop))
	case p.Stop == "error":
		p.end(contracts.Failed, p.Fault)
	default:
		p.end(contracts.Abandoned, cmp.Or(p.Fault, stopped("the CLI ended before the model had finished its turn")))
	}
}

func piFault(text string) fault { return newFault(text, "", 0) }

func piRetry(event value) string {
	return fmt.Sprintf("retry %d of %d after %s", event.get("attempt").count(), event.get("maxAttempts").count(), event.get("errorMessage").text())
}

func (p *piParser) Progress() Progress { return p.progressWith(p.Used) }

func (p *piParser) Answer() string { return p.Said.Text.String() }

func (p *piParser) Finish(end End) contracts.Telemetry {
	t := p.telemetry(end)
	t.Notes = append(t.Notes, p.Said.Text.notes()...)
	t.Usage = p.Used.usage(!p.InCall)
	if u := p.Used; u.Known {
		t.UsageRaw = fmt.Appendf(nil, `{"calls":%d,"input":%d,"output":%d,"reasoning":%d,"cacheRead":%d,"cacheWrite":%d,"cost":%g}`,
			p.Calls, u.Fresh, u.Output, u.Reasoning, u.Read, u.Write, u.Cost)
	}
	return t
}

func piEvents(event value, kind string) (events []contracts.Event) {
	switch kind {
	case "message_end":
		message := event.get("message")
		if !message.get("role").is("assistant") {
			return nil
		}
		for block := range message.get("content").items {
			events = slices.Concat(events, say(contracts.EventThinking, block.get("thinking").text()), say(contracts.EventMessage, block.get("text").text()))
		}
		return append(events, say(contracts.EventError, message.get("errorMessage").text())...)
	case "tool_execution_start":
		return []contracts.Event{toolCall(event.get("toolName").text(), event.get("toolCallId"), event.get("args"))}
	case "tool_execution_end":
		return []contracts.Event{toolResult(event.get("toolName").text(), event.get("toolCallId"), !event.get("isError").isTrue(), contentText(event.get("result", "content")))}
	case "auto_retry_start":
		return say(contracts.EventRetry, piRetry(event))
	}
	return nil
}
