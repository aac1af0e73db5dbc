package git

import (
	"errors"
	"os/exec"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"delegate/journal/environ"
)

// Needs lists the settings without which git cannot work in a space on this system.
var Needs = []string{"core.longpaths=true"}

// noHooks is a folder of hooks that nobody can make. Any user can make \dev\null, and Git's shell can make NUL.
const noHooks = "<none>"

const tempVar = "TMP"

// windowsNames is whether files' names must keep to Windows' rules.
const windowsNames = true

var resumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// run has a cancel end git and all that it started. The git.exe on PATH is as a rule only a launcher, so
// ending that alone would leave the real one at work.
func run(cmd *exec.Cmd, _ bool) error {
	// Go would stop at a git.js in the working folder, and hand a git.cmd's arguments to cmd.exe.
	cmd.Path, cmd.Err = environ.Installed("git.exe")
	if cmd.Err != nil {
		return cmd.Err
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	defer windows.Close(job)
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK // A signing agent may detach itself.
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED}
	cmd.Cancel = func() error { return errors.Join(cmd.Process.Kill(), windows.TerminateJobObject(job, 1)) }
	if err := cmd.Start(); err != nil {
		return err
	}
	var unstarted error
	err = cmd.Process.WithHandle(func(process uintptr) {
		if unstarted = windows.AssignProcessToJobObject(job, windows.Handle(process)); unstarted != nil {
			return
		}
		if status, _, _ := resumeProcess.Call(process); status != 0 {
			unstarted = windows.NTStatus(status)
		}
	})
	if err = errors.Join(err, unstarted); err != nil {
		_, _ = cmd.Process.Kill(), cmd.Wait()
		return err
	}
	return cmd.Wait()
}
