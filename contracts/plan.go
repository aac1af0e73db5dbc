package contracts

// The workspaces of a flow: a space for each task, or the user's own tree.
const (
	Isolated = "isolated"
	Shared   = "shared"
)

// The ways in which a task waits for its needs.
const (
	FailFast   = "fail-fast"
	CollectAll = "collect-all"
)

// Plan is a plan file once it has been checked and expanded.
type Plan struct {
	Objective   string `json:"objective"`
	Workspace   string `json:"workspace"`
	Concurrency int    `json:"concurrency"`
	Budget      Budget `json:"budget"`
	// Against is the ref since which the starting tree's change is under review.
	Against   string `json:"against,omitempty"`
	Questions bool   `json:"questions"`
	// Items are pieces of work that each have their own patch. With any, Concurrency counts them and not runs.
	Items []Item `json:"items,omitempty"`
	// Until is when it stops starting attempts.
	Until Time `json:"until,omitzero"`
	// OnLimit is wait, stop or an agent. Empty fails a task at a usage limit. MaxWait bounds a task's waiting.
	OnLimit string   `json:"on_limit,omitempty"`
	MaxWait *Seconds `json:"max_wait,omitempty"`
	// Notify is a shell command that is told of work that is ready, needs a person or has failed.
	Notify string `json:"notify,omitempty"`
	// Land has each item land as it becomes ready.
	Land bool `json:"land,omitempty"`

	// These are the defaults for tasks, also for those added later. Verify is the
	// exception: it has the checks on the merged result.
	Layer
	// Harnesses, and a task's Fallback, name agents of the Config or CLIs.
	Harnesses    []string          `json:"harnesses"`
	Agent        Agent             `json:"agent"`
	Host         string            `json:"host,omitempty"`
	ContextBytes int               `json:"context_bytes"`
	Vars         map[string]string `json:"vars,omitempty"`

	// Config is the config as it was at the start, less what a flow has no use for.
	Config *Config `json:"config,omitempty"`

	Tasks []Task `json:"tasks"`
}

// HarnessOf returns the CLI that an agent's or a CLI's name stands for.
func (p *Plan) HarnessOf(name string) string {
	if agent, named := Value(p.Config).Agents[name]; named {
		return agent.Options.Harness
	}
	return name
}

// Budget is what a flow may spend before it starts nothing new. Nil is no limit.
type Budget struct {
	USD    *float64 `json:"usd,omitempty"`
	Tokens *int64   `json:"tokens,omitempty"`
}

// LedgerFormat versions a Ledger.
const LedgerFormat = "delegate-task.ledger.v1"

// Ledger is a flow's budget and what its finished attempts have spent. It repeats the journal, which a run need then not read.
type Ledger struct {
	Format string   `json:"format"`
	Budget Budget   `json:"budget"`
	USD    float64  `json:"usd"`
	Tokens int64    `json:"tokens"`
	Live   []string `json:"live"`
}

// Agent is who does a task, and what they are told.
type Agent struct {
	Name        string   `json:"agent,omitempty"`
	Harness     string   `json:"harness"`
	Model       string   `json:"model,omitempty"`
	Effort      string   `json:"effort,omitempty"`
	HarnessArgs []string `json:"harness_args,omitempty"`
	Timeout     *Seconds `json:"timeout,omitempty"`
	Prompt      string   `json:"prompt,omitempty"`
	Argv        []string `json:"argv,omitempty"`
}

// Task is one task of a plan.
type Task struct {
	Name  string   `json:"name"`
	Needs []string `json:"needs,omitempty"`
	FanIn string   `json:"fan_in"`
	// Agents has one element, or with Race one for each candidate.
	Agents      []Agent  `json:"agents"`
	Race        bool     `json:"race,omitempty"`
	Select      string   `json:"select,omitempty"`
	OnAllFailed string   `json:"on_all_failed,omitempty"`
	Retries     int      `json:"retries,omitempty"`
	Fallback    []string `json:"fallback,omitempty"`
	// StopIfUnchanged ends the retries of a failed check once an attempt has changed nothing.
	StopIfUnchanged bool `json:"stop_if_unchanged,omitempty"`

	Item string `json:"item,omitempty"`
	// Reviews names the need to which its findings go back, for at most Rounds reviews.
	Reviews string `json:"reviews,omitempty"`
	Rounds  int    `json:"rounds,omitempty"`
	When    *When  `json:"when,omitempty"`
	// Data goes into its prompt fenced, since somebody else wrote it.
	Data string `json:"data,omitempty"`

	// Owns is nil for a task that may change anything.
	Owns            []string  `json:"owns,omitzero"`
	SkipIfUnchanged bool      `json:"skip_if_unchanged,omitempty"`
	Gate            *Question `json:"gate,omitempty"`
	ContextBytes    int       `json:"context_bytes"`

	// Layer has the options of its runs, apart from those in Agents and the two below.
	Layer
	// Host has the other hosts that its attempts run on, as Request.On does.
	Host        string   `json:"host,omitempty"`
	Constraints []string `json:"constraints,omitempty"`
}

// Question is what a gate asks. With no options any answer will do.
type Question struct {
	Question string   `json:"question"`
	Options  []string `json:"options"`
}

// FlowRequest asks for a flow. Its keys are the flags of `flow start`.
type FlowRequest struct {
	// Plan is a file's path and PlanText a plan itself; Blueprint names a built-in one.
	Plan        string   `json:"plan,omitempty"`
	PlanText    string   `json:"plan_text,omitempty"`
	Blueprint   string   `json:"blueprint,omitempty"`
	Task        *string  `json:"task,omitempty"`
	Set         []string `json:"set,omitempty"`
	Agent       []string `json:"agent,omitempty"`
	Harness     []string `json:"harness,omitempty"`
	Verify      []string `json:"verify,omitempty"`
	Concurrency *int     `json:"concurrency,omitempty"`
	Base        string   `json:"base,omitempty"`
	Repo        []string `json:"repo,omitzero"`
	On          string   `json:"on,omitempty"`
	Against     string   `json:"against,omitempty"`
	Cwd         string   `json:"cwd,omitempty"`
	Live        bool     `json:"live,omitempty"`
	DryRun      bool     `json:"dry_run,omitempty"`

	// These replace the plan's. Budget is dollars, or tokens as in 2m-tokens. An empty Notify or Memory turns it off.
	Budget  *string  `json:"budget,omitempty"`
	Until   string   `json:"until,omitempty"`
	OnLimit string   `json:"on_limit,omitempty"`
	MaxWait *Seconds `json:"max_wait,omitempty"`
	Notify  *string  `json:"notify,omitempty"`
	Memory  *string  `json:"memory,omitempty"`

	// The switches replace the plan's, and the lists add to those of the plan and of every task.
	Prove            *bool    `json:"prove,omitempty"`
	AllowTestChanges *bool    `json:"allow_test_changes,omitempty"`
	Tests            []string `json:"tests,omitempty"`
	Protect          []string `json:"protect,omitempty"`

	Files *PlanFiles `json:"-"`
}

// PlanFiles lets a front end say where the files that a plan names start from, and which may be read.
type PlanFiles struct {
	Dir  string
	Read func(path, what string) (string, error)
}
