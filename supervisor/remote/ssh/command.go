// Package ssh gives package remote a byte stream to delegate on another host,
// through the user's own ssh.
package ssh

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"delegate/contracts"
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

// program spells the binary for the host's login shell, which may be cmd or PowerShell.
func (a Address) program() (string, error) {
	if rest, ok := strings.CutPrefix(a.Binary, "~/"); ok {
		return "~/" + plaintext.UnixWord(rest), nil
	} else if !plaintext.HasDrive(a.Binary) {
		return plaintext.UnixWord(a.Binary), nil
	} else if word, ok := plaintext.WindowsProgram(a.Binary); ok {
		return word, nil
	}
	return "", contracts.Refusef("%s has a quote or one of $ ` %% !, which a shell of Windows would interpret; "+
		"install delegate in another folder of %s, or put it on the PATH there", binaryVar, a.Host)
}

// argv is the same for every request, so nothing of a run is ever in it.
func (a Address) argv(subcommand string, timeout time.Duration) ([]string, error) {
	binary, err := a.program()
	if err != nil {
		return nil, err
	}
	argv := []string{"ssh"}
	if ownCommand() != "" {
		argv = ownArgv()
	}
	// As with git, a program of another name gets only the host and the command.
	if isOpenSSH() {
		seconds := int(timeout.Seconds()) + 1
		argv = append(argv, "-T", "-a", "-x", "-oBatchMode=yes", "-oClearAllForwardings=yes", "-oRemoteCommand=none",
			noMaster, "-oPermitLocalCommand=no",
			// These end an ssh that outlives us.
			fmt.Sprint("-oConnectTimeout=", seconds), fmt.Sprint("-oServerAliveInterval=", seconds))
	}
	return append(argv, a.Host, binary+" "+subcommand), nil
}

// ownCommand is the user's stand-in for ssh, if any.
func ownCommand() string { return strings.TrimSpace(os.Getenv(sshVar)) }

// testCommand is a command with which the user can try the way to the host.
func (a Address) testCommand() string {
	command := "ssh"
	if ownCommand() != "" {
		command = runOwnCommand // Its text may hold a password.
	}
	if isOpenSSH() {
		command += " -T -oRemoteCommand=none"
	}
	return command + " " + plaintext.ShellWord(a.Host) + " whoami"
}
