// Package layout is what a pod's manifest and the processes in it agree on.
package layout

import "delegate/supervisor/proc"

// Command is the hidden command of every process that delegate starts in a pod. Its first argument is one of the roles.
const Command = proc.PodCommand

// The roles.
const (
	// Run, with a home, a run's id and the seconds for which its result waits, is pid 1 of a run's pod.
	Run = proc.PodRunRole
	// Read is pid 1 of a pod that only gives access to the claim. It ends once it has been idle for a while.
	Read = "read"
	// Serve, with a home, speaks the protocol on stdin and stdout.
	Serve = "serve"
	// Ready is the readiness probe. It exits 0 while the pod has something for the client: a result, or mail.
	Ready = "ready"
)

// Container is the name of the container in which they all run.
const Container = "delegate"

// GraceSeconds is the time from SIGTERM to SIGKILL, in which pid 1 stops the run and offers its result.
const GraceSeconds = 30

// State is where the claim is, or an empty folder that goes with the pod.
const State = "/state"

// The folders under State. A home is named after the first run of a space, and has all that this run and its
// resumes keep: runs, the space and the CLI's sessions. A run's pod sees only its own home, and History.
const (
	Homes   = "homes"
	History = "history"
)

// StateVar holds State in a pod, and HistoryVar the folder in which mirrors share their commits.
const (
	StateVar   = "DELEGATE_POD_STATE"
	HistoryVar = "DELEGATE_HISTORY_DIR"
)

// The exit codes of pid 1 in the role Run, beside 0 for a result that was fetched.
const (
	// ExitNoOrder says that no run came in time. Nothing has begun, so the Job can be made again.
	ExitNoOrder = 75
	// ExitUnfetched says that the result waited in vain. On a claim it is still there.
	ExitUnfetched = 76
	// ExitTerminated says that it was told to end, and has stopped the run in good order.
	ExitTerminated = 143
)
