package contracts

import "encoding/json"

// Step names what a line of a run's journal records.
type Step string

// The steps, in the order in which a run takes them.
const (
	Created           Step = "created"
	SupervisorStarted Step = "supervisor_started"
	Queued            Step = "queued"
	Admitted          Step = "admitted"
	Overlap           Step = "overlap"
	SpaceEntered      Step = "space_entered"
	SetupFailed       Step = "setup_failed"
	GitBaseline       Step = "git_baseline"
	SpawnFailed       Step = "spawn_failed"
	ChildStarted      Step = "child_started"
	Rewound           Step = "rewound"
	Session           Step = "session"
	VersionSeen       Step = "harness_version"
	Heartbeat         Step = "heartbeat"
	OutputCapped      Step = "output_capped"
	Told              Step = "told"
	Steered           Step = "steered"
	StopRequested     Step = "stop_requested"
	ChildExited       Step = "child_exited"
	Swept             Step = "swept"
	OutputRead        Step = "output_read"
	GitAfter          Step = "git_after"
	ProofDue          Step = "proof_due"
	ChecksBegun       Step = "checks_begun"
	CommandStarted    Step = "command_started"
	Checked           Step = "checked"
	ChecksEnded       Step = "checks_ended"
	WritesCopied      Step = "writes_copied"
	Described         Step = "described"
	Scored            Step = "scored"
	Proved            Step = "proved"
	Terminal          Step = "terminal"
)

// Entry is one line of a run's journal. Each step fills only its own fields.
type Entry struct {
	T    Time `json:"t"`
	Step Step `json:"state"`
	Process
	*Baseline
	SessionID string `json:"session_id,omitempty"`
	// RunID is the other run of an overlap, or the one that a steer goes on as.
	RunID string `json:"run_id,omitempty"`
	// Detail is a sentence about the step.
	Detail string `json:"detail,omitempty"`
	// Space is the one entered, and Earlier the folders of its runs before this one.
	// For ChildStarted, Earlier is the stores of work in the tree that counts as the run's.
	Space   *Space   `json:"space,omitempty"`
	Earlier []string `json:"earlier,omitempty"`
	// Argv and Permission replace meta.json's, when the run's directory called for others.
	Argv       []string `json:"argv,omitempty"`
	Permission string   `json:"permission,omitempty"`
	// Prior is the resumed session's running total before this run.
	Prior *Usage `json:"prior,omitempty"`
	// Login and Zone are the CLI's login and time zone, which a later reader may not share.
	Login   *Login   `json:"login,omitempty"`
	Zone    string   `json:"zone,omitempty"`
	Exit    *Exit    `json:"exit,omitempty"`
	Sweep   *Sweep   `json:"sweep,omitempty"`
	Output  *Output  `json:"output,omitempty"`
	Changes *Changes `json:"changes,omitempty"`
	// Extras is what the checks in a space came to.
	Extras      *Extras      `json:"extras,omitempty"`
	Description *Description `json:"description,omitempty"`
	Proof       *Proof       `json:"proof,omitempty"`
	// Late marks a closing snapshot that the supervisor did not take.
	Late bool `json:"late,omitempty"`
	// Index counts a run's checks, or the messages of its steers, from zero.
	Index   int     `json:"index,omitempty"`
	Check   *Check  `json:"check,omitempty"`
	Status  Status  `json:"status,omitempty"`
	Primary Primary `json:"primary,omitempty"`
}

// Process identifies a process. Birth tells it from a later one with its pid.
type Process struct {
	PID   int    `json:"pid,omitempty"`
	Birth string `json:"birth,omitempty"`
}

// Opening is the part of an Entry that a run's first steps need. `start` waits for those, and the whole takes JSON long to study.
type Opening struct {
	T    Time `json:"t"`
	Step Step `json:"state"`
	Process
	SessionID string `json:"session_id,omitempty"`
}

// Exit is how a process ended: with a code, or of a signal.
type Exit struct {
	Code   *int   `json:"code"`
	Signal string `json:"signal,omitempty"`
}

// Sweep is what became of the processes that a CLI or a check left behind.
type Sweep struct {
	Stopped int `json:"stopped"`
	// Survivors could not be stopped. Kept were left by --keep-background.
	Survivors []string `json:"survivors,omitempty"`
	Kept      []string `json:"kept,omitempty"`
	// Spared and Cancelled are runs that were started from inside this one.
	Spared    []string `json:"spared,omitempty"`
	Cancelled []string `json:"cancelled,omitempty"`
}

// Output is what was read from a CLI's streams, with secrets masked.
type Output struct {
	Telemetry Telemetry   `json:"telemetry"`
	Report    *SelfReport `json:"report"`
	// Summary is the answer's last paragraph.
	Summary string `json:"summary"`
	// Unreadable says why the streams could not be read.
	Unreadable string `json:"unreadable,omitempty"`
	// Typed is the validated typed output, or TypedError why there is none.
	Typed      json.RawMessage `json:"typed,omitempty"`
	TypedError string          `json:"typed_error,omitempty"`
	Truncated  bool            `json:"truncated"`
	Dropped    int64           `json:"dropped"`
	Oversized  int64           `json:"oversized"`
	Progress   Progress        `json:"progress"`
	// Written is when the CLI last printed, however much later that was read.
	Written Time `json:"written,omitzero"`
}

// Check is the outcome of one --verify command. ExitCode is null when it timed
// out, was killed or could not start; Failure is null when it passed.
type Check struct {
	Command    string  `json:"command"`
	ExitCode   *int    `json:"exit_code"`
	DurationMS int64   `json:"duration_ms"`
	Log        string  `json:"log"`
	Failure    *string `json:"failure"`
	// Tests is nil where no known runner gave a summary.
	Tests *TestCounts `json:"tests"`
}
