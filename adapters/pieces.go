package adapters

import (
	"bytes"

	"delegate/journal/logs"
)

// An eventPiece is a logs.Piece with its text still in the event.
type eventPiece struct {
	speaker, part, text value
	ends                bool
}

// pieces makes a Harness.Pieces from a reader of one CLI's records.
func pieces(read func(event value, kind []byte) eventPiece) logs.Pieces {
	return func(line []byte) logs.Piece {
		event, kind := record(bytes.TrimRight(line, "\r\n"))
		p := read(event, kind)
		piece := logs.Piece{Speaker: string(p.speaker.word()), Part: string(p.part), Ends: p.ends}
		if text := p.text.word(); len(text) > 0 {
			// A value is a slice of its line, unless escape sequences had to be taken out.
			if piece.Start = cap(line) - cap(text); bytes.IndexByte(line, 0x1b) >= 0 {
				piece.Start = max(0, bytes.LastIndex(line, text))
			}
			piece.End = piece.Start + len(text)
		}
		return piece
	}
}

// Claude Code streams pieces only with --include-partial-messages.
func claudePiece(event value, kind []byte) eventPiece {
	switch string(kind) {
	case "stream_event":
		p := eventPiece{speaker: event.get("parent_tool_use_id"), part: event.get("event", "index")}
		for key, v := range event.get("event", "delta").fields {
			if string(key) == "text" || string(key) == "thinking" || string(key) == "partial_json" {
				p.text = v
			}
		}
		return p
	case "assistant", "result":
		return eventPiece{speaker: event.get("parent_tool_use_id"), ends: true}
	}
	return eventPiece{}
}

func geminiPiece(event value, kind []byte) eventPiece {
	switch string(kind) {
	case "message":
		if event.get("role").is("assistant") {
			return eventPiece{text: event.get("content")}
		}
	case "tool_use", "tool_result", "result":
		return eventPiece{ends: true}
	}
	return eventPiece{}
}

func copilotPiece(event value, kind []byte) eventPiece {
	of := func(id, text string) eventPiece {
		return eventPiece{speaker: event.get("agentId"), part: event.get("data", id), text: event.get("data", text)}
	}
	switch string(kind) {
	case "assistant.message_delta":
		return of("messageId", "deltaContent")
	case "assistant.reasoning_delta":
		return of("reasoningId", "deltaContent")
	case "assistant.tool_call_delta":
		return of("toolCallId", "inputDelta")
	case "tool.execution_partial_result":
		return of("toolCallId", "partialOutput")
	case "assistant.message", "assistant.turn_end", "assistant.turn_retry", "tool.execution_complete", "result":
		return eventPiece{speaker: event.get("agentId"), ends: true}
	}
	return eventPiece{}
}

func piPiece(event value, kind []byte) eventPiece {
	if string(kind) != "message_update" {
		return eventPiece{ends: string(kind) == "message_end"}
	}
	update := event.get("assistantMessageEvent")
	return eventPiece{part: update.get("contentIndex"), text: update.get("delta")}
}
