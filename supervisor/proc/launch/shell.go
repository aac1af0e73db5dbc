// Package launch works out what the system is asked to start: for a user's shell command, and for a program that is a batch file.
package launch

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"

	"delegate/contracts"
	"delegate/journal/environ"
)

// MaxScriptBytes bounds a user's shell command, which must fit in one argument.
const MaxScriptBytes = 64 << 10

// Shells are the values of the option `shell`.
var Shells = []string{"sh", "bash", "cmd", "powershell", "pwsh"}

// scriptVar carries a script past a shell's own reading of its command line.
const scriptVar = "DELEGATE_SCRIPT"

// Shell returns the command that runs a user's script in the named shell, or the system's usual one. One line means
// what it means at a prompt, but a filter hides no failure. Several lines stop at the first that fails, as in CI. A nil env is ours.
func Shell(name, script, dir string, env []string) (*exec.Cmd, error) {
	name, path, err := FindShell(name)
	if err != nil {
		return nil, err
	}
	if env == nil {
		env = os.Environ()
	}
	// Git's sh has its own spelling of $PWD.
	if !IsSh(name) || filepath.Separator != '/' {
		dir, script = enter(dir, script)
		env = environ.Without(env, "PWD")
	}
	var cmd *exec.Cmd
	switch {
	case IsSh(name):
		flag, text := shScript(script)
		cmd, err = shCommand(name, path, flag, text, env)
	case name == "cmd":
		cmd, err = cmdScript(path, script, env)
	default:
		env, err = carry(env, script)
		cmd = &exec.Cmd{Path: path, Args: append([]string{path}, powerShellArgs...), Env: env}
	}
	if err != nil {
		return nil, err
	}
	cmd.Dir = dir
	return cmd, nil
}

// IsSh reports whether the named shell, or the usual one, reads a script as sh does.
func IsSh(name string) bool {
	if name == "" {
		name = usualShell()
	}
	return name == "sh" || name == "bash"
}

// FindShell returns a shell's name and its file. It never looks on a run's PATH, where an agent could put one of its own.
func FindShell(wanted string) (name, path string, err error) {
	name = wanted
	if name == "" {
		name = usualShell()
	}
	if path = shellPath(name); path == "" {
		remedy := cmp.Or(map[string]string{"cmd": "only Windows has it, so", "sh": getSh, "bash": getSh}[name], "put it on PATH, or")
		return name, "", contracts.Refusef("the shell %s was not found; %s set `shell` to another", name, remedy)
	}
	return name, path, nil
}

func carry(env []string, script string) ([]string, error) {
	return environ.With(env, scriptVar+"="+script), checkLength("the shell command", scriptVar+"="+script)
}
