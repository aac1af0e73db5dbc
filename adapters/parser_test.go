package adapters

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"delegate/adapters/stream"
	"delegate/contracts"
)

func parseText(t *testing.T, cli, stdout string) Parser {
	t.Helper()
	h, ok := Lookup(cli)
	if !ok {
		t.Fatalf("no harness %s", cli)
	}
	return parse(h, bytes.Split([]byte(stdout), []byte("\n")))
}

// Streams in the CLIs' shapes, with no field beyond those that decide the case.
func TestOutcomes(t *testing.T) {
	const (
		ok        = contracts.Successful
		failed    = contracts.Failed
		abandoned = contracts.Abandoned
	)
	for _, c := range []struct {
		name, cli, stdout string
		exit              int
		outcome           contracts.Status
		kind              contracts.FailureKind
		answer            string
	}{
		{"bare result", "claude", `{"type":"result","subtype":"success","result":"A"}`, 0, ok, "", "A"},
		{"result that says nothing", "claude", `{"type":"result"}`, 0, "", "other", ""},
		{"error under subtype success", "claude", `{"subtype":"success","is_error":true,"api_error_status":529,"terminal_reason":"api_error","result":"x","type":"result"}`, 1, failed, "server", ""},
		{"turn limit", "claude", `{"type":"result","subtype":"error_max_turns","is_error":true}`, 1, abandoned, "other", ""},
		{"own command", "claude", `{"type":"result","subtype":"success","num_turns":0,"result":""}`, 0, failed, "cli_usage", ""},
		{"interrupted", "claude", `{"type":"result","is_error":true,"terminal_reason":"aborted_tools"}`, 0, abandoned, "other", ""},
		{"stopped while retrying", "claude", `{"type":"system","subtype":"api_retry","attempt":2,"error_status":401}`, 143, "", "auth", ""},
		{"retrying with no reply", "claude", `{"type":"system","subtype":"api_retry","error_status":null,"error":"unknown"}`, 143, "", "network", ""},
		{"second turn unfinished", "claude", `{"type":"result","subtype":"success","result":"A"}
			{"type":"system","subtype":"init"}`, 0, "", "other", "A"},
		{"continued answer", "claude", `{"type":"assistant","message":{"id":"1","content":[{"text":"A"}]}}
			{"type":"user","message":{"content":[{"text":"Output token limit hit."}]},"isSynthetic":true}
			{"type":"assistant","message":{"id":"2","content":[{"text":"B"}]}}
			{"type":"result","subtype":"success","result":"B"}`, 0, ok, "", "AB"},
		{"a remark is no answer", "claude", `{"type":"assistant","message":{"content":[{"text":"Looking."}]}}
			{"type":"result","subtype":"success","result":""}`, 0, ok, "", ""},
		{"nor is a subagent's text", "claude", `{"type":"assistant","message":{"content":[{"text":"B"}]},"parent_tool_use_id":"t"}`, 1, "", "other", ""},

		{"recovered", "codex", `{"type":"error","message":"Reconnecting... 1/5 (status 500)"}
			{"type":"item.completed","item":{"type":"agent_message","text":"A"}}
			{"type":"turn.completed"}`, 0, ok, "", "A"},
		{"a quoted event is text", "codex", `{"type":"item.completed","item":{"type":"agent_message","text":"{\"type\":\"turn.completed\"}"}}`, 0, "", "other", `{"type":"turn.completed"}`},
		{"offline", "codex", `{"type":"error","message":"Reconnecting... waiting for network"}`, 1, "", "network", ""},
		{"plan used up", "codex", `{"type":"turn.failed","error":{"message":"Quota exceeded."}}`, 1, abandoned, "quota", ""},
		{"server's body", "codex", `{"type":"turn.failed","error":{"message":"{\"error\":{\"code\":\"context_length_exceeded\",\"message\":\"x\"}}"}}`, 1, failed, "context", ""},

		{"ends on a tool call", "opencode", `{"type":"text","part":{"text":"A"}}
			{"type":"step_finish","part":{"reason":"tool-calls"}}`, 0, "", "other", "A"},
		{"goes on after an overflow", "opencode", `{"type":"error","error":{"name":"ContextOverflowError"}}
			{"type":"text","part":{"synthetic":true,"text":"Go on."}}
			{"type":"text","part":{"text":"A"}}
			{"type":"step_finish","part":{"reason":"stop"}}`, 1, ok, "", "A"},
		{"only sums up after an overflow", "opencode", `{"type":"error","error":{"name":"ContextOverflowError"}}
			{"type":"text","part":{"text":"A"}}
			{"type":"step_finish","part":{"reason":"stop"}}`, 1, failed, "context", "A"},
		{"an overflow excuses no other error", "opencode", `{"type":"error","error":{"name":"ProviderAuthError"}}
			{"type":"error","error":{"name":"ContextOverflowError"}}
			{"type":"step_finish","part":{"reason":"stop"}}
			{"type":"step_finish","part":{"reason":"stop"}}`, 1, failed, "auth", ""},
		{"filtered", "opencode", `{"type":"step_finish","part":{"reason":"content-filter"}}`, 0, failed, "other", ""},

		{"loop", "gemini", `{"type":"error","severity":"warning","message":"Loop detected"}
			{"type":"result","status":"success"}`, 0, abandoned, "other", ""},
		{"error with exit 0", "gemini", `{"type":"error","severity":"error","message":"An empty response."}
			{"type":"result","status":"error"}`, 0, failed, "server", ""},
		{"status in the exit code", "gemini", `{"type":"result","status":"error","error":{"message":"x"}}`, 429 - 256, failed, "rate_limit", ""},

		{"abort with exit code 0", "copilot", `{"type":"assistant.message","data":{"content":"A"}}
			{"type":"abort"}
			{"type":"result","exitCode":0}`, 0, abandoned, "other", "A"},
		{"subagent speaks last", "copilot", `{"type":"assistant.message","data":{"content":"A"}}
			{"type":"assistant.message","data":{"content":"B"},"agentId":"s"}
			{"type":"result","exitCode":0}`, 0, ok, "", "A"},
		{"no answer", "copilot", `{"type":"result","exitCode":0}`, 0, failed, "other", ""},

		{"recovered", "pi", `{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"500: x"}}
			{"type":"message_end","message":{"role":"assistant","content":[{"text":"A"}],"stopReason":"stop"}}
			{"type":"agent_settled"}`, 0, ok, "", "A"},
		{"ends on a tool call", "pi", `{"type":"message_end","message":{"role":"assistant","stopReason":"toolUse"}}
			{"type":"agent_settled"}`, 0, abandoned, "other", ""},
		{"stopped while retrying", "pi", `{"type":"auto_retry_start","errorMessage":"429: x"}`, 143, "", "rate_limit", ""},
	} {
		p := parseText(t, c.cli, c.stdout)
		if got := p.Finish(stream.End{ExitCode: &c.exit}); got.Outcome != c.outcome || got.Kind != c.kind || p.Answer() != c.answer {
			t.Errorf("%s, %s: outcome %q, kind %q, answer %q", c.cli, c.name, got.Outcome, got.Kind, p.Answer())
		}
	}
}

func TestUsage(t *testing.T) {
	const (
		bare     = `{"type":"result","subtype":"success","total_cost_usd":0.5,"usage":{"input_tokens":4,"cache_read_input_tokens":90,"output_tokens":6},"modelUsage":{"m":{}}}`
		perTurn  = `{"type":"result","subtype":"success","model_usage_since_last_result":{"a":{"inputTokens":7,"costUSD":0.1},"b":{"outputTokens":3,"costUSD":0.2}}}` + "\n"
		call     = `{"type":"assistant","message":{"id":"1","usage":{"input_tokens":9,"output_tokens":1}}}` + "\n"
		thread   = `{"type":"turn.completed","usage":{"input_tokens":100,"cached_input_tokens":30,"output_tokens":20}}`
		subagent = `{"type":"item.completed","item":{"type":"collab_tool_call"}}` + "\n"
	)
	after := func(t stream.Tally) stream.End { return stream.End{Resume: "s", Prior: new(t.Usage(true))} }
	for _, c := range []struct {
		name, cli, stdout string
		end               stream.End
		total             int64
		fidelity          contracts.Fidelity
		cost              float64
	}{
		{"bare usage", "claude", bare, stream.End{}, 100, contracts.Exact, 0.5},
		{"running cost", "claude", bare, after(stream.Tally{Cost: 0.2, Priced: true}), 100, contracts.Exact, 0.3},
		{"running cost from an unknown start", "claude", bare, stream.End{Resume: "s"}, 100, contracts.Exact, -1},
		{"two results, two models", "claude", perTurn + perTurn, stream.End{}, 20, contracts.Exact, 0.6},
		{"killed, one call in two blocks", "claude", call + call, stream.End{}, 10, contracts.Partial, -1},
		{"resume", "codex", thread, after(stream.Tally{Fresh: 50, Output: 5, Known: true}), 65, contracts.Exact, -1},
		{"count went down", "codex", thread, after(stream.Tally{Fresh: 500, Known: true}), 120, contracts.Partial, -1},
		{"subagent", "codex", subagent + thread, stream.End{}, 120, contracts.Partial, -1},
		{"no usage", "codex", `{"type":"turn.completed","usage":null}`, stream.End{}, 0, contracts.Unavailable, -1},
		{"absurd counts", "codex", `{"type":"turn.completed","usage":{"input_tokens":-5,"output_tokens":1e30}}`, stream.End{}, 0, contracts.Exact, -1},
		{"compaction", "pi", `{"type":"compaction_end","result":{"usage":{"input":8,"output":2,"cost":{"total":1}}}}`, stream.End{}, 10, contracts.Exact, 1},
	} {
		got, cost := parseText(t, c.cli, c.stdout).Finish(c.end).Usage, -1.0
		if got.CostUSD != nil {
			cost = *got.CostUSD
		}
		if got.Tokens.Total != c.total || got.Tokens.Fidelity != c.fidelity || cost != c.cost {
			t.Errorf("%s, %s: %+v, cost %v", c.cli, c.name, got.Tokens, cost)
		}
	}
}

func TestDamagedUsageFileIsUnavailable(t *testing.T) {
	scratch := t.TempDir()
	if err := os.WriteFile(filepath.Join(scratch, copilotUsageFile), []byte(`{"modelMetrics":{"m":{"usage":{"inputTokens":12`), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := parseText(t, "copilot", "").Finish(stream.End{Scratch: scratch}).Usage.Tokens; got.Fidelity != contracts.Unavailable {
		t.Errorf("%+v", got)
	}
}

func TestRetryShowsUntilTheModelAnswers(t *testing.T) {
	p := parseText(t, "claude", `{"type":"system","subtype":"api_retry","attempt":2,"max_retries":10,"error_status":429,"error":"rate_limit"}`)
	if got := p.Progress().Retry; got != "retry 2 of 10 after HTTP 429 rate_limit" {
		t.Errorf("retry %q", got)
	}
	p.Line([]byte(`{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Bash","input":{"command":"make \u001b[31mall\n` + strings.Repeat("x", 9000) + `"}}]}}`))
	if got := p.Progress(); got.Retry != "" || !strings.HasPrefix(got.Activity, "Bash: make all x") || utf8.RuneCountInString(got.Activity) > stream.ActivityChars {
		t.Errorf("%+v", got)
	}
}

func TestMessageFromStderr(t *testing.T) {
	for _, c := range []struct {
		stderr, message string
		kind            contracts.FailureKind
	}{
		{"Warning: few colours\n\x1b[91mError: \x1b[0mSession not found\n", "Error: Session not found", "cli_usage"},
		{"Attempt 3 failed with status 503.\n    at retry (file:///x.js:1:2)\n}\n", "Attempt 3 failed with status 503.", "server"},
		{"Unknown argument: x\nUsage: gemini\n  -h, --help  Set the api key\n", "Unknown argument: x", "cli_usage"},
		{"Invalid API key\n", "authentication failed: Invalid API key", "auth"},
		{"connect ECONNREFUSED\n", "connect ECONNREFUSED", "network"},
		{"Error: 429 You exceeded your current quota\n", "Error: 429 You exceeded your current quota", "quota"},
		{"Prompt is too long\n", "Prompt is too long", "context"},
		{"The model `x` does not exist\n", "The model `x` does not exist", "model"},
		{"panic in line 401 of 429\n", "panic in line 401 of 429", "other"},
	} {
		if got := parseText(t, "gemini", "").Finish(stream.End{ExitCode: new(1), Stderr: c.stderr}); got.Message != c.message || got.Kind != c.kind {
			t.Errorf("%q gives %q, %s", c.stderr, got.Message, got.Kind)
		}
	}
	long := parseText(t, "pi", "").Finish(stream.End{ExitCode: new(1), Stderr: strings.Repeat("많은 말 x\n", 2000) + "the cause\n"}).Message
	if utf8.RuneCountInString(long) > stream.MessageChars || !strings.HasSuffix(long, "the cause") {
		t.Errorf("a long stderr gives %q", long)
	}
}

func TestExecKeepsTheEndOfStdout(t *testing.T) {
	h, _ := Lookup("exec")
	p := parseText(t, "exec", "one\n\xff")
	if got := p.Finish(stream.End{ExitCode: new(0), Stderr: "noise"}); p.Answer() != "one\n\xff\n" || got.Message != "" || got.Notes != nil {
		t.Errorf("%q, %+v", p.Answer(), got)
	}
	var all []byte
	for i, size := range []int{3 << 20, 5, 2 << 20, 9 << 20, 1 << 20, 0, 7} {
		line := bytes.Repeat([]byte{'a' + byte(i)}, size)
		p.Line(line)
		all = append(append(all, line...), '\n')
	}
	p = restored(t, h, p)
	if p.Answer() != string(all[len(all)-stream.TailBytes:]) {
		t.Error("the answer is not the end of stdout")
	}
	got := p.Finish(stream.End{ExitCode: new(2), Stderr: "FAIL: want status 401\n"})
	if len(got.Notes) != 1 || got.Outcome != "" || got.Message != "FAIL: want status 401" || got.Kind != contracts.FailOther || got.Usage.Tokens.Fidelity != contracts.Unavailable {
		t.Errorf("%+v", got)
	}
	if progress := p.Progress(); progress.Terminal || progress.Activity != "ggggggg" {
		t.Errorf("%+v", progress)
	}
}
