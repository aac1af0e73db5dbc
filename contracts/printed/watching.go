package printed

import "delegate/contracts"

// Attention is why a row of `watch` needs a person.
type Attention string

// The reasons for attention. Attentions gives their order.
const (
	NeedsReply    Attention = "question"
	NeedsDecision Attention = "gate"
	IsStalled     Attention = "stalled"
	IsAdrift      Attention = "adrift"
	IsLost        Attention = "lost"
	IsUnreachable Attention = "unreachable"
	IsBlocked     Attention = "blocked"
	HasFailed     Attention = "failed"
)

// Attentions lists the reasons, the most pressing first.
func Attentions() []Attention {
	return []Attention{NeedsReply, NeedsDecision, IsStalled, IsAdrift, IsLost, IsUnreachable, IsBlocked, HasFailed}
}

// Watched is one element of `watch --json`: a run, or a flow with its runs' sums.
type Watched struct {
	ID        string            `json:"id"`
	State     contracts.State   `json:"state"`
	Status    *contracts.Status `json:"status"`
	Attention *Attention        `json:"attention"`
	Harness   string            `json:"harness"`
	Task      string            `json:"task"`
	Activity  string            `json:"activity"`
	StartedAt contracts.Time    `json:"started_at"`
	ElapsedS  float64           `json:"elapsed_s"`
	Tokens    *int64            `json:"total_tokens"`
	CostUSD   *float64          `json:"cost_usd"`
	Checkout  *string           `json:"checkout"`
}

// UsageReport is what `usage --json` prints. Since is null for all stored runs.
type UsageReport struct {
	Since  contracts.Time `json:"since"`
	By     string         `json:"by"`
	Groups []UsageGroup   `json:"groups"`
	Total  UsageGroup     `json:"total"`
	// Damaged counts the folders that could not be read, and are in no group.
	Damaged int    `json:"damaged"`
	Note    string `json:"note"`
}

// UsageGroup sums some runs. Key is null for those that have none, such as runs
// outside any flow, and for the total.
type UsageGroup struct {
	Key        *string `json:"key"`
	Runs       int     `json:"runs"`
	Successful int     `json:"successful"`
	Failed     int     `json:"failed"`
	Abandoned  int     `json:"abandoned"`
	Unfinished int     `json:"unfinished"`
	// SuccessRate is the share of the finished runs, from 0 to 1.
	SuccessRate *float64 `json:"success_rate"`
	ElapsedS    float64  `json:"elapsed_s"`
	// Tokens and CostUSD sum the runs that reported them, and are null if none
	// did. TokensUnknown and CostUnknown count the other runs.
	Tokens        *int64   `json:"total_tokens"`
	TokensUnknown int      `json:"tokens_unknown"`
	CostUSD       *float64 `json:"cost_usd"`
	CostUnknown   int      `json:"cost_unknown"`
	// Work is set when grouping by agent.
	Work *UsageWork `json:"work,omitempty"`
}

// UsageWork counts the pieces of work that an agent built and that have ended, those of
// them that were accepted as its first attempt left them, and those that landed as it left them.
type UsageWork struct {
	Pieces      int `json:"pieces"`
	PassedFirst int `json:"passed_first"`
	Landed      int `json:"landed"`
}

// EventGap stands in a transcript for what a log no longer holds.
const EventGap contracts.EventKind = "gap"

// LogLine is one line of `logs --json`. It is never a delta: those are joined
// into messages. A tool result has the Tool and the Paths of its call.
type LogLine struct {
	RunID string `json:"run_id"`
	// Task is set in a flow's transcript. It tells a task's attempts apart, as in "api#2".
	Task string `json:"task,omitempty"`
	contracts.Event
	// Call is, on a tool result, the start of its call's Text.
	Call string `json:"call,omitempty"`
	// Omitted counts the bytes cut from the middle of a long tool result, or the
	// records that a gap stands for.
	Omitted int64 `json:"omitted,omitempty"`
}
