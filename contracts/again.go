package contracts

// Cause is why a task is done again.
type Cause string

// The causes. contracts/flow.md gives the bound of each.
const (
	ForCheck    Cause = "check"
	ForTests    Cause = "original_tests"
	ForFailure  Cause = "failure"
	ForLost     Cause = "lost"
	ForCutOff   Cause = "cut_off"
	ForMemory   Cause = "out_of_memory"
	ForHost     Cause = "host"
	ForFallback Cause = "fallback"
	ForFindings Cause = "findings"
	ForLimit    Cause = "limit"
	ForLogin    Cause = "login"
	ForOwners   Cause = "ownership"
	ForConflict Cause = "conflict"
	ForSteer    Cause = "steer"
	ForEdit     Cause = "edit"
	ForResume   Cause = "resume"
)

// Keep is what the next attempt has of the last.
type Keep string

// What can be kept, from the most to the least.
const (
	KeepSession Keep = "session"
	KeepTree    Keep = "tree"
	KeepNothing Keep = "nothing"
)

// Again says that a task is to be done again. Every loop of a flow is made of these.
type Again struct {
	Cause Cause `json:"cause"`
	Keep  Keep  `json:"keep"`
	// Candidate is zero for all that are still in the race.
	Candidate int `json:"candidate,omitempty"`
	// Fallback is the place, among the task's agents, of the one that takes over.
	Fallback int `json:"fallback,omitempty"`
	// Message is an instruction, and Data what a tool or a stranger wrote, which is fenced.
	Message  string    `json:"message,omitempty"`
	Data     string    `json:"data,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	// Outage is set when the last attempt's agent cannot be used.
	Outage *Outage `json:"outage,omitempty"`
	// Rewind sets aside what the last attempt changed.
	Rewind bool `json:"rewind,omitempty"`
	// Needs are tasks whose work the task starts from, from now on.
	Needs []string `json:"needs,omitempty"`
	// Onto is the commit that the work moves to, conflicts and all.
	Onto string `json:"onto,omitempty"`
	// OntoRepos has those of the further repositories, by prefix. One that it lacks moves to the tip of its branch.
	OntoRepos map[string]string `json:"onto_repos,omitempty"`
	// AllowTestChanges lets the task fail the original tests from now on.
	AllowTestChanges bool `json:"allow_test_changes,omitempty"`
	// Budget replaces the flow's.
	Budget *Budget `json:"budget,omitempty"`
}

// OntoIn returns the commit that the work moves to in the repository at prefix, if one is named.
func (g *Again) OntoIn(prefix string) string {
	if prefix == "" {
		return g.Onto
	}
	return g.OntoRepos[prefix]
}

// Outage is a time in which no task calls on one login and model.
type Outage struct {
	Account string `json:"account"`
	// Until is null if only `flow resume` ends it.
	Until  Time   `json:"until"`
	Reason string `json:"reason"`
	Detail string `json:"detail"`
	// MetBy is the run that met the limit, if that was on this machine, and Agent the flow's agent with its login.
	MetBy string `json:"met_by,omitempty"`
	Agent string `json:"agent,omitempty"`
}

// The values of on_limit that name no agent.
const (
	LimitWait = "wait"
	LimitStop = "stop"
)

// When is a comparison of a field of a need's output with a JSON value.
type When struct {
	Task  string `json:"task"`
	Field string `json:"field"`
	Op    string `json:"op"`
	Value string `json:"value"`
}
