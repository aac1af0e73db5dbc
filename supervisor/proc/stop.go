package proc

import (
	"time"

	"delegate/contracts"
)

// Grace is the time between SIGTERM and SIGKILL.
const Grace = 3 * time.Second

// stopAll ends what scan finds, in its order: SIGTERM, then SIGKILL after Grace. It is over when so many scans in a row find nothing.
func stopAll(scan func() []Info, looks int) (stopped, survivors []Info) {
	const killTimeout = 3 * time.Second
	began := time.Now()
	// known outlasts a scan: a child with no tag is lost from sight when its
	// parent ends, unless a subreaper takes it in.
	known := map[contracts.Process]Info{}
	pause := time.Millisecond
	quiet := 0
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
			quiet++
			if quiet == looks {
				return stopped, nil
			}
			continue
		}
		quiet = 0
		waited := time.Since(began)
		if waited > Grace+killTimeout {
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
