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

var copilot = &Harness{
	Name: "copilot", Label: "GitHub Copilot CLI", Capabilities: agentCapabilities,
	Binary: "copilot", Install: "npm install -g @github/copilot", Tested: "1.0.102", Tier: verified,
	ReadOnly: copilotReadOnly, LoginHint: "run `copilot login`, or set COPILOT_GITHUB_TOKEN",
	SessionCapture: Preassigned, ModelReported: true,
	Launch:    launchCopilot,
	NewParser: func() Parser { return &copilotParser{stream: stream{transcribe: transcriber(copilotEvents)}} },
	StateDirs: func(env []string) []string {
		return absolute(envDir(env, "COPILOT_HOME", ".copilot"), filepath.Join(envDir(env, "XDG_CACHE_HOME", ".cache"), "copilot"))
	},
	Transcribe: transcriber(copilotEvents),
	Pieces:     pieces(copilotPiece),
}

func launchCopilot(r Request) (Launch, error) {
	err := limits{
		name: "copilot", efforts: []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"},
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
	switch string(kind) {
	case "assistant.message":
		p.message(event)
	case "assistant.message_start":
		p.Open = p.Open || event.get("agentId") == nil
	case "assistant.turn_start":
		p.Outcome = ""
	case "assistant.turn_end":
		if p.Open && event.get("agentId") == nil {
			p.Open = false
			p.Cutting++
		}
	case "tool.execution_start":
		p.show(event)
	case "model.call_failure":
		p.Open, p.Fault = false, copilotFault(event.get("data"))
	case "assistant.turn_retry":
		p.Open = false
		p.retry("retrying after "+cmp.Or(p.Fault.Text, event.get("data", "reason").text()), p.Fault)
	case "session.error":
		if event.get("agentId") == nil {
			p.Halted, p.Fault, p.Retrying = contracts.Failed, copilotFault(event.get("data")), ""
		}
	case "abort", "assistant.idle":
		if (string(kind) == "abort" || event.get("data", "aborted").isTrue()) && event.get("agentId") == nil {
			p.Halted = contracts.Abandoned
			p.Fault = cmp.Or(p.Fault, stopped("the CLI was interrupted"))
		}
	case "result":
		if !json.Valid(event) {
			return
		}
		p.result(event)
	default:
		family, _, _ := bytes.Cut(kind, []byte("."))
		switch string(family) {
		case "assistant", "tool", "model", "session", "user", "subagent":
		default:
			return
		}
	}
	p.Events++
}

func (p *copilotParser) message(event value) {
	var content, model value
	subagent := false
	c := cursor{b: event}
	for key := range c.members {
		switch string(key) {
		case "agentId":
			subagent = c.take().isString()
		case "data":
			for key := range c.members {
				switch string(key) {
				case "content":
					content = c.take()
				case "model":
					model = c.take()
				}
			}
		}
	}
	if c.cut || subagent {
		return
	}
	p.working()
	setName(&p.Model, model)
	p.Answered, p.Halted, p.Open, p.Cuts, p.Cutting = true, "", false, p.Cutting, 0
	if len(content.word()) > 0 {
		p.Message = append(p.Message[:0], content...)
		p.show(event)
	}
}

func (p *copilotParser) result(event value) {
	setName(&p.Session, event.get("sessionId"))
	switch code := event.get("exitCode"); {
	case p.Halted != "":
		p.end(p.Halted, p.Fault)
	case code.isNumber() && string(code) != "0":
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
	text, status := firstText(data, "message", "errorMessage"), data.get("statusCode").count()
	text = cmp.Or(value(text).get("message").text(), text)
	if status > 0 && !strings.Contains(text, fmt.Sprint(status)) {
		text = fmt.Sprintf("HTTP %d %s", status, text)
	}
	return newFault(text, firstText(data, "errorCode", "errorType"), status)
}

func (p *copilotParser) Answer() string { return value(p.Message).text() }

func (p *copilotParser) Finish(end End) contracts.Telemetry {
	t := p.telemetry(end)
	metrics := copilotMetrics(end.Scratch)
	session := tally{Known: metrics.isObject()}
	for _, model := range metrics.fields {
		u := model.get("usage")
		session.add(inclusive(u.get("inputTokens").count(), u.get("cacheReadTokens").count(), u.get("cacheWriteTokens").count(),
			u.get("outputTokens").count(), u.get("reasoningTokens").count()))
	}
	t.UsageRaw = rawUsage(metrics)
	p.reportShare(&t, session, end, true)
	return t
}

func copilotMetrics(scratch string) value {
	if scratch == "" {
		return nil
	}
	data := smallFile(filepath.Join(scratch, copilotUsageFile))
	if !json.Valid(data) {
		return nil
	}
	return value(data).get("modelMetrics")
}

func copilotEvents(event value, kind string) []contracts.Event {
	data := event.get("data")
	switch kind {
	case "assistant.message":
		return say(contracts.EventMessage, data.get("content").text())
	case "assistant.reasoning":
		return say(contracts.EventThinking, data.get("content").text())
	case "tool.execution_start":
		return []contracts.Event{toolCall(data.get("toolName").text(), data.get("toolCallId"), data.get("arguments"))}
	case "tool.execution_complete":
		output := cmp.Or(data.get("error", "message").text(), data.get("result", "content").text())
		return []contracts.Event{toolResult("", data.get("toolCallId"), data.get("success").isTrue(), output)}
	case "assistant.turn_retry":
		return say(contracts.EventRetry, "retrying after "+data.get("reason").text())
	case "session.error":
		return say(contracts.EventError, copilotFault(data).Text)
	case "abort":
		return say(contracts.EventError, "interrupted")
	}
	return nil
}
