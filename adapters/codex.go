package adapters

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"delegate/contracts"
)

// A command that a rule allows runs outside the sandbox, and so do hooks, the
// notify program, and the tools of apps and plugins.
const codexReadOnly = `-s read-only -c approval_policy="never" --ignore-rules -c notify=[]` +
	` -c features.hooks=false -c features.apps=false -c features.plugins=false`

var codex = &Harness{
	Name: "codex", Label: "Codex", Aliases: []string{"codex-cli"}, Capabilities: agentCapabilities,
	Binary: "codex", Install: "npm install -g @openai/codex", Tested: "0.177.3", Tier: verified,
	ReadOnly:       codexReadOnly + ", and enabled=false for each configured MCP server",
	LoginHint:      "run `codex login`, or set CODEX_API_KEY",
	SessionCapture: Streaming,
	Launch:         launchCodex,
	Revise:         reviseCodex,
	NewParser:      func() Parser { return &codexParser{stream: stream{transcribe: transcriber(codexEvents)}} },
	LoginArgs:      []string{"login", "status"},
	LoggedIn:       codexLoggedIn,
	StateDirs:      func(env []string) []string { return absolute(envDir(env, "CODEX_HOME", ".codex")) },
	Transcribe:     transcriber(codexEvents),
}

// codexLoggedIn never says no: "Not logged in" is also the reply with a custom
// provider, which needs no login.
func codexLoggedIn(exitCode int, _ string, env []string) *bool {
	if exitCode == 0 || getenv(env, "CODEX_API_KEY") != "" {
		return new(true)
	}
	return nil
}

func launchCodex(r Request) (Launch, error) {
	if err := checkCodex(r); err != nil {
		return Launch{}, err
	}
	mode, applied := permission("codex", r, "--dangerously-bypass-approvals-and-sandbox", codexReadOnly)
	args := slices.Concat([]string{"exec", "--json", "--skip-git-repo-check"}, mode, option("-m", r.Model))
	if r.Effort != "" {
		args = append(args, "-c", `model_reasoning_effort="`+r.Effort+`"`)
	}
	// Flags go before "resume", which takes few of them.
	args = slices.Concat(args, r.Extra, option("resume", r.Resume), []string{"-"})
	l := Launch{Args: args, Prompt: r.Prompt, Permission: applied, OwnSandbox: r.Sandbox}
	return l, reviseCodex(&l, r)
}

// reviseCodex puts the setting for MCP servers after the read-only flags, in place
// of an earlier one.
func reviseCodex(l *Launch, r Request) error {
	if !r.Sandbox {
		return nil
	}
	setting, err := codexWithoutMCP(r)
	if err != nil {
		return err
	}
	mode, applied := permission("codex", r, "", codexReadOnly)
	from := slices.Index(l.Args, mode[len(mode)-1]) + 1
	to := from
	if l.Permission != applied {
		to += 2
	}
	l.Args = slices.Concat(l.Args[:from], option("-c", setting), l.Args[to:])
	l.Permission = strings.Join(append([]string{applied}, option("-c", setting)...), " ")
	return nil
}

// checkCodex looks into each -c KEY=VALUE, which can set anything.
func checkCodex(r Request) error {
	var flags []string
	for i, arg := range r.Extra {
		setting, ok := strings.CutPrefix(arg, "--config=")
		if !ok {
			setting, ok = strings.CutPrefix(arg, "-c")
		}
		if i > 0 && (r.Extra[i-1] == "-c" || r.Extra[i-1] == "--config") {
			setting, ok = arg, true
		}
		if !ok {
			flags = append(flags, arg)
			continue
		}
		key, _, _ := strings.Cut(strings.TrimLeft(setting, `= "'`), "=")
		top, _, _ := strings.Cut(key, ".")
		top = strings.Trim(top, ` "'`)
		if r.Sandbox && (hasPermissionWord(top) || slices.Contains([]string{"features", "profile", "profiles", "projects", "notify", "apps"}, top)) {
			return refuseUnderSandbox(arg)
		}
	}
	r.Extra = flags
	return limits{
		name: "codex", efforts: []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"},
		guarded: []string{"fullauto", "profile", "enable", "remote", "cloud"}, letters: "sap",
	}.check(r)
}

type codexParser struct {
	stream
	// Message is the latest agent message, still in JSON.
	Message []byte
	// Thread is the usage of the whole thread, without subagents.
	Thread    tally
	Raw       json.RawMessage `json:",omitempty"`
	Subagents bool
}

func (p *codexParser) Line(line []byte) {
	event, kind := record(line)
	switch string(kind) {
	case "item.started", "item.updated", "item.completed":
		p.item(event, string(kind) == "item.completed")
	case "thread.started":
		setName(&p.Session, event.get("thread_id"))
	case "turn.started":
		p.working()
	case "error":
		// It may yet recover: only the turn's end decides.
		if f := codexFault(event); strings.HasPrefix(f.Text, "Reconnecting") {
			p.retry(f.Text, f)
		} else if p.Outcome != contracts.Successful {
			p.Fault, p.Retrying = f, ""
		}
	case "turn.failed":
		f := cmp.Or(codexFault(event.get("error")), p.Fault)
		if p.end(contracts.Failed, f); strings.Contains(f.Text, "max_output_tokens") {
			p.Outcome, p.Fault.Kind = contracts.Abandoned, contracts.FailOther
		}
	case "turn.completed":
		if !json.Valid(event) {
			return
		}
		p.end(contracts.Successful, fault{})
		if u := event.get("usage"); u.get("input_tokens").isNumber() || u.get("output_tokens").isNumber() {
			p.Raw = rawUsage(u)
			p.Thread = inclusive(u.get("input_tokens").count(), u.get("cached_input_tokens").count(),
				u.get("cache_write_input_tokens").count(), u.get("output_tokens").count(), u.get("reasoning_output_tokens").count())
		}
	default:
		return
	}
	p.Events++
}

func (p *codexParser) item(event value, completed bool) {
	switch string(event.get("item", "type").word()) {
	case "error":
		return
	case "agent_message":
		if text := event.get("item", "text"); completed && len(text.word()) > 0 {
			p.Message = append(p.Message[:0], text...)
		}
	case "collab_tool_call":
		p.Subagents = true
	}
	// Commands left running are reported after the turn has ended.
	if p.Outcome == "" {
		p.working()
	}
	p.show(event)
}

// codexFault reads an error, whose message may be a server's whole reply.
func codexFault(e value) fault {
	text := cmp.Or(e.get("message").text(), e.text())
	if body := value(text).get("error"); body.get("message").isString() {
		return newFault(body.get("message").text(), firstText(body, "code", "type"), 0)
	}
	return newFault(text, "", 0)
}

func (p *codexParser) Answer() string { return value(p.Message).text() }

func (p *codexParser) Finish(end End) contracts.Telemetry {
	t := p.telemetry(end)
	t.UsageRaw = p.Raw
	p.reportShare(&t, p.Thread, end, !p.Subagents)
	if p.Subagents {
		t.Notes = append(t.Notes, subagentsUncounted)
	}
	return t
}

func codexEvents(event value, kind string) []contracts.Event {
	switch kind {
	case "error":
		// turn.failed repeats an error that is final.
		if text := codexFault(event).Text; strings.HasPrefix(text, "Reconnecting") {
			return say(contracts.EventRetry, text)
		}
	case "turn.failed":
		return say(contracts.EventError, codexFault(event.get("error")).Text)
	case "item.started", "item.completed":
		return codexItem(event.get("item"), kind == "item.completed")
	}
	return nil
}

func codexItem(item value, completed bool) []contracts.Event {
	id, kind := item.get("id"), item.get("type").text()
	call := contracts.Event{Kind: contracts.EventTool, CallID: id.text()}
	switch kind {
	case "agent_message":
		return say(contracts.EventMessage, item.get("text").text())
	case "reasoning":
		return say(contracts.EventThinking, item.get("text").text())
	case "error":
		return say(contracts.EventText, item.get("message").text())
	case "command_execution":
		call.Tool, call.Text = "shell", item.get("command").text()
	case "file_change":
		call.Kind, call.Tool = contracts.EventEdit, "apply_patch"
		for change := range item.get("changes").items {
			call.Paths = append(call.Paths, change.get("path").text())
		}
	case "mcp_tool_call", "collab_tool_call", "web_search":
		call.Tool, call.Text = cmp.Or(item.get("tool").text(), kind), firstText(item, "query", "prompt", "server")
	default:
		return nil
	}
	if !completed {
		return []contracts.Event{call}
	}
	status := item.get("status")
	output := cmp.Or(item.get("aggregated_output").text(), item.get("error", "message").text(), contentText(item.get("result", "content")))
	result := toolResult(call.Tool, id, status == nil || status.is("completed"), output)
	result.Paths = call.Paths
	return []contracts.Event{result}
}
