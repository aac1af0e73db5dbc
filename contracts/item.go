package contracts

import "fmt"

// Item is a piece of work in a plan: some of its tasks, with a patch and a verdict of their own.
type Item struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// Key is the same for the same work in any flow, so that a backlog can be run again.
	Key string `json:"key,omitempty"`
	// Issue is the number of the issue that it closes.
	Issue int `json:"issue,omitempty"`
}

// ItemState is where an item is.
type ItemState string

// The states of an item. The first three are under way.
const (
	ItemQueued    ItemState = "queued"
	ItemRunning   ItemState = "running"
	ItemWaiting   ItemState = "waiting"
	ItemReady     ItemState = "ready"
	ItemEmpty     ItemState = "empty"
	ItemNeedsYou  ItemState = "needs_you"
	ItemFailed    ItemState = "failed"
	ItemApplied   ItemState = "applied"
	ItemLanded    ItemState = "landed"
	ItemDiscarded ItemState = "discarded"
)

// ItemReport is one item in a flow's JSON. It describes the item's latest version.
type ItemReport struct {
	// ID is the item's name for life, and ShortID the form that people type.
	ID      string `json:"id"`
	ShortID string `json:"short_id"`
	Item
	State ItemState `json:"state"`
	// Ended is false while any of its tasks may still run. Accepted work passed its checks, its proof and its reviews.
	Ended    bool `json:"ended"`
	Accepted bool `json:"accepted"`
	// Paused is true if it was stopped in a way that `flow resume` goes on from.
	Paused bool `json:"paused"`
	// Reason is a task's code for why it is not accepted, and Detail a sentence, which may also say what it waits for.
	Reason *string `json:"reason"`
	Detail *string `json:"detail"`
	// Step says in a few words what it is doing, and LiveRuns who is.
	Step         string   `json:"step"`
	LiveRuns     []string `json:"live_runs"`
	WaitingUntil Time     `json:"waiting_until"`
	Tasks        []string `json:"tasks"`
	// RunID is the attempt that left this version, whose patch is the whole of the work.
	RunID *string `json:"run_id"`
	// Attempts counts the builder's runs, and Rounds the times that the work was reviewed.
	Attempts int `json:"attempts"`
	Rounds   int `json:"rounds"`
	// Base is the commit that the patch applies to, and Branch the one that it is for.
	Base   string  `json:"base"`
	Branch *string `json:"branch"`
	// Repos has the same for the further repositories, changed or not.
	Repos   []Repo       `json:"repos,omitempty"`
	Paths   []string     `json:"paths"`
	Changes []FileChange `json:"changes"`
	Verify  []Check      `json:"verify"`
	Proof   *Proof       `json:"proof"`
	// Reviewed is true if every reviewer, of at least one, has given its findings on this version.
	Reviewed bool      `json:"reviewed"`
	Findings []Finding `json:"findings"`
	Summary  string    `json:"summary"`
	// Message is the commit message that the builder gave, and Commit what the item landed as.
	Message   *string `json:"commit_message"`
	Commit    *string `json:"commit"`
	StartedAt Time    `json:"started_at"`
	EndedAt   Time    `json:"ended_at"`
	// Warnings name what could not be done when it ended, such as releasing a space.
	Warnings []string `json:"warnings"`
}

// Finding is a problem that a reviewer saw.
type Finding struct {
	Severity string  `json:"severity"`
	File     *string `json:"file"`
	Line     *int    `json:"line"`
	Problem  string  `json:"problem"`
	Fix      *string `json:"fix"`
	// Task is the review that found it.
	Task string `json:"task"`
}

// Place is the finding's file and line, as far as it has them.
func (f Finding) Place() string {
	if f.File == nil || f.Line == nil {
		return Value(f.File)
	}
	return fmt.Sprint(*f.File, ":", *f.Line)
}

// Blocks reports whether the finding keeps work from being accepted. A severity that is not known does.
func (f Finding) Blocks() bool { return f.Severity != "low" }
