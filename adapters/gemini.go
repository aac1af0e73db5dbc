package adapters

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
)

// Headless, the agent may leave plan mode unasked, so a policy denies that and
// every tool that writes. It is given at the admin tier to beat the user's allow
// rules, and at the user tier because the CLI ignores --admin-policy on a machine
// that has admin policies of its own.
const (
	geminiPolicyFile = "read-only.toml"
	geminiPolicy     = `[[rule]]
toolName = ["exit_plan_mode", "enter_plan_mode", "write_file", "replace", "run_shell_command", "save_memory"]
decision = "deny"
priority = 999

[[rule]]
toolName = "*"
mcpName = "*"
decision = "deny"
priority = 999
`
	geminiReadOnly = "--approval-mode plan --allowed-mcp-server-names none --policy " + geminiPolicyFile + " --admin-policy " + geminiPolicyFile
	geminiDenied   = " (denies write_file, replace, run_shell_command, save_memory, MCP tools and leaving plan mode)"
)

var gemini = &Harness{
	Name: "gemini", Label: "Gemini CLI", Aliases: []string{"gemini-cli"}, Capabilities: agentCapabilities,
	Binary: "gemini", Install: "npm install -g @google/gemini-cli", Tested: "0.72.0", Tier: verified,
	ReadOnly: geminiReadOnly + geminiDenied, LoginHint: "run `gemini` and sign in, or set GEMINI_API_KEY",
	SessionCapture: Streaming, ModelReported: true,
	Launch: launchGemini,
	Revise: func(l *Launch, r Request) error {
		l.Prompt = escapeMentions(l.Prompt, r.Cwd)
		return nil
	},
	NewParser:  func() Parser { return &geminiParser{stream: stream{transcribe: transcriber(geminiEvents)}} },
	StateDirs:  func(env []string) []string { return absolute(geminiHome(env)) },
	Transcribe: transcriber(geminiEvents),
	Pieces:     pieces(geminiPiece),
	TrustEnv:   geminiTrustEnv,
}

func geminiHome(env []string) string {
	return filepath.Join(envDir(env, "GEMINI_CLI_HOME", ""), ".gemini")
}

func launchGemini(r Request) (Launch, error) {
	if r.Effort != "" {
		return Launch{}, contracts.Refusef("gemini has no flag for effort; drop --effort and set thinkingLevel under modelConfigs in its settings.json")
	}
	if err := (limits{name: "gemini", guarded: []string{"acp", "experimentalacp"}, letters: "yswe"}).check(r); err != nil {
		return Launch{}, err
	}
	mode, applied := permission("gemini", r, "--approval-mode yolo", geminiReadOnly)
	l := Launch{Prompt: escapeMentions(asText(r.Prompt, " "), r.Cwd), Permission: applied}
	if r.Sandbox {
		// It would split the path and ignore the halves without a word.
		if strings.Contains(r.Scratch, ",") {
			return Launch{}, contracts.Refusef("gemini cannot read a policy from a path with a comma (%s); set DELEGATE_RUNS_DIR to one without", r.Scratch)
		}
		for i, arg := range mode {
			if arg == geminiPolicyFile {
				mode[i] = filepath.Join(r.Scratch, arg)
			}
		}
		// --policy replaces the user's own policies, which may forbid reads.
		own := filepath.Join(geminiHome(r.Env), "policies")
		if _, err := os.Stat(own); err == nil && filepath.IsAbs(own) {
			mode, applied = append(mode, "--policy", own), applied+" --policy "+own
		}
		l.Files, l.Permission = map[string]string{geminiPolicyFile: geminiPolicy}, applied+geminiDenied
	}
	l.Args = slices.Concat([]string{"--output-format", "stream-json", "--skip-trust"}, mode,
		option("-m", r.Model), option("--resume", r.Resume), r.Extra)
	return l, nil
}

// escapeMentions puts a backslash before each @path that starts a line and names
// a file. The CLI would paste the file in and respace the rest of the prompt. The
// backslash reaches the model, so other uses of @, as in code, are left alone.
func escapeMentions(prompt, cwd string) string {
	var out strings.Builder
	for line := range strings.Lines(prompt) {
		if path, ok := strings.CutPrefix(line, "@"); ok {
			if end := strings.IndexAny(path, " \t\r\n,;:!?()[]{}"); end >= 0 {
				path = path[:end]
			}
			if path = strings.TrimRight(path, "."); path != "" && !filepath.IsAbs(path) {
				path = filepath.Join(cwd, path)
			}
			if _, err := os.Stat(path); err == nil {
				out.WriteByte('\\')
			}
		}
		out.WriteString(line)
	}
	return out.String()
}

type geminiParser struct {
	stream
	Said reply
	Used tally
	Raw  json.RawMessage `json:",omitempty"`
	// Halted is set when an error event has said that the run stops short. The
	// result may still say success.
	Halted contracts.Status
}

func (p *geminiParser) Line(line []byte) {
	event, kind := record(line)
	switch string(kind) {
	case "init":
		setName(&p.Session, event.get("session_id"))
		if model := event.get("model"); !strings.HasPrefix(model.text(), "auto") {
			setName(&p.Model, model)
		}
	case "message":
		if event.get("role").is("assistant") {
			p.working()
			p.show(event)
			p.Halted = ""
			p.Said.add(event.get("content"), "")
		}
	case "tool_use":
		p.working()
		p.show(event)
		p.Halted, p.Said.Closed = "", true
	case "tool_result":
	case "error":
		p.problem(event)
	case "result":
		if !json.Valid(event) {
			return
		}
		p.result(event)
	default:
		return
	}
	p.Events++
}

func (p *geminiParser) problem(event value) {
	text := event.get("message").text()
	switch lower := strings.ToLower(text); {
	case strings.Contains(lower, "loop detected") || strings.Contains(lower, "session turns") || strings.Contains(lower, "execution stopped"):
		p.Halted, p.Fault = contracts.Abandoned, stopped(text)
	case event.get("severity").is("warning"):
		p.note(text)
	default:
		p.Halted, p.Fault = contracts.Failed, newFault(text, "", 0)
	}
}

func (p *geminiParser) result(event value) {
	code := event.get("error", "type").text()
	f := cmp.Or(newFault(event.get("error", "message").text(), code, 0), p.Fault)
	switch status := event.get("status"); {
	case code == "FatalTurnLimitedError" || code == "FatalCancellationError":
		p.end(contracts.Abandoned, stopped(f.Text))
	case status.is("success"):
		p.end(cmp.Or(p.Halted, contracts.Successful), f)
	case status.isString():
		p.end(cmp.Or(p.Halted, contracts.Failed), f)
	}
	stats := event.get("stats")
	if input, output := stats.get("input_tokens"), stats.get("output_tokens"); input.isNumber() || output.isNumber() {
		// Reasoning shows only as what the total has beyond the other two.
		reasoning := max(stats.get("total_tokens").count()-input.count()-output.count(), 0)
		p.Used, p.Raw = inclusive(input.count(), stats.get("cached").count(), 0, output.count()+reasoning, reasoning), rawUsage(stats)
	}
	// A routing model is listed too; the one that did the work used the most.
	var most int64
	for name, use := range stats.get("models").fields {
		if n := use.get("total_tokens").count(); n > most {
			most, p.Model = n, oneLine(string(name), maxNameLen)
		}
	}
}

func (p *geminiParser) Answer() string { return p.Said.Text.String() }

func (p *geminiParser) Finish(end End) contracts.Telemetry {
	s := p.stream
	if end.ExitCode != nil && s.Fault.Kind == "" {
		switch code := int64(*end.ExitCode); {
		case code == 41:
			s.Fault.Kind = contracts.FailAuth
		case code == 42 || code == 52 || code == 55:
			s.Fault.Kind = contracts.FailUsage
		case code >= 400-256 && s.Outcome == contracts.Failed:
			// An API error exits with its HTTP status, cut to a byte.
			s.Fault.Status = code + 256
		}
	}
	t := s.telemetry(end)
	t.Notes = append(t.Notes, p.Said.Text.notes()...)
	// When it breaks off, the call in progress is not counted.
	t.Usage, t.UsageRaw = p.Used.usage(p.Halted != contracts.Abandoned), p.Raw
	return t
}

func geminiEvents(event value, kind string) []contracts.Event {
	switch kind {
	case "message":
		if !event.get("role").is("assistant") {
			return nil
		}
		if event.get("delta").isTrue() {
			return say(contracts.EventDelta, event.get("content").text())
		}
		return say(contracts.EventMessage, event.get("content").text())
	case "tool_use":
		return []contracts.Event{toolCall(event.get("tool_name").text(), event.get("tool_id"), event.get("parameters"))}
	case "tool_result":
		output := cmp.Or(event.get("error", "message").text(), event.get("output").text())
		return []contracts.Event{toolResult("", event.get("tool_id"), !event.get("status").is("error"), output)}
	case "error":
		return say(contracts.EventError, event.get("message").text())
	case "result":
		return say(contracts.EventError, event.get("error", "message").text())
	}
	return nil
}
