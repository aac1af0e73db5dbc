package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shirou/gopsutil/v3/process"

	"delegate/supervisor/proc"
)

const exe = ".exe"

// systemEnv is what Windows programs look for in place of HOME and TMPDIR, and what they cannot start without.
func systemEnv(home, tmp string) []string {
	pairs := []string{
		"USERPROFILE=" + home, "APPDATA=" + home + `\AppData\Roaming`, "LOCALAPPDATA=" + home + `\AppData\Local`, "TEMP=" + tmp, "TMP=" + tmp,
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
		env, _ := (&process.Process{Pid: pid}).Environ()
		if strings.Contains(filepath.FromSlash(strings.Join(env, "\n")), "="+w.Root+`\`) && proc.Alive(proc.Identify(int(pid))) {
			pids = append(pids, int(pid))
		}
	}
	return pids
}

func commandLine(pid int) string {
	line, _ := (&process.Process{Pid: int32(pid)}).Cmdline()
	return line
}

// Signal does to a process what KILL or TERM would elsewhere.
func Signal(pid int, name string) error {
	switch name {
	case "KILL":
		proc.Kill(proc.Identify(pid))
	case "TERM":
		proc.Terminate(proc.Identify(pid))
	default:
		return fmt.Errorf("there is no signal %s on Windows", name)
	}
	return nil
}
