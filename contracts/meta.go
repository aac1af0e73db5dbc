package contracts

// RunFormat versions a run's folder: meta.json, the journal, and the working
// files beside them. The Node driver's folders name no format.
const RunFormat = "delegate-task.run.v1"

// The permissions that a run can ask for.
const (
	Bypass  = "bypass"
	Sandbox = "sandbox"
)

// Meta is meta.json: what was asked for. It never changes once a run exists.
type Meta struct {
	Format      string  `json:"format"`
	RunID       string  `json:"run_id"`
	ParentRunID *string `json:"parent_run_id"`
	CallerRunID *string `json:"caller_run_id"`
	// Depth is 1 for a run that no other run started.
	Depth int `json:"depth"`
	// FlowID and TaskID name the task that the run is an attempt at.
	FlowID        *string `json:"flow_id"`
	TaskID        *string `json:"task_id"`
	ResumeSession *string `json:"resume_session"`
	// Agent is the name by which its agent was picked, and AgentEnv names the variables that the config gave that agent.
	Agent          *string  `json:"agent"`
	AgentEnv       []string `json:"agent_env,omitempty"`
	Harness        string   `json:"harness"`
	HarnessLabel   string   `json:"harness_label"`
	HarnessVersion *string  `json:"harness_version"`
	Tier           string   `json:"tier"`
	Task           string   `json:"task"`
	Cwd            string   `json:"cwd"`
	// Checkout is the root of the user's work tree that the run belongs to, also
	// when it works in a space. Outside a repository it is empty.
	Checkout string `json:"checkout"`
	// CheckoutBranch is the branch that the work began on, and lands on.
	CheckoutBranch string `json:"checkout_branch,omitempty"`
	Settings
	// MemoryDir is the folder of its memory, on the machine that started it.
	MemoryDir string `json:"memory_dir,omitempty"`
	// MemoryWarning says why it was not told what is there.
	MemoryWarning string `json:"memory_warning,omitempty"`
	Space         *Space `json:"space"`
	// Setup and Teardown are those that it was given for a new space.
	Setup         string   `json:"setup,omitempty"`
	Teardown      string   `json:"teardown,omitempty"`
	KeptEnvNames  []string `json:"kept_env_names"`
	StartedAt     Time     `json:"started_at"`
	Nonce         string   `json:"nonce"`
	SupervisorPID int      `json:"supervisor_pid"`

	Launched       *Launched `json:"launched"`
	PermissionMode string    `json:"permission_mode"`
	MaxLogBytes    int64     `json:"max_log_bytes"`
	LogTailBytes   int64     `json:"log_tail_bytes"`
}

// Launched is how a CLI was started. Env holds the names of the variables that
// we set, never their values.
type Launched struct {
	Argv []string `json:"argv"`
	Env  []string `json:"env"`
}

// Envelope names how the task was wrapped: standard, delta or raw.
func (m *Meta) Envelope() string {
	switch {
	case m.Raw || m.Task == "":
		return "raw"
	case m.ResumeSession != nil:
		return "delta"
	}
	return "standard"
}

// Taskless reports whether the run is a plain command. The Node driver had none.
func (m *Meta) Taskless() bool { return m.Task == "" && m.Format != "" }
