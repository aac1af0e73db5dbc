// Command ssh stands in for both ends of Windows' OpenSSH.
//
//	ssh OPTION... HOST COMMAND   gives COMMAND and its streams to whoever listens at $SSH_STAND_IN
//	ssh --serve COMMAND          runs COMMAND as sshd does: through cmd, in a job that ends with the session
package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

func main() {
	do := connect
	if os.Args[1] == "--serve" {
		do = serve
	}
	err := do(os.Args[len(os.Args)-1])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(exit.ExitCode())
	} else if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(255)
	}
}

func connect(command string) error {
	// This is what the real one makes of a config with a ControlPath.
	if !slices.Contains(os.Args, "-oControlPath=none") {
		return errors.New("getsockname failed: Not a socket")
	}
	conn, err := net.Dial("tcp", os.Getenv("SSH_STAND_IN"))
	if err != nil {
		return err
	}
	go func() {
		fmt.Fprintln(conn, command)
		_, _ = io.Copy(conn, os.Stdin) // The other end then sees that it is over.
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, err = io.Copy(os.Stdout, conn)
	return err
}

var limits = windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{BasicLimitInformation: windows.JOBOBJECT_BASIC_LIMIT_INFORMATION{
	LimitFlags: windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK,
}}

func serve(command string) error {
	job, err := windows.CreateJobObject(nil, nil)
	if err == nil {
		_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
			uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	}
	if err == nil {
		err = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
	}
	if err != nil {
		return err
	}
	cmd := exec.Command(os.Getenv("ComSpec"))
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /c "` + command + `"`}
	// Wrapped, they become pipes of Windows.
	cmd.Stdout, cmd.Stderr = struct{ io.Writer }{os.Stdout}, struct{ io.Writer }{os.Stderr}
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(in, os.Stdin) // The command may have ended.
		_ = in.Close()
	}()
	return cmd.Run()
}
