package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"delegate/contracts"
)

// fdDir lists this process's descriptors.
const fdDir = "/dev/fd"

func SelfPath() (string, error) { return os.Executable() }

func selfForShell(path string, _ int) string { return path }

func nameSelf() {}

func inspect(pid int) (Info, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(row.Proc.P_pid) != pid {
		return Info{}, false
	}
	const zombie = 5
	session, _ := unix.Getsid(pid)
	born := row.Proc.P_starttime
	return Info{
		Process: contracts.Process{PID: pid, Birth: fmt.Sprintf("%d.%06d", born.Sec, born.Usec)},
		Parent:  int(row.Eproc.Ppid),
		Group:   int(row.Eproc.Pgid),
		Session: session,
		Name:    unix.ByteSliceToString(row.Proc.P_comm[:]),
		Dead:    row.Proc.P_stat == zombie,
	}, true
}

// environ returns the arguments too, which precede the variables.
func environ(pid int) []byte {
	raw, _ := unix.SysctlRaw("kern.procargs2", pid)
	return raw
}

func inCodexSandbox() bool { return os.Getenv("CODEX_SANDBOX") == "seatbelt" }

// awaitExit blocks on a kqueue.
func awaitExit(ctx context.Context, p contracts.Process) bool {
	queue, err := unix.Kqueue()
	if err != nil {
		return false
	}
	defer unix.Close(queue)
	watched := []unix.Kevent_t{
		{Ident: uint64(p.PID), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT},
		{Filter: unix.EVFILT_USER, Flags: unix.EV_ADD},
	}
	if _, err := unix.Kevent(queue, watched, nil, nil); err != nil || !Alive(p) {
		return false
	}
	defer context.AfterFunc(ctx, func() {
		_, _ = unix.Kevent(queue, []unix.Kevent_t{{Filter: unix.EVFILT_USER, Fflags: unix.NOTE_TRIGGER}}, nil, nil)
	})()
	_, err = unix.Kevent(queue, nil, make([]unix.Kevent_t, 1), nil)
	return err == nil
}

// adopt fails: macOS has no subreaper, so trees are found by their tag.
func adopt() bool { return false }

func (t Tree) scanBelow() ([]Info, []Tag) { return t.scanTable() }

// workingFolder makes the call behind libproc's proc_pidinfo, which gopsutil reaches only through cgo.
func workingFolder(pid int) string {
	const pidInfo, vnodePathInfo = 2, 9
	// This is struct proc_vnodepathinfo: the working folder, and then the root.
	var folders [2]struct {
		_    [152]byte
		path [1024]byte
	}
	_, _, _ = unix.Syscall6(unix.SYS_PROC_INFO, pidInfo, uintptr(pid), vnodePathInfo, 0,
		uintptr(unsafe.Pointer(&folders)), unsafe.Sizeof(folders))
	return unix.ByteSliceToString(folders[0].path[:])
}

func splice(_, _ *os.File, _ int) (int, error) { return 0, errors.ErrUnsupported }

func confine([]string) error { return errNoLandlock }
