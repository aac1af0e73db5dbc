package proc

import (
	"os"
	"syscall"
)

// PodCommand is the hidden command of a pod's pid 1, and PodRunRole its first argument in the pod of a run.
const PodCommand, PodRunRole = "__pod", "run"

// BecomeInit reaps every orphan if this is pid 1, and returns the signals that ask it to stop.
func BecomeInit() <-chan os.Signal {
	if os.Getpid() != 1 {
		return BecomeScheduler()
	}
	// The reaper knows our own helpers by their session. Most runtimes have made it ours already.
	_, _ = syscall.Setsid()
	return BecomeSupervisor()
}
