package adapters

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/journal/environ"
)

// An agent's own rules beat the global ones, and the user's config can loosen
// the plan agent's, so read-only runs use an agent that we define. The rules only
// deny, since an allow would override the user's bans on reading: read, grep,
// glob and list are spared because the last two patterns, which cover MCP and
// custom tools, do not match them.
const (
	opencodeAgent    = "delegate-read-only"
	opencodeDenials  = `{"edit":"deny","bash":"deny","task":"deny","*_*":"deny","?????*":"deny"}`
	opencodeReadOnly = "--agent " + opencodeAgent + " --pure, with " + opencodeDenials +
		" as that agent's permission (in OPENCODE_CONFIG_CONTENT) and as OPENCODE_PERMISSION"
)

var opencode = agentCLI(Harness{
	Name: "opencode", Label: "OpenCode",
	Binary: "opencode", Install: "npm install -g opencode-ai", Tested: "1.19.5",
	ReadOnly: opencodeReadOnly, LoginHint: "run `opencode auth login`",
	LoginDirVars:   []string{"XDG_DATA_HOME", "XDG_CONFIG_HOME", "OPENCODE_CONFIG_DIR"},
	LoginKeyVars:   []string{"*_API_KEY"},
	Interactive:    resumedBy("--session"),
	SessionCapture: Streaming, CostReported: true,
	Launch: launchOpencode,
	DirEnv: opencodeDirEnv,
	parser: func(s stream.State) Parser { return &opencodeParser{State: s} },
	StateDirs: func(env []string) []string {
		dir := func(name, underHome string) string { return filepath.Join(envDir(env, name, underHome), "opencode") }
		return absolute(dir("XDG_DATA_HOME", ".local/share"), dir("XDG_STATE_HOME", ".local/state"),
			dir("XDG_CACHE_HOME", ".cache"), dir("XDG_CONFIG_HOME", ".config"))
	},
	Transcribe:   stream.Transcriber(opencodeEvents),
	ProjectFiles: []string{".opencode", "opencode.json", "opencode.jsonc"},
})

func launchOpencode(r Request) (Launch, error) {
	err := limits{
		name: "opencode", efforts: openAIEfforts,
		guarded: []string{"auto", "attach", "command", "nopure", "pure"},
	}.check(r)
	if err != nil {
		return Launch{}, err
	}
	l := Launch{Prompt: r.Prompt, Permission: "opencode: --auto"}
	mode := []string{"--auto"}
	if r.Sandbox {
		config, err := withReadOnlyAgent(environ.Get(r.Env, "OPENCODE_CONFIG_CONTENT"), r.Dirs)
		if err != nil {
			return Launch{}, contracts.Refusef("--sandbox adds an agent to OPENCODE_CONFIG_CONTENT, which is not a plain JSON object; " +
				"mend it, or move it to a file named by OPENCODE_CONFIG")
		}
		mode, l.Permission = []string{"--agent", opencodeAgent, "--pure"}, "opencode: "+opencodeReadOnly
		l.Env = []string{"OPENCODE_CONFIG_CONTENT=" + config, "OPENCODE_PERMISSION=" + opencodeDenials}
	}
	session := option("--session", r.Resume)
	if r.Resume == "" && !slices.ContainsFunc(r.Extra, func(arg string) bool { return flagName(arg) == "title" }) {
		// Without a title it makes a model call for one, and does not report it.
		session = []string{"--title", "delegate"}
	}
	// Only its log shows that it sleeps on a refusal.
	logging := []string{"--print-logs", "--log-level", "ERROR"}
	if slices.ContainsFunc(r.Extra, func(arg string) bool { return flagName(arg) == "loglevel" }) {
		logging = logging[:1]
	}
	l.Args = slices.Concat([]string{"run", "--format", "json"}, logging, mode, option("--dir", r.Cwd),
		option("-m", r.Model), option("--variant", r.Effort), session, r.Extra)
	return l, nil
}

// opencodeOpens is a member of an object of permissions.
func opencodeOpens(dirs []string) string {
	open := map[string]string{}
	for _, dir := range dirs {
		open[filepath.Join(dir, "*")] = "allow"
	}
	text, _ := json.Marshal(open) // Strings cannot fail.
	return `"external_directory":` + string(text)
}

// opencodeDirEnv leaves the user's own rules alone, whose order matters.
func opencodeDirEnv(env, dirs []string) []string {
	if len(dirs) == 0 || environ.Get(env, "OPENCODE_PERMISSION") != "" {
		return nil
	}
	return []string{"OPENCODE_PERMISSION={" + opencodeOpens(dirs) + "}"}
}

func withReadOnlyAgent(config string, dirs []string) (string, error) {
	var top, agents map[string]json.RawMessage
	err := json.Unmarshal([]byte(cmp.Or(config, "{}")), &top)
	if err == nil && top["agent"] != nil {
		err = json.Unmarshal(top["agent"], &agents)
	}
	if err != nil {
		return "", err
	}
	if top == nil {
		top = map[string]json.RawMessage{}
	}
	if agents == nil {
		agents = map[string]json.RawMessage{}
	}
	rules := opencodeDenials
	// The last rule that matches decides. This one opens the folders, and leaves the rules on reading in force.
	if len(dirs) > 0 {
		rules = rules[:len(rules)-1] + "," + opencodeOpens(dirs) + "}"
	}
	agents[opencodeAgent] = json.RawMessage(`{"mode":"primary","disable":false,"permission":` + rules + `}`)
	if top["agent"], err = json.Marshal(agents); err != nil {
		return "", err
	}
	merged, err := json.Marshal(top)
	return string(merged), err
}

type opencodeParser struct {
	stream.State
	Used  stream.Tally
	Steps int64
	// InStep is true during a model call. Uncounted means that one ended with no usage.
	InStep, Uncounted bool
	// Error is the last error event. The CLI may go on after one, but then it
	// still exits 1.
	Error *stream.Fault
	// After an overflow, Compacted means that the session has been summed up, and
	// Recovered that the agent has finished a step since.
	Compacted, Recovered bool
	// Refusal is the last refused call in the log. StepAt is when the last model call
	// began, EndedAt when the CLI last gave up on one, and TaskAt when a subagent
	// last ended, in Unix milliseconds.
	Refusal                 stream.Fault
	RefusalPatience         time.Duration
	SubagentRefused         bool
	StepAt, EndedAt, TaskAt int64
}

func (p *opencodeParser) Line(line []byte) {
	event, kind := stream.Record(line)
	switch kind {
	case "step_start":
		p.Working()
		p.InStep, p.Said.Closed = true, true
		p.StepAt = stream.Stamp(event.Get("timestamp"))
	case "text":
		p.text(event)
	case "reasoning":
		p.Show(event)
	case "tool_use":
		p.Show(event)
		if event.Get("part.tool").Str == "task" {
			p.Subagents = p.Subagents || event.Get("part.state.status").Str != "error"
			p.TaskAt = stream.Stamp(event.Get("timestamp"))
		}
	case "step_finish":
		if !stream.Whole(event) {
			return
		}
		p.stepFinish(event.Get("part"))
	case "error":
		p.problem(opencodeFault(event))
	default:
		return
	}
	p.Events++
	if p.Session == "" {
		stream.SetName(&p.Session, event.Get("sessionID"))
	}
}

const opencodeOverflow = "ContextOverflowError"

func (p *opencodeParser) problem(f stream.Fault) {
	p.EndedAt, p.Compacted, p.Recovered = f.At, false, false
	if f.Code != opencodeOverflow {
		p.Error = &f
		p.End(contracts.Failed, f)
		return
	}
	// After an overflow it compacts the session and carries on.
	p.Working()
	p.Error = cmp.Or(p.Error, &f)
}

func (p *opencodeParser) text(event stream.Value) {
	if stream.IsTrue(event.Get("part.synthetic")) {
		// The CLI is prompting the model to go on.
		p.Working()
		p.Compacted = true
	} else if stream.Whole(event) {
		p.Said.Add(event.Get("part.text").Str, "\n\n")
		p.Show(event)
	}
}

var opencodeUsage = stream.UsageKeys{
	Input: "input", CacheRead: "cache.read", CacheWrite: "cache.write", Output: "output", Reasoning: "reasoning",
}

func (p *opencodeParser) stepFinish(step stream.Value) {
	used := opencodeUsage.Read(step.Get("tokens"))
	used.Output += used.Reasoning
	used.Price(step.Get("cost"))
	p.Steps++
	p.Used.Add(used)
	p.Uncounted = p.Uncounted || used.Total() == 0
	p.InStep, p.Said.Closed = false, true
	p.Recovered, p.Compacted = p.Compacted, true
	switch reason := step.Get("reason").Str; reason {
	case "tool-calls", "unknown", "":
		p.Working()
	case "stop", "end_turn":
		p.End(contracts.Successful, stream.Fault{})
	case "length":
		p.End(contracts.Abandoned, stream.Stopped(stream.LengthStop))
	default:
		p.End(contracts.Failed, stream.Stopped("the model stopped for the reason "+reason))
	}
}

func opencodeFault(event stream.Value) stream.Fault {
	e := event.Get("error")
	code := e.Get("name").Str
	text := cmp.Or(stream.FirstText(e, "data.message", "message"), e.Str, code)
	if code == "APIError" {
		code = stream.FirstText(gjson.Parse(e.Get("data.responseBody").Str), "error.code", "error.type")
	}
	f := stream.NewFault(text, code, stream.Count(e.Get("data.statusCode"))).Dated(event.Get("timestamp"))
	f.Resets = opencodeReset(e.Get("data"), f)
	return f
}

func (p *opencodeParser) Progress() stream.Progress {
	progress := p.ProgressWith(p.Used)
	if p.asleep() && !progress.Terminal {
		progress.Retry, progress.Patience = "waiting after "+p.Refusal.Text, p.RefusalPatience
	}
	return progress
}

func (p *opencodeParser) Finish(end stream.End) contracts.Telemetry {
	s := p.State
	overcome := p.Error != nil && p.Error.Code == opencodeOverflow && p.Recovered
	excused := overcome && s.Outcome == contracts.Successful && contracts.Value(end.ExitCode) == 1
	switch {
	case excused:
		end.ExitCode = new(0)
		s.Notes = append(slices.Clone(s.Notes), "the CLI exits 1 after a full context, but it compacted the session and finished")
	case p.asleep() && s.Outcome == "":
		s.Fault = p.Refusal
	case p.Error != nil && !overcome:
		f := *p.Error
		if f.Code == "UnknownError" && p.Steps == 0 && !p.InStep && f.Classify() == contracts.FailServer {
			f.Text += " (OpenCode says this for an unknown model or provider; see `opencode models`)"
			f.Kind = contracts.FailModel
		}
		s.End(contracts.Failed, f)
	}
	t := s.Telemetry(end)
	t.ExitExcused = excused
	t.Usage = p.Used.Usage(!p.InStep && !p.Uncounted && !p.Subagents)
	if u := p.Used; u.Known {
		t.UsageRaw = fmt.Appendf(nil, `{"steps":%d,"input":%d,"output":%d,"reasoning":%d,"cache":{"read":%d,"write":%d},"cost":%g}`,
			p.Steps, u.Fresh, u.Output-u.Reasoning, u.Reasoning, u.Read, u.Write, u.Cost)
	}
	return t
}

func opencodeEvents(event stream.Value, kind string) []contracts.Event {
	part := event.Get("part")
	switch kind {
	case "text":
		if stream.IsTrue(part.Get("synthetic")) {
			return stream.Say(contracts.EventText, part.Get("text").Str)
		}
		return stream.Say(contracts.EventMessage, part.Get("text").Str)
	case "reasoning":
		return stream.Say(contracts.EventThinking, part.Get("text").Str)
	case "tool_use":
		name, id, state := part.Get("tool").Str, part.Get("callID"), part.Get("state")
		ok := state.Get("status").Str != "error" && stream.Count(state.Get("metadata.exit")) == 0
		output := stream.FirstText(state, "error", "output")
		return []contracts.Event{stream.ToolCall(name, id, state.Get("input")), stream.ToolResult(name, id, ok, output)}
	case "error":
		return stream.Say(contracts.EventError, opencodeFault(event).Text)
	}
	return nil
}
