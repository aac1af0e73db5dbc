//go:build !portable

package proc

import (
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/unix"
)

// adopt makes orphaned descendants our children, so that none can slip away,
// and reaps them as they end.
func adopt() bool {
	if unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != nil {
		return false
	}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	go func() {
		for range ended {
			spawning.Lock()
			reapOrphans()
			spawning.Unlock()
		}
	}()
	return true
}

// reapOrphans collects ended children that nobody else waits for. It needs spawning.
func reapOrphans() {
	for {
		pid, _ := peekChild()
		if pid == 0 {
			return
		}
		if !reap(pid) {
			break
		}
	}
	// That one hides the rest, and to the agent a zombie looks like a live process.
	for _, pid := range children(os.Getpid()) {
		reap(pid)
	}
}

// reap leaves those in our own session to os/exec, and a launcher's to the launcher.
func reap(pid int) bool {
	if _, ours := launchers.Load(pid); ours || helper(pid) {
		return false
	}
	reaped, _ := unix.Wait4(pid, nil, unix.WNOHANG|unix.WALL, nil)
	return reaped == pid
}

// helper reports whether a child is in our own session, or has been reaped.
func helper(pid int) bool {
	session, err := unix.Getsid(pid)
	return err != nil || session == os.Getpid()
}

// peekChild names a child that has ended, without reaping it, and reports
// whether there are children at all.
func peekChild() (ended int, exist bool) {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil)
	// x/sys hides the union that follows the three leading ints; it begins with the pid.
	type head struct {
		_   [3]int32
		_   [0]uintptr
		pid int32
	}
	return int((*head)(unsafe.Pointer(&info)).pid), err != unix.ECHILD
}

// listsChildren is false on a kernel that was built without these files.
var listsChildren = sync.OnceValue(func() bool {
	_, err := os.Stat("/proc/thread-self/children")
	return err == nil
})

// children lists a process's children, zombies too.
func children(parent int) (pids []int) {
	if !listsChildren() {
		all, _ := process.Pids()
		for _, pid := range all {
			if info, ok := inspect(int(pid)); ok && info.Parent == parent {
				pids = append(pids, info.PID)
			}
		}
		return pids
	}
	threads, _ := os.ReadDir(procPath(parent, "task"))
	for _, thread := range threads {
		list, _ := os.ReadFile(procPath(parent, "task/"+thread.Name()+"/children"))
		for word := range strings.FieldsSeq(string(list)) {
			pid, _ := strconv.Atoi(word)
			pids = append(pids, pid)
		}
	}
	return pids
}

// scanBelow is Scan for a subreaper, which has every process of the run below
// it. One that forks and exits can slip through a walk, but it leaves us a child
// that the walk did not see: its zombie, or its orphan.
func (t Tree) scanBelow() (members []Info, nested []Tag) {
	self := os.Getpid()
	below := func(parent int) []Info { return liveAmong(children(parent), parent) }
	spawning.Lock()
	defer spawning.Unlock()
	for began := time.Now(); ; {
		reapOrphans()
		if _, exist := peekChild(); !exist {
			return nil, nil
		}
		// With no launcher left to wait for, only helpers are reaped meanwhile, so one listing shows any other child.
		unreaped := noLaunchers()
		listed := children(self)
		if unreaped && !slices.ContainsFunc(listed, func(pid int) bool { return !helper(pid) }) {
			return nil, nil
		}
		roots := liveAmong(listed, self)
		members, nested = t.walk(roots, below)
		unseen := func(pid int) bool {
			return !helper(pid) && !slices.ContainsFunc(roots, func(p Info) bool { return p.PID == pid })
		}
		if len(members) > 0 || !slices.ContainsFunc(children(self), unseen) || time.Since(began) > Grace {
			return members, nested
		}
		time.Sleep(100 * time.Microsecond) // The child may be a launcher's, whose waiter is about to reap it.
	}
}

func liveAmong(pids []int, parent int) (live []Info) {
	for _, pid := range pids {
		if info, ok := inspect(pid); ok && !info.Dead && info.Parent == parent {
			live = append(live, info)
		}
	}
	return live
}

func noLaunchers() bool {
	for range launchers.Range {
		return false
	}
	return true
}
