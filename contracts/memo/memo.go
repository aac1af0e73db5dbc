// Package memo has the lines of a memory, which contracts/memory.md describes.
package memo

import "delegate/contracts"

// Format versions each line of a memory's journals.
const Format = "delegate-task.memory.v1"

// Verdict is what became of the work that an entry tells of.
type Verdict string

// The verdicts. Pending work belongs to a flow that has yet to judge it.
const (
	Accepted    Verdict = "accepted"
	NotAccepted Verdict = "not_accepted"
	Pending     Verdict = "pending"
)

// Line is what every line of a memory has. A later line replaces an earlier one with its id.
type Line struct {
	Format string         `json:"format"`
	ID     string         `json:"id"`
	T      contracts.Time `json:"t"`
}

// Common lets code that is generic over a memory's lines reach these fields.
func (l Line) Common() Line { return l }

// Note is a pinned note.
type Note struct {
	Line
	Text string `json:"text"`
	// By is the run from inside which it was pinned.
	By string `json:"by,omitempty"`
}

// Entry is what is remembered of a run, a flow's task or an item. Its id is that of the first attempt.
type Entry struct {
	Line
	// Work is the id of the run, the flow or the item, and Follows that of a run which it resumed.
	Work      string   `json:"work"`
	Follows   string   `json:"follows,omitempty"`
	Harness   string   `json:"harness"`
	Task      string   `json:"task"`
	Verdict   Verdict  `json:"verdict"`
	Reason    string   `json:"reason,omitempty"`
	Discarded bool     `json:"discarded"`
	Paths     []string `json:"paths"`
	// MorePaths counts those that Paths leaves out.
	MorePaths   int      `json:"more_paths,omitempty"`
	FailedCheck string   `json:"failed_check,omitempty"`
	Summary     string   `json:"summary"`
	Lessons     []string `json:"lessons"`
}

// Standing is the verdict in words. That work was discarded says more than that it passed.
func (e Entry) Standing() string {
	switch {
	case e.Discarded:
		return "discarded"
	case e.Verdict == NotAccepted:
		return "not accepted"
	}
	return string(e.Verdict)
}
