//go:build unix

package proc

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"delegate/contracts"
)

// Terminate asks a process to end, and wakes it if it is stopped.
func Terminate(p contracts.Process) { send(p, syscall.SIGTERM, syscall.SIGCONT) }

// Kill ends a process at once.
func Kill(p contracts.Process) { send(p, syscall.SIGKILL) }

func send(p contracts.Process, signals ...syscall.Signal) {
	// On Linux the handle pins the process, so checking its identity afterwards
	// leaves no moment in which the pid could be reused.
	handle, err := os.FindProcess(p.PID)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if !Alive(p) {
		return
	}
	for _, sig := range signals {
		_ = handle.Signal(sig) // Callers judge by whether the process goes.
	}
}

// hearTerminate has nothing to add, for Terminate sends a signal.
func hearTerminate(chan<- os.Signal) {}

// SignalName returns a name such as SIGTERM.
func SignalName(sig os.Signal) string {
	if number, ok := sig.(syscall.Signal); ok && unix.SignalName(number) != "" {
		return unix.SignalName(number)
	}
	return sig.String()
}

// exitOf says how a process ended.
func exitOf(state *os.ProcessState) contracts.Exit {
	if state == nil {
		return contracts.Exit{Signal: "unknown"}
	}
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return contracts.Exit{Signal: SignalName(wait.Signal())}
	}
	return contracts.Exit{Code: new(state.ExitCode())}
}
