// Package ssh gives package remote a byte stream to delegate on another host,
// through the user's own ssh.
package ssh

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"delegate/journal/plaintext"
)

// The variables that say how a host is reached.
const (
	sshVar    = "DELEGATE_SSH"
	binaryVar = "DELEGATE_REMOTE_BIN"
)

// Address is how to start delegate on a host.
type Address struct{ Host, Binary string }

// AddressOf prefers the environment's binary to the one that a run began with.
func AddressOf(host, binary string) Address {
	return Address{host, cmp.Or(os.Getenv(binaryVar), binary, "delegate")}
}

// argv is the same for every request, so nothing of a run is ever in it.
func (a Address) argv(subcommand string, timeout time.Duration) []string {
	binary := plaintext.ShellWord(a.Binary)
	if rest, ok := strings.CutPrefix(a.Binary, "~/"); ok {
		binary = "~/" + plaintext.ShellWord(rest)
	}
	argv := []string{"ssh"}
	if command := ownCommand(); command != "" {
		if isOpenSSH() {
			// Some shells would stay as its parent, and be killed in its place.
			command = "exec " + command
		}
		argv = []string{"/bin/sh", "-c", command + ` "$@"`, sshVar}
	}
	// As with git, a program of another name gets only the host and the command.
	if isOpenSSH() {
		seconds := int(timeout.Seconds()) + 1
		argv = append(argv, "-T", "-a", "-x", "-oBatchMode=yes", "-oClearAllForwardings=yes", "-oRemoteCommand=none",
			// A master of ours would pass these options on to the user's sessions, and end them with its own.
			"-oControlMaster=no", "-oPermitLocalCommand=no",
			// These end an ssh that outlives us.
			fmt.Sprint("-oConnectTimeout=", seconds), fmt.Sprint("-oServerAliveInterval=", seconds))
	}
	return append(argv, a.Host, binary+" "+subcommand)
}

// ownCommand is the user's stand-in for ssh, if any.
func ownCommand() string { return strings.TrimSpace(os.Getenv(sshVar)) }

func isOpenSSH() bool {
	program := strings.Trim(strings.Fields(cmp.Or(ownCommand(), "ssh"))[0], `'"`)
	return filepath.Base(program) == "ssh" && !strings.Contains(program, "=")
}

// testCommand is a command with which the user can try the way to the host.
func (a Address) testCommand() string {
	command := "ssh"
	if ownCommand() != "" {
		command = `eval "$` + sshVar + `"` // Its text may hold a password.
	}
	if isOpenSSH() {
		command += " -T -oRemoteCommand=none"
	}
	return command + " " + plaintext.ShellWord(a.Host) + " true"
}
