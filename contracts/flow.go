package contracts

import "encoding/json"

// FlowFormat versions a flow's folder, and FlowSchema the JSON that is printed.
const (
	FlowFormat = "delegate-task.flow.v4"
	// ReposFlowFormat is that of a flow in several repositories, of which an earlier release would see only the first.
	ReposFlowFormat = "delegate-task.flow.v5"
	// HostsFlowFormat is that of a flow with named hosts or a choice of them, which an earlier release would hand to ssh.
	HostsFlowFormat = "delegate-task.flow.v6"
	// The earlier formats have no `again` step. The second has more options than the first, and the third a config.
	FirstFlowFormat  = "delegate-task.flow.v1"
	SecondFlowFormat = "delegate-task.flow.v2"
	ThirdFlowFormat  = "delegate-task.flow.v3"
	FlowSchema       = "delegate-task.flow-result.v1"
)

// FlowMeta is a flow's meta.json. It never changes.
type FlowMeta struct {
	Format string `json:"format"`
	FlowID string `json:"flow_id"`
	Cwd    string `json:"cwd"`
	// Checkout is empty outside a repository. Base is the commit that spaces start from.
	Checkout string `json:"checkout"`
	Base     string `json:"base,omitempty"`
	// Branch is the one that was checked out, on which its work lands.
	Branch string `json:"branch,omitempty"`
	// Repos has the same for the further repositories of its spaces.
	Repos []Repo `json:"repos,omitempty"`
	// ByHand is set for a flow that was made by `flow new`.
	ByHand      bool   `json:"by_hand"`
	CallerRunID string `json:"caller_run_id,omitempty"`
	CallerDepth int    `json:"caller_depth"`
	StartedAt   Time   `json:"started_at"`
	Plan        Plan   `json:"plan"`
}

// AllRepos returns every repository of the flow, the first one first.
func (m *FlowMeta) AllRepos() []Repo {
	return append([]Repo{{CheckoutBranch: m.Branch, Base: m.Base}}, m.Repos...)
}

// Outdated reports whether the flow was made by a release that has no `again` step.
func (m *FlowMeta) Outdated() bool {
	return m.Format != FlowFormat && m.Format != ReposFlowFormat && m.Format != HostsFlowFormat
}

// FlowStep names what a line of a flow's journal records.
type FlowStep string

// The steps. A flow names its supervisor just as a run does.
const (
	FlowCreated    FlowStep = "created"
	FlowSupervised FlowStep = "supervisor_started"
	TaskAdded      FlowStep = "task_added"
	Dispatched     FlowStep = "dispatched"
	Refused        FlowStep = "refused"
	Voided         FlowStep = "voided"
	Stopping       FlowStep = "stopping"
	Recorded       FlowStep = "settled"
	Decided        FlowStep = "marked"
	Reopened       FlowStep = "reopened"
	DoAgain        FlowStep = "again"
	LoginChanged   FlowStep = "login_changed"
	TimeUp         FlowStep = "time_up"
	TaskReleased   FlowStep = "task_released"
	ItemEnded      FlowStep = "item_ended"
	ItemReleased   FlowStep = "item_released"
	ItemTaken      FlowStep = "item_taken"
	GateOpened     FlowStep = "gate_opened"
	GateResolved   FlowStep = "gate_resolved"
	TasksReset     FlowStep = "tasks_reset"
	FlowClosed     FlowStep = "closed"
	FlowCancelled  FlowStep = "cancelled"
	FlowResumed    FlowStep = "resumed"
	FlowApplied    FlowStep = "applied"
	FlowReverted   FlowStep = "reverted"
	FlowDiscarded  FlowStep = "discarded"
	FlowEnded      FlowStep = "terminal"
)

// FlowEntry is one line of a flow's journal. Each step fills only its own fields.
type FlowEntry struct {
	T    Time     `json:"t"`
	Step FlowStep `json:"state"`
	Process
	Task     string         `json:"task,omitempty"`
	RunID    string         `json:"run_id,omitempty"`
	Tasks    []Task         `json:"tasks,omitempty"`
	Dispatch *Dispatch      `json:"dispatch,omitempty"`
	Result   *AttemptResult `json:"outcome,omitempty"`
	Decision *Decision      `json:"mark,omitempty"`
	Gate     *Gate          `json:"gate,omitempty"`
	Again    *Again         `json:"again,omitempty"`
	Item     string         `json:"item,omitempty"`
	// Taken is applied, landed or discarded, or empty after a revert. Commit is what an item landed as.
	Taken    ItemState    `json:"taken,omitempty"`
	Commit   string       `json:"commit,omitempty"`
	Status   Status       `json:"status,omitempty"`
	Detail   string       `json:"detail,omitempty"`
	Paths    []string     `json:"paths,omitzero"`
	Changes  []FileChange `json:"changes,omitzero"`
	Dropped  []string     `json:"dropped_ignored,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`
	// Shortage is set for a dispatch that was voided for want of disk space or the like.
	Shortage bool `json:"shortage,omitempty"`
}

// TaskState is where a task is.
type TaskState string

// The states of a task.
const (
	TaskPending    TaskState = "pending"
	TaskReady      TaskState = "ready"
	TaskDispatched TaskState = "dispatched"
	TaskCompleted  TaskState = "completed"
	TaskFailed     TaskState = "failed"
	TaskBlocked    TaskState = "blocked"
)

// The reasons of a task that is not going ahead. One whose run failed has that
// run's primary instead, and one that was set by hand the words that were given.
const (
	OwnershipViolation = "ownership_violation"
	OwnershipConflict  = "ownership_conflict"
	Unmeasured         = "unmeasured"
	NotAccepted        = "not_accepted"
	Dependency         = "dependency"
	CLIMissing         = "cli_missing"
	InvalidHandoff     = "invalid_handoff"
	AtGate             = "gate"
	OverBudget         = "budget"
	Cancelled          = "cancelled"
	StartRefused       = "start_refused"
	OpenFindings       = "open_findings"
	AtLimit            = "limit"
	NoLogin            = "login"
	PastUntil          = "until"
)

// Decision is the state that a task was given, and why.
type Decision struct {
	State  TaskState `json:"state"`
	Reason string    `json:"reason,omitempty"`
	Detail string    `json:"detail,omitempty"`
	// RunID is the attempt that the decision rests on.
	RunID   string `json:"run_id,omitempty"`
	Skipped bool   `json:"skipped,omitempty"`
	// Collateral is no fault of the task's own, so it is lifted with its cause.
	Collateral bool `json:"collateral,omitempty"`
	ByHand     bool `json:"by_hand,omitempty"`
	// With is the task that won an ownership conflict.
	With string `json:"with,omitempty"`
}

// Dispatch is how an attempt began.
type Dispatch struct {
	RunID   string `json:"run_id"`
	Agent   string `json:"agent,omitempty"`
	Harness string `json:"harness"`
	// Candidate counts from 1, and Fallback is how far down that list we are.
	Candidate int `json:"candidate"`
	Fallback  int `json:"fallback"`
	// RetryOf is the attempt before it. InPlace goes on in that one's space, and
	// Resumed in its session too.
	RetryOf *string `json:"retry_of"`
	InPlace bool    `json:"in_place"`
	Resumed bool    `json:"resumed"`
	Space   *string `json:"space"`
	// Host is set for an attempt on another host, where its space then is.
	Host string `json:"host,omitempty"`
	// AllowTestChanges is set if its task or its own flags let it fail the original tests.
	AllowTestChanges bool `json:"allow_test_changes,omitempty"`
	// Without names the needs that had failed when it began.
	Without []string `json:"without,omitempty"`
	// Cause is empty for a task's first attempt.
	Cause Cause `json:"cause,omitempty"`
	// Base is the commit under its space, and Repos has those of the further repositories. Inputs are the runs of its needs.
	Base   string   `json:"base,omitempty"`
	Repos  []Repo   `json:"repos,omitempty"`
	Inputs []string `json:"inputs,omitempty"`
	// Carried names the patch, in the flow's folder, with which its space was made and which counts as its own work.
	Carried string `json:"carried,omitempty"`
	// Conflicts are the paths in which that patch has conflict markers.
	Conflicts []string `json:"conflicts,omitempty"`
}

// AttemptResult is what a flow takes from an attempt's result.
type AttemptResult struct {
	Status       Status          `json:"status"`
	Primary      Primary         `json:"primary"`
	StatusReason string          `json:"status_reason"`
	FailureKind  *FailureKind    `json:"failure_kind"`
	Summary      string          `json:"summary"`
	Output       json.RawMessage `json:"output"`
	Verify       []Check         `json:"verify"`
	Proof        *Proof          `json:"proof"`
	// Shortfall is set for a successful run that is not accepted.
	Shortfall *Shortfall `json:"shortfall,omitempty"`
	// Brought names the paths for which its patch holds more than the agent's own change.
	Brought []string `json:"brought_along,omitempty"`
	// Paths, Changes and Lines cover this attempt with those whose work it went on from.
	Paths   []string     `json:"paths"`
	Changes []FileChange `json:"changes"`
	Lines   *int         `json:"lines"`
	// Measured is false when Paths may be incomplete.
	Measured      bool `json:"measured"`
	BrokeReadOnly bool `json:"broke_read_only"`
	// Launched is false when its CLI never ran, and Resumable when it left no session.
	Launched  bool `json:"launched"`
	Resumable bool `json:"resumable"`
	// Composed says that its patch is in the flow's folder, not only in its run's.
	Composed bool `json:"composed,omitempty"`
	Usage
	DurationMS *int64 `json:"duration_ms"`
	// SpendingCap is true when a cap on the cost stopped the CLI.
	SpendingCap bool  `json:"spending_cap,omitempty"`
	ResetsAt    *Time `json:"resets_at,omitempty"`
	// Digest is the same for the same patch.
	Digest string `json:"digest,omitempty"`
	// Score is what the task's score command printed.
	Score *float64 `json:"score,omitempty"`
	// Memory names the one that it had, and Lessons are what it offered for that.
	Memory  string   `json:"memory,omitempty"`
	Lessons []string `json:"lessons,omitempty"`
	// Adopted is true of a run that had ended before the flow began.
	Adopted bool `json:"adopted,omitempty"`
}

// Gate holds a task until someone decides.
type Gate struct {
	GateID string `json:"gate_id"`
	Task   string `json:"task"`
	Question
	Resolution *string `json:"resolution"`
	Rejected   bool    `json:"rejected"`
	// Origin is "plan", "hand", or "all_failed".
	Origin string `json:"origin"`
}
