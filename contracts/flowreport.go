package contracts

import (
	"encoding/json"
)

// Attempt is one run of a task. It has no result while it is live.
type Attempt struct {
	Dispatch
	*AttemptResult
	Won bool `json:"won"`
}

// Flow is a flow's JSON: its result once it is done, and its state until then.
type Flow struct {
	Schema string  `json:"schema"`
	FlowID *string `json:"flow_id"`
	DryRun bool    `json:"dry_run"`
	State  State   `json:"state"`
	Status *Status `json:"status"`
	// StatusReason says why it is not successful, and Why what it waits for.
	StatusReason string   `json:"status_reason"`
	Why          string   `json:"why,omitempty"`
	Objective    string   `json:"objective"`
	Paths        []string `json:"paths"`
	// Changes describes the merged patch, once the flow has ended.
	Changes []FileChange `json:"changes"`
	// LeftInTree names the edits that tasks which did not complete left in a shared workspace.
	LeftInTree []string `json:"left_in_tree"`
	// Dropped names the new ignored files that went with a successful flow's spaces.
	Dropped []string `json:"dropped_ignored"`
	Tokens  Tokens   `json:"tokens"`
	// CostUSD is null unless every agent's run reported one. KnownCostUSD sums those that did.
	CostUSD      *float64     `json:"cost_usd"`
	KnownCostUSD float64      `json:"known_cost_usd"`
	Tasks        []TaskReport `json:"tasks"`
	// Items is empty for a flow whose tasks make one patch.
	Items []ItemReport `json:"items"`
	// WaitingUntil is when the first of the usage limits that hold a task up resets.
	WaitingUntil Time    `json:"waiting_until"`
	Verify       []Check `json:"verify"`
	VerifyRunID  *string `json:"verify_run_id"`
	// Proof is that of the checks on the merged result.
	Proof *Proof `json:"proof"`
	// Gates and Questions are those that await an answer.
	Gates     []Gate    `json:"gates"`
	Questions []Message `json:"questions"`
	Workspace string    `json:"workspace"`
	Applied   bool      `json:"applied"`
	Cwd       string    `json:"cwd"`
	Checkout  *string   `json:"checkout"`
	Repos     []Repo    `json:"repos,omitempty"`
	StartedAt Time      `json:"started_at"`
	EndedAt   Time      `json:"ended_at"`
	ElapsedS  float64   `json:"elapsed_s"`
	*Rehearsal
	Warnings []string `json:"warnings"`
}

// Rehearsed is the state of a dry run.
const Rehearsed State = "rehearsed"

// Rehearsal is what a dry run adds. Waves are the tasks that would start together.
type Rehearsal struct {
	Order       []string   `json:"order"`
	Waves       [][]string `json:"waves"`
	MissingCLIs []string   `json:"missing_clis"`
	Note        string     `json:"note"`
}

// TaskReport is one task in a flow's JSON. Detail is Reason as a sentence.
type TaskReport struct {
	Name      string          `json:"name"`
	State     TaskState       `json:"state"`
	Reason    *string         `json:"reason"`
	Detail    *string         `json:"detail"`
	Skipped   bool            `json:"skipped"`
	Needs     []string        `json:"needs"`
	Harnesses []string        `json:"harnesses"`
	RunID     *string         `json:"run_id"`
	Attempts  []Attempt       `json:"attempts"`
	Paths     []string        `json:"paths"`
	Output    json.RawMessage `json:"output"`
	// WaitingUntil is set while a usage limit holds it up.
	WaitingUntil Time `json:"waiting_until"`
	// Agents are those of Harnesses, for the roster.
	Agents []Agent `json:"-"`
}

// WinnersProof returns the proof of the attempt on which the task completed, or nil.
func (t TaskReport) WinnersProof() *Proof {
	for _, a := range t.Attempts {
		if a.Won {
			return Value(a.AttemptResult).Proof
		}
	}
	return nil
}

// FlowStarted is what `flow start`, `new`, `resume` and `retry` print.
type FlowStarted struct {
	FlowID   string   `json:"flow_id"`
	State    State    `json:"state"`
	FlowDir  string   `json:"flow_dir"`
	Warnings []string `json:"warnings,omitempty"`
	// Feedback is set by `work --from-pr`.
	Feedback *Feedback `json:"feedback,omitempty"`
}
