//go:build unix

package launch

import (
	"cmp"
	"os"
	"os/exec"

	"delegate/journal/environ"
)

// Command is exec.Command for a program of the user's. What it returns may be given a folder and variables, and then needs Resolve.
func Command(name string, args ...string) *exec.Cmd { return exec.Command(name, args...) }

// Resolve has nothing to do where the kernel starts scripts itself.
func Resolve(*exec.Cmd) error { return nil }

// Native returns argv, for this system has the commands that do nothing.
func Native(argv []string) []string { return argv }

// Interactive is the shell to give a person.
func Interactive() string { return cmp.Or(os.Getenv("SHELL"), "/bin/sh") }

const getSh = "put it on PATH, or"

func usualShell() string { return "sh" }

func shellPath(name string) string {
	switch name {
	case "sh":
		return "/bin/sh"
	case "cmd":
		return ""
	}
	path, _ := environ.Installed(name)
	return path
}

func shCommand(name, path, flag, text string, env []string) (*exec.Cmd, error) {
	return &exec.Cmd{Path: path, Args: []string{name, flag, "--", text}, Env: env}, nil
}

// checkLength has nothing to add to MaxScriptBytes.
func checkLength(_, _ string) error { return nil }
