// Package acp reads what the bridge prints about an agent that speaks the Agent
// Client Protocol, and lists the agents that are known to speak it.
package acp

import (
	"encoding/json"
	"slices"

	"delegate/adapters/stream"
	"delegate/contracts"
)

// Version is that of the records, which a run's stdout.log keeps.
const Version = 1

// A Record is one line of the bridge's stdout. Nothing that the agent prints gets
// there in any other form, so it cannot forge one.
type Record struct {
	Type    string `json:"type"`
	Version int    `json:"version,omitempty"`
	ID      string `json:"id,omitempty"`
	Name    string `json:"name,omitempty"`
	// Kind is the protocol's kind of a tool, or a failure's kind where that is certain.
	Kind  string          `json:"kind,omitempty"`
	Code  int64           `json:"code,omitempty"`
	OK    bool            `json:"ok,omitempty"`
	Paths []string        `json:"paths,omitempty"`
	Cost  *float64        `json:"cost_usd,omitempty"`
	Usage json.RawMessage `json:"usage,omitempty"`
	Text  string          `json:"text,omitempty"`
}

// The types of Record, each with the fields that it uses.
const (
	Started = "started" // Version; the agent's Name, and its version as Text
	Session = "session" // ID; OK if it was resumed
	Model   = "model"   // Name, once the agent has accepted it
	Text    = "text"    // a piece of a message; the message's ID, if it has one
	Thought = "thought" // Text, whole
	Tool    = "tool"    // ID, Kind, Paths, Text
	Result  = "result"  // ID, OK, Text
	Refused = "refused" // Text: what the agent was not allowed to do
	Spent   = "spent"   // the Usage of one model call, or the session's Cost so far
	Busy    = "busy"    // a sign of life, for --idle-timeout
	Noise   = "noise"   // Text: a line that was not of the protocol
	Ended   = "ended"   // the stop reason as Name; Usage
	Error   = "error"   // Text, Code, Kind
	Died    = "died"    // Text: how the agent ended before its reply
)

// Events gives the transcript's events for a record.
func Events(record stream.Value, kind string) []contracts.Event {
	text := record.Get("text").Str
	switch kind {
	case Text:
		return stream.Say(contracts.EventDelta, text)
	case Thought:
		return stream.Say(contracts.EventThinking, text)
	case Tool:
		return []contracts.Event{toolEvent(record)}
	case Result:
		return []contracts.Event{stream.ToolResult("", record.Get("id"), stream.IsTrue(record.Get("ok")), text)}
	case Refused:
		return stream.Say(contracts.EventText, "permission refused: "+text)
	case Noise:
		return stream.Say(contracts.EventText, text)
	case Error, Died:
		return stream.Say(contracts.EventError, text)
	}
	return nil
}

func toolEvent(record stream.Value) contracts.Event {
	e := contracts.Event{Kind: contracts.EventTool, Tool: record.Get("kind").Str, CallID: record.Get("id").Str}
	if slices.Contains([]string{"edit", "delete", "move"}, e.Tool) {
		for path := range stream.Items(record.Get("paths")) {
			e.Kind, e.Paths = contracts.EventEdit, append(e.Paths, path.Str)
		}
	}
	if e.Kind == contracts.EventTool {
		e.Text = record.Get("text").Str
	}
	return e
}

// Piece finds a piece of a message, for the redactor.
func Piece(record stream.Value, kind string) stream.Piece {
	if kind == Text {
		return stream.Piece{Text: record.Get("text")}
	}
	return stream.Piece{Ends: kind == Tool || kind == Ended || kind == Error || kind == Died}
}
