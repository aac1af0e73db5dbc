package remote

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// The variables that say how a host is reached.
const (
	sshVar     = "DELEGATE_SSH"
	binaryVar  = "DELEGATE_REMOTE_BIN"
	timeoutVar = "DELEGATE_SSH_TIMEOUT"
)

// ServeCommand is the hidden command that runs Serve.
const ServeCommand = "__serve"

func isPlain(r rune, others string) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune(others, r)
}

func allPlain(s, others string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return !isPlain(r, others) })
}

// CheckHost refuses what ssh could take for an option, or hand to a ProxyCommand's shell.
func CheckHost(host string) error {
	_, name, _ := strings.Cut(host, "@")
	if strings.HasPrefix(host, "-") || strings.HasPrefix(name, "-") {
		return contracts.Refusef("the host %q starts with -, as an option of ssh does; name a host, and put options in ~/.ssh/config or %s", plaintext.Cut(host, 80), sshVar)
	}
	if len(host) > 255 || !allPlain(host, "._-@:/[]%+") {
		return contracts.Refusef("%q is not a host; give a name from ~/.ssh/config, user@host, or ssh://user@host:port", plaintext.Cut(host, 80))
	}
	return nil
}

// address is how to start delegate on a host.
type address struct{ host, binary string }

// addressOf prefers the environment's binary to the one that a run began with.
func addressOf(host, binary string) address {
	return address{host, cmp.Or(os.Getenv(binaryVar), binary, "delegate")}
}

// argv is the same for every request, so nothing of a run is ever in it.
func (a address) argv(patience time.Duration) []string {
	home, path := "", a.binary
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, path = "~/", rest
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
		seconds := int(patience.Seconds()) + 1
		argv = append(argv, "-T", "-a", "-x", "-oBatchMode=yes", "-oClearAllForwardings=yes", "-oRemoteCommand=none",
			// A master of ours would pass these options on to the user's sessions, and end them with its own.
			"-oControlMaster=no", "-oPermitLocalCommand=no",
			// These end an ssh that outlives us.
			fmt.Sprint("-oConnectTimeout=", seconds), fmt.Sprint("-oServerAliveInterval=", seconds))
	}
	return append(argv, a.host, home+shellWord(path)+" "+ServeCommand)
}

// ownCommand is the user's stand-in for ssh, if any.
func ownCommand() string { return strings.TrimSpace(os.Getenv(sshVar)) }

func isOpenSSH() bool {
	program := strings.Trim(strings.Fields(cmp.Or(ownCommand(), "ssh"))[0], `'"`)
	return filepath.Base(program) == "ssh" && !strings.Contains(program, "=")
}

// trial is a command with which the user can try the way to the host.
func (a address) trial() string {
	command := "ssh"
	if ownCommand() != "" {
		command = `eval "$` + sshVar + `"` // Its text may hold a password.
	}
	if isOpenSSH() {
		command += " -T -oRemoteCommand=none"
	}
	return command + " " + shellWord(a.host) + " true"
}

// shellWord quotes for any login shell. Even in single quotes, fish reads a backslash and tcsh a "!".
func shellWord(s string) string {
	if allPlain(s, "._-/@:") {
		return s
	}
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`, `!`, `'\!'`).Replace(s) + "'"
}
