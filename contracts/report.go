package contracts

// State is where a run is in its life.
type State string

// The states. contracts/status.md says how each is told.
const (
	Starting State = "starting"
	Running  State = "running"
	Stalled  State = "stalled"
	Adrift   State = "adrift"
	Lost     State = "lost"
	Done     State = "done"
	// Unreachable is a run whose host does not answer. It may well be going on.
	Unreachable State = "unreachable"
	// Only a flow is open, driven by hand, or waiting for an answer.
	Open    State = "open"
	Waiting State = "waiting"
	// Damaged appears only in lists: the folder cannot be read as a run.
	Damaged State = "damaged"
)

// Live reports whether something of the run may still be executing.
func (s State) Live() bool {
	return s == Starting || s == Running || s == Stalled || s == Adrift || s == Unreachable
}

// Unfinished reports whether a run or a flow has yet to come to its result.
func (s State) Unfinished() bool { return s != Done && s != Damaged }

// Report is what `status` prints.
type Report struct {
	RunID      string     `json:"run_id"`
	State      State      `json:"state"`
	Harness    string     `json:"harness"`
	Status     *Status    `json:"status"`
	Provenance *Primary   `json:"provenance"`
	SessionID  *string    `json:"session_id"`
	ChildPID   *int       `json:"child_pid"`
	ElapsedS   float64    `json:"elapsed_s"`
	Why        string     `json:"why,omitempty"`
	Execution  *Execution `json:"execution"`
	// Shortfall says why a successful run is not accepted.
	Shortfall string `json:"shortfall,omitempty"`
	// Host is set for a run on another host. ChildPID is then a process there.
	Host string `json:"host,omitempty"`
	// Questions are those that the run has asked and that await an answer.
	Questions []Message `json:"questions,omitempty"`
}

// Queued reports whether the run is waiting for its turn, or for its pod.
func (r *Report) Queued() bool {
	return r.State == Starting && Value(r.Execution).ProgressState == ProgressQueued
}

// ProgressState says what a run's CLI has shown so far.
type ProgressState string

// The progress states.
const (
	ProgressQueued       ProgressState = "queued"
	ProgressPreparing    ProgressState = "supervisor_preparing"
	ProgressHeartbeat    ProgressState = "heartbeat_only"
	ProgressUnstructured ProgressState = "unstructured_output"
	ProgressStalled      ProgressState = "startup_stalled"
	ProgressEvents       ProgressState = "harness_events"
)

// Execution diagnoses a run. It never decides a status.
type Execution struct {
	ProgressState ProgressState `json:"progress_state"`
	Progress
}

// Progress is progress.json: what the supervisor has last seen of the streams.
type Progress struct {
	LastEventAt  Time    `json:"last_structured_event_at"`
	LastOutputAt Time    `json:"last_output_at"`
	StdoutBytes  int64   `json:"stdout_bytes"`
	StderrBytes  int64   `json:"stderr_bytes"`
	Activity     *string `json:"last_activity"`
	Retry        *string `json:"retry"`
}

// Listed is one element of `list --json`. Task is cut to one short line.
type Listed struct {
	RunID      string   `json:"run_id"`
	State      State    `json:"state"`
	Harness    string   `json:"harness"`
	Status     *Status  `json:"status"`
	Provenance *Primary `json:"provenance"`
	StartedAt  Time     `json:"started_at"`
	ElapsedS   float64  `json:"elapsed_s"`
	Task       string   `json:"task"`
	Cwd        string   `json:"cwd"`
	Checkout   *string  `json:"checkout"`
	Model      *string  `json:"model"`
	Tokens     *int64   `json:"total_tokens"`
	CostUSD    *float64 `json:"cost_usd"`
	FlowID     *string  `json:"flow_id"`
	Host       string   `json:"host,omitempty"`
	Why        string   `json:"why,omitempty"`
	// Agent is the name by which its agent was picked, if any.
	Agent string `json:"-"`
	// Queued is set for a run that waits for its pod. Why then has the cause.
	Queued bool `json:"-"`
	// InSpace is set for a finished run that had a space.
	InSpace bool `json:"-"`
	// Repos has the further repositories of its space.
	Repos []Repo `json:"-"`
}

// Pruned is what `prune --json` prints. Without --yes nothing was removed.
type Pruned struct {
	Removed bool     `json:"removed"`
	Runs    []string `json:"runs"`
	Flows   []string `json:"flows"`
	Spaces  []string `json:"spaces"`
	// Dropped names the ignored files that were new in those spaces, and go with them.
	Dropped []string `json:"dropped_ignored"`
	// Backups names the work whose backup for `apply --revert` has expired.
	Backups []string `json:"backups"`
	Kept    []Kept   `json:"kept"`
}

// AddSpace lists a space, and the ignored files that go with it.
func (p *Pruned) AddSpace(name string, dropped []string) {
	p.Spaces = append(p.Spaces, name)
	for _, path := range dropped {
		p.Dropped = append(p.Dropped, name+"/"+path)
	}
}

// Kept is a run that is past the limits and stays all the same.
type Kept struct {
	RunID string `json:"run_id"`
	Why   string `json:"why"`
}

// Projection names what `collect --summary` cut.
type Projection struct {
	MaxChars  int        `json:"max_chars"`
	MaxItems  int        `json:"max_items"`
	Omissions []Omission `json:"omissions"`
}

// Omission is one cut: Omitted characters or items of the value at Path.
type Omission struct {
	Path    string `json:"path"`
	Unit    string `json:"unit"`
	Total   int    `json:"total"`
	Omitted int    `json:"omitted"`
}

// Answer is what `collect --answer --json` prints.
type Answer struct {
	RunID  string `json:"run_id"`
	Answer string `json:"answer"`
}
