package printed

import "delegate/contracts"

// TodoGroup is a part of `todo`.
type TodoGroup string

// The groups, in the order in which they are shown.
const (
	TodoNeedsYou TodoGroup = "needs_you"
	TodoReady    TodoGroup = "ready"
	TodoUnderWay TodoGroup = "under_way"
)

// Todo is what `todo --json` prints. Rows go by group, and within one oldest first.
type Todo struct {
	Rows []TodoRow `json:"rows"`
	// Finished counts the runs and flows of the last day that went well and left nothing to land.
	Finished int `json:"finished"`
}

// TodoRow is one piece of work: an item, a flow without items, or the runs of one space or one session.
type TodoRow struct {
	ID      string              `json:"id"`
	ShortID string              `json:"short_id"`
	Group   TodoGroup           `json:"group"`
	State   contracts.ItemState `json:"state"`
	Title   string              `json:"title"`
	// Ended is set once nothing of it runs, and Landable if it then has a patch that is not in the user's tree.
	Ended    bool `json:"ended"`
	Landable bool `json:"landable"`
	Accepted bool `json:"accepted"`
	Files    int  `json:"files"`
	Added    int  `json:"added"`
	Removed  int  `json:"removed"`
	// Evidence is a few words, Detail a sentence on why it needs a person or waits, and Next a command.
	Evidence     string         `json:"evidence"`
	Detail       *string        `json:"detail"`
	Next         string         `json:"next"`
	Checkout     *string        `json:"checkout"`
	StartedAt    contracts.Time `json:"started_at"`
	WaitingUntil contracts.Time `json:"waiting_until"`
	// Repos has its repositories beside the one at Checkout.
	Repos []contracts.Repo `json:"repos,omitempty"`
	// PullRequest is set once `land --pr` has opened one. Work whose latest version is in it is not Landable.
	PullRequest *contracts.PullRequest `json:"pull_request,omitempty"`
	// Questions and Gates are those of its tasks that are open.
	Questions []contracts.Message `json:"-"`
	Gates     []contracts.Gate    `json:"-"`
}

// Discarded is one element of `discard --json`.
type Discarded struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Stopped is true if it was still going, and HasPatch if it leaves a patch that is not in the user's tree.
	Stopped  bool     `json:"stopped"`
	HasPatch bool     `json:"has_patch"`
	Warnings []string `json:"warnings"`
}

// Visited is what `shell --json` prints once the shell has ended.
type Visited struct {
	ID    string   `json:"id"`
	Path  string   `json:"path"`
	Edits []string `json:"edits"`
	// Joined is true if the edits are now being checked as part of the work.
	Joined   bool     `json:"joined"`
	Warnings []string `json:"warnings"`
}

// Reviewable reports whether `review` shows it.
func (r TodoRow) Reviewable() bool { return r.Landable || r.Next == "delegate review "+r.ShortID }
