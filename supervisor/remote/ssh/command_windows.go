package ssh

import (
	"errors"
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// The ssh of Windows has no masters, and fails on a config that names the path of one.
const noMaster = "-oControlPath=none"

// runOwnCommand is how the user can run ownCommand in PowerShell.
const runOwnCommand = "cmd /c %" + sshVar + "%"

// ownArgv is the words of ownCommand. No shell reads them: Git's would rewrite the host's paths, and cmd its quotes.
func ownArgv() []string {
	argv, _ := windows.DecomposeCommandLine(ownCommand()) // It refuses only a NUL, which no variable holds.
	return argv
}

func isOpenSSH() bool {
	return ownCommand() == "" || strings.TrimSuffix(strings.ToLower(filepath.Base(ownArgv()[0])), ".exe") == "ssh"
}

// standInForShell has nothing to do, where a jump makes no master.
func standInForShell(env []string) []string { return env }

// IsShellCall is never true here.
func IsShellCall([]string) bool { return false }

// PassToShell is never needed here.
func PassToShell(string) error { return errors.ErrUnsupported }
