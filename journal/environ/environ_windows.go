package environ

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// homeVar names the user's folder.
const homeVar = "USERPROFILE"

// System names the variables, beyond those of every system, without which programs fail.
var System = []string{
	"SystemRoot", "SystemDrive", "windir", "ComSpec", "PATHEXT", "OS", "PSModulePath", "COMPUTERNAME",
	"USERPROFILE", "HOMEDRIVE", "HOMEPATH", "USERNAME", "USERDOMAIN", "APPDATA", "LOCALAPPDATA", "PUBLIC", "ALLUSERSPROFILE",
	"ProgramData", "ProgramFiles", "ProgramFiles(x86)", "ProgramFiles(Arm)", "ProgramW6432",
	"CommonProgramFiles", "CommonProgramFiles(x86)", "CommonProgramFiles(Arm)", "CommonProgramW6432",
	"NUMBER_OF_PROCESSORS", "PROCESSOR_ARCHITECTURE", "NoDefaultCurrentDirectoryInExePath", "CLAUDE_CODE_GIT_BASH_PATH",
}

// searchesDot is whether PATH may name the current folder. Here any file with the right name is a program.
const searchesDot = false

func fold(name string) string { return strings.ToUpper(name) }

// startable are the endings of what can be started. PATHEXT has others, such as .js, that only Explorer's associations open.
var startable = []string{".com", ".exe", ".bat", ".cmd"}

// runnable passes over a file with no ending, such as the sh script that npm puts beside each shim.
func runnable(env []string, path string) (string, error) {
	endings := startable
	if list := Get(env, "PATHEXT"); list != "" {
		endings = slices.DeleteFunc(strings.Split(strings.ToLower(list), ";"), func(e string) bool { return !slices.Contains(startable, e) })
	}
	if slices.Contains(startable, strings.ToLower(filepath.Ext(path))) {
		endings = []string{""}
	}
	for _, ending := range endings {
		if info, err := os.Stat(path + ending); err == nil && !info.IsDir() {
			return path + ending, nil
		}
	}
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	return "", fs.ErrPermission
}

// ProgramName is the name by which the program at path is called.
func ProgramName(path string) string {
	name := strings.ToLower(filepath.Base(path))
	if ending := filepath.Ext(name); slices.Contains(startable, ending) {
		return strings.TrimSuffix(name, ending)
	}
	return name
}
