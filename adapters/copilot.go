package adapters

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/adapters/stream"
	"delegate/contracts"
)

// Plan mode lets some shell writes through and sticks to the session, so the
// tools that write are taken away instead. Some models get rg in place of grep.
const (
	copilotReadOnly  = "--available-tools=view,grep,rg,glob --deny-tool=write --deny-tool=shell --disable-builtin-mcps"
	copilotUsageFile = "usage.json"
	// copilotMaxCuts is how often the CLI asks the model to go on after a length stop.
	copilotMaxCuts = 2
)

var copilot = agentCLI(Harness{
	Name: "copilot", Label: "GitHub Copilot CLI",
	Binary: "copilot", Install: "npm install -g @github/copilot", Tested: "1.0.102",
	ReadOnly: copilotReadOnly, LoginHint: "run `copilot login`, or set COPILOT_GITHUB_TOKEN",
	LoginDirVars: []string{"COPILOT_HOME"},
	LoginKeyVars: []string{
		"COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BASE_URL",
	},
	Interactive:    resumedBy("--resume"),
	SessionCapture: Preassigned, ModelReported: true, HidesStops: true,
	Launch:  launchCopilot,
	DirFlag: addDir,
	parser:  func(s stream.State) Parser { return &copilotParser{State: s} },
	StateDirs: func(env []string) []string {
		return absolute(envDir(env, "COPILOT_HOME", ".copilot"), filepath.Join(envDir(env, "XDG_CACHE_HOME", ".cache"), "copilot"))
	},
	Transcribe: stream.Transcriber(copilotEvents),
	Pieces:     stream.Pieces(copilotPiece),
	ProjectFiles: []string{
		".github/copilot", ".github/copilot-instructions.md", ".github/instructions", ".github/hooks", ".github/agents",
		".github/skills", ".github/mcp.json",
	},
})

func launchCopilot(r Request) (Launch, error) {
	err := limits{
		name: "copilot", efforts: usualEfforts,
		guarded: []string{"mode", "plan", "autopilot", "fleet", "acp", "connect", "remote", "share"}, letters: "w",
	}.check(r)
	if err != nil {
		return Launch{}, err
	}
	mode, applied := permission("copilot", r, "--allow-all", copilotReadOnly)
	l := Launch{Prompt: asText(r.Prompt, "Task: "), Permission: applied}
	session := "--resume=" + r.Resume
	if r.Resume == "" {
		// The stream names the session only on its last line.
		l.Session = newUUID()
		session = "--session-id=" + l.Session
	}
	l.Args = slices.Concat([]string{"--output-format", "json", "--no-auto-update", "--no-ask-user",
		"--usage-output-file", filepath.Join(r.Scratch, copilotUsageFile)}, mode,
		option("--model", r.Model), option("--reasoning-effort", r.Effort), []string{session}, r.Extra)
	return l, nil
}

func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

type copilotParser struct {
	stream.State
	// Message is the main agent's latest text, still in JSON.
	Message []byte
	// Answered is set by any message from the main agent. Halted is set by an error
	// or abort since then: the result says exit code 0 after an abort.
	Answered bool
	Halted   contracts.Status
	// Open is true between the start of a message and the whole of it. A turn that
	// ends so was cut off; Cuts counts those before the latest message.
	Open          bool
	Cutting, Cuts int
}

func (p *copilotParser) Line(line []byte) {
	event, kind := stream.Record(line)
	switch kind {
	case "assistant.message":
		p.message(event)
	case "assistant.message_start":
		p.Open = p.Open || !event.Get("agentId").Exists()
	case "assistant.turn_start":
		p.Outcome, p.Patience = "", 0
	case "assistant.turn_end":
		if p.Open && !event.Get("agentId").Exists() {
			p.Open = false
			p.Cutting++
		}
	case "tool.execution_start":
		p.Show(event)
	case "model.call_failure":
		p.Open, p.Fault = false, copilotFault(event.Get("data"))
	case "assistant.turn_retry":
		p.Open = false
		p.Retry("retrying after "+cmp.Or(p.Fault.Text, event.Get("data.reason").Str), p.Fault)
	case "session.error":
		if !event.Get("agentId").Exists() {
			p.problem(event)
		}
	case "model.call_start":
		p.Patience = 0
	case "abort", "assistant.idle":
		if (kind == "abort" || stream.IsTrue(event.Get("data.aborted"))) && !event.Get("agentId").Exists() {
			p.Halted = contracts.Abandoned
			p.Fault = cmp.Or(p.Fault, stream.Stopped("the CLI was interrupted"))
		}
	case "result":
		if !stream.Whole(event) {
			return
		}
		p.result(event)
	default:
		family, _, _ := strings.Cut(kind, ".")
		if !slices.Contains([]string{"assistant", "tool", "model", "session", "user", "subagent"}, family) {
			return
		}
	}
	p.Events++
}

func (p *copilotParser) problem(event stream.Value) {
	p.Halted, p.Retrying = contracts.Failed, ""
	p.Fault = copilotFault(event.Get("data")).Dated(event.Get("timestamp"))
	// It now asks whether to switch models, and waits for ever for an answer.
	if stream.IsTrue(event.Get("data.eligibleForAutoSwitch")) {
		p.Patience = stream.StuckPatience
	}
}

func (p *copilotParser) message(event stream.Value) {
	if !stream.Whole(event) || stream.IsString(event.Get("agentId")) {
		return
	}
	p.Working()
	stream.SetName(&p.Model, event.Get("data.model"))
	p.Answered, p.Halted, p.Open = true, "", false
	p.Cuts, p.Cutting = p.Cutting, 0
	if content := event.Get("data.content"); content.Str != "" {
		p.Message = append(p.Message[:0], content.Raw...)
		p.Show(event)
	}
}

func (p *copilotParser) result(event stream.Value) {
	stream.SetName(&p.Session, event.Get("sessionId"))
	switch code := event.Get("exitCode"); {
	case p.Halted != "":
		p.End(p.Halted, p.Fault)
	case stream.IsNumber(code) && code.Raw != "0":
		p.End(contracts.Failed, p.Fault)
	case !p.Answered:
		p.End(contracts.Failed, cmp.Or(p.Fault, stream.Stopped("the CLI ended without an answer from the model")))
	case p.Cuts >= copilotMaxCuts && !bytes.Contains(p.Message, []byte("END_DELEGATION_RESULT")):
		// It gives up here and does not say whether the last piece was whole.
		p.End(contracts.Abandoned, stream.Stopped(stream.LengthStop))
	default:
		p.End(contracts.Successful, stream.Fault{})
	}
	if p.Cuts > 0 {
		p.Note("the answer is only the last piece of one that ran past the model's output limit")
	}
}

func copilotFault(data stream.Value) stream.Fault {
	text, status := stream.FirstText(data, "message", "errorMessage"), stream.Count(data.Get("statusCode"))
	text = cmp.Or(gjson.Parse(text).Get("message").Str, text)
	if status > 0 && !strings.Contains(text, fmt.Sprint(status)) {
		text = fmt.Sprintf("HTTP %d %s", status, text)
	}
	return stream.NewFault(text, stream.FirstText(data, "errorCode", "errorType"), status)
}

func (p *copilotParser) Answer() string { return gjson.ParseBytes(p.Message).Str }

func (p *copilotParser) Finish(end stream.End) contracts.Telemetry {
	end.Zone = "UTC" // Its times are, whatever TZ says.
	t := p.Telemetry(end)
	metrics := copilotMetrics(end.Scratch)
	session := stream.Tally{Known: metrics.IsObject()}
	for model := range metrics.Values() {
		session.Add(copilotUsage.Read(model.Get("usage")))
	}
	t.UsageRaw = stream.RawUsage(metrics)
	p.ReportShare(&t, session, end, true)
	return t
}

var copilotUsage = stream.UsageKeys{
	Input: "inputTokens", CacheRead: "cacheReadTokens", CacheWrite: "cacheWriteTokens", InputHasCache: true,
	Output: "outputTokens", Reasoning: "reasoningTokens",
}

func copilotMetrics(scratch string) stream.Value {
	if scratch == "" {
		return stream.Value{}
	}
	data := smallFile(filepath.Join(scratch, copilotUsageFile))
	if !json.Valid(data) {
		return stream.Value{}
	}
	return gjson.GetBytes(data, "modelMetrics")
}

func copilotEvents(event stream.Value, kind string) []contracts.Event {
	data := event.Get("data")
	switch kind {
	case "assistant.message":
		return stream.Say(contracts.EventMessage, data.Get("content").Str)
	case "assistant.reasoning":
		return stream.Say(contracts.EventThinking, data.Get("content").Str)
	case "tool.execution_start":
		return []contracts.Event{stream.ToolCall(data.Get("toolName").Str, data.Get("toolCallId"), data.Get("arguments"))}
	case "tool.execution_complete":
		output := stream.FirstText(data, "error.message", "result.content")
		return []contracts.Event{stream.ToolResult("", data.Get("toolCallId"), stream.IsTrue(data.Get("success")), output)}
	case "assistant.turn_retry":
		return stream.Say(contracts.EventRetry, "retrying after "+data.Get("reason").Str)
	case "session.error":
		return stream.Say(contracts.EventError, copilotFault(data).Text)
	case "abort":
		return stream.Say(contracts.EventError, "interrupted")
	}
	return nil
}

func copilotPiece(event stream.Value, kind string) stream.Piece {
	of := func(id, text string) stream.Piece {
		return stream.Piece{Speaker: event.Get("agentId"), Part: event.Get(id), Text: event.Get(text)}
	}
	switch kind {
	case "assistant.message_delta":
		return of("data.messageId", "data.deltaContent")
	case "assistant.reasoning_delta":
		return of("data.reasoningId", "data.deltaContent")
	case "assistant.tool_call_delta":
		return of("data.toolCallId", "data.inputDelta")
	case "tool.execution_partial_result":
		return of("data.toolCallId", "data.partialOutput")
	case "assistant.message", "assistant.turn_end", "assistant.turn_retry", "tool.execution_complete", "result":
		return stream.Piece{Speaker: event.Get("agentId"), Ends: true}
	}
	return stream.Piece{}
}
