//go:build !portable

package spare

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"unsafe"
)

// A spare's last argument and first variable are blanks, which it fills in once it knows its run.
const (
	roomVar         = "DELEGATE_SPARE"
	idRoom, tagRoom = 100, 4300
)

func blanks() (id, tag string) {
	return strings.Repeat(" ", idRoom), roomVar + "=" + strings.Repeat(" ", tagRoom)
}

// Start starts the spare. After a failure there is none, and the supervisor is started in its turn.
func Start() {
	// Our caller's descriptors must not outlive us.
	const closeRange, onExec = 436, 4
	if _, _, errno := syscall.RawSyscall(closeRange, 3, 1<<31-1, onExec); errno != 0 {
		return
	}
	null, nullErr := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	orderR, orderW, orderErr := os.Pipe()
	replyR, replyW, replyErr := os.Pipe()
	defer func() { _, _, _ = null.Close(), orderR.Close(), replyW.Close() }()
	if errors.Join(nullErr, orderErr, replyErr) == nil {
		id, tag := blanks()
		env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
			name, _, _ := strings.Cut(pair, "=")
			return name == RunIDVar || name == RunsDirVar
		})
		pid, err := syscall.ForkExec("/proc/self/exe", []string{"delegate", Command, id}, &syscall.ProcAttr{
			Dir: "/", Env: append([]string{tag}, env...), Files: []uintptr{orderR.Fd(), replyW.Fd(), null.Fd()},
			Sys: &syscall.SysProcAttr{Setsid: true},
		})
		if err == nil {
			waiting.Store(&Process{PID: pid, Order: orderW, Reply: replyR})
			return
		}
	}
	_, _ = orderW.Close(), replyR.Close()
}

// Assume gives a spare what any other supervisor is started with: its run's id and tag, and its stderr.
func Assume(runID, runsDir string, openLog func() (*os.File, error)) error {
	id, tag := blanks()
	if os.Args[len(os.Args)-1] != id || roomVar+"="+os.Getenv(roomVar) != tag {
		return nil
	}
	// What ps and a sweep read is this memory, in which the variables follow the arguments.
	shown := unsafe.Slice(unsafe.StringData(os.Args[len(os.Args)-1]), len(id)+1+len(tag))
	if string(shown) == id+"\x00"+tag {
		clear(shown)
		copy(shown[:len(id)], runID)
		copy(shown[len(id)+1:], RunIDVar+"="+runID+"\x00"+RunsDirVar+"="+runsDir)
	}
	log, err := openLog()
	if err != nil {
		return err
	}
	defer log.Close()
	return errors.Join(syscall.Dup3(int(log.Fd()), 2, 0), os.Unsetenv(roomVar), os.Setenv(RunIDVar, runID), os.Setenv(RunsDirVar, runsDir))
}
