package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/windows"

	"delegate/contracts"
	"delegate/journal/disk"
)

// SelfPath is this program's file.
func SelfPath() (string, error) { return os.Executable() }

func nameSelf() {}

// NeutralDir is a working folder that keeps nothing of the user's in use.
func NeutralDir() string {
	dir, _ := windows.GetSystemWindowsDirectory()
	return dir
}

// startDetached starts a command that outlives us and our terminal. It gets a console that has no window: with none
// at all, each program that it starts would open one.
func startDetached(cmd exec.Cmd) (*exec.Cmd, error) {
	const detached = windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP
	free := cmd
	// A terminal or an ssh session ends its job when it closes.
	free.SysProcAttr = &syscall.SysProcAttr{CreationFlags: detached | windows.CREATE_BREAKAWAY_FROM_JOB}
	if err := free.Start(); !errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return &free, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: detached}
	return &cmd, cmd.Start()
}

const lookAccess = windows.PROCESS_QUERY_LIMITED_INFORMATION | windows.SYNCHRONIZE

func bornAt(h windows.Handle) int64 {
	var created, other windows.Filetime
	_ = windows.GetProcessTimes(h, &created, &other, &other, &other) // Zero is then no recorded birth.
	return int64(created.HighDateTime)<<32 | int64(created.LowDateTime)
}

// withHandle calls do on that very process. The handle keeps its pid from being reused meanwhile.
func withHandle(p contracts.Process, access uint32, do func(windows.Handle) error) error {
	h, err := windows.OpenProcess(access|lookAccess, false, uint32(p.PID))
	if err != nil {
		return err
	}
	defer windows.Close(h)
	if strconv.FormatInt(bornAt(h), 10) != p.Birth {
		return os.ErrProcessDone
	}
	return do(h)
}

// inspect leaves out a console's own process, which ends with the last program that uses it.
// Windows has no groups or sessions in our sense, so each process is its own.
func inspect(pid int) (Info, bool) {
	h, err := windows.OpenProcess(lookAccess, false, uint32(pid))
	if err != nil {
		return Info{}, false
	}
	defer windows.Close(h)
	born := bornAt(h)
	info := Info{Parent: parentOf(h, born), Group: pid, Session: pid, Name: nameOf(h)}
	info.PID, info.Birth = pid, strconv.FormatInt(born, 10)
	state, _ := windows.WaitForSingleObject(h, 0)
	info.Dead = state == windows.WAIT_OBJECT_0
	return info, info.Name != "conhost"
}

// parentOf is zero once the parent has gone: a process keeps its number, which a younger stranger may get.
func parentOf(h windows.Handle, born int64) int {
	var basic windows.PROCESS_BASIC_INFORMATION
	if windows.NtQueryInformationProcess(h, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil) != nil {
		return 0
	}
	parent, err := windows.OpenProcess(lookAccess, false, uint32(basic.InheritedFromUniqueProcessId))
	if err != nil {
		return 0
	}
	defer windows.Close(parent)
	if bornAt(parent) > born {
		return 0
	}
	return int(basic.InheritedFromUniqueProcessId)
}

func nameOf(h windows.Handle) string {
	path := make([]uint16, 1024)
	size := uint32(len(path))
	_ = windows.QueryFullProcessImageName(h, 0, &path[0], &size) // A name is only for people.
	return strings.TrimSuffix(strings.ToLower(filepath.Base(windows.UTF16ToString(path))), ".exe")
}

func environ(pid int) []byte {
	pairs, _ := (&process.Process{Pid: int32(pid)}).Environ()
	return []byte(strings.Join(pairs, "\x00"))
}

func workingFolder(pid int) string {
	dir, _ := (&process.Process{Pid: int32(pid)}).Cwd()
	if dir == "" {
		return ""
	}
	return disk.RealPath(dir)
}

func inCodexSandbox() bool { return false }

// awaitExit blocks on the process's handle.
func awaitExit(ctx context.Context, p contracts.Process) bool {
	over, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return false
	}
	told := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = windows.SetEvent(over)
		close(told)
	})
	err = withHandle(p, 0, func(h windows.Handle) error {
		_, err := windows.WaitForMultipleObjects([]windows.Handle{h, over}, false, windows.INFINITE)
		return err
	})
	if !stop() {
		<-told
	}
	_ = windows.Close(over)
	return err == nil
}
