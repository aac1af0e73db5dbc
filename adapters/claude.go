package adapters

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/adapters/envelope"

	"delegate/contracts"
)

// Plan mode yields to the user's allow rules, so the tools that write are taken
// away instead, along with MCP servers and hooks, which run code of their own.
const claudeReadOnly = `--permission-mode dontAsk --tools Read,Grep,Glob --strict-mcp-config --settings {"disableAllHooks":true}`

var claude = agentCLI(Harness{
	Name: "claude", Label: "Claude Code", Aliases: []string{"claude-code"},
	Binary: "claude", Install: "npm install -g @anthropic-ai/claude-code", Tested: "2.1.358",
	ReadOnly: claudeReadOnly, LoginHint: "run `claude auth login`, or set ANTHROPIC_API_KEY",
	SessionCapture: Streaming, CostReported: true, ModelReported: true,
	Launch:    launchClaude,
	parser:    func(s stream) Parser { return &claudeParser{stream: s} },
	LoginArgs: []string{"auth", "status"},
	LoggedIn:  claudeLoggedIn,
	StateDirs: func(env []string) []string {
		return absolute(envDir(env, "CLAUDE_CONFIG_DIR", ".claude"),
			filepath.Join(envDir(env, "XDG_CACHE_HOME", ".cache"), "claude-cli-nodejs"))
	},
	Transcribe: transcriber(claudeEvents),
	Pieces:     pieces(claudePiece),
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
	if getenv(r.Env, "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS") == "" {
		l.Env = append(l.Env, "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1")
	}
	// This variable beats the flag.
	if r.Effort != "" && getenv(r.Env, "CLAUDE_CODE_EFFORT_LEVEL") != "" {
		l.Env = append(l.Env, "CLAUDE_CODE_EFFORT_LEVEL="+r.Effort)
	}
	return l, nil
}

type claudeParser struct {
	stream
	// Final is the last result's text.
	Final string
	// Continued is set once the latest message has been cut off and taken up again.
	Continued, Joining bool
	// Call is the id of the latest model call, whose usage each block repeats.
	Call []byte
	// Pending counts the calls that no result has covered yet. Their output
	// counts are from before the model wrote.
	Pending tally
	// Own sums what the results say of this run with its subagents, Main what they
	// say of the main agent, and Running is the session's total.
	Own, Main, Running tally
	// Interrupted means that a call was broken off before its usage came.
	Background, Interrupted bool
}

func (p *claudeParser) Line(line []byte) {
	event, kind := record(line)
	switch kind {
	case "assistant":
		p.assistant(event)
	case "user":
		if len(line) < recentBytes && strings.Contains(event.Raw, `"Output token limit hit`) && isTrue(event.Get("isSynthetic")) {
			p.Joining = true
		}
	case "system":
		p.system(event)
	case "result":
		if !whole(event) {
			return
		}
		p.result(event)
	case "stream_event", "rate_limit_event", "tool_progress":
	default:
		return
	}
	p.Events++
}

func (p *claudeParser) assistant(event value) {
	if !whole(event) {
		return
	}
	setName(&p.Session, event.Get("session_id"))
	message, subagent := event.Get("message"), isString(event.Get("parent_tool_use_id"))
	if code := event.Get("error"); isString(code) {
		if !subagent {
			p.Fault = newFault(contentText(message.Get("content")), code.Str, count(event.Get("api_error_status")))
		}
		return
	}
	p.working()
	p.show(event)
	p.Final = ""
	id, model := message.Get("id").Raw, message.Get("model")
	newCall := id == "" || id != string(p.Call)
	if newCall {
		p.Call = []byte(id[:min(len(id), maxNameLen)])
		p.Pending.add(claudeUsage.read(message.Get("usage")))
	}
	if subagent || model.Str == "<synthetic>" {
		return
	}
	setName(&p.Model, model)
	if newCall {
		p.Continued = p.Joining && !p.Said.Closed
		p.Said.Closed = !p.Joining
		p.Joining = false
	}
	p.Said.add(contentText(message.Get("content")), "")
}

var (
	claudeUsage = usageKeys{
		input: "input_tokens", cacheRead: "cache_read_input_tokens", cacheWrite: "cache_creation_input_tokens",
		output: "output_tokens", reasoning: "output_tokens_details.thinking_tokens",
	}
	claudeModelUsage = usageKeys{
		input: "inputTokens", cacheRead: "cacheReadInputTokens", cacheWrite: "cacheCreationInputTokens",
		output: "outputTokens", reasoning: "thinkingTokens", cost: "costUSD",
	}
)

func claudeModelTokens(perModel value) (sum tally) {
	for usage := range perModel.Values() {
		sum.add(claudeModelUsage.read(usage))
	}
	return sum
}

func (p *claudeParser) system(event value) {
	switch event.Get("subtype").Str {
	case "init":
		p.working()
		setName(&p.Session, event.Get("session_id"))
		setName(&p.Model, event.Get("model"))
	case "api_retry":
		f := newFault(claudeRetry(event), event.Get("error").Str, count(event.Get("error_status")))
		if f.Status == 0 && f.classify() == contracts.FailOther {
			f.Kind = contracts.FailNetwork
		}
		p.retry(f.Text, f)
	case "model_fallback":
		p.note(cmp.Or(event.Get("content").Str, "the CLI fell back to another model"))
	case "background_tasks_changed":
		p.Background = strings.Contains(event.Get("tasks").Raw, "{")
	}
}

func claudeRetry(event value) string {
	cause := event.Get("error").Str
	if status := count(event.Get("error_status")); status > 0 {
		cause = fmt.Sprintf("HTTP %d %s", status, cause)
	}
	return fmt.Sprintf("retry %d of %d after %s", count(event.Get("attempt")), count(event.Get("max_retries")), cause)
}

func (p *claudeParser) result(event value) {
	setName(&p.Session, event.Get("session_id"))
	p.count(event)
	outcome, f := claudeOutcome(event)
	if outcome != contracts.Successful {
		// The synthetic message before the result names the error.
		f.Code, f.Status = cmp.Or(p.Fault.Code, f.Code), cmp.Or(f.Status, p.Fault.Status)
		if f.Code == "max_output_tokens" {
			outcome, f.Kind = contracts.Abandoned, contracts.FailOther
		}
	}
	p.end(outcome, f)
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
		p.Said.Text.reset()
	}
	for denial := range items(event.Get("permission_denials")) {
		p.note("the CLI denied a call of " + denial.Get("tool_name").Str)
	}
}

func (p *claudeParser) count(result value) {
	perModel, own := result.Get("modelUsage"), result.Get("model_usage_since_last_result")
	p.Pending = tally{}
	p.Interrupted = p.Interrupted || result.Get("terminal_reason").Str == "aborted_streaming"
	if own.IsObject() {
		p.Own.add(claudeModelTokens(own))
		p.Own.add(tally{Known: true, Priced: p.Own.total() == 0})
	}
	p.Main.add(claudeUsage.read(result.Get("usage")))
	p.Running = claudeModelTokens(perModel)
	p.Running.price(result.Get("total_cost_usd"))
	p.Raw = rawUsage(result.Get("usage"))
	for name, use := range perModel.All() {
		if p.Model == "" {
			p.Model = oneLine(name.Str, maxNameLen)
		}
		if use.Get("costBasis").Str == "unknown" {
			p.note("the cost is a guess: the CLI has no price for " + name.Str)
		}
	}
}

func claudeOutcome(result value) (contracts.Status, fault) {
	subtype, reason, stop := result.Get("subtype").Str, result.Get("terminal_reason").Str, result.Get("stop_reason")
	var errs []string
	for e := range items(result.Get("errors")) {
		errs = append(errs, e.Str)
	}
	text := cmp.Or(strings.Join(errs, "; "), result.Get("result").Str)
	f := newFault(text, cmp.Or(reason, subtype), count(result.Get("api_error_status")))
	switch isError := result.Get("is_error"); {
	case subtype == "error_max_budget_usd":
		f.Kind, f.Cap = contracts.FailQuota, true
		return contracts.Abandoned, f
	case subtype == "error_max_turns" || reason == "max_turns":
		f.Kind = contracts.FailOther
		return contracts.Abandoned, f
	case strings.HasPrefix(reason, "aborted"):
		return contracts.Abandoned, stopped("the CLI was interrupted (" + reason + ")")
	case isTrue(isError) || subtype != "success" && subtype != "":
		return contracts.Failed, f
	case subtype == "" && isError.Raw != "false" && !isString(result.Get("result")):
		return "", fault{}
	case stop.Str == "max_tokens" || stop.Str == "model_context_window_exceeded":
		return contracts.Abandoned, stopped(lengthStop)
	case stop.Str == "refusal":
		return contracts.Failed, stopped("the model refused: " + text)
	case strings.Contains(reason, "hook") || strings.Contains(reason, "deferred"):
		return contracts.Abandoned, stopped("a hook stopped the agent (" + reason + ")")
	case result.Get("num_turns").Raw == "0":
		f = newFault("the CLI ended without calling the model, as it does for its own commands. "+text, "", 0)
		f.Kind = contracts.FailUsage
		return contracts.Failed, f
	}
	return contracts.Successful, fault{}
}

func (p *claudeParser) Progress() Progress {
	used := p.Own
	used.add(p.Pending)
	return p.progressWith(used)
}

func (p *claudeParser) Answer() string {
	if p.Final != "" {
		return p.Final
	}
	return p.Said.Text.String()
}

func (p *claudeParser) Finish(end End) contracts.Telemetry {
	s := p.stream
	if p.Final != "" {
		s.Said = reply{} // It is not the answer, so no note is due on its length.
	}
	t := s.telemetry(end)
	if strings.Contains(t.Message, "cannot be used with root") {
		t.Kind = contracts.FailUsage
		t.Message = "Claude Code refuses bypass as root (" + t.Message + "). " +
			"Run as an ordinary user or use --sandbox; in a throwaway container you can set IS_SANDBOX=1 yourself"
	}
	if p.Background {
		t.Notes = append(t.Notes, "a background task of the agent's had not finished")
	}
	own, exact := p.share(end)
	own.add(p.Pending)
	t.Usage = own.usage(exact && !p.Pending.Known && !p.Interrupted)
	if p.Running.Known || p.Running.Priced {
		t.SessionUsage = new(p.Running.usage(true))
	}
	return t
}

// share is this run's part of what the results report. Older versions give only
// the session's totals and the main agent's tokens.
func (p *claudeParser) share(end End) (own tally, exact bool) {
	if p.Own.Known {
		return p.Own, true
	}
	own = p.Main
	if end.Resume == "" {
		if p.Running.total() > 0 {
			own = p.Running
		}
		own.Cost, own.Priced = p.Running.Cost, p.Running.Priced
		return own, true
	}
	d, ok := p.Running.since(end.Prior)
	if ok && d.total() > own.total() && end.Prior.Tokens.Fidelity == contracts.Exact {
		own = d
	}
	if end.Prior != nil && end.Prior.CostUSD != nil && p.Running.Cost > *end.Prior.CostUSD {
		own.Cost, own.Priced = p.Running.Cost-*end.Prior.CostUSD, true
	}
	return own, end.Prior != nil || p.Running.total() == 0
}

func claudeEvents(event value, kind string) (events []contracts.Event) {
	switch kind {
	case "assistant", "user":
		content := event.Get("message.content")
		if isString(event.Get("error")) {
			// The result repeats it.
			return nil
		}
		for block := range items(content) {
			switch block.Get("type").Str {
			case "text":
				if kind == "assistant" {
					events = append(events, say(contracts.EventMessage, block.Get("text").Str)...)
				}
			case "thinking":
				events = append(events, say(contracts.EventThinking, block.Get("thinking").Str)...)
			case "tool_use":
				events = append(events, toolCall(block.Get("name").Str, block.Get("id"), block.Get("input")))
			case "tool_result":
				ok := !isTrue(block.Get("is_error"))
				events = append(events, toolResult("", block.Get("tool_use_id"), ok, contentText(block.Get("content"))))
			}
		}
	case "system":
		if event.Get("subtype").Str == "api_retry" {
			return say(contracts.EventRetry, claudeRetry(event))
		}
		return say(contracts.EventText, event.Get("content").Str)
	case "result":
		_, f := claudeOutcome(event)
		return say(contracts.EventError, cmp.Or(f.Text, f.Code))
	}
	return events
}

// Claude Code streams pieces only with --include-partial-messages.
func claudePiece(event value, kind string) piece {
	switch kind {
	case "stream_event":
		p := piece{speaker: event.Get("parent_tool_use_id"), part: event.Get("event.index")}
		for key, v := range event.Get("event.delta").All() {
			if key.Str == "text" || key.Str == "thinking" || key.Str == "partial_json" {
				p.text = v
			}
		}
		return p
	case "assistant", "result":
		return piece{speaker: event.Get("parent_tool_use_id"), ends: true}
	}
	return piece{}
}
