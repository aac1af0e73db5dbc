package contracts

import "encoding/json"

// Request asks for a run. Its keys are the flags of `start`. A nil pointer or
// slice was not given: it takes its default, or on a resume the parent's value.
type Request struct {
	Harness string   `json:"harness,omitempty"`
	Task    *string  `json:"task,omitempty"`
	Argv    []string `json:"argv,omitempty"`
	Cwd     string   `json:"cwd,omitempty"`
	Resume  string   `json:"resume,omitempty"`
	// On is the host to run on, as ssh knows it.
	On string `json:"on,omitempty"`

	Model          *string         `json:"model,omitempty"`
	Effort         *string         `json:"effort,omitempty"`
	HarnessArg     []string        `json:"harness_arg,omitzero"`
	Deliverable    *string         `json:"deliverable,omitempty"`
	Constraint     []string        `json:"constraint,omitzero"`
	Sandbox        *bool           `json:"sandbox,omitempty"`
	AllowCommit    *bool           `json:"allow_commit,omitempty"`
	Raw            bool            `json:"raw,omitempty"`
	Timeout        *Seconds        `json:"timeout,omitempty"`
	StartupTimeout *Seconds        `json:"startup_timeout,omitempty"`
	IdleTimeout    *Seconds        `json:"idle_timeout,omitempty"`
	NoOutputAfter  *Seconds        `json:"no_output_after,omitempty"`
	CleanEnv       *bool           `json:"clean_env,omitempty"`
	KeepEnv        []string        `json:"keep_env,omitzero"`
	KeepBackground *bool           `json:"keep_background,omitempty"`
	Verify         []string        `json:"verify,omitzero"`
	VerifyTimeout  *Seconds        `json:"verify_timeout,omitempty"`
	VerifyOverlap  *bool           `json:"verify_overlap,omitempty"`
	OutputSchema   json.RawMessage `json:"output_schema,omitempty"`
	Queue          *bool           `json:"queue,omitempty"`
	Confine        *bool           `json:"confine,omitempty"`
	AllowWrite     []string        `json:"allow_write,omitzero"`

	Space     bool   `json:"space,omitempty"`
	SpaceName string `json:"space_name,omitempty"`
	Base      string `json:"base,omitempty"`
	Branch    string `json:"branch,omitempty"`
	Setup     string `json:"setup,omitempty"`
	Teardown  string `json:"teardown,omitempty"`

	// These start an attempt at a task of a flow that is driven by hand.
	Flow    string `json:"flow,omitempty"`
	TaskID  string `json:"task_id,omitempty"`
	RetryOf string `json:"retry_of,omitempty"`
}

// MaxTaskBytes bounds a task.
const MaxTaskBytes = 16 << 20

// Started is what `start` prints.
type Started struct {
	RunID          string `json:"run_id"`
	Harness        string `json:"harness"`
	State          State  `json:"state"`
	RunDir         string `json:"run_dir"`
	Host           string `json:"host,omitempty"`
	ParentRunID    string `json:"parent_run_id,omitempty"`
	ResumedSession string `json:"resumed_session,omitempty"`
	Space          *Space `json:"space,omitempty"`
	FlowID         string `json:"flow_id,omitempty"`
	TaskID         string `json:"task_id,omitempty"`
	// Warnings also go to stderr.
	Warnings []string `json:"warnings,omitempty"`
}
