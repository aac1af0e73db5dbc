package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// stream is one CLI's way to report a turn.
type stream interface {
	begin()
	// message returns the number of bytes that it printed.
	message(text string) int
	call(command string)
	returned(command, output string, ok bool)
	completed(answer string, tokens int, cost float64)
	failed(message string)
}

func newStream(args []string) stream {
	value := func(flag, otherwise string) string {
		if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
			return args[i+1]
		}
		return otherwise
	}
	var id [16]byte
	must(rand.Read(id[:]))
	session := fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
	if len(args) > 0 && args[0] == "exec" {
		return &codex{thread: value("resume", session)}
	}
	return &claude{session: value("--resume", session), model: value("--model", "stand-in")}
}

// emit prints one event, with each string argument as a JSON string.
func emit(format string, args ...any) int {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = must(json.Marshal(text))
		}
	}
	return must(fmt.Printf(format+"\n", args...))
}

type claude struct {
	session, model string
	calls          int
}

func (c *claude) begin() {
	emit(`{"type":"system","subtype":"init","session_id":%s,"model":%s}`, c.session, c.model)
}

func (c *claude) message(text string) int {
	c.calls++
	return emit(`{"type":"assistant","message":{"id":"msg_%d","model":%s,"content":[{"type":"text","text":%s}]},"session_id":%s}`,
		c.calls, c.model, text, c.session)
}

func (c *claude) call(command string) {
	c.calls++
	emit(`{"type":"assistant","message":{"id":"msg_%d","model":%s,"content":[{"type":"tool_use","id":"call_%d","name":"Bash","input":{"command":%s}}]},"session_id":%s}`,
		c.calls, c.model, c.calls, command, c.session)
}

func (c *claude) returned(_, output string, ok bool) {
	emit(`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"call_%d","content":%s,"is_error":%t}]},"session_id":%s}`,
		c.calls, output, !ok, c.session)
}

func (c *claude) completed(answer string, tokens int, cost float64) {
	emit(`{"type":"result","subtype":"success","is_error":false,"num_turns":1,"result":%s,"session_id":%s,"total_cost_usd":%[3]g,`+
		`"usage":{"input_tokens":%[4]d,"output_tokens":%[5]d},`+
		`"model_usage_since_last_result":{%[6]s:{"inputTokens":%[4]d,"outputTokens":%[5]d,"costUSD":%[3]g}}}`,
		answer, c.session, cost, tokens, tokens/10, c.model)
}

func (c *claude) failed(message string) {
	emit(`{"type":"result","subtype":"success","is_error":true,"terminal_reason":"api_error","result":%s,"session_id":%s}`, message, c.session)
}

type codex struct {
	thread string
	items  int
}

func (c *codex) begin() {
	emit(`{"type":"thread.started","thread_id":%s}`, c.thread)
	emit(`{"type":"turn.started"}`)
}

func (c *codex) message(text string) int {
	c.items++
	return emit(`{"type":"item.completed","item":{"id":"item_%d","type":"agent_message","text":%s}}`, c.items, text)
}

func (c *codex) call(command string) {
	c.items++
	emit(`{"type":"item.started","item":{"id":"item_%d","type":"command_execution","command":%s,"status":"in_progress"}}`, c.items, command)
}

func (c *codex) returned(command, output string, ok bool) {
	status := "failed"
	if ok {
		status = "completed"
	}
	emit(`{"type":"item.completed","item":{"id":"item_%d","type":"command_execution","command":%s,"aggregated_output":%s,"status":%s}}`,
		c.items, command, output, status)
}

// completed reports the whole thread's tokens, which it keeps where Codex keeps
// its sessions.
func (c *codex) completed(_ string, tokens int, _ float64) {
	dir := filepath.Join(os.Getenv("HOME"), ".codex", "stand-in")
	if text, err := os.ReadFile(filepath.Join(dir, c.thread)); err == nil {
		tokens += must(strconv.Atoi(string(text)))
	}
	if os.MkdirAll(dir, 0o700) == nil {
		_ = os.WriteFile(filepath.Join(dir, c.thread), []byte(strconv.Itoa(tokens)), 0o600) // Only a resume misses it.
	}
	emit(`{"type":"turn.completed","usage":{"input_tokens":%d,"cached_input_tokens":0,"output_tokens":%d}}`, tokens, tokens/10)
}

func (c *codex) failed(message string) {
	emit(`{"type":"turn.failed","error":{"message":%s}}`, message)
}
