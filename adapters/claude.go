package adapters

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/adapters/envelope"
	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/journal/environ"
)

// Plan mode yields to the user's allow rules, so the tools that write are taken
// away instead, along with MCP servers and hooks, which run code of their own.
const claudeReadOnly = `--permission-mode dontAsk --tools Read,Grep,Glob --strict-mcp-config --settings {"disableAllHooks":true}`

var claude = agentCLI(Harness{
	Name: "claude", Label: "Claude Code", Aliases: []string{"claude-code"},
	Binary: "claude", Install: "npm install -g @anthropic-ai/claude-code", Tested: "2.1.358",
	ReadOnly: claudeReadOnly, LoginHint: "run `claude auth login`, or set ANTHROPIC_API_KEY",
	LoginDirVars: []string{"CLAUDE_CONFIG_DIR"},
	LoginKeyVars: []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*",
	},
	Interactive:    resumedBy("--resume"),
	SessionCapture: Streaming, CostReported: true, ModelReported: true,
	SavesAtOnce: true,
	Launch:      launchClaude,
	DirFlag:     addDir,
	parser:      func(s stream.State) Parser { return &claudeParser{State: s} },
	LoginArgs:   []string{"auth", "status"},
	LoggedIn:    claudeLoggedIn,
	StateDirs: func(env []string) []string {
		return absolute(envDir(env, "CLAUDE_CONFIG_DIR", ".claude"),
			filepath.Join(envDir(env, "XDG_CACHE_HOME", ".cache"), "claude-cli-nodejs"))
	},
	Transcribe: stream.Transcriber(claudeEvents),
	Pieces:     stream.Pieces(claudePiece),
	ProjectFiles: []string{
		".claude/settings.json", ".claude/settings.local.json", ".claude/CLAUDE.md", ".claude/rules", ".claude/hooks",
		".claude/agents", ".claude/commands", ".claude/skills", "CLAUDE.md", "CLAUDE.local.md", ".mcp.json",
	},
})

func claudeLoggedIn(_ int, output string, _ []string) *bool {
	state := gjson.Get(output[max(strings.Index(output, "{"), 0):], "loggedIn")
	if !state.IsBool() {
		return nil
	}
	return new(state.Bool())
}

func launchClaude(r Request) (Launch, error) {
	err := limits{
		name: "claude", efforts: []string{"low", "medium", "high", "xhigh", "max"},
		guarded: []string{"chrome", "ide", "cloud", "environment", "remotecontrol"}, letters: "w",
	}.check(r)
	if err != nil {
		return Launch{}, err
	}
	mode, applied := permission("claude", r, "--dangerously-skip-permissions", claudeReadOnly)
	l := Launch{
		Args: slices.Concat([]string{"-p", "--output-format", "stream-json", "--verbose"}, mode,
			option("--model", r.Model), option("--effort", r.Effort), option("--resume", r.Resume), r.Extra),
		Prompt: asText(r.Prompt, " "), Permission: applied,
	}
	// With work in the background it prints a result before the work is done.
	if environ.Get(r.Env, "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS") == "" {
		l.Env = append(l.Env, "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1")
	}
	// This variable beats the flag.
	if r.Effort != "" && environ.Get(r.Env, "CLAUDE_CODE_EFFORT_LEVEL") != "" {
		l.Env = append(l.Env, "CLAUDE_CODE_EFFORT_LEVEL="+r.Effort)
	}
	return l, nil
}

type claudeParser struct {
	stream.State
	// Final is the last result's text.
	Final string
	// Continued is set once the latest message has been cut off and taken up again.
	Continued, Joining bool
	// Call is the id of the latest model call, whose usage each block repeats.
	Call []byte
	// Pending counts the calls that no result has covered yet. Their output
	// counts are from before the model wrote.
	Pending stream.Tally
	// Own sums what the results say of this run with its subagents, Main what they
	// say of the main agent, and Running is the session's total.
	Own, Main, Running stream.Tally
	// Interrupted means that a call was broken off before its usage came.
	Background, Interrupted bool
	// Resets is when the limit that last refused a call ends, in Unix seconds.
	Resets int64 `json:",omitempty"`
}

func (p *claudeParser) Line(line []byte) {
	event, kind := stream.Record(line)
	switch kind {
	case "assistant":
		p.assistant(event)
	case "user":
		if len(line) < stream.RecentBytes && strings.Contains(event.Raw, `"Output token limit hit`) &&
			stream.IsTrue(event.Get("isSynthetic")) {
			p.Joining = true
		}
	case "system":
		p.system(event)
	case "result":
		if !stream.Whole(event) {
			return
		}
		p.result(event)
	case "rate_limit_event":
		// Good runs have these too, with the end of a window that still has room.
		p.Resets = 0
		if info := event.Get("rate_limit_info"); info.Get("status").Str == "rejected" && !stream.IsTrue(info.Get("isUsingOverage")) {
			p.Resets = stream.Count(info.Get("resetsAt"))
		}
	case "stream_event", "tool_progress":
	default:
		return
	}
	p.Events++
}

func (p *claudeParser) assistant(event stream.Value) {
	if !stream.Whole(event) {
		return
	}
	stream.SetName(&p.Session, event.Get("session_id"))
	message, subagent := event.Get("message"), stream.IsString(event.Get("parent_tool_use_id"))
	if code := event.Get("error"); stream.IsString(code) {
		if !subagent {
			p.Fault = stream.NewFault(stream.ContentText(message.Get("content")), code.Str, stream.Count(event.Get("api_error_status")))
		}
		return
	}
	p.Working()
	p.Show(event)
	p.Final, p.Resets = "", 0
	id, model := message.Get("id").Raw, message.Get("model")
	newCall := id == "" || id != string(p.Call)
	if newCall {
		p.Call = []byte(id[:min(len(id), stream.MaxNameLen)])
		p.Pending.Add(claudeUsage.Read(message.Get("usage")))
	}
	if subagent || model.Str == "<synthetic>" {
		return
	}
	stream.SetName(&p.Model, model)
	if newCall {
		p.Continued = p.Joining && !p.Said.Closed
		p.Said.Closed = !p.Joining
		p.Joining = false
	}
	p.Said.Add(stream.ContentText(message.Get("content")), "")
}

var (
	claudeUsage = stream.UsageKeys{
		Input: "input_tokens", CacheRead: "cache_read_input_tokens", CacheWrite: "cache_creation_input_tokens",
		Output: "output_tokens", Reasoning: "output_tokens_details.thinking_tokens",
	}
	claudeModelUsage = stream.UsageKeys{
		Input: "inputTokens", CacheRead: "cacheReadInputTokens", CacheWrite: "cacheCreationInputTokens",
		Output: "outputTokens", Reasoning: "thinkingTokens", Cost: "costUSD",
	}
)

func claudeModelTokens(perModel stream.Value) (sum stream.Tally) {
	for usage := range perModel.Values() {
		sum.Add(claudeModelUsage.Read(usage))
	}
	return sum
}

func (p *claudeParser) system(event stream.Value) {
	switch event.Get("subtype").Str {
	case "init":
		p.Working()
		stream.SetName(&p.Session, event.Get("session_id"))
		stream.SetName(&p.Model, event.Get("model"))
	case "api_retry":
		f := stream.NewFault(claudeRetry(event), event.Get("error").Str, stream.Count(event.Get("error_status")))
		if f.Status == 0 && f.Classify() == contracts.FailOther {
			f.Kind = contracts.FailNetwork
		}
		f.Resets = p.Resets * 1000
		p.RetryIn(event.Get("retry_delay_ms"), f.Text, f.Dated(event.Get("written_at")))
	case "model_fallback":
		p.Note(cmp.Or(event.Get("content").Str, "the CLI fell back to another model"))
	case "background_tasks_changed":
		p.Background = strings.Contains(event.Get("tasks").Raw, "{")
	}
}

func claudeRetry(event stream.Value) string {
	cause := event.Get("error").Str
	if status := stream.Count(event.Get("error_status")); status > 0 {
		cause = fmt.Sprintf("HTTP %d %s", status, cause)
	}
	return fmt.Sprintf("retry %d of %d after %s", stream.Count(event.Get("attempt")), stream.Count(event.Get("max_retries")), cause)
}

func (p *claudeParser) result(event stream.Value) {
	stream.SetName(&p.Session, event.Get("session_id"))
	p.count(event)
	outcome, f := claudeOutcome(event)
	if outcome != contracts.Successful {
		// The synthetic message before the result names the error.
		f.Code, f.Status = cmp.Or(p.Fault.Code, f.Code), cmp.Or(f.Status, p.Fault.Status)
		if f.Code == "max_output_tokens" {
			outcome, f.Kind = contracts.Abandoned, contracts.FailOther
		}
		if event.Get("api_error").Str == "usage_limit_reached" {
			f.Kind = contracts.FailQuota
		}
		if !f.Cap {
			f.Resets = p.Resets * 1000
		}
	}
	p.End(outcome, f)
	// After a continuation the result holds only the last piece, and after an
	// error it holds the error.
	p.Final = ""
	onlyText := p.Said.Text.Total == 0 && event.Get("terminal_reason").Str != "api_error"
	if !p.Continued && (outcome == contracts.Successful || onlyText) {
		p.Final = strings.Clone(event.Get("result").Str)
	}
	// The model ended with no text, so what it said earlier was only a remark,
	// unless it reported there: that may be a report of failure.
	if outcome == contracts.Successful && event.Get("result").Raw == `""` && envelope.ReadBlock(p.Said.Text.String()) == nil {
		p.Said.Text.Reset()
	}
	for denial := range stream.Items(event.Get("permission_denials")) {
		p.Note("the CLI denied a call of " + denial.Get("tool_name").Str)
	}
}

func (p *claudeParser) count(result stream.Value) {
	perModel, own := result.Get("modelUsage"), result.Get("model_usage_since_last_result")
	p.Pending = stream.Tally{}
	p.Interrupted = p.Interrupted || result.Get("terminal_reason").Str == "aborted_streaming"
	if own.IsObject() {
		p.Own.Add(claudeModelTokens(own))
		p.Own.Add(stream.Tally{Known: true, Priced: p.Own.Total() == 0})
	}
	p.Main.Add(claudeUsage.Read(result.Get("usage")))
	p.Running = claudeModelTokens(perModel)
	p.Running.Price(result.Get("total_cost_usd"))
	p.Raw = stream.RawUsage(result.Get("usage"))
	for name, use := range perModel.All() {
		if p.Model == "" {
			p.Model = stream.OneLine(name.Str, stream.MaxNameLen)
		}
		if use.Get("costBasis").Str == "unknown" {
			p.Note("the cost is a guess: the CLI has no price for " + name.Str)
		}
	}
}

func claudeOutcome(result stream.Value) (contracts.Status, stream.Fault) {
	subtype, reason, stop := result.Get("subtype").Str, result.Get("terminal_reason").Str, result.Get("stop_reason")
	var errs []string
	for e := range stream.Items(result.Get("errors")) {
		errs = append(errs, e.Str)
	}
	text := cmp.Or(strings.Join(errs, "; "), result.Get("result").Str)
	f := stream.NewFault(text, cmp.Or(reason, subtype), stream.Count(result.Get("api_error_status")))
	switch isError := result.Get("is_error"); {
	case subtype == "error_max_budget_usd":
		f.Kind, f.Cap = contracts.FailQuota, true
		return contracts.Abandoned, f
	case subtype == "error_max_turns" || reason == "max_turns":
		f.Kind = contracts.FailOther
		return contracts.Abandoned, f
	case strings.HasPrefix(reason, "aborted"):
		return contracts.Abandoned, stream.Stopped("the CLI was interrupted (" + reason + ")")
	case stream.IsTrue(isError) || subtype != "success" && subtype != "":
		return contracts.Failed, f
	case subtype == "" && isError.Raw != "false" && !stream.IsString(result.Get("result")):
		return "", stream.Fault{}
	case stop.Str == "max_tokens" || stop.Str == "model_context_window_exceeded":
		return contracts.Abandoned, stream.Stopped(stream.LengthStop)
	case stop.Str == "refusal":
		return contracts.Failed, stream.Stopped("the model refused: " + text)
	case strings.Contains(reason, "hook") || strings.Contains(reason, "deferred"):
		return contracts.Abandoned, stream.Stopped("a hook stopped the agent (" + reason + ")")
	case result.Get("num_turns").Raw == "0":
		f = stream.NewFault("the CLI ended without calling the model, as it does for its own commands. "+text, "", 0)
		f.Kind = contracts.FailUsage
		return contracts.Failed, f
	}
	return contracts.Successful, stream.Fault{}
}

func (p *claudeParser) Progress() stream.Progress {
	used := p.Own
	used.Add(p.Pending)
	return p.ProgressWith(used)
}

func (p *claudeParser) Answer() string {
	if p.Final != "" {
		return p.Final
	}
	return p.Said.Text.String()
}

func (p *claudeParser) Finish(end stream.End) contracts.Telemetry {
	s := p.State
	if p.Final != "" {
		s.Said = stream.Reply{} // It is not the answer, so no note is due on its length.
	}
	t := s.Telemetry(end)
	if strings.Contains(t.Message, "cannot be used with root") {
		t.Kind = contracts.FailUsage
		t.Message = "Claude Code refuses bypass as root (" + t.Message + "). " +
			"Run as an ordinary user or use --sandbox; in a throwaway container you can set IS_SANDBOX=1 yourself"
	}
	if p.Background {
		t.Notes = append(t.Notes, "a background task of the agent's had not finished")
	}
	own, exact := p.share(end)
	own.Add(p.Pending)
	t.Usage = own.Usage(exact && !p.Pending.Known && !p.Interrupted)
	if p.Running.Known || p.Running.Priced {
		t.SessionUsage = new(p.Running.Usage(true))
	}
	return t
}

// share is this run's part of what the results report. Older versions give only
// the session's totals and the main agent's tokens.
func (p *claudeParser) share(end stream.End) (own stream.Tally, exact bool) {
	if p.Own.Known {
		return p.Own, true
	}
	own = p.Main
	if end.Resume == "" {
		if p.Running.Total() > 0 {
			own = p.Running
		}
		own.Cost, own.Priced = p.Running.Cost, p.Running.Priced
		return own, true
	}
	d, ok := p.Running.Since(end.Prior)
	if ok && d.Total() > own.Total() && end.Prior.Tokens.Fidelity == contracts.Exact {
		own = d
	}
	if end.Prior != nil && end.Prior.CostUSD != nil && p.Running.Cost > *end.Prior.CostUSD {
		own.Cost, own.Priced = p.Running.Cost-*end.Prior.CostUSD, true
	}
	return own, end.Prior != nil || p.Running.Total() == 0
}

func claudeEvents(event stream.Value, kind string) (events []contracts.Event) {
	switch kind {
	case "assistant", "user":
		content := event.Get("message.content")
		if stream.IsString(event.Get("error")) {
			// The result repeats it.
			return nil
		}
		for block := range stream.Items(content) {
			switch block.Get("type").Str {
			case "text":
				if kind == "assistant" {
					events = append(events, stream.Say(contracts.EventMessage, block.Get("text").Str)...)
				}
			case "thinking":
				events = append(events, stream.Say(contracts.EventThinking, block.Get("thinking").Str)...)
			case "tool_use":
				events = append(events, stream.ToolCall(block.Get("name").Str, block.Get("id"), block.Get("input")))
			case "tool_result":
				ok := !stream.IsTrue(block.Get("is_error"))
				events = append(events, stream.ToolResult("", block.Get("tool_use_id"), ok, stream.ContentText(block.Get("content"))))
			}
		}
	case "system":
		if event.Get("subtype").Str == "api_retry" {
			return stream.Say(contracts.EventRetry, claudeRetry(event))
		}
		return stream.Say(contracts.EventText, event.Get("content").Str)
	case "result":
		_, f := claudeOutcome(event)
		return stream.Say(contracts.EventError, cmp.Or(f.Text, f.Code))
	}
	return events
}

// Claude Code streams pieces only with --include-partial-messages.
func claudePiece(event stream.Value, kind string) stream.Piece {
	switch kind {
	case "stream_event":
		p := stream.Piece{Speaker: event.Get("parent_tool_use_id"), Part: event.Get("event.index")}
		for key, v := range event.Get("event.delta").All() {
			if key.Str == "text" || key.Str == "thinking" || key.Str == "partial_json" {
				p.Text = v
			}
		}
		return p
	case "assistant", "result":
		return stream.Piece{Speaker: event.Get("parent_tool_use_id"), Ends: true}
	}
	return stream.Piece{}
}
