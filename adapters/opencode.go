package adapters

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"delegate/contracts"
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

var opencode = &Harness{
	Name: "opencode", Label: "OpenCode", Capabilities: agentCapabilities,
	Binary: "opencode", Install: "npm install -g opencode-ai", Tested: "1.19.5", Tier: verified,
	ReadOnly: opencodeReadOnly, LoginHint: "run `opencode auth login`",
	SessionCapture: Streaming, CostReported: true,
	Launch:    launchOpencode,
	NewParser: func() Parser { return &opencodeParser{stream: stream{transcribe: transcriber(opencodeEvents)}} },
	StateDirs: func(env []string) []string {
		dir := func(name, underHome string) string { return filepath.Join(envDir(env, name, underHome), "opencode") }
		return absolute(dir("XDG_DATA_HOME", ".local/share"), dir("XDG_STATE_HOME", ".local/state"),
			dir("XDG_CACHE_HOME", ".cache"), dir("XDG_CONFIG_HOME", ".config"))
	},
	Transcribe: transcriber(opencodeEvents),
}

func launchOpencode(r Request) (Launch, error) {
	err := limits{
		name: "opencode", efforts: []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"},
		guarded: []string{"auto", "attach", "command", "nopure", "pure"},
	}.check(r)
	if err != nil {
		return Launch{}, err
	}
	l := Launch{Prompt: r.Prompt, Permission: "opencode: --auto"}
	mode := []string{"--auto"}
	if r.Sandbox {
		config, err := withReadOnlyAgent(getenv(r.Env, "OPENCODE_CONFIG_CONTENT"))
		if err != nil {
			return Launch{}, contracts.Refusef("--sandbox adds an agent to OPENCODE_CONFIG_CONTENT, which is not a plain JSON object; mend it, or move it to a file named by OPENCODE_CONFIG")
		}
		mode, l.Permission = []string{"--agent", opencodeAgent, "--pure"}, "opencode: "+opencodeReadOnly
		l.Env = []string{"OPENCODE_CONFIG_CONTENT=" + config, "OPENCODE_PERMISSION=" + opencodeDenials}
	}
	session := option("--session", r.Resume)
	if r.Resume == "" && !slices.ContainsFunc(r.Extra, func(arg string) bool { return flagName(arg) == "title" }) {
		// Without a title it makes a model call for one, and does not report it.
		session = []string{"--title", "delegate"}
	}
	l.Args = slices.Concat([]string{"run", "--format", "json"}, mode, option("--dir", r.Cwd),
		option("-m", r.Model), option("--variant", r.Effort), session, r.Extra)
	return l, nil
}

func withReadOnlyAgent(config string) (string, error) {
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
	agents[opencodeAgent] = json.RawMessage(`{"mode":"primary","disable":false,"permission":` + opencodeDenials + `}`)
	if top["agent"], err = json.Marshal(agents); err != nil {
		return "", err
	}
	merged, err := json.Marshal(top)
	return string(merged), err
}

type opencodeParser struct {
	stream
	Said  reply
	Used  tally
	Steps int64
	// InStep is true during a model call. Uncounted means that one ended with no usage.
	InStep, Uncounted, Subagents bool
	// Error is the last error event. The CLI may go on after one, but then it
	// still exits 1.
	Error *fault
}

func (p *opencodeParser) Line(line []byte) {
	event, kind := record(line)
	switch string(kind) {
	case "step_start":
		p.working()
		p.InStep, p.Said.Closed = true, true
	case "text":
		p.text(event)
	case "reasoning":
		p.show(event)
	case "tool_use":
		p.show(event)
		p.Subagents = p.Subagents || event.get("part", "tool").is("task") && !event.get("part", "state", "status").is("error")
	case "step_finish":
		if !p.stepFinish(event) {
			return
		}
	case "error":
		p.Error = new(opencodeFault(event))
		// After an overflow it compacts the session and carries on.
		if p.working(); p.Error.Code != "ContextOverflowError" {
			p.end(contracts.Failed, *p.Error)
		}
	default:
		return
	}
	if p.Events++; p.Session == "" {
		setName(&p.Session, event.get("sessionID"))
	}
}

func (p *opencodeParser) text(event value) {
	var text value
	synthetic := false
	c := cursor{b: event}
	for key := range c.members {
		if string(key) != "part" {
			continue
		}
		for key := range c.members {
			switch string(key) {
			case "text":
				text = c.take()
			case "synthetic":
				synthetic = c.take().isTrue()
			}
		}
	}
	if synthetic {
		// The CLI is prompting the model to go on.
		p.working()
	} else if !c.cut {
		p.Said.add(text, "\n\n")
		p.show(event)
	}
}

func (p *opencodeParser) stepFinish(event value) bool {
	var reason value
	var used tally
	c := cursor{b: event}
	for key := range c.members {
		if string(key) != "part" {
			continue
		}
		for key := range c.members {
			switch string(key) {
			case "reason":
				reason = c.take()
			case "cost":
				used.price(c.take())
			case "tokens":
				opencodeTokens(&c, &used)
			}
		}
	}
	goesOn := reason.is("tool-calls") || reason.is("unknown") || reason.is("")
	if c.cut || !goesOn && !json.Valid(event) {
		return false
	}
	p.Steps++
	p.Used.add(used)
	p.InStep, p.Said.Closed, p.Uncounted = false, true, p.Uncounted || used.total() == 0
	switch {
	case goesOn:
		p.working()
	case reason.is("stop") || reason.is("end_turn"):
		p.end(contracts.Successful, fault{})
	case reason.is("length"):
		p.end(contracts.Abandoned, stopped(lengthStop))
	default:
		p.end(contracts.Failed, stopped("the model stopped for the reason "+reason.text()))
	}
	return true
}

func opencodeTokens(c *cursor, t *tally) {
	for key := range c.members {
		switch string(key) {
		case "input":
			t.Fresh, t.Known = c.take().count(), true
		case "output":
			t.Output, t.Known = c.take().count(), true
		case "reasoning":
			t.Reasoning = c.take().count()
		case "cache":
			cache := c.take()
			t.Read, t.Write = cache.get("read").count(), cache.get("write").count()
		}
	}
	t.Output += t.Reasoning
}

func opencodeFault(event value) fault {
	e := event.get("error")
	name := e.get("name").text()
	f := newFault(cmp.Or(e.get("data", "message").text(), e.get("message").text(), e.text(), name), name, e.get("data", "statusCode").count())
	if body := value(e.get("data", "responseBody").text()).get("error"); name == "APIError" {
		f.Code = oneLine(firstText(body, "code", "type"), maxNameLen)
	}
	return f
}

func (p *opencodeParser) Progress() Progress { return p.progressWith(p.Used) }

func (p *opencodeParser) Answer() string { return p.Said.Text.String() }

func (p *opencodeParser) Finish(end End) contracts.Telemetry {
	s := p.stream
	if p.Error != nil {
		f := *p.Error
		if f.Code == "UnknownError" && p.Steps == 0 && !p.InStep && f.classify() == contracts.FailServer {
			f.Text += " (OpenCode says this for an unknown model or provider; see `opencode models`)"
			f.Kind = contracts.FailModel
		}
		s.end(contracts.Failed, f)
	}
	t := s.telemetry(end)
	t.Notes = append(t.Notes, p.Said.Text.notes()...)
	if p.Subagents {
		t.Notes = append(t.Notes, subagentsUncounted)
	}
	t.Usage = p.Used.usage(!p.InStep && !p.Uncounted && !p.Subagents)
	if u := p.Used; u.Known {
		t.UsageRaw = fmt.Appendf(nil, `{"steps":%d,"input":%d,"output":%d,"reasoning":%d,"cache":{"read":%d,"write":%d},"cost":%g}`,
			p.Steps, u.Fresh, u.Output-u.Reasoning, u.Reasoning, u.Read, u.Write, u.Cost)
	}
	return t
}

func opencodeEvents(event value, kind string) []contracts.Event {
	part := event.get("part")
	switch kind {
	case "text":
		if part.get("synthetic").isTrue() {
			return say(contracts.EventText, part.get("text").text())
		}
		return say(contracts.EventMessage, part.get("text").text())
	case "reasoning":
		return say(contracts.EventThinking, part.get("text").text())
	case "tool_use":
		name, id, state := part.get("tool").text(), part.get("callID"), part.get("state")
		ok := !state.get("status").is("error") && state.get("metadata", "exit").count() == 0
		return []contracts.Event{toolCall(name, id, state.get("input")), toolResult(name, id, ok, firstText(state, "error", "output"))}
	case "error":
		return say(contracts.EventError, opencodeFault(event).Text)
	}
	return nil
}
