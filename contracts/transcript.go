package contracts

// EventGap stands in a transcript for what a log no longer holds.
const EventGap EventKind = "gap"

// LogLine is one line of `logs --json`. It is never a delta: those are joined
// into messages. A tool result has the Tool and the Paths of its call.
type LogLine struct {
	RunID string `json:"run_id"`
	// Task is set in a flow's transcript. It tells a task's attempts apart, as in "api#2".
	Task string `json:"task,omitempty"`
	Event
	// Call is, on a tool result, the start of its call's Text.
	Call string `json:"call,omitempty"`
	// Omitted counts the bytes cut from the middle of a long tool result, or the
	// records that a gap stands for.
	Omitted int64 `json:"omitted,omitempty"`
}
