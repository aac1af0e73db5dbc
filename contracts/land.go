package contracts

import "slices"

// LandingSchema versions the record of a piece of work's last landing.
const LandingSchema = "delegate-task.landing.v1"

// Landing is what became of a piece of work when it was last to land.
type Landing struct {
	Schema  string `json:"schema"`
	ID      string `json:"id"`
	ShortID string `json:"short_id"`
	// Version names the state of the work that this is about.
	Version string `json:"version"`
	Branch  string `json:"branch"`
	// Commit is what it landed as, or the tip that was found to hold it. Exactly one of Commit and LeftOut is null.
	Commit  *string  `json:"commit"`
	LeftOut *LeftOut `json:"left_out"`
	Subject string   `json:"subject"`
	// Already is true if this command found the work on the branch, and made no commit.
	Already bool `json:"already"`
	// Verify has the checks that ran on its commit. It is empty if there are none, or if Batched: then only a later commit was checked.
	Verify  []Check `json:"verify"`
	Batched bool    `json:"batched"`
	// Fixes counts the times that the command sent it back, and SentBack is true until what came of that has been tried.
	Fixes    int  `json:"fixes"`
	SentBack bool `json:"sent_back"`
	At       Time `json:"at"`
	// PR is true under --pr. Commit is then in PullRequest, if there is one, and Branch is what that is for.
	PR          bool         `json:"pr,omitempty"`
	PullRequest *PullRequest `json:"pull_request,omitempty"`
	// Repos is set for work in several repositories, and Branch and Commit are then those of the first that it changed.
	// For a piece that is left out it has only those in which it has landed, which as a rule is none.
	Repos []LandedRepo `json:"repos,omitempty"`
}

// LandedRepo is a piece's outcome in one of its repositories.
type LandedRepo struct {
	Prefix string `json:"prefix"`
	Branch string `json:"branch"`
	// Commit holds the work if that Changed the repository, and otherwise is what lay beside it in the checks.
	Commit  string `json:"commit"`
	Changed bool   `json:"changed"`
}

// Commits returns the commits that hold the work, one for each repository.
func (l Landing) Commits() []LandedRepo {
	if (len(l.Repos) == 0 || l.PR) && l.Commit != nil {
		return []LandedRepo{{Branch: l.Branch, Commit: *l.Commit, Changed: true}}
	}
	return slices.DeleteFunc(slices.Clone(l.Repos), func(r LandedRepo) bool { return !r.Changed })
}

// LeftOut is why a piece did not land. As an error it ends that piece's landing, and no other's.
type LeftOut struct {
	Reason string   `json:"reason"`
	Detail string   `json:"detail"`
	Paths  []string `json:"paths,omitempty"`
	// Tip is the commit that it was tried on, and Output the end of what a check or a hook printed.
	Tip    string `json:"tip,omitempty"`
	Output string `json:"output,omitempty"`
	// Tips has those of the further repositories, by prefix.
	Tips map[string]string `json:"tips,omitempty"`
	// Next is the command to type.
	Next string `json:"next,omitempty"`
}

func (l *LeftOut) Error() string { return l.Detail }

// Fixable reports whether the work's author could mend it.
func (l *LeftOut) Fixable() bool {
	return slices.Contains([]string{LandConflict, LandMarkers, LandIgnored, LandSetup, LandHook, LandCheck, LandCheckWrote}, l.Reason)
}

// The reasons of a LeftOut. land.md describes them.
const (
	LandConflict    = "conflict"
	LandMarkers     = "conflict_markers"
	LandIgnored     = "ignored_files"
	LandSetup       = "setup_failed"
	LandHook        = "hook_refused"
	LandCheck       = "check_failed"
	LandCheckWrote  = "check_changed_files"
	LandUncommitted = "needs_uncommitted"
	LandYourChanges = "your_changes"
	LandKeptMoving  = "branch_kept_moving"
	LandPartly      = "partly_landed"
	LandNotReady    = "not_ready"
	LandRefused     = "refused"
)

// Landed is what `land --json` prints.
type Landed struct {
	Pieces []Landing `json:"pieces"`
	// Passes counts the times that checks ran.
	Passes int `json:"passes"`
	// Pushed has REMOTE/BRANCH for each push, followed by " in PREFIX" for a further repository's.
	Pushed   []string `json:"pushed"`
	Warnings []string `json:"warnings"`
}
