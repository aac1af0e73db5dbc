package adapters

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/journal/environ"
)

// A command that a rule allows runs outside the sandbox, and so do hooks, the
// notify program, and the tools of apps and plugins.
const codexReadOnly = `-s read-only -c approval_policy="never" --ignore-rules -c notify=[]` +
	` -c features.hooks=false -c features.apps=false -c features.plugins=false`

var codex = agentCLI(Harness{
	Name: "codex", Label: "Codex", Aliases: []string{"codex-cli"},
	Binary: "codex", Install: "npm install -g @openai/codex", Tested: "0.177.3",
	ReadOnly:       codexReadOnly + ", and enabled=false for each configured MCP server",
	LoginHint:      "run `codex login`, or set CODEX_API_KEY",
	LoginDirVars:   []string{"CODEX_HOME"},
	LoginKeyVars:   []string{"CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"},
	Interactive:    resumedBy("resume", "--no-daemon"), // Its server would outlive it in the space, or lack the agent's variables.
	SessionCapture: Streaming,
	SavesAtOnce:    true,
	Launch:         launchCodex,
	Revise:         reviseCodex,
	parser:         func(s stream.State) Parser { return &codexParser{State: s} },
	LoginArgs:      []string{"login", "status"},
	LoggedIn:       codexLoggedIn,
	StateDirs:      func(env []string) []string { return absolute(envDir(env, "CODEX_HOME", ".codex")) },
	Transcribe:     stream.Transcriber(codexEvents),
	ProjectFiles: []string{
		".codex/config.toml", ".codex/rules", ".codex/hooks.json", ".codex/hooks", ".codex/agents", ".codex/skills",
		".agents/skills", "AGENTS.md", "AGENTS.override.md",
	},
})

// codexLoggedIn never says no: "Not logged in" is also the reply with a custom
// provider, which needs no login.
func codexLoggedIn(exitCode int, _ string, env []string) *bool {
	if exitCode == 0 || environ.Get(env, "CODEX_API_KEY") != "" {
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
		guarded := []string{"features", "profile", "profiles", "projects", "notify", "apps"}
		if r.Sandbox && (hasPermissionWord(top) || slices.Contains(guarded, top)) {
			return refuseUnderSandbox(arg)
		}
	}
	r.Extra = flags
	return limits{
		name: "codex", efforts: openAIEfforts,
		guarded: []string{"fullauto", "profile", "enable", "remote", "cloud"}, letters: "sap",
	}.check(r)
}

type codexParser struct {
	stream.State
	// Message is the latest agent message, still in JSON.
	Message []byte
	// Thread is the usage of the whole thread, without subagents.
	Thread stream.Tally
}

func (p *codexParser) Line(line []byte) {
	event, kind := stream.Record(line)
	switch kind {
	case "item.started", "item.updated", "item.completed":
		p.item(event, kind == "item.completed")
	case "thread.started":
		stream.SetName(&p.Session, event.Get("thread_id"))
	case "turn.started":
		p.Working()
	case "error":
		// It may yet recover: only the turn's end decides.
		f := codexFault(event)
		if strings.HasPrefix(f.Text, "Reconnecting") {
			p.Retry(f.Text, f)
			p.Patience = codexPatience(f)
		} else if p.Outcome != contracts.Successful {
			p.Fault, p.Retrying = f, ""
		}
	case "turn.failed":
		f := cmp.Or(codexFault(event.Get("error")), p.Fault)
		p.End(contracts.Failed, f)
		if strings.Contains(f.Text, "max_output_tokens") {
			p.Outcome, p.Fault.Kind = contracts.Abandoned, contracts.FailOther
		}
	case "turn.completed":
		if !stream.Whole(event) {
			return
		}
		p.End(contracts.Successful, stream.Fault{})
		if used := codexUsage.Read(event.Get("usage")); used.Known {
			p.Thread, p.Raw = used, stream.RawUsage(event.Get("usage"))
		}
	default:
		return
	}
	p.Events++
}

// codexPatience bounds a retry, before which Codex sleeps for as long as the provider
// asks. It prints nothing on waking, so the bound must outlast a model's thinking too.
func codexPatience(f stream.Fault) time.Duration {
	switch f.Classify() {
	case contracts.FailQuota, contracts.FailRateLimit, contracts.FailServer:
		if f.Patience() == stream.StuckPatience {
			return stream.StuckPatience
		}
		return 3 * stream.LongWait
	}
	return 0
}

var codexUsage = stream.UsageKeys{
	Input: "input_tokens", CacheRead: "cached_input_tokens", CacheWrite: "cache_write_input_tokens", InputHasCache: true,
	Output: "output_tokens", Reasoning: "reasoning_output_tokens",
}

func (p *codexParser) item(event stream.Value, completed bool) {
	switch event.Get("item.type").Str {
	case "error":
		return
	case "agent_message":
		text := event.Get("item.text")
		if completed && text.Str != "" {
			p.Message = append(p.Message[:0], text.Raw...)
		}
	case "collab_tool_call":
		p.Subagents = true
	}
	// Commands left running are reported after the turn has ended.
	if p.Outcome == "" {
		p.Working()
	}
	p.Show(event)
}

// codexFault reads an error, whose message may be a server's whole reply.
func codexFault(e stream.Value) stream.Fault {
	text := cmp.Or(e.Get("message").Str, e.Str)
	if body := gjson.Parse(text).Get("error"); stream.IsString(body.Get("message")) {
		return stream.NewFault(body.Get("message").Str, stream.FirstText(body, "code", "type"), 0)
	}
	return stream.NewFault(text, "", 0)
}

func (p *codexParser) Answer() string { return gjson.ParseBytes(p.Message).Str }

func (p *codexParser) Finish(end stream.End) contracts.Telemetry {
	t := p.Telemetry(end)
	p.ReportShare(&t, p.Thread, end, !p.Subagents)
	return t
}

func codexEvents(event stream.Value, kind string) []contracts.Event {
	switch kind {
	case "error":
		// turn.failed repeats an error that is final.
		if text := codexFault(event).Text; strings.HasPrefix(text, "Reconnecting") {
			return stream.Say(contracts.EventRetry, text)
		}
	case "turn.failed":
		return stream.Say(contracts.EventError, codexFault(event.Get("error")).Text)
	case "item.started", "item.completed":
		return codexItem(event.Get("item"), kind == "item.completed")
	}
	return nil
}

func codexItem(item stream.Value, completed bool) []contracts.Event {
	id, kind := item.Get("id"), item.Get("type").Str
	call := contracts.Event{Kind: contracts.EventTool, CallID: id.Str}
	switch kind {
	case "agent_message":
		return stream.Say(contracts.EventMessage, item.Get("text").Str)
	case "reasoning":
		return stream.Say(contracts.EventThinking, item.Get("text").Str)
	case "error":
		return stream.Say(contracts.EventText, item.Get("message").Str)
	case "command_execution":
		call.Tool, call.Text = "shell", item.Get("command").Str
	case "file_change":
		call.Kind, call.Tool = contracts.EventEdit, "apply_patch"
		for change := range stream.Items(item.Get("changes")) {
			call.Paths = append(call.Paths, change.Get("path").Str)
		}
	case "mcp_tool_call", "collab_tool_call", "web_search":
		call.Tool, call.Text = cmp.Or(item.Get("tool").Str, kind), stream.FirstText(item, "query", "prompt", "server")
	default:
		return nil
	}
	if !completed {
		return []contracts.Event{call}
	}
	status := item.Get("status")
	output := cmp.Or(stream.FirstText(item, "aggregated_output", "error.message"), stream.ContentText(item.Get("result.content")))
	result := stream.ToolResult(call.Tool, id, !status.Exists() || status.Str == "completed", output)
	result.Paths = call.Paths
	return []contracts.Event{result}
}
