//go:build unix

package ssh

import (
	"cmp"
	"path/filepath"
	"strings"
)

// A master of ours would pass our options on to the user's sessions, and end them with its own.
const noMaster = "-oControlMaster=no"

// runOwnCommand is how the user can run ownCommand at a prompt.
const runOwnCommand = `eval "$` + sshVar + `"`

// ownArgv runs ownCommand, which is a shell's.
func ownArgv() []string {
	command := ownCommand()
	if isOpenSSH() {
		// Some shells would stay as its parent, and be killed in its place.
		command = "exec " + command
	}
	return []string{"/bin/sh", "-c", command + ` "$@"`, sshVar}
}

func isOpenSSH() bool {
	program := strings.Trim(strings.Fields(cmp.Or(ownCommand(), "ssh"))[0], `'"`)
	return filepath.Base(program) == "ssh" && !strings.Contains(program, "=")
}
