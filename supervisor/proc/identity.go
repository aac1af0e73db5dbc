// Package proc holds all that depends on the operating system: telling one
// process from another, starting and stopping trees of them, and confinement.
package proc

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"delegate/contracts"
)

// Info is one row of the process table.
type Info struct {
	contracts.Process
	Parent, Group, Session int
	Name                   string
	// Dead is a zombie. Leaving is on its way to being one.
	Dead, Leaving bool
	// Loading is in the middle of an exec.
	Loading bool
}

// Identify returns the identity of the process that has pid now.
func Identify(pid int) contracts.Process {
	info, _ := inspect(pid)
	return contracts.Process{PID: pid, Birth: info.Birth}
}

// IdentifyAt is Identify for a bare pid that was written down at a known time,
// as the Node driver's were. A process that began later has only inherited the
// pid, so it gets an identity that is never alive.
func IdentifyAt(pid int, recorded time.Time) contracts.Process {
	// Creation times are derived from a boot time that is kept in whole seconds.
	const slack = 2 * time.Second
	p := Identify(pid)
	created, err := (&process.Process{Pid: int32(pid)}).CreateTime()
	if err != nil || time.UnixMilli(created).After(recorded.Add(slack)) {
		p.Birth = ""
	}
	return p
}

// Alive reports whether that very process still executes.
func Alive(p contracts.Process) bool {
	if p.PID <= 0 || p.Birth == "" {
		return false
	}
	info, ok := inspect(p.PID)
	return ok && !info.Dead && info.Birth == p.Birth
}

// AwaitExit returns when the process has ended or ctx has.
func AwaitExit(ctx context.Context, p contracts.Process) {
	if awaitExit(ctx, p) {
		return
	}
	for pause := time.Millisecond; Alive(p); pause = min(2*pause, 250*time.Millisecond) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// table lists the processes that still execute.
func table() []Info { return slices.DeleteFunc(everyProcess(), func(p Info) bool { return p.Dead }) }

// Within lists the other processes whose working folder is the real path dir, or
// lies below it. The system may hide those of other users.
func Within(dir string) (found []Info) {
	const separator = string(os.PathSeparator)
	for _, p := range table() {
		if p.PID != os.Getpid() && !p.Leaving && strings.HasPrefix(workingFolder(p.PID)+separator, dir+separator) {
			found = append(found, p)
		}
	}
	return found
}

// Describe names processes for a person.
func Describe(processes []Info) []string {
	var names []string
	for _, p := range processes {
		names = append(names, fmt.Sprintf("%s (pid %d)", p.Name, p.PID))
	}
	slices.Sort(names)
	return names
}
