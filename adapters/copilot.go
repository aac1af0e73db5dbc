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
	SessionCapture: Preassigned, ModelReported: true,
	Launch: launchCopilot,
	parser: func(s stream) Parser { return &copilotParser{stream: s} },
	StateDirs: func(env []string) []string {
		return absolute(envDir(env, "COPILOT_HOME", ".copilot"), filepath.Join(envDir(env, "XDG_CACHE_HOME", ".cache"), "copilot"))
	},
	Transcribe: transcriber(copilotEvents),
	Pieces:     pieces(copilotPiece),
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
	stream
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
	event, kind := record(line)
	switch kind {
	case "assistant.message":
		p.message(event)
	case "assistant.message_start":
		p.Open = p.Open || !event.Get("agentId").Exists()
	case "assistant.turn_start":
		p.Outcome = ""
	case "assistant.turn_end":
		if p.Open && !event.Get("agentId").Exists() {
			p.Open = false
			p.Cutting++
		}
	case "tool.execution_start":
		p.show(event)
	case "model.call_failure":
		p.Open, p.Fault = false, copilotFault(event.Get("data"))
	case "assistant.turn_retry":
		p.Open = false
		p.retry("retrying after "+cmp.Or(p.Fault.Text, event.Get("data.reason").Str), p.Fault)
	case "session.error":
		if !event.Get("agentId").Exists() {
			p.Halted, p.Fault, p.Retrying = contracts.Failed, copilotFault(event.Get("data")), ""
		}
	case "abort", "assistant.idle":
		if (kind == "abort" || isTrue(event.Get("data.aborted"))) && !event.Get("agentId").Exists() {
			p.Halted = contracts.Abandoned
			p.Fault = cmp.Or(p.Fault, stopped("the CLI was interrupted"))
		}
	case "result":
		if !whole(event) {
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

func (p *copilotParser) message(event value) {
	if !whole(event) || isString(event.Get("agentId")) {
		return
	}
	p.working()
	setName(&p.Model, event.Get("data.model"))
	p.Answered, p.Halted, p.Open = true, "", false
	p.Cuts, p.Cutting = p.Cutting, 0
	if content := event.Get("data.content"); content.Str != "" {
		p.Message = append(p.Message[:0], content.Raw...)
		p.show(event)
	}
}

func (p *copilotParser) result(event value) {
	setName(&p.Session, event.Get("sessionId"))
	switch code := event.Get("exitCode"); {
	case p.Halted != "":
		p.end(p.Halted, p.Fault)
	case isNumber(code) && code.Raw != "0":
		p.end(contracts.Failed, p.Fault)
	case !p.Answered:
		p.end(contracts.Failed, cmp.Or(p.Fault, stopped("the CLI ended without an answer from the model")))
	case p.Cuts >= copilotMaxCuts && !bytes.Contains(p.Message, []byte("END_DELEGATION_RESULT")):
		// It gives up here and does not say whether the last piece was whole.
		p.end(contracts.Abandoned, stopped(lengthStop))
	default:
		p.end(contracts.Successful, fault{})
	}
	if p.Cuts > 0 {
		p.note("the answer is only the last piece of one that ran past the model's output limit")
	}
}

func copilotFault(data value) fault {
	text, status := firstText(data, "message", "errorMessage"), count(data.Get("statusCode"))
	text = cmp.Or(gjson.Parse(text).Get("message").Str, text)
	if status > 0 && !strings.Contains(text, fmt.Sprint(status)) {
		text = fmt.Sprintf("HTTP %d %s", status, text)
	}
	return newFault(text, firstText(data, "errorCode", "errorType"), status)
}

func (p *copilotParser) Answer() string { return gjson.ParseBytes(p.Message).Str }

func (p *copilotParser) Finish(end End) contracts.Telemetry {
	t := p.telemetry(end)
	metrics := copilotMetrics(end.Scratch)
	session := tally{Known: metrics.IsObject()}
	for model := range metrics.Values() {
		session.add(copilotUsage.read(model.Get("usage")))
	}
	t.UsageRaw = rawUsage(metrics)
	p.reportShare(&t, session, end, true)
	return t
}

var copilotUsage = usageKeys{
	input: "inputTokens", cacheRead: "cacheReadTokens", cacheWrite: "cacheWriteTokens", inputHasCache: true,
	output: "outputTokens", reasoning: "reasoningTokens",
}

func copilotMetrics(scratch string) value {
	if scratch == "" {
		return value{}
	}
	data := smallFile(filepath.Join(scratch, copilotUsageFile))
	if !json.Valid(data) {
		return value{}
	}
	return gjson.GetBytes(data, "modelMetrics")
}

func copilotEvents(event value, kind string) []contracts.Event {
	data := event.Get("data")
	switch kind {
	case "assistant.message":
		return say(contracts.EventMessage, data.Get("content").Str)
	case "assistant.reasoning":
		return say(contracts.EventThinking, data.Get("content").Str)
	case "tool.execution_start":
		return []contracts.Event{toolCall(data.Get("toolName").Str, data.Get("toolCallId"), data.Get("arguments"))}
	case "tool.execution_complete":
		output := firstText(data, "error.message", "result.content")
		return []contracts.Event{toolResult("", data.Get("toolCallId"), isTrue(data.Get("success")), output)}
	case "assistant.turn_retry":
		return say(contracts.EventRetry, "retrying after "+data.Get("reason").Str)
	case "session.error":
		return say(contracts.EventError, copilotFault(data).Text)
	case "abort":
		return say(contracts.EventError, "interrupted")
	}
	return nil
}

func copilotPiece(event value, kind string) piece {
	of := func(id, text string) piece {
		return piece{speaker: event.Get("agentId"), part: event.Get(id), text: event.Get(text)}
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
		return piece{speaker: event.Get("agentId"), ends: true}
	}
	return piece{}
}
