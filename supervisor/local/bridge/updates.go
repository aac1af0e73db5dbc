package bridge

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"delegate/adapters/acp"
	"delegate/adapters/stream"
)

// maxThought and maxTools bound what is held for an agent that never finishes either.
const (
	maxThought = 1 << 20
	maxTools   = 1024
)

// updates turns the agent's updates into records that can each be read alone.
type updates struct {
	out     *json.Encoder
	printed time.Time
	// thought gathers pieces, so that the redactor sees a secret in them whole.
	thought strings.Builder
	// tools holds the calls that have not ended. Each is described bit by bit, in any order.
	tools map[string]*tool
}

type tool struct {
	id, kind, title, argument, output string
	paths                             []string
	announced                         bool
}

func (t *tool) text() string { return cmp.Or(t.argument, t.title, t.kind, "a tool") }

// print writes a record, after the thought that led to it.
func (u *updates) print(r acp.Record) {
	u.endThought()
	u.write(r)
}

func (u *updates) write(r acp.Record) {
	_ = u.out.Encode(r) // A stream that lacks its end is never taken for a success.
	u.printed = time.Now()
}

func (u *updates) endThought() {
	if u.thought.Len() > 0 {
		u.write(acp.Record{Type: acp.Thought, Text: u.thought.String()})
		u.thought.Reset()
	}
}

// showLife keeps updates that print nothing from passing for silence.
func (u *updates) showLife() {
	if time.Since(u.printed) > 250*time.Millisecond {
		u.write(acp.Record{Type: acp.Busy})
	}
}

func (u *updates) take(update stream.Value) {
	text := update.Get("content.text").Str
	switch update.Get("sessionUpdate").Str {
	case "agent_message_chunk":
		if text != "" {
			u.print(acp.Record{Type: acp.Text, ID: update.Get("messageId").Str, Text: text})
		}
		if usage := stream.RawUsage(update.Get("_meta.usage")); usage != nil {
			u.print(acp.Record{Type: acp.Spent, Usage: usage})
		}
	case "agent_thought_chunk":
		u.thought.WriteString(text)
		if u.thought.Len() > maxThought {
			u.endThought()
		}
	case "tool_call", "tool_call_update":
		u.takeTool(update)
	case "usage_update":
		// Its count of tokens is how full the context is, not what was spent.
		if amount := update.Get("cost.amount"); stream.IsNumber(amount) && update.Get("cost.currency").Str == "USD" {
			u.print(acp.Record{Type: acp.Spent, Cost: &amount.Num})
		}
	}
	u.showLife()
}

func (u *updates) takeTool(update stream.Value) {
	t := u.track(update)
	status := update.Get("status").Str
	over := status == "completed" || status == "failed"
	// A pending call may not have its arguments yet.
	if over || status == "in_progress" || t.argument != "" {
		u.announce(t)
	}
	if over {
		u.print(acp.Record{Type: acp.Result, ID: t.id, OK: status == "completed", Text: t.output})
		delete(u.tools, t.id)
	}
}

// track adds what an update says to what is known of its call.
func (u *updates) track(update stream.Value) *tool {
	id := update.Get("toolCallId").Str
	t := u.tools[id]
	if t == nil {
		t = &tool{id: id}
		if id != "" && len(u.tools) < maxTools {
			u.tools[id] = t
		}
	}
	t.kind = cmp.Or(update.Get("kind").Str, t.kind)
	t.title = cmp.Or(update.Get("title").Str, t.title)
	t.argument = cmp.Or(stream.FirstText(update.Get("rawInput"), "command", "pattern", "query", "url"), t.argument)
	var output []string
	for item := range stream.Items(update.Get("content")) {
		output = append(output, item.Get("content.text").Str)
		t.addPath(item.Get("path").Str)
	}
	t.output = cmp.Or(strings.TrimSpace(strings.Join(output, "\n")), t.output)
	for location := range stream.Items(update.Get("locations")) {
		t.addPath(location.Get("path").Str)
	}
	return t
}

func (t *tool) addPath(path string) {
	if path != "" && !slices.Contains(t.paths, path) {
		t.paths = append(t.paths, path)
	}
}

func (u *updates) announce(t *tool) {
	if !t.announced {
		t.announced = true
		u.print(acp.Record{Type: acp.Tool, ID: t.id, Kind: cmp.Or(t.kind, "other"), Paths: t.paths, Text: t.text()})
	}
}
