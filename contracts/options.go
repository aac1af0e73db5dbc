package contracts

import "encoding/json"

// Options are stored alike in a request, a plan, a task and a run's meta.json.
// A new option is a field here and a row of the table in supervisor/options.
// Its type is *bool, *string, *Seconds or []string, so that nil means not given.
type Options struct {
	Constraint   []string        `json:"constraint,omitzero"`
	KeepEnv      []string        `json:"keep_env,omitzero"`
	Verify       []string        `json:"verify,omitzero"`
	AllowWrite   []string        `json:"allow_write,omitzero"`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`

	Instructions *string `json:"instructions,omitempty"`

	Prove            *bool    `json:"prove,omitempty"`
	AllowTestChanges *bool    `json:"allow_test_changes,omitempty"`
	Tests            []string `json:"tests,omitzero"`
	Protect          []string `json:"protect,omitzero"`

	Score *string `json:"score,omitempty"`

	// Shell names what runs the checks, the setup, the teardown, the score and the notices. An empty one is the system's usual one.
	Shell *string `json:"shell,omitempty"`

	// Memory names what earlier work has learnt. An empty one drops an inherited one.
	Memory *string `json:"memory,omitempty"`

	ACP []string `json:"acp,omitempty"`

	Repo []string `json:"repo,omitzero"`
}

// Scores reports whether there is a score command. An empty one drops an inherited one.
func (o *Options) Scores() bool { return Value(o.Score) != "" }

// Layer is the options that one source gives: flags, a task, or a plan's defaults.
// Its own fields are the first release's, which meta.json spells as in Settings.
type Layer struct {
	Model          *string  `json:"model,omitempty"`
	Effort         *string  `json:"effort,omitempty"`
	HarnessArg     []string `json:"harness_arg,omitzero"`
	Deliverable    *string  `json:"deliverable,omitempty"`
	Sandbox        *bool    `json:"sandbox,omitempty"`
	AllowCommit    *bool    `json:"allow_commit,omitempty"`
	Raw            *bool    `json:"raw,omitempty"`
	Timeout        *Seconds `json:"timeout,omitempty"`
	StartupTimeout *Seconds `json:"startup_timeout,omitempty"`
	IdleTimeout    *Seconds `json:"idle_timeout,omitempty"`
	NoOutputAfter  *Seconds `json:"no_output_after,omitempty"`
	CleanEnv       *bool    `json:"clean_env,omitempty"`
	KeepBackground *bool    `json:"keep_background,omitempty"`
	VerifyTimeout  *Seconds `json:"verify_timeout,omitempty"`
	VerifyOverlap  *bool    `json:"verify_overlap,omitempty"`
	Queue          *bool    `json:"queue,omitempty"`
	Confine        *bool    `json:"confine,omitempty"`
	Setup          string   `json:"setup,omitempty"`
	Teardown       string   `json:"teardown,omitempty"`
	Options
}

// ReadOnly reports whether sandbox is on.
func (l *Layer) ReadOnly() bool { return Value(l.Sandbox) }

// Settings are a run's options with all layers resolved, as meta.json has them.
type Settings struct {
	Model            *string  `json:"model"`
	Effort           *string  `json:"effort"`
	HarnessArgs      []string `json:"harness_args"`
	Deliverable      *string  `json:"deliverable"`
	Permission       string   `json:"permission"`
	AllowCommit      bool     `json:"allow_commit"`
	Raw              bool     `json:"raw"`
	TimeoutMS        int64    `json:"timeout_ms"`
	StartupTimeoutMS int64    `json:"startup_timeout_ms"`
	IdleTimeoutMS    int64    `json:"idle_timeout_ms"`
	NoOutputAfterMS  int64    `json:"no_output_after_ms"`
	CleanEnv         bool     `json:"clean_env"`
	KeepBackground   bool     `json:"keep_background"`
	VerifyTimeoutMS  int64    `json:"verify_timeout_ms"`
	VerifyOverlap    bool     `json:"verify_overlap,omitempty"`
	Queue            bool     `json:"queue"`
	Confine          bool     `json:"confine"`
	Options
}
