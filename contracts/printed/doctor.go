package printed

import "delegate/contracts"

// The conditions that `doctor` finds a program in.
const (
	Installed    = "installed"
	NotInstalled = "not_installed"
	Broken       = "broken"
)

// Doctor is what `doctor --json` prints.
type Doctor struct {
	Version    string      `json:"version"`
	Harnesses  []CLIHealth `json:"harnesses"`
	ACPPresets []ACPPreset `json:"acp_presets,omitempty"`
	Git        Program     `json:"git"`
	Runs       RunsHealth  `json:"runs"`
	// Roster says what each agent is doing.
	Roster []RosterAgent `json:"roster,omitempty"`
	// Shell is the file that runs checks, unless the option `shell` names another.
	Shell string `json:"shell,omitempty"`
	// Confine says what --confine can enforce here, or why it cannot.
	Confine string `json:"confine"`
	// Remote is set by `doctor --on`, and the rest then describes that host.
	Remote *RemoteHealth `json:"remote,omitempty"`
}

// RemoteHealth describes the way to a host.
type RemoteHealth struct {
	Host         string `json:"host"`
	ConnectMS    int64  `json:"connect_ms"`
	LocalVersion string `json:"local_version"`
	// Lacks names what this build can ask for and the host's cannot do.
	Lacks []string `json:"lacks"`
	// Cluster has the checks of a Kubernetes host. They end at the first that fails, and nothing else is then known.
	Cluster []Finding `json:"cluster,omitempty"`
}

// Finding is the outcome of one check of a cluster: context, rights, manifest, claim, pod, image or secret.
type Finding struct {
	Check string `json:"check"`
	OK    bool   `json:"ok"`
	// Detail is what was found, or the cause and the remedy.
	Detail string `json:"detail"`
}

// Program is an executable that was asked for its version.
type Program struct {
	Condition string  `json:"condition"`
	Path      *string `json:"path"`
	Version   *string `json:"version"`
	Problem   *string `json:"problem"`
}

// CLIHealth describes one agent CLI. LoggedIn is null where it cannot be told.
type CLIHealth struct {
	Harness string `json:"harness"`
	Label   string `json:"label"`
	Program
	Tested   string `json:"tested_version"`
	Tier     string `json:"tier"`
	Resume   bool   `json:"resume"`
	Sandbox  string `json:"sandbox"`
	LoggedIn *bool  `json:"logged_in"`
	// Login is the one that a run from this environment would use.
	Login       *contracts.Login       `json:"login"`
	UsageLimits []contracts.UsageLimit `json:"usage_limits"`
}

// ACPPreset is an agent that speaks the Agent Client Protocol and needs no config.
type ACPPreset struct {
	Name    string `json:"name"`
	Label   string `json:"label"`
	Command string `json:"command"`
	// Tried means that the live tests drive it.
	Tried bool `json:"tried"`
	// Path is null when it is not installed.
	Path *string `json:"path"`
}

// RunsHealth describes the runs folder.
type RunsHealth struct {
	Dir       string  `json:"dir"`
	Writable  bool    `json:"writable"`
	Problem   *string `json:"problem"`
	FreeBytes *uint64 `json:"free_bytes"`
	Runs      int     `json:"runs"`
	Live      int     `json:"live"`
	Lost      int     `json:"lost"`
	Damaged   int     `json:"damaged"`
}
