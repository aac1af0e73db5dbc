package contracts

// EventKind says what an Event shows.
type EventKind string

// The kinds of event.
const (
	// EventMessage is a whole message from the agent.
	EventMessage EventKind = "message"
	// EventDelta is a piece of a message, from a CLI that never prints it whole.
	EventDelta    EventKind = "delta"
	EventThinking EventKind = "thinking"
	// EventTool and EventEdit are calls; an edit is one that changes files.
	EventTool EventKind = "tool"
	EventEdit EventKind = "edit"
	// EventToolResult ends the call with the same CallID.
	EventToolResult EventKind = "tool_result"
	EventRetry      EventKind = "retry"
	EventError      EventKind = "error"
	// EventText is anything else worth reading: a banner, a notice, a command's output.
	EventText EventKind = "text"
)

// Event is one step of a transcript, in the same form for every CLI. Its
// strings are the agent's own and may hold control sequences.
type Event struct {
	Kind EventKind `json:"kind"`
	// Text is, for a call, its main argument, such as the command.
	Text   string `json:"text,omitempty"`
	Tool   string `json:"tool,omitempty"`
	CallID string `json:"call_id,omitempty"`
	// OK is set on a tool result.
	OK    *bool    `json:"ok,omitempty"`
	Paths []string `json:"paths,omitempty"`
}
