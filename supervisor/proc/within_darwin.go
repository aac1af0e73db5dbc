package proc

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// workingFolder makes the call behind libproc's proc_pidinfo, which gopsutil reaches only through cgo.
func workingFolder(pid int) string {
	const pidInfo, vnodePathInfo = 2, 9
	// This is struct proc_vnodepathinfo: the working folder, and then the root.
	var folders [2]struct {
		_    [152]byte
		path [1024]byte
	}
	_, _, _ = unix.Syscall6(unix.SYS_PROC_INFO, pidInfo, uintptr(pid), vnodePathInfo, 0, uintptr(unsafe.Pointer(&folders)), unsafe.Sizeof(folders)) //nolint:staticcheck // x/sys has no wrapper.
	return unix.ByteSliceToString(folders[0].path[:])
}
