package contracts

import "encoding/json"

// The schemas of result.json. A v1 result names none.
const (
	ResultSchema   = "delegate-task.result.v2"
	ResultSchemaV1 = "delegate-task.result.v1"
)

// Primary names the rule that decided a status.
type Primary string

// The rules. contracts/status.md gives their order and meaning.
const (
	BySteer               Primary = "steered"
	ByRelayAborted        Primary = "relay_aborted"
	ByEvicted             Primary = "evicted"
	ByOutOfMemory         Primary = "out_of_memory"
	ByPodDeleted          Primary = "pod_deleted"
	ByTimeout             Primary = "timeout"
	ByStartupTimeout      Primary = "startup_timeout"
	ByIdleTimeout         Primary = "idle_timeout"
	ByProviderWait        Primary = "provider_wait"
	ByOutputOverflow      Primary = "output_overflow"
	BySupervisorLost      Primary = "supervisor_lost"
	BySetupFailed         Primary = "setup_failed"
	BySpawnError          Primary = "spawn_error"
	BySignal              Primary = "signal"
	ByExitCode            Primary = "exit_code"
	ByParseError          Primary = "parse_error"
	ByTelemetryIncomplete Primary = "telemetry_incomplete"
	ByHarnessTelemetry    Primary = "harness_telemetry"
	BySelfReport          Primary = "self_report"
	ByOutputInvalid       Primary = "output_invalid"
	ByHeadMoved           Primary = "head_moved"
	ByIndexMoved          Primary = "index_moved"
	ByMergeOpen           Primary = "merge_open"
	ByProtectedPath       Primary = "protected_path"
	ByVerifyFailed        Primary = "verify_failed"
	ByTestsNotRun         Primary = "tests_not_run"
	ByOriginalTests       Primary = "original_tests_failed"
	ByLegacy              Primary = "legacy"
	// Lingered is a reason to stop a CLI that decides nothing: its stream does.
	Lingered Primary = "lingered"
)

// CutOff reports whether a cluster ended the run, through no fault of its agent.
func (p Primary) CutOff() bool { return p == ByEvicted || p == ByOutOfMemory || p == ByPodDeleted }

// Result is result.json. contracts/result.md describes each field.
type Result struct {
	Schema         string  `json:"schema"`
	Legacy         bool    `json:"legacy,omitempty"`
	RunID          string  `json:"run_id"`
	ParentRunID    *string `json:"parent_run_id"`
	CallerRunID    *string `json:"caller_run_id"`
	Depth          *int    `json:"depth"`
	FlowID         *string `json:"flow_id"`
	TaskID         *string `json:"task_id"`
	Agent          *string `json:"agent"`
	Harness        string  `json:"harness"`
	HarnessLabel   string  `json:"harness_label"`
	HarnessVersion *string `json:"harness_version"`
	Tier           string  `json:"tier"`

	Status       Status       `json:"status"`
	StatusReason string       `json:"status_reason"`
	Provenance   Provenance   `json:"status_provenance"`
	FailureKind  *FailureKind `json:"failure_kind"`
	// SpendingCap marks a quota that somebody set in order to bound the cost.
	SpendingCap   bool            `json:"spending_cap"`
	ResetsAt      *Time           `json:"resets_at"`
	Summary       string          `json:"summary"`
	SelfReport    *Status         `json:"self_report"`
	ResultBlock   *Block          `json:"result_block"`
	UnclearStatus *string         `json:"unclear_status"`
	Warnings      []string        `json:"warnings"`
	Verify        []Check         `json:"verify"`
	Proof         *Proof          `json:"proof"`
	Score         *float64        `json:"score"`
	Output        json.RawMessage `json:"output"`
	Memory        *string         `json:"memory"`
	Lessons       []string        `json:"lessons"`

	FilesClaimed      *string        `json:"files_claimed"`
	GitVisibleAfter   []string       `json:"git_visible_after"`
	DirtyPathsChanged []string       `json:"dirty_paths_changed"`
	Changes           []FileChange   `json:"changes"`
	BroughtAlong      []string       `json:"brought_along"`
	LeftInSpace       []string       `json:"left_in_space"`
	FilesMismatch     *bool          `json:"files_mismatch"`
	HeadChanged       *bool          `json:"head_changed"`
	IndexChanged      *bool          `json:"index_changed"`
	CoverageComplete  bool           `json:"coverage_complete"`
	RepositoryLost    bool           `json:"repository_lost"`
	SharedGitChanges  []SharedChange `json:"shared_git_changes"`
	ReadOnlyViolation *bool          `json:"read_only_violation"`
	// ReadOnlyChanged names what changed in :ro repositories: files, or else the repository.
	ReadOnlyChanged []string `json:"read_only_changed"`
	ConcurrentRuns  []string `json:"concurrent_runs"`
	SparedRuns      []string `json:"spared_runs"`

	PermissionRequested   string  `json:"permission_requested"`
	PermissionModeApplied *string `json:"permission_mode_applied"`
	ContainmentEvidence   string  `json:"containment_evidence"`

	Tokens          Tokens          `json:"tokens"`
	UsageRaw        json.RawMessage `json:"usage_raw"`
	CostUSD         *float64        `json:"cost_usd"`
	CostReported    bool            `json:"cost_reported"`
	ModelReported   bool            `json:"model_reported"`
	RequestedModel  *string         `json:"requested_model"`
	ActualModel     *string         `json:"actual_model"`
	ModelObserved   bool            `json:"model_observed"`
	RequestedEffort *string         `json:"requested_effort"`
	HarnessArgs     []string        `json:"harness_args"`
	Launched        *Launched       `json:"launched"`
	SessionID       *string         `json:"session_id"`
	SessionCapture  *string         `json:"session_capture"`
	Envelope        string          `json:"envelope"`
	CleanEnv        bool            `json:"clean_env"`
	KeptEnvNames    []string        `json:"kept_env_names"`

	ExitCode        *int    `json:"exit_code"`
	Signal          *string `json:"signal"`
	DurationMS      *int64  `json:"duration_ms"`
	TruncatedOutput *bool   `json:"truncated_output"`
	RecordsDropped  *int64  `json:"records_dropped"`

	Task      string    `json:"task"`
	Cwd       string    `json:"cwd"`
	Model     *string   `json:"model"`
	RepoRoot  *string   `json:"repo_root"`
	RepoID    *string   `json:"repo_id"`
	Checkout  *string   `json:"checkout"`
	Host      *string   `json:"host"`
	Space     *Space    `json:"space"`
	StartedAt Time      `json:"started_at"`
	EndedAt   Time      `json:"ended_at"`
	Artifacts Artifacts `json:"artifacts"`
}

// Block is the state in which an agent left its result block.
type Block string

// The states of a result block.
const (
	BlockClear Block = "clear"
	// BlockHedged breaks off, or has a status that is none of the exact words.
	BlockHedged Block = "hedged"
	// BlockLoose is what earlier releases stored for a yes in another word, such as "done".
	BlockLoose   Block = "loose"
	BlockMissing Block = "missing"
)

// Provenance says why a run has its status.
type Provenance struct {
	Primary  Primary  `json:"primary"`
	Evidence []string `json:"evidence"`
}

// Artifacts are the paths of a run's files.
type Artifacts struct {
	Dir     string  `json:"dir"`
	Stdout  string  `json:"stdout"`
	Stderr  string  `json:"stderr"`
	Journal string  `json:"journal"`
	Answer  *string `json:"answer"`
	Output  *string `json:"output"`
}

// HasOutput reports whether the run left valid typed output.
func (r *Result) HasOutput() bool { return len(r.Output) > 0 && string(r.Output) != "null" }

// Shortfall is why finished work is not accepted.
type Shortfall struct {
	Code   string `json:"code"`
	Reason string `json:"reason"`
}
