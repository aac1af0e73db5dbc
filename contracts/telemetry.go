package contracts

import "encoding/json"

// Status is how a run ended.
type Status string

// The three statuses.
const (
	Successful Status = "successful"
	Failed     Status = "failed"
	Abandoned  Status = "abandoned"
)

// FailureKind sorts a CLI's failure by what the caller can do about it.
type FailureKind string

// The kinds of failure.
const (
	FailAuth      FailureKind = "auth"
	FailRateLimit FailureKind = "rate_limit"
	FailQuota     FailureKind = "quota"
	FailContext   FailureKind = "context"
	FailModel     FailureKind = "model"
	FailNetwork   FailureKind = "network"
	FailServer    FailureKind = "server"
	FailUsage     FailureKind = "cli_usage"
	FailOther     FailureKind = "other"
)

// Fidelity says how far token counts can be trusted.
type Fidelity string

// The fidelities.
const (
	Exact       Fidelity = "exact"
	Partial     Fidelity = "partial"
	Unavailable Fidelity = "unavailable"
)

// Tokens counts one run's tokens. InputTotal is the sum of the three input
// kinds, OutputTotal includes Reasoning, and Total is both totals together.
type Tokens struct {
	InputTotal  int64    `json:"input_total"`
	InputFresh  int64    `json:"input_fresh"`
	CacheRead   int64    `json:"cache_read"`
	CacheWrite  int64    `json:"cache_write"`
	OutputTotal int64    `json:"output_total"`
	Reasoning   int64    `json:"reasoning"`
	Fidelity    Fidelity `json:"fidelity"`
	Total       int64    `json:"total"`
}

// Usage is tokens with their cost.
type Usage struct {
	Tokens  Tokens   `json:"tokens"`
	CostUSD *float64 `json:"cost_usd"`
}

// Spent is the usage that a stream has reported so far, as a budget counts it.
type Spent struct {
	Tokens int64   `json:"tokens"`
	USD    float64 `json:"usd"`
}

// Telemetry is what a CLI said about its own run.
type Telemetry struct {
	// Events counts the records that the adapter recognised.
	Events int64 `json:"events"`
	// Outcome is empty when the stream has no terminal event.
	Outcome Status `json:"outcome,omitempty"`
	// Message is the CLI's own account of a failure, from the stream or else
	// from the end of stderr.
	Message string      `json:"message,omitempty"`
	Kind    FailureKind `json:"failure_kind,omitempty"`
	// SpendingCap marks a quota that somebody set in order to bound the cost.
	SpendingCap bool `json:"spending_cap,omitempty"`
	// ResetsAt is when a quota or a rate limit ends, if the CLI told.
	ResetsAt *Time `json:"resets_at,omitempty"`
	// ExitExcused means that the exit code stands for an error which the CLI got over.
	ExitExcused bool `json:"exit_excused,omitempty"`
	// Notes are further observations for the result's evidence.
	Notes   []string `json:"notes,omitempty"`
	Session string   `json:"session_id,omitempty"`
	Model   string   `json:"model,omitempty"`
	// Usage covers this run alone.
	Usage    Usage           `json:"usage"`
	UsageRaw json.RawMessage `json:"usage_raw,omitempty"`
	// SessionUsage is the session's running total, where the CLI counts that
	// way. A resume subtracts it.
	SessionUsage *Usage `json:"session_usage,omitempty"`
}

// SelfReport is the result block that ends an agent's answer. It is a claim.
type SelfReport struct {
	// Status is empty when the block names none that can be read.
	Status Status `json:"status"`
	// Remark is what follows the status, as in "failed (tests red)".
	Remark  string `json:"remark,omitempty"`
	Summary string `json:"summary"`
	// Files is the files_changed text: nil with no such line, empty for "none".
	Files *string `json:"files"`
	// Lessons are read only for a run with a memory.
	Lessons []string `json:"lessons,omitempty"`
}
