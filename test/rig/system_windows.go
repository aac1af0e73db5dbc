package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/shirou/gopsutil/v3/process"
	"golang.org/x/sys/windows"

	"delegate/supervisor/proc"
)

const exe = ".exe"

// systemEnv is what Windows programs look for in place of HOME and TMPDIR, and what they cannot start without.
func systemEnv(home, tmp string) []string {
	pairs := []string{
		"USERPROFILE=" + home, "APPDATA=" + home + `\AppData\Roaming`, "LOCALAPPDATA=" + home + `\AppData\Local`, "TEMP=" + tmp, "TMP=" + tmp,
		// Tests keep the config where Unix has it.
		"XDG_CONFIG_HOME=" + home + `\.config`,
	}
	for _, name := range []string{"SystemRoot", "SystemDrive", "ComSpec", "PATHEXT", "ProgramFiles"} {
		pairs = append(pairs, name+"="+os.Getenv(name))
	}
	return pairs
}

// Processes lists the live processes whose environment names a path in this world, but for consoles.
func (w *World) Processes() (pids []int) {
	all, _ := process.Pids()
	for _, pid := range all {
		if strings.Contains(filepath.FromSlash(Environ(int(pid))), "="+w.Root+`\`) && proc.Alive(proc.Identify(int(pid))) &&
			!strings.HasSuffix(commandLine(int(pid)), " /desktop") { // Wine starts that for whoever first needs one.
			pids = append(pids, int(pid))
		}
	}
	return pids
}

// Environ is the text of a process's variables.
func Environ(pid int) string {
	env, _ := (&process.Process{Pid: int32(pid)}).Environ()
	return strings.Join(env, "\x00")
}

func commandLine(pid int) string {
	line, _ := (&process.Process{Pid: int32(pid)}).Cmdline()
	return line
}

// Runnable lets a #! script be started by its name, through a copy of the stand-in for sh beside it.
func Runnable(script string) error {
	sh, err := exec.LookPath("sh")
	if err != nil {
		return err
	}
	program, err := os.ReadFile(sh)
	if err != nil {
		return err
	}
	return os.WriteFile(script+exe, program, 0o755)
}

// Signal does to a process what KILL, TERM, STOP or CONT would elsewhere.
func Signal(pid int, name string) error {
	switch name {
	case "KILL":
		proc.Kill(proc.Identify(pid))
	case "TERM":
		proc.Terminate(proc.Identify(pid))
	case "STOP":
		return callOn(pid, "NtSuspendProcess")
	case "CONT":
		return callOn(pid, "NtResumeProcess")
	default:
		return fmt.Errorf("there is no signal %s on Windows", name)
	}
	return nil
}

func callOn(pid int, function string) error {
	handle, err := windows.OpenProcess(windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return err
	}
	defer windows.Close(handle)
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc(function).Call(uintptr(handle)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}
