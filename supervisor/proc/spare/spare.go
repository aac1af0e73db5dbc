// Package spare starts a run's supervisor ahead of need, so that the two processes load side by side.
// As with package gate, it must import nothing that comes after `os`.
package spare

import (
	"os"
	"sync/atomic"
)

// Command is the hidden command of a run's supervisor.
const Command = "__supervise"

// The variables that tag a process as part of a run.
const RunIDVar, RunsDirVar = "DELEGATE_RUN_ID", "DELEGATE_RUNS_DIR"

// Process is a supervisor that waits for its order, and ends if we do.
type Process struct {
	PID          int
	Order, Reply *os.File
}

var waiting atomic.Pointer[Process]

// Take hands over the spare, once. It is nil if there is none.
func Take() *Process { return waiting.Swap(nil) }
