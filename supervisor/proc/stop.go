package proc

import (
	"os"
	"syscall"
	"time"

	"delegate/contracts"
)

// Grace is the time between SIGTERM and SIGKILL.
const Grace = 3 * time.Second

// stopAll ends what scan finds, in its order: SIGTERM, then SIGKILL after Grace.
func stopAll(scan func() []Info) (stopped, survivors []Info) {
	const killBound = 3 * time.Second
	began := time.Now()
	// known outlasts a scan: a child with no mark is lost from sight when its
	// parent ends, unless a subreaper takes it in.
	known := map[contracts.Process]Info{}
	pause, quiet := time.Millisecond, 0
	for {
		members := scan()
		for _, p := range members {
			if _, ok := known[p.Process]; !ok {
				known[p.Process] = p
				Terminate(p.Process)
				pause = time.Millisecond
			}
		}
		stopped, survivors = nil, nil
		for _, p := range known {
			if Alive(p.Process) {
				survivors = append(survivors, p)
			} else if !p.Leaving {
				stopped = append(stopped, p)
			}
		}
		if len(survivors)+len(members) == 0 {
			// One that forks and exits during a scan is missed by it, so look twice.
			if quiet++; quiet == 2 {
				return stopped, nil
			}
			continue
		}
		quiet = 0
		waited := time.Since(began)
		if waited > Grace+killBound {
			// With none alive, one is forking faster than it can be signalled.
			if len(survivors) == 0 {
				survivors = members
			}
			return stopped, survivors
		}
		if waited >= Grace {
			pause = time.Millisecond
			for _, p := range survivors {
				Kill(p.Process)
			}
		}
		time.Sleep(pause)
		pause = min(2*pause, 50*time.Millisecond)
	}
}

// StopChild ends a child of ours, and then all that is below it. It suits
// exec.Cmd's Cancel, for a child that has no process group of its own.
func StopChild(child *os.Process) error {
	root := Identify(child.Pid)
	// Had it been waited for, the pid could have been a stranger's.
	if err := child.Signal(syscall.Signal(0)); err != nil {
		return err
	}
	// Once its parent has ended, a process can be found only through this.
	found := map[contracts.Process]bool{}
	stopAll(func() (members []Info) {
		// Each is frozen until its SIGTERM, or it could fork after we have looked.
		// Another user's cannot be, hence the bound.
		for known, pass := -1, 0; known < len(found) && pass < 16; pass++ {
			known, members = len(found), nil
			rows := table()
			for _, p := range rows {
				if p.Process == root || found[p.Process] {
					members = append(members, p)
				}
			}
			for i := 0; i < len(members); i++ {
				if p := members[i].Process; !found[p] {
					found[p] = true
					send(p, syscall.SIGSTOP)
				}
				for _, p := range rows {
					if p.Parent == members[i].PID && !found[p.Process] {
						members = append(members, p)
					}
				}
			}
		}
		return members
	})
	return nil
}
