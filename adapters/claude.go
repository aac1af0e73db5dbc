package adapters

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters/envelope"
	"delegate/contracts"
)

// Plan mode yields to the user's allow rules, so the tools that write are taken
// away instead, along with MCP servers and hooks, which run code of their own.
const claudeReadOnly = `--permission-mode dontAsk --tools Read,Grep,Glob --strict-mcp-config --settings {"disableAllHooks":true}`

var claude = &Harness{
	Name: "claude", Label: "Claude Code", Aliases: []string{"claude-code"}, Capabilities: agentCapabilities,
	Binary: "claude", Install: "npm install -g @anthropic-ai/claude-code", Tested: "2.1.358", Tier: verified,
	ReadOnly: claudeReadOnly, LoginHint: "run `claude auth login`, or set ANTHROPIC_API_KEY",
	SessionCapture: Streaming, CostReported: true, ModelReported: true,
	Launch:    launchClaude,
	NewParser: func() Parser { return &claudeParser{stream: stream{transcribe: transcriber(claudeEvents)}} },
	LoginArgs: []string{"auth", "status"},
	LoggedIn: func(_ int, output string, _ []string) *bool {
		if state := value(output[max(strings.Index(output, "{"), 0):]).get("loggedIn"); state.isTrue() || string(state) == "false" {
			return new(state.isTrue())
		}
		return nil
	},
	StateDirs: func(env []string) []string {
		return absolute(envDir(env, "CLAUDE_CONFIG_DIR", ".claude"),
			filepath.Join(envDir(env, "XDG_CACHE_HOME", ".cache"), "claude-cli-nodejs"))
	},
	Transcribe: transcriber(claudeEvents),
	Pieces:     pieces(claudePiece),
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
	if name := "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"; getenv(r.Env, name) == "" {
		l.Env = append(l.Env, name+"=1")
	}
	// This variable beats the flag.
	if name := "CLAUDE_CODE_EFFORT_LEVEL"; r.Effort != "" && getenv(r.Env, name) != "" {
		l.Env = append(l.Env, name+"="+r.Effort)
	}
	return l, nil
}

type claudeParser struct {
	stream
	// Said is the main agent's latest message, and Final the last result's text.
	Said  reply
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
	Raw                json.RawMessage `json:",omitempty"`
	// Interrupted means that a call was broken off before its usage came.
	Background, Interrupted bool
}

func (p *claudeParser) Line(line []byte) {
	event, kind := record(line)
	switch string(kind) {
	case "assistant":
		p.assistant(event)
	case "user":
		if len(event) < recentBytes && bytes.Contains(event, []byte(`"Output token limit hit`)) && event.get("isSynthetic").isTrue() {
			p.Joining = true
		}
	case "system":
		p.system(event)
	case "result":
		if !json.Valid(event) {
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
	var id, model, content, code, parent value
	var used tally
	c := cursor{b: event}
	for key := range c.members {
		switch string(key) {
		case "message":
			for key := range c.members {
				switch string(key) {
				case "id":
					id = c.take()
				case "model":
					model = c.take()
				case "content":
					content = c.take()
				case "usage":
					used = claudeTokens(&c)
				}
			}
		case "error":
			code = c.take()
		case "parent_tool_use_id":
			parent = c.take()
		case "session_id":
			setName(&p.Session, c.take())
		}
	}
	if c.cut {
		return
	}
	if code.isString() {
		if !parent.isString() {
			p.Fault = newFault(contentText(content), code.text(), event.get("api_error_status").count())
		}
		return
	}
	p.working()
	p.show(event)
	p.Final = ""
	newCall := len(id) == 0 || !bytes.Equal(id, p.Call)
	if newCall {
		p.Call = append(p.Call[:0], id[:min(len(id), maxNameLen)]...)
		p.Pending.add(used)
	}
	if parent.isString() || model.is("<synthetic>") {
		return
	}
	setName(&p.Model, model)
	if newCall {
		p.Said.Closed, p.Continued, p.Joining = !p.Joining, p.Joining && !p.Said.Closed, false
	}
	c = cursor{b: content}
	for range c.elements {
		for key := range c.members {
			if string(key) == "text" {
				p.Said.add(c.take(), "")
			}
		}
	}
}

// claudeTokens reads either spelling of a usage object.
func claudeTokens(c *cursor) (t tally) {
	for key := range c.members {
		switch string(key) {
		case "input_tokens", "inputTokens":
			t.Fresh, t.Known = c.take().count(), true
		case "cache_read_input_tokens", "cacheReadInputTokens":
			t.Read = c.take().count()
		case "cache_creation_input_tokens", "cacheCreationInputTokens":
			t.Write = c.take().count()
		case "output_tokens", "outputTokens":
			t.Output, t.Known = c.take().count(), true
		case "output_tokens_details":
			t.Reasoning = c.take().get("thinking_tokens").count()
		case "thinkingTokens":
			t.Reasoning = c.take().count()
		case "costUSD":
			t.price(c.take())
		}
	}
	return t
}

func claudeModelTokens(perModel value) (sum tally) {
	c := cursor{b: perModel}
	for range c.members {
		sum.add(claudeTokens(&c))
	}
	return sum
}

func (p *claudeParser) system(event value) {
	switch string(event.get("subtype").word()) {
	case "init":
		p.working()
		setName(&p.Session, event.get("session_id"))
		setName(&p.Model, event.get("model"))
	case "api_retry":
		f := newFault(claudeRetry(event), event.get("error").text(), event.get("error_status").count())
		if f.Status == 0 && f.classify() == contracts.FailOther {
			f.Kind = contracts.FailNetwork
		}
		p.retry(f.Text, f)
	case "model_fallback":
		p.note(cmp.Or(event.get("content").text(), "the CLI fell back to another model"))
	case "background_tasks_changed":
		p.Background = bytes.ContainsRune(event.get("tasks"), '{')
	}
}

func claudeRetry(event value) string {
	cause := event.get("error").text()
	if status := event.get("error_status").count(); status > 0 {
		cause = fmt.Sprintf("HTTP %d %s", status, cause)
	}
	return fmt.Sprintf("retry %d of %d after %s", event.get("attempt").count(), event.get("max_retries").count(), cause)
}

func (p *claudeParser) result(event value) {
	setName(&p.Session, event.get("session_id"))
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
	if p.Final = ""; !p.Continued && (outcome == contracts.Successful || p.Said.Text.Total == 0 && !event.get("terminal_reason").is("api_error")) {
		p.Final = event.get("result").text()
	}
	// The model ended with no text, so what it said earlier was only a remark,
	// unless it reported there: that may be a report of failure.
	if outcome == contracts.Successful && string(event.get("result")) == `""` && envelope.ReadBlock(p.Said.Text.String()) == nil {
		p.Said.Text.reset()
	}
	for denial := range event.get("permission_denials").items {
		p.note("the CLI denied a call of " + denial.get("tool_name").text())
	}
}

func (p *claudeParser) count(result value) {
	perModel, own := result.get("modelUsage"), result.get("model_usage_since_last_result")
	p.Pending, p.Interrupted = tally{}, p.Interrupted || result.get("terminal_reason").is("aborted_streaming")
	if own.isObject() {
		p.Own.add(claudeModelTokens(own))
		p.Own.add(tally{Known: true, Priced: p.Own.total() == 0})
	}
	p.Main.add(claudeTokens(&cursor{b: result.get("usage")}))
	p.Running = claudeModelTokens(perModel)
	p.Running.price(result.get("total_cost_usd"))
	p.Raw = rawUsage(result.get("usage"))
	for name, use := range perModel.fields {
		if p.Model == "" {
			p.Model = oneLine(string(name), maxNameLen)
		}
		if use.get("costBasis").is("unknown") {
			p.note("the cost is a guess: the CLI has no price for " + string(name))
		}
	}
}

func claudeOutcome(result value) (contracts.Status, fault) {
	subtype, reason, stop := result.get("subtype").text(), result.get("terminal_reason").text(), result.get("stop_reason")
	var errs []string
	for e := range result.get("errors").items {
		errs = append(errs, e.text())
	}
	text := cmp.Or(strings.Join(errs, "; "), result.get("result").text())
	f := newFault(text, cmp.Or(reason, subtype), result.get("api_error_status").count())
	switch isError := result.get("is_error"); {
	case subtype == "error_max_budget_usd":
		f.Kind, f.Cap = contracts.FailQuota, true
		return contracts.Abandoned, f
	case subtype == "error_max_turns" || reason == "max_turns":
		f.Kind = contracts.FailOther
		return contracts.Abandoned, f
	case strings.HasPrefix(reason, "aborted"):
		return contracts.Abandoned, stopped("the CLI was interrupted (" + reason + ")")
	case isError.isTrue() || subtype != "success" && subtype != "":
		return contracts.Failed, f
	case subtype == "" && string(isError) != "false" && !result.get("result").isString():
		return "", fault{}
	case stop.is("max_tokens") || stop.is("model_context_window_exceeded"):
		return contracts.Abandoned, stopped(lengthStop)
	case stop.is("refusal"):
		return contracts.Failed, stopped("the model refused: " + text)
	case strings.Contains(reason, "hook") || strings.Contains(reason, "deferred"):
		return contracts.Abandoned, stopped("a hook stopped the agent (" + reason + ")")
	case string(result.get("num_turns")) == "0":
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
	t := p.telemetry(end)
	if strings.Contains(t.Message, "cannot be used with root") {
		t.Kind = contracts.FailUsage
		t.Message = "Claude Code refuses bypass as root (" + t.Message + "). Run as an ordinary user or use --sandbox; in a throwaway container you can set IS_SANDBOX=1 yourself"
	}
	if p.Background {
		t.Notes = append(t.Notes, "a background task of the agent's had not finished")
	}
	if p.Final == "" {
		t.Notes = append(t.Notes, p.Said.Text.notes()...)
	}
	own, exact := p.share(end)
	own.add(p.Pending)
	t.Usage, t.UsageRaw = own.usage(exact && !p.Pending.Known && !p.Interrupted), p.Raw
	if running := p.Running; running.Known || running.Priced {
		t.SessionUsage = new(running.usage(true))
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
	if d, ok := p.Running.since(end.Prior); ok && d.total() > own.total() && end.Prior.Tokens.Fidelity == contracts.Exact {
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
		content := event.get("message", "content")
		if event.get("error").isString() {
			// The result repeats it.
			return nil
		}
		for block := range content.items {
			switch block.get("type").text() {
			case "text":
				if kind == "assistant" {
					events = append(events, say(contracts.EventMessage, block.get("text").text())...)
				}
			case "thinking":
				events = append(events, say(contracts.EventThinking, block.get("thinking").text())...)
			case "tool_use":
				events = append(events, toolCall(block.get("name").text(), block.get("id"), block.get("input")))
			case "tool_result":
				events = append(events, toolResult("", block.get("tool_use_id"), !block.get("is_error").isTrue(), contentText(block.get("content"))))
			}
		}
	case "system":
		if event.get("subtype").is("api_retry") {
			return say(contracts.EventRetry, claudeRetry(event))
		}
		return say(contracts.EventText, event.get("content").text())
	case "result":
		_, f := claudeOutcome(event)
		return say(contracts.EventError, cmp.Or(f.Text, f.Code))
	}
	return events
}
