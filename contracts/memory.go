package contracts

// MemoryFormat versions each line of a memory's journals. contracts/memory.md describes them.
const MemoryFormat = "delegate-task.memory.v1"

// MemoryVerdict is what became of the work that an entry tells of.
type MemoryVerdict string

// The verdicts. Pending work belongs to a flow that has yet to judge it.
const (
	MemoryAccepted    MemoryVerdict = "accepted"
	MemoryNotAccepted MemoryVerdict = "not_accepted"
	MemoryPending     MemoryVerdict = "pending"
)

// MemoryLine is what every line of a memory has. A later line replaces an earlier one with its id.
type MemoryLine struct {
	Format string `json:"format"`
	ID     string `json:"id"`
	T      Time   `json:"t"`
}

// Line lets code that is generic over a memory's lines reach these fields.
func (l MemoryLine) Line() MemoryLine { return l }

// MemoryNote is a pinned note.
type MemoryNote struct {
	MemoryLine
	Text string `json:"text"`
	// By is the run from inside which it was pinned.
	By string `json:"by,omitempty"`
}

// MemoryEntry is what is remembered of a run, a flow's task or an item. Its id is that of the first attempt.
type MemoryEntry struct {
	MemoryLine
	// Work is the id of the run, the flow or the item, and Follows that of a run which it resumed.
	Work      string        `json:"work"`
	Follows   string        `json:"follows,omitempty"`
	Harness   string        `json:"harness"`
	Task      string        `json:"task"`
	Verdict   MemoryVerdict `json:"verdict"`
	Reason    string        `json:"reason,omitempty"`
	Discarded bool          `json:"discarded"`
	Paths     []string      `json:"paths"`
	// MorePaths counts those that Paths leaves out.
	MorePaths   int      `json:"more_paths,omitempty"`
	FailedCheck string   `json:"failed_check,omitempty"`
	Summary     string   `json:"summary"`
	Lessons     []string `json:"lessons"`
}

// Standing is the verdict in words. That work was discarded says more than that it passed.
func (e MemoryEntry) Standing() string {
	switch {
	case e.Discarded:
		return "discarded"
	case e.Verdict == MemoryNotAccepted:
		return "not accepted"
	}
	return string(e.Verdict)
}
