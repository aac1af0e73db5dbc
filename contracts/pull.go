package contracts

// PullState is what a pull request waits for, or how it ended.
type PullState string

// The states of a pull request. The first that holds is the one given.
const (
	PullMerged        PullState = "merged"
	PullClosed        PullState = "closed"
	PullChecksFailing PullState = "checks_failing"
	PullChangesAsked  PullState = "changes_asked"
	PullConflicts     PullState = "conflicts"
	PullChecksPending PullState = "checks_pending"
	PullApproved      PullState = "approved"
	PullOpen          PullState = "open"
)

// PullRequest is the pull request of a piece of work, as GitHub last showed it.
type PullRequest struct {
	Number int       `json:"number"`
	URL    string    `json:"url"`
	State  PullState `json:"state"`
	SeenAt Time      `json:"seen_at"`
	// Stale says why GitHub could not be asked just now.
	Stale string `json:"stale,omitempty"`
}

// Feedback counts the failing checks and the comments of a pull request that were sent to an agent, and what was left out.
type Feedback struct {
	Checks   int `json:"checks"`
	Comments int `json:"comments"`
	// Strangers counts the comments of people who may not write to the repository.
	Strangers int `json:"strangers"`
	// For these there was no room.
	MoreChecks   int `json:"more_checks"`
	MoreComments int `json:"more_comments"`
	LostLogs     int `json:"lost_logs"`
}
