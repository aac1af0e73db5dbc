package adapters

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters/stream"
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
	geminiReadOnly = "--approval-mode plan --allowed-mcp-server-names none --policy " + geminiPolicyFile +
		" --admin-policy " + geminiPolicyFile
	geminiDenied = " (denies write_file, replace, run_shell_command, save_memory, MCP tools and leaving plan mode)"
)

var gemini = agentCLI(Harness{
	Name: "gemini", Label: "Gemini CLI", Aliases: []string{"gemini-cli"},
	Binary: "gemini", Install: "npm install -g @google/gemini-cli", Tested: "0.72.0",
	ReadOnly: geminiReadOnly + geminiDenied, LoginHint: "run `gemini` and sign in, or set GEMINI_API_KEY",
	LoginDirVars: []string{"GEMINI_CLI_HOME"},
	LoginKeyVars: []string{
		"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_*_BASE_URL",
	},
	Interactive:    resumedBy("--resume"),
	SessionCapture: Streaming, ModelReported: true, HidesStops: true,
	Launch:  launchGemini,
	DirFlag: includeDirs,
	Revise: func(l *Launch, r Request) error {
		l.Prompt = escapeMentions(l.Prompt, r.Cwd)
		return nil
	},
	parser:       func(s stream.State) Parser { return &geminiParser{State: s} },
	StateDirs:    func(env []string) []string { return absolute(geminiHome(env)) },
	Transcribe:   stream.Transcriber(geminiEvents),
	Pieces:       stream.Pieces(geminiPiece),
	TrustEnv:     geminiTrustEnv,
	ProjectFiles: []string{".gemini", ".geminiignore", "GEMINI.md"},
})

func geminiHome(env []string) string {
	return filepath.Join(envDir(env, "GEMINI_CLI_HOME", ""), ".gemini")
}

func launchGemini(r Request) (Launch, error) {
	if r.Effort != "" {
		return Launch{}, contracts.Refusef("gemini has no flag for effort; " +
			"drop --effort and set thinkingLevel under modelConfigs in its settings.json")
	}
	if err := (limits{name: "gemini", guarded: []string{"acp", "experimentalacp"}, letters: "yswe"}).check(r); err != nil {
		return Launch{}, err
	}
	mode, applied := permission("gemini", r, "--approval-mode yolo", geminiReadOnly)
	l := Launch{Prompt: escapeMentions(asText(r.Prompt, " "), r.Cwd), Permission: applied}
	// With no login it would offer to open a browser, and take the task for the answer.
	l.Env = []string{"NO_BROWSER=true"}
	if r.Sandbox {
		// It would split the path and ignore the halves without a word.
		if strings.Contains(r.Scratch, ",") {
			return Launch{}, contracts.Refusef("gemini cannot read a policy from a path with a comma (%s); "+
				"set DELEGATE_RUNS_DIR to one without", r.Scratch)
		}
		for i, arg := range mode {
			if arg == geminiPolicyFile {
				mode[i] = filepath.Join(r.Scratch, arg)
			}
		}
		// --policy replaces the user's own policies, which may forbid reads.
		own := filepath.Join(geminiHome(r.Env), "policies")
		_, err := os.Stat(own)
		if err == nil && filepath.IsAbs(own) {
			mode = append(mode, "--policy", own)
			applied += " --policy " + own
		}
		l.Files = map[string]string{geminiPolicyFile: geminiPolicy}
		l.Permission = applied + geminiDenied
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
			path = strings.TrimRight(path, ".")
			if path != "" && !filepath.IsAbs(path) {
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
	stream.State
	Used stream.Tally
	// Halted is set when an error event has said that the run stops short. The
	// result may still say success.
	Halted contracts.Status
}

func (p *geminiParser) Line(line []byte) {
	event, kind := stream.Record(line)
	switch kind {
	case "init":
		stream.SetName(&p.Session, event.Get("session_id"))
		if model := event.Get("model"); !strings.HasPrefix(model.Str, "auto") {
			stream.SetName(&p.Model, model)
		}
	case "message":
		if event.Get("role").Str == "assistant" {
			p.Working()
			p.Show(event)
			p.Halted = ""
			p.Said.Add(event.Get("content").Str, "")
		}
	case "tool_use":
		p.Working()
		p.Show(event)
		p.Halted, p.Said.Closed = "", true
	case "tool_result":
	case "error":
		p.problem(event)
	case "result":
		if !stream.Whole(event) {
			return
		}
		p.result(event)
	default:
		return
	}
	p.Events++
}

func (p *geminiParser) problem(event stream.Value) {
	text := event.Get("message").Str
	switch lower := strings.ToLower(text); {
	case strings.Contains(lower, "loop detected") || strings.Contains(lower, "session turns") ||
		strings.Contains(lower, "execution stopped"):
		p.Halted, p.Fault = contracts.Abandoned, stream.Stopped(text)
	case event.Get("severity").Str == "warning":
		p.Note(text)
	default:
		p.Halted, p.Fault = contracts.Failed, stream.NewFault(text, "", 0)
	}
}

var geminiUsage = stream.UsageKeys{Input: "input_tokens", CacheRead: "cached", InputHasCache: true, Output: "output_tokens"}

func (p *geminiParser) result(event stream.Value) {
	code := event.Get("error.type").Str
	f := cmp.Or(stream.NewFault(event.Get("error.message").Str, code, 0), p.Fault)
	if f.Text != "" {
		f = f.Dated(event.Get("timestamp"))
	}
	switch status := event.Get("status"); {
	case code == "FatalTurnLimitedError" || code == "FatalCancellationError":
		p.End(contracts.Abandoned, stream.Stopped(f.Text))
	case status.Str == "success":
		p.End(cmp.Or(p.Halted, contracts.Successful), f)
	case stream.IsString(status):
		p.End(cmp.Or(p.Halted, contracts.Failed), f)
	}
	stats := event.Get("stats")
	if used := geminiUsage.Read(stats); used.Known {
		// Reasoning shows only as what the total has beyond the other two.
		used.Reasoning = max(stream.Count(stats.Get("total_tokens"))-stream.Count(stats.Get("input_tokens"))-used.Output, 0)
		used.Output += used.Reasoning
		p.Used, p.Raw = used, stream.RawUsage(stats)
	}
	// A routing model is listed too; the one that did the work used the most.
	var most int64
	for name, use := range stats.Get("models").All() {
		if n := stream.Count(use.Get("total_tokens")); n > most {
			most, p.Model = n, stream.OneLine(name.Str, stream.MaxNameLen)
		}
	}
}

func (p *geminiParser) Finish(end stream.End) contracts.Telemetry {
	s := p.State
	if s.Events == 0 && strings.Contains(end.Stdout, "Opening authentication page") {
		s.Fault = stream.Fault{Text: "the CLI is not logged in, and asked to open a browser", Kind: contracts.FailAuth}
	}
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
	t := s.Telemetry(end)
	// When it breaks off, the call in progress is not counted.
	t.Usage = p.Used.Usage(p.Halted != contracts.Abandoned)
	return t
}

func geminiEvents(event stream.Value, kind string) []contracts.Event {
	switch kind {
	case "message":
		if event.Get("role").Str != "assistant" {
			return nil
		}
		if stream.IsTrue(event.Get("delta")) {
			return stream.Say(contracts.EventDelta, event.Get("content").Str)
		}
		return stream.Say(contracts.EventMessage, event.Get("content").Str)
	case "tool_use":
		return []contracts.Event{stream.ToolCall(event.Get("tool_name").Str, event.Get("tool_id"), event.Get("parameters"))}
	case "tool_result":
		output := stream.FirstText(event, "error.message", "output")
		return []contracts.Event{stream.ToolResult("", event.Get("tool_id"), event.Get("status").Str != "error", output)}
	case "error":
		return stream.Say(contracts.EventError, event.Get("message").Str)
	case "result":
		return stream.Say(contracts.EventError, event.Get("error.message").Str)
	}
	return nil
}

func geminiPiece(event stream.Value, kind string) stream.Piece {
	if kind == "message" && event.Get("role").Str == "assistant" {
		return stream.Piece{Text: event.Get("content")}
	}
	return stream.Piece{Ends: kind == "tool_use" || kind == "tool_result" || kind == "result"}
}
