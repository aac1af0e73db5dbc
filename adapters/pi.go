package adapters

import (
	"cmp"
	"fmt"
	"slices"

	"delegate/contracts"
)

// --tools alone keeps MCP tools. --no-approve keeps the project's extensions out.
const piReadOnly = "--tools read,grep,find,ls --no-mcp --no-approve"

var pi = agentCLI(Harness{
	Name: "pi", Label: "Pi",
	Binary: "pi", Install: "npm install -g @earendil-works/pi-coding-agent # needs Node 22", Tested: "1.10.0",
	ReadOnly: piReadOnly, LoginHint: "run `pi` and use /login, or set the provider's API key",
	SessionCapture: Streaming, CostReported: true, ModelReported: true,
	Launch:     launchPi,
	parser:     func(s stream) Parser { return &piParser{stream: s} },
	StateDirs:  piStateDirs,
	Transcribe: transcriber(piEvents),
	Pieces:     pieces(piPiece),
})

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
	Used  tally
	Calls int64
	// Stop is why the current turn's model call ended. The CLI exits 0 whatever it is.
	Stop   string
	InCall bool
}

func (p *piParser) Line(line []byte) {
	event, kind := record(line)
	switch kind {
	case "session":
		setName(&p.Session, event.Get("id"))
	case "agent_start", "turn_start":
		p.Outcome, p.Stop = "", ""
	case "message_update":
		p.InCall = true
	case "message_end":
		if event.Get("message.role").Str == "assistant" && whole(event) {
			p.message(event)
		}
	case "tool_execution_start":
		p.show(event)
	case "auto_retry_start":
		p.retry(piRetry(event), piFault(event.Get("errorMessage").Str))
	case "compaction_end":
		p.Used.add(piUsage.read(event.Get("result.usage")))
	case "agent_settled":
		if !whole(event) {
			return
		}
		p.conclude(isTrue(event.Get("aborted")))
	case "message_start", "turn_end", "agent_end", "tool_execution_update", "tool_execution_end", "auto_retry_end", "compaction_start":
	default:
		return
	}
	p.Events++
}

var piUsage = usageKeys{
	input: "input", cacheRead: "cacheRead", cacheWrite: "cacheWrite", output: "output", reasoning: "reasoning", cost: "cost.total",
}

func (p *piParser) message(event value) {
	message := event.Get("message")
	p.working()
	p.show(event)
	p.Calls++
	p.Used.add(piUsage.read(message.Get("usage")))
	setName(&p.Model, message.Get("model"))
	setName(&p.Model, message.Get("responseModel"))
	stop := message.Get("stopReason")
	setName(&p.Stop, stop)
	if !stop.Exists() {
		p.Stop = "stop"
	}
	if problem := message.Get("errorMessage"); isString(problem) {
		p.Fault = piFault(problem.Str)
	}
	p.InCall, p.Said.Closed = false, true
	content := message.Get("content")
	p.Said.add(content.Str, "")
	for block := range items(content) {
		p.Said.add(block.Get("text").Str, "\n\n")
	}
}

func (p *piParser) conclude(aborted bool) {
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
	return fmt.Sprintf("retry %d of %d after %s",
		count(event.Get("attempt")), count(event.Get("maxAttempts")), event.Get("errorMessage").Str)
}

func (p *piParser) Progress() Progress { return p.progressWith(p.Used) }

func (p *piParser) Finish(end End) contracts.Telemetry {
	t := p.telemetry(end)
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
		message := event.Get("message")
		if message.Get("role").Str != "assistant" {
			return nil
		}
		for block := range items(message.Get("content")) {
			events = append(events, say(contracts.EventThinking, block.Get("thinking").Str)...)
			events = append(events, say(contracts.EventMessage, block.Get("text").Str)...)
		}
		return append(events, say(contracts.EventError, message.Get("errorMessage").Str)...)
	case "tool_execution_start":
		return []contracts.Event{toolCall(event.Get("toolName").Str, event.Get("toolCallId"), event.Get("args"))}
	case "tool_execution_end":
		output := contentText(event.Get("result.content"))
		return []contracts.Event{toolResult(event.Get("toolName").Str, event.Get("toolCallId"), !isTrue(event.Get("isError")), output)}
	case "auto_retry_start":
		return say(contracts.EventRetry, piRetry(event))
	}
	return nil
}

func piPiece(event value, kind string) piece {
	if kind != "message_update" {
		return piece{ends: kind == "message_end"}
	}
	return piece{part: event.Get("assistantMessageEvent.contentIndex"), text: event.Get("assistantMessageEvent.delta")}
}
