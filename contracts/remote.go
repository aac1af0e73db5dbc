package contracts

import "delegate/contracts/host"

// RemoteFormat versions the folder that stands on the client for a run on another host. contracts/remote.md
// describes it. RemoteFormat2 is for a run that a reader of the first would take to the wrong place, or read in part.
const (
	RemoteFormat  = "delegate-task.remote-run.v1"
	RemoteFormat2 = "delegate-task.remote-run.v2"
)

// IsRemote reports whether a meta.json's format is that of a run on another host.
func IsRemote(format string) bool { return format == RemoteFormat || format == RemoteFormat2 }

// RemoteMeta is that folder's meta.json. Of Meta it holds what the client knows: Cwd and
// Checkout are the client's, and the host keeps the options.
type RemoteMeta struct {
	Meta
	Host string `json:"host"`
	// Binary is how delegate was started there.
	Binary string `json:"binary"`
	// Via is the config's entry for Host, if it has one.
	Via *host.Entry `json:"via,omitempty"`
	// Home names the run's folder in a pod: the id of the first run of its space.
	Home string `json:"home,omitempty"`
	// Movable says that its task has another host to try, so that a cluster which does not answer is not waited for.
	Movable bool `json:"movable,omitempty"`
	// Beside lists the further repositories that were sent.
	Beside []Repo `json:"beside,omitempty"`
}

// RemoteOrder is what a host needs to start a run. It names no path of the client's.
type RemoteOrder struct {
	Request Request `json:"request"`
	// DropSchema stands for an empty output schema, which JSON cannot tell from none.
	DropSchema bool `json:"drop_schema,omitempty"`
	// Tree is nil on a resume, which stays in its parent's space.
	Tree *RemoteTree `json:"tree,omitempty"`

	CallerRunID  string `json:"caller_run_id,omitempty"`
	CallerDepth  int    `json:"caller_depth"`
	MaxDepth     string `json:"max_depth,omitempty"`
	FlowID       string `json:"flow_id,omitempty"`
	TaskID       string `json:"task_id,omitempty"`
	Coordination string `json:"coordination,omitempty"`
	// Memory is the envelope's section on the client's memory.
	Memory string `json:"memory,omitempty"`
	// ProveSets counts the last of the changes sent, which count as the run's own work.
	ProveSets int `json:"prove_sets,omitempty"`
}

// RemoteTree says where on a host a starting tree goes.
type RemoteTree struct {
	// Mirror names the host's copy of the repository.
	Mirror string `json:"mirror"`
	Commit string `json:"commit"`
	// Dir is the working directory, from the repository's root.
	Dir string `json:"dir"`
	// Shallow lists the commits whose parents do not travel.
	Shallow []string `json:"shallow,omitempty"`
	// Path is where it lies: a submodule in its parent, and the first repository in the folder that holds them all.
	Path       string       `json:"path,omitempty"`
	Repo       Repo         `json:"repo,omitzero"` // for one of Beside
	Beside     []RemoteTree `json:"beside,omitempty"`
	Submodules []RemoteTree `json:"submodules,omitempty"`
	LFS        bool         `json:"lfs,omitempty"`     // It has files in Git LFS.
	Ignored    bool         `json:"ignored,omitempty"` // Ignored files come with it.
}

// RemoteUnsent is order.json: an order, kept until its host is known to have it.
type RemoteUnsent struct {
	RemoteOrder
	// Start and Sets are the client's stores of the uncommitted work, and of the
	// changes that go on top of it.
	Start string   `json:"start,omitempty"`
	Sets  []string `json:"sets,omitempty"`
}

// RemoteSeen is seen.json: what was last learnt of a run that has no result on the client.
type RemoteSeen struct {
	At     Time    `json:"at"`
	Report *Report `json:"report"`
	// Trouble says why the latest try to reach the host failed.
	Trouble string `json:"trouble,omitempty"`
}
