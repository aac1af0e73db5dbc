//go:build unix

package ssh

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"syscall"
)

// ssh gives none of our options to the ssh that it starts for a jump host. That one
// would become the jump host's control master, and end the user's sessions there
// when it ends. But ssh starts it as `$SHELL -c "exec ssh …"`, so we stand in for the shell.

// userShellVar holds the user's shell meanwhile.
const userShellVar = "_DELEGATE_USER_SHELL"

var startsSSH = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^exec (\S*/)?ssh\s`)
})

// standInForShell completes the environment of ssh.
func standInForShell(env []string) []string {
	if self, err := os.Executable(); err == nil && isOpenSSH() && os.Getenv(userShellVar) == "" {
		env = append(env, userShellVar+"="+cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "SHELL="+self)
	}
	return env
}

// IsShellCall reports whether our ssh has started this program, with these arguments, as its shell.
func IsShellCall(args []string) bool {
	return len(args) == 2 && args[0] == "-c" && os.Getenv(userShellVar) != ""
}

// PassToShell turns into the user's shell. A jump that it starts makes no master.
func PassToShell(command string) error {
	shell, err := exec.LookPath(os.Getenv(userShellVar))
	if err != nil {
		return err
	}
	if start := startsSSH().FindString(command); start != "" {
		command = start + "-oControlMaster=no " + command[len(start):]
	} else if err := errors.Join(os.Setenv("SHELL", shell), os.Unsetenv(userShellVar)); err != nil {
		return err
	}
	return syscall.Exec(shell, []string{shell, "-c", command}, os.Environ())
}
