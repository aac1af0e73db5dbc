package launch

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"

	"delegate/contracts"
	"delegate/journal/environ"
)

// Command is exec.Command for a program of the user's, which it never takes from the current folder.
// What it returns may be given a folder and variables, and then needs Resolve.
func Command(name string, args ...string) *exec.Cmd {
	path, err := environ.Find(os.Environ(), "", name)
	return &exec.Cmd{Path: cmp.Or(path, name), Args: append([]string{name}, args...), Err: err}
}

// Resolve makes a command one that Windows starts with its arguments intact, or refuses it. Left to itself,
// Windows would give a batch file's arguments to cmd.exe as part of a script.
func Resolve(cmd *exec.Cmd) (err error) {
	if cmd.Err != nil {
		return cmd.Err
	}
	if environ.IsPath(cmd.Path) {
		// This also gives the true ending of a name that Windows would trim, such as "a.cmd.".
		path, err := filepath.Abs(inFolder(cmd.Dir, cmd.Path))
		if err == nil {
			path, err = environ.Find(cmd.Environ(), "", path)
		}
		if err != nil {
			return contracts.Refusef("%s is no program that Windows can start: %v", cmd.Path, err)
		}
		cmd.Path = path
	}
	// One shim may name another, as yarn's do.
	for depth := 0; isBatch(cmd.Path); depth++ {
		if s, ok := shimAt(cmd.Path, cmd.Environ()); ok && depth < 4 {
			err = follow(cmd, s)
		} else {
			err = throughCmd(cmd)
		}
		if err != nil {
			return err
		}
	}
	line := windows.ComposeCommandLine(cmd.Args)
	if last := len(cmd.Args) - 1; last > 0 && strings.EqualFold(cmd.Path, shellPath("cmd")) && slices.Equal(cmd.Args[1:last], cmdFlags) {
		// cmd knows no backslash before a quote.
		line = windows.ComposeCommandLine(cmd.Args[:last]) + ` "` + cmd.Args[last] + `"`
		cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
		cmd.SysProcAttr.CmdLine = line
	}
	return checkLength("the command line of "+filepath.Base(cmd.Path), line)
}

func inFolder(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func isBatch(path string) bool {
	return slices.Contains([]string{".cmd", ".bat"}, strings.ToLower(filepath.Ext(path)))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func shimAt(path string, env []string) (shim, bool) {
	if info, err := os.Stat(path); err != nil || info.Size() > 64<<10 {
		return shim{}, false
	}
	text, _ := os.ReadFile(path) // No text is no shim.
	s, ok := readShim(string(text), filepath.Dir(path)+`\`, env, exists)
	return s, ok && !strings.EqualFold(filepath.Base(s.argv[0]), "cmd.exe")
}

// follow puts what a shim starts in its place.
func follow(cmd *exec.Cmd, s shim) error {
	env := environ.With(cmd.Environ(), s.env...)
	if name := environ.ProgramName(s.argv[0]); IsSh(name) && !environ.IsPath(s.argv[0]) {
		s.argv[0] = cmp.Or(shellPath(name), "Git's "+name)
	}
	path, err := environ.Find(env, cmd.Dir, s.argv[0])
	if err != nil {
		return contracts.Refusef("%s starts %s, which was not found or is no program; install that, or put it on PATH", cmd.Path, s.argv[0])
	}
	for i, word := range s.argv {
		if filepath.IsAbs(word) {
			s.argv[i] = filepath.Clean(word)
		}
	}
	cmd.Path = filepath.Clean(path)
	cmd.Args, cmd.Env = slices.Concat([]string{cmd.Path}, s.argv[1:], cmd.Args[1:]), env
	return nil
}

func throughCmd(cmd *exec.Cmd) error {
	line, err := batchLine(cmd.Path, cmd.Args[1:])
	if err != nil {
		return err
	}
	// The file's own `node` must not be one in the project.
	shell, err := cmdScript(shellPath("cmd"), line, environ.With(cmd.Environ(), "NoDefaultCurrentDirectoryInExePath=1"))
	if err == nil {
		cmd.Path, cmd.Args, cmd.Env = shell.Path, shell.Args, shell.Env
	}
	return err
}

// maxLine bounds a command line or a variable, with the zero at its end.
const maxLine = 32767

func checkLength(what, text string) error {
	if n := length(text); n >= maxLine {
		return contracts.Refusef("%s has %d characters, and Windows allows %d; put the material in a file", what, n, maxLine-1)
	}
	return nil
}
