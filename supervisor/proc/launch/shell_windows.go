package launch

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/windows"

	"delegate/journal/environ"
)

const getSh = "install Git for Windows, which has it, or"

// Native replaces Unix's commands that do nothing. A run that is only for its checks or its space has one, whichever system sent it.
func Native(argv []string) []string {
	if slices.Equal(argv, []string{"true"}) || slices.Equal(argv, []string{"/bin/sh", "-c", ":"}) {
		return slices.Concat([]string{shellPath("cmd")}, cmdFlags, []string{"exit 0"})
	}
	return argv
}

// Interactive is the shell to give a person. Git Bash sets SHELL.
func Interactive() string {
	own, _ := environ.Find(os.Environ(), "", os.Getenv("SHELL"))
	return cmp.Or(own, shellPath("pwsh"), shellPath("powershell"), shellPath("cmd"))
}

func usualShell() string {
	if shellPath("sh") != "" {
		return "sh"
	}
	return "cmd"
}

func shellPath(name string) string {
	system, _ := windows.GetSystemDirectory()
	path, _ := environ.Installed(name + ".exe")
	switch name {
	case "cmd":
		return filepath.Join(system, "cmd.exe")
	case "sh", "bash":
		if own := besideGit(name + ".exe"); own != "" {
			return own
		}
		// These two start WSL, which is another machine with other paths, programs and variables.
		if dir := filepath.Dir(path); strings.EqualFold(dir, system) || strings.EqualFold(filepath.Base(dir), "WindowsApps") {
			return ""
		}
	}
	return path
}

// besideGit finds a file of Git for Windows, whose git.exe is in cmd, bin, mingw64\bin or mingw64\libexec\git-core.
func besideGit(file string) string {
	git, err := environ.Installed("git.exe")
	if err != nil {
		return ""
	}
	root := filepath.Dir(git)
	for range 3 {
		// Any user may make folders at the top of a drive.
		if root = filepath.Dir(root); root == filepath.Dir(root) {
			break
		}
		for _, folder := range []string{"bin", `usr\bin`} {
			if path := filepath.Join(root, folder, file); exists(path) {
				return path
			}
		}
	}
	return ""
}

// shCommand keeps the script off the command line, where Git's sh would halve its backslashes, and cut it at 8 KB.
func shCommand(_, path, flag, text string, env []string) (*exec.Cmd, error) {
	// The one in bin puts grep and the like on PATH. MinGit has only this one, which does not.
	if dir := filepath.Dir(path); strings.HasSuffix(strings.ToLower(dir), `\usr\bin`) {
		env = environ.With(env, "PATH="+dir+";"+environ.Get(env, "PATH"))
	}
	env, err := carry(env, strings.ReplaceAll(text, "\r\n", "\n"))
	return &exec.Cmd{Path: path, Args: []string{path, flag, `eval "unset ` + scriptVar + `; $` + scriptVar + `"`}, Env: env}, err
}
