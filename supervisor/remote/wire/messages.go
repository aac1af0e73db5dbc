package wire

import (
	"encoding/json"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/supervisor/space"
)

// ServeCommand is the hidden command that is the host's end.
const ServeCommand = "__serve"

// Protocol changes only when an older end would misread a frame. What is merely new is a feature.
const Protocol = 1

// HeartbeatEvery is how often a host says that it is still working on a request.
const HeartbeatEvery = 500 * time.Millisecond

// MaxTips bounds the commits that a host names in reply to OpTips.
const MaxTips = 200

// MaxDepthVar travels with an order, or the limit could be shed by changing hosts.
const MaxDepthVar = "DELEGATE_MAX_DEPTH"

// The operations, each of which is a feature, and the other features.
const (
	OpDoctor  = "doctor"
	OpTips    = "tips"
	OpStore   = "store"
	OpStart   = "start"
	OpFollow  = "follow"
	OpFetch   = "fetch"
	OpFetched = "fetched"
	OpRelease = "release"

	FeatureMail       = "mail"
	FeatureProveSets  = "prove_sets"
	FeatureRepos      = "repos"
	FeatureSubmodules = "submodules"
	FeatureLFS        = "lfs"
	FeatureIgnored    = "send_ignored"
	FeatureOption     = "option:"
	FeatureHarness    = "harness:"
)

// Features lists what this build can do as a host.
func Features() []string {
	all := []string{OpDoctor, OpTips, OpStart, OpFollow, OpFetch, OpFetched, OpRelease, FeatureMail, FeatureProveSets}
	all = append(all, OpStore, FeatureRepos, FeatureSubmodules, FeatureLFS, FeatureIgnored)
	for _, key := range contracts.Keys[contracts.Request]() {
		all = append(all, FeatureOption+key)
	}
	for _, h := range append(adapters.All(), adapters.Bridged()...) {
		all = append(all, FeatureHarness+h.Name)
	}
	return all
}

// Hello is the host's first frame.
type Hello struct {
	Protocol int      `json:"protocol"`
	Version  string   `json:"version"`
	Features []string `json:"features"`
}

// Request is a frame from the client. Each operation fills only its own fields.
type Request struct {
	Protocol int    `json:"protocol"`
	Op       string `json:"op"`
	RunID    string `json:"run_id,omitempty"`

	Tree  *contracts.RemoteTree  `json:"tree,omitempty"`
	Order *contracts.RemoteOrder `json:"order,omitempty"`
	// LFS asks, with the tips, which of these Git LFS objects the host lacks.
	LFS []string `json:"lfs,omitempty"`
	// Sets counts the changes among a start's files.
	Sets int `json:"sets,omitempty"`

	// A follow cancels the run, or with Collect waits for it and recovers it if it is lost.
	Cancel  bool  `json:"cancel,omitempty"`
	WaitMS  int64 `json:"wait_ms,omitempty"`
	Collect bool  `json:"settle,omitempty"`
	// Tails says how much the client has of each growing file that it wants more of.
	Tails map[string]int64 `json:"tails,omitempty"`
	// Excerpt adds to the journals that a flow's worker reads, by their names.
	Excerpt map[string]Lines `json:"post,omitempty"`

	// ProofLogs asks a fetch for those too. A client of an earlier release would refuse them.
	ProofLogs bool `json:"proof_logs,omitempty"`

	Release *Release `json:"release,omitempty"`
}

// Lines is a journal from the line From on.
type Lines struct {
	From  int               `json:"from"`
	Lines []json.RawMessage `json:"lines"`
}

// Release asks a host to remove the spaces of runs whose work the client has taken.
type Release struct {
	Runs []string `json:"runs"`
	// Unfetched are those among them of which the client has no patch, as when it gave them up.
	Unfetched []string `json:"unfetched,omitempty"`
	// Remove takes the runs too, and leaves a space that has any other.
	Remove bool `json:"remove,omitempty"`
	Force  bool `json:"force,omitempty"`
	DryRun bool `json:"dry_run,omitempty"`
}

// Reply is a frame from the host.
type Reply struct {
	Hello     *Hello `json:"hello,omitempty"`
	Heartbeat bool   `json:"beat,omitempty"`
	// Code and Error are those of a command that failed.
	Code  int    `json:"code,omitempty"`
	Error string `json:"error,omitempty"`
	// Unknown says that the host does not have the run.
	Unknown bool `json:"unknown,omitempty"`

	Doctor  *printed.Doctor    `json:"doctor,omitempty"`
	Tips    []string           `json:"tips,omitempty"`
	Started *contracts.Started `json:"started,omitempty"`
	Report  *contracts.Report  `json:"report,omitempty"`
	// LacksLFS answers a request's LFS, and NoLFS says that git-lfs is not installed.
	LacksLFS []string `json:"lacks_lfs,omitempty"`
	NoLFS    bool     `json:"no_lfs,omitempty"`
	// ExcerptLines counts the lines that the host has of each of the flow's journals.
	ExcerptLines map[string]int `json:"posted,omitempty"`
	Released     *Released      `json:"released,omitempty"`
}

// Failure passes on the reply's error, which must never come to read as a success.
func (r Reply) Failure(host string) error {
	if r.Code < contracts.ExitUsage || r.Code > contracts.ExitIO || r.Code == contracts.ExitNeedsAnswer {
		r.Code = contracts.ExitIO
	}
	return contracts.FromExitCode(r.Code, "on "+host+": "+plaintext.OneLine(r.Error, 2000))
}

// Released answers a Release. Kept says, by run, why it and its space stay.
type Released struct {
	Spaces []space.Released  `json:"spaces"`
	Kept   map[string]string `json:"kept"`
}

// NeverCollected begins the reason for keeping the space of a run that was given up.
const NeverCollected = "its space holds work that was never collected"

// DropCommand is what such a reason suggests. It works from any folder, though a
// space's name is known only in its checkout.
func DropCommand(checkout, name string) string {
	name = plaintext.OneLine(name, 100)
	return "`cd " + plaintext.ShellWord(checkout) + " && delegate space release " + plaintext.ShellWord(name) + " --force`"
}

// IsStatus reports whether a host has given a status that this build knows.
func IsStatus(s contracts.Status) bool {
	return s == contracts.Successful || s == contracts.Failed || s == contracts.Abandoned
}
