package proc

import (
	"cmp"
	"os"
	"syscall"

	"golang.org/x/sys/windows"

	"delegate/contracts"
)

// killedCode is the exit code of a process that we end.
const killedCode = 137

// Terminate asks one of our own processes to end. Windows has no such request for any other, which is killed.
func Terminate(p contracts.Process) {
	event, err := windows.OpenEvent(windows.EVENT_MODIFY_STATE, false, objectName("stop", p))
	if err != nil {
		Kill(p)
		return
	}
	defer windows.Close(event)
	_ = windows.SetEvent(event) // Callers judge by whether the process goes.
}

// Kill ends a process at once.
func Kill(p contracts.Process) {
	_ = withHandle(p, windows.PROCESS_TERMINATE, func(h windows.Handle) error { return windows.TerminateProcess(h, killedCode) })
}

// hearTerminate passes on each Terminate as the signal that it is elsewhere.
func hearTerminate(stop chan<- os.Signal) {
	event, err := windows.CreateEvent(nil, 0, 0, objectName("stop", Identify(os.Getpid())))
	if err != nil {
		return // Terminate then kills us.
	}
	go func() {
		for err == nil {
			if _, err = windows.WaitForSingleObject(event, windows.INFINITE); err == nil {
				stop <- syscall.SIGTERM
			}
		}
	}()
}

// SignalName returns a name such as SIGTERM.
func SignalName(sig os.Signal) string {
	return cmp.Or(map[os.Signal]string{syscall.SIGTERM: "SIGTERM", syscall.SIGINT: "SIGINT"}[sig], sig.String())
}

// exitOf says how a process ended. Here that is always by a code.
func exitOf(state *os.ProcessState) contracts.Exit {
	if state == nil {
		return contracts.Exit{Signal: "unknown"}
	}
	return contracts.Exit{Code: new(state.ExitCode())}
}
