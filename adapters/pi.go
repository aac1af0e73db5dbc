package adapters

import (
	"cmp"
	"fmt"
	"slices"

	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/journal/environ"
)

// --tools alone keeps MCP tools. --no-approve keeps the project's extensions out.
const piReadOnly = "--tools read,grep,find,ls --no-mcp --no-approve"

var pi = agentCLI(Harness{
	Name: "pi", Label: "Pi",
	Binary: "pi", Install: "npm install -g @earendil-works/pi-coding-agent # needs Node 22", Tested: "1.10.0",
	ReadOnly: piReadOnly, LoginHint: "run `pi` and use /login, or set the provider's API key",
	LoginDirVars:   []string{"PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR"},
	LoginKeyVars:   []string{"*_API_KEY", "*_OAUTH_TOKEN"},
	Interactive:    resumedBy("--session"),
	SessionCapture: Streaming, CostReported: true, ModelReported: true,
	SavesAtOnce:  true,
	Launch:       launchPi,
	parser:       func(s stream.State) Parser { return &piParser{State: s} },
	StateDirs:    piStateDirs,
	Transcribe:   stream.Transcriber(piEvents),
	Pieces:       stream.Pieces(piPiece),
	ProjectFiles: []string{".pi"},
})

func piStateDirs(env []string) []string {
	return absolute(envDir(env, "PI_CODING_AGENT_DIR", ".pi/agent"), environ.Get(env, "PI_CODING_AGENT_SESSION_DIR"))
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
	stream.State
	Used  stream.Tally
	Calls int64
	// Stop is why the current turn's model call ended. The CLI exits 0 whatever it is.
	Stop   string
	InCall bool
}

func (p *piParser) Line(line []byte) {
	event, kind := stream.Record(line)
	switch kind {
	case "session":
		stream.SetName(&p.Session, event.Get("id"))
	case "agent_start", "turn_start":
		p.Outcome, p.Stop, p.Patience = "", "", 0
	case "message_update":
		p.InCall = true
	case "message_end":
		if event.Get("message.role").Str == "assistant" && stream.Whole(event) {
			p.message(event)
		}
	case "tool_execution_start":
		p.Show(event)
	case "auto_retry_start":
		p.RetryIn(event.Get("delayMs"), piRetry(event), piFault(event.Get("errorMessage").Str))
	case "compaction_end":
		p.Used.Add(piUsage.Read(event.Get("result.usage")))
	case "agent_settled":
		if !stream.Whole(event) {
			return
		}
		p.conclude(stream.IsTrue(event.Get("aborted")))
	case "message_start", "turn_end", "agent_end", "tool_execution_update", "tool_execution_end", "auto_retry_end", "compaction_start":
	default:
		return
	}
	p.Events++
}

var piUsage = stream.UsageKeys{
	Input: "input", CacheRead: "cacheRead", CacheWrite: "cacheWrite", Output: "output", Reasoning: "reasoning", Cost: "cost.total",
}

func (p *piParser) message(event stream.Value) {
	message := event.Get("message")
	p.Working()
	p.Show(event)
	p.Calls++
	p.Used.Add(piUsage.Read(message.Get("usage")))
	stream.SetName(&p.Model, message.Get("model"))
	stream.SetName(&p.Model, message.Get("responseModel"))
	stop := message.Get("stopReason")
	stream.SetName(&p.Stop, stop)
	if !stop.Exists() {
		p.Stop = "stop"
	}
	if problem := message.Get("errorMessage"); stream.IsString(problem) {
		p.Fault = piFault(problem.Str).Dated(message.Get("timestamp"))
	}
	p.InCall, p.Said.Closed = false, true
	content := message.Get("content")
	p.Said.Add(content.Str, "")
	for block := range stream.Items(content) {
		p.Said.Add(block.Get("text").Str, "\n\n")
	}
}

func (p *piParser) conclude(aborted bool) {
	switch {
	case aborted || p.Stop == "aborted":
		p.End(contracts.Abandoned, cmp.Or(p.Fault, stream.Stopped("the CLI was interrupted")))
	case p.Stop == "stop":
		p.End(contracts.Successful, stream.Fault{})
	case p.Stop == "length":
		p.End(contracts.Abandoned, stream.Stopped(stream.LengthStop))
	case p.Stop == "error":
		p.End(contracts.Failed, p.Fault)
	default:
		p.End(contracts.Abandoned, cmp.Or(p.Fault, stream.Stopped("the CLI ended before the model had finished its turn")))
	}
}

func piFault(text string) stream.Fault { return stream.NewFault(text, "", 0) }

func piRetry(event stream.Value) string {
	return fmt.Sprintf("retry %d of %d after %s",
		stream.Count(event.Get("attempt")), stream.Count(event.Get("maxAttempts")), event.Get("errorMessage").Str)
}

func (p *piParser) Progress() stream.Progress { return p.ProgressWith(p.Used) }

func (p *piParser) Finish(end stream.End) contracts.Telemetry {
	t := p.Telemetry(end)
	t.Usage = p.Used.Usage(!p.InCall)
	if u := p.Used; u.Known {
		t.UsageRaw = fmt.Appendf(nil, `{"calls":%d,"input":%d,"output":%d,"reasoning":%d,"cacheRead":%d,"cacheWrite":%d,"cost":%g}`,
			p.Calls, u.Fresh, u.Output, u.Reasoning, u.Read, u.Write, u.Cost)
	}
	return t
}

func piEvents(event stream.Value, kind string) (events []contracts.Event) {
	switch kind {
	case "message_end":
		message := event.Get("message")
		if message.Get("role").Str != "assistant" {
			return nil
		}
		for block := range stream.Items(message.Get("content")) {
			events = append(events, stream.Say(contracts.EventThinking, block.Get("thinking").Str)...)
			events = append(events, stream.Say(contracts.EventMessage, block.Get("text").Str)...)
		}
		return append(events, stream.Say(contracts.EventError, message.Get("errorMessage").Str)...)
	case "tool_execution_start":
		return []contracts.Event{stream.ToolCall(event.Get("toolName").Str, event.Get("toolCallId"), event.Get("args"))}
	case "tool_execution_end":
		output := stream.ContentText(event.Get("result.content"))
		ok := !stream.IsTrue(event.Get("isError"))
		return []contracts.Event{stream.ToolResult(event.Get("toolName").Str, event.Get("toolCallId"), ok, output)}
	case "auto_retry_start":
		return stream.Say(contracts.EventRetry, piRetry(event))
	}
	return nil
}

func piPiece(event stream.Value, kind string) stream.Piece {
	if kind != "message_update" {
		return stream.Piece{Ends: kind == "message_end"}
	}
	return stream.Piece{Part: event.Get("assistantMessageEvent.contentIndex"), Text: event.Get("assistantMessageEvent.delta")}
}
