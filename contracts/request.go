package contracts

// Request asks for a run. Its keys are the flags of `start`. A nil pointer or
// slice was not given: it takes its default, or on a resume the parent's value.
type Request struct {
	// Agent names one of the config's agents, or a CLI.
	Agent   string   `json:"agent,omitempty"`
	Harness string   `json:"harness,omitempty"`
	Task    *string  `json:"task,omitempty"`
	Argv    []string `json:"argv,omitempty"`
	Cwd     string   `json:"cwd,omitempty"`
	Resume  string   `json:"resume,omitempty"`
	// On is the host to run on, or several with commas between them. A backend is given one.
	On string `json:"on,omitempty"`

	Layer

	// A front end turns these into Task, Sandbox and Verify.
	TaskFile *string `json:"task_file,omitempty"`
	Bypass   *bool   `json:"bypass,omitempty"`
	NoVerify bool    `json:"no_verify,omitempty"`

	Space     bool   `json:"space,omitempty"`
	SpaceName string `json:"space_name,omitempty"`
	Base      string `json:"base,omitempty"`
	Branch    string `json:"branch,omitempty"`

	// These start an attempt at a task of a flow that is driven by hand.
	Flow    string `json:"flow,omitempty"`
	TaskID  string `json:"task_id,omitempty"`
	RetryOf string `json:"retry_of,omitempty"`

	// Cleared names the options that were given as false or empty, where their type cannot show it.
	Cleared []string `json:"-"`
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
