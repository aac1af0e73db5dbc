package proc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"delegate/contracts"
)

// fdDir lists this process's descriptors.
const fdDir = "/dev/fd"

func inspect(pid int) (Info, bool) {
	row, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || int(row.Proc.P_pid) != pid {
		return Info{}, false
	}
	return infoOf(row), true
}

// everyProcess asks once, for the kernel walks all processes to find any one of them.
func everyProcess() (all []Info) {
	rows, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range rows {
		if rows[i].Proc.P_pid != 0 {
			all = append(all, infoOf(&rows[i]))
		}
	}
	return all
}

func infoOf(row *unix.KinfoProc) Info {
	const zombie, exiting = 5, 0x2000
	pid, born := int(row.Proc.P_pid), row.Proc.P_starttime
	session, _ := unix.Getsid(pid)
	return Info{
		Process: contracts.Process{PID: pid, Birth: fmt.Sprintf("%d.%06d", born.Sec, born.Usec)},
		Parent:  int(row.Eproc.Ppid),
		Group:   int(row.Eproc.Pgid),
		Session: session,
		Name:    unix.ByteSliceToString(row.Proc.P_comm[:]),
		Dead:    row.Proc.P_stat == zombie,
		Leaving: row.Proc.P_flag&exiting != 0,
	}
}

// environ is empty for Apple's own programs, such as sh and sleep, whose variables the system hides.
func environ(pid int) []byte {
	raw, _ := unix.SysctlRaw("kern.procargs2", pid)
	if len(raw) < 4 {
		return nil
	}
	// The count of arguments comes first, then the program's path, padding, and the arguments, which could pass for a tag.
	_, rest, _ := bytes.Cut(raw[4:], []byte{0})
	rest = bytes.TrimLeft(rest, "\x00")
	for range binary.NativeEndian.Uint32(raw) {
		_, rest, _ = bytes.Cut(rest, []byte{0})
	}
	return rest
}

func inCodexSandbox() bool { return os.Getenv("CODEX_SANDBOX") == "seatbelt" }

// awaitExit blocks on a kqueue. That tells of an exit before the process is a zombie, so AwaitExit must see to the rest.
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
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Kevent(queue, nil, make([]unix.Kevent_t, 1), nil)
	}
	return false
}

// workingFolder makes the call behind libproc's proc_pidinfo, which gopsutil reaches only through cgo.
func workingFolder(pid int) string {
	const pidInfo, vnodePathInfo = 2, 9
	// This is struct proc_vnodepathinfo: the working folder, and then the root.
	var folders [2]struct {
		_    [152]byte
		path [1024]byte
	}
	//nolint:staticcheck // Go has no wrapper for this call, short of cgo.
	_, _, _ = unix.Syscall6(unix.SYS_PROC_INFO, pidInfo, uintptr(pid), vnodePathInfo, 0,
		uintptr(unsafe.Pointer(&folders)), unsafe.Sizeof(folders))
	return unix.ByteSliceToString(folders[0].path[:])
}
