//go:build portable

package proc

import (
	"context"
	"os"
	"strings"

	"delegate/contracts"
)

// environ hides the variables of the system's own programs, as macOS does. That has no setsid
// command, so one that leads a session stands for somebody else's daemon.
func environ(pid int) []byte {
	program, _ := os.Readlink(procPath(pid, "exe"))
	if info, _ := inspect(pid); strings.HasPrefix(strings.TrimPrefix(program, "/usr"), "/bin/") && info.Session != pid {
		return nil
	}
	return variablesOf(pid)
}

func awaitExit(context.Context, contracts.Process) bool { return false }
