//go:build windows

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/windows"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// forkInBackground has `command &` start a process, which outlives the shell and whose pid is $!.
// The interpreter would start a goroutine.
func forkInBackground(script *syntax.File) {
	functions := map[string]*syntax.FuncDecl{}
	syntax.Walk(script, func(node syntax.Node) bool {
		if function, ok := node.(*syntax.FuncDecl); ok {
			functions[function.Name.Value] = function
		}
		return true
	})
	var declared string
	for _, function := range functions {
		declared += source(function) + "\n"
	}
	syntax.Walk(script, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ParamExp:
			if node.Param != nil && node.Param.Value == "!" {
				node.Param.Value = "_forked"
			}
		case *syntax.Stmt:
			if !node.Background {
				break
			}
			call, ok := node.Cmd.(*syntax.CallExpr)
			if !ok || len(call.Args) == 0 || functions[call.Args[0].Lit()] != nil || interp.IsBuiltin(call.Args[0].Lit()) {
				all := &syntax.DblQuoted{Parts: []syntax.WordPart{&syntax.ParamExp{Short: true, Param: &syntax.Lit{Value: "@"}}}}
				call = &syntax.CallExpr{Args: append(words("_subshell", declared+source(node.Cmd)), &syntax.Word{Parts: []syntax.WordPart{all}})}
			}
			call.Args = append(words("_fork"), call.Args...)
			node.Cmd, node.Background = call, false
		}
		return true
	})
}

func source(node syntax.Node) string {
	var text strings.Builder
	_ = syntax.NewPrinter().Print(&text, node) // A Builder takes all.
	return text.String()
}

func words(texts ...string) (all []*syntax.Word) {
	for _, text := range texts {
		all = append(all, &syntax.Word{Parts: []syntax.WordPart{&syntax.SglQuoted{Value: text}}})
	}
	return all
}

// forked has the *exec.Cmd of each background command that was not yet waited for, by its pid as text.
var forked sync.Map

func (c call) fork() error {
	if c.args[0] == "_subshell" {
		var variables string
		for name, value := range c.Env.Each {
			if quoted, err := syntax.Quote(value.String(), syntax.LangBash); err == nil && !value.Exported && !value.ReadOnly && value.IsSet() {
				variables += name + "=" + quoted + "\n"
			}
		}
		c.args = append([]string{"sh", "-c", variables + c.args[1], "sh"}, c.args[2:]...)
	}
	cmd, err := c.command(c.args)
	if err != nil {
		return err
	}
	if cmd.Stdin == os.Stdin {
		cmd.Stdin = nil
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	pid := strconv.Itoa(cmd.Process.Pid)
	forked.Store(pid, cmd)
	return c.Builtin(c.ctx, []string{"eval", "_forked=" + pid})
}

func wait(c call) (err error) {
	for pid, cmd := range forked.Range {
		if len(c.args) == 0 || slices.Contains(c.args, pid.(string)) {
			if ended := cmd.(*exec.Cmd).Wait(); len(c.args) > 0 {
				err = ended
			}
			forked.Delete(pid)
		}
	}
	return err
}

func kill(c call) error {
	signal := "-TERM"
	if strings.HasPrefix(c.args[0], "-") {
		signal, c.args = c.args[0], c.args[1:]
	}
	return each(c.args, func(word string) error {
		pid, err := strconv.ParseUint(word, 10, 32)
		if err != nil {
			return err
		}
		process, err := windows.OpenProcess(windows.PROCESS_TERMINATE|windows.SYNCHRONIZE, false, uint32(pid))
		if err != nil {
			return err
		}
		defer windows.Close(process)
		switch state, _ := windows.WaitForSingleObject(process, 0); {
		case state == windows.WAIT_OBJECT_0:
			return os.ErrProcessDone
		case signal == "-0":
			return nil
		case signal == "-9" || signal == "-KILL" || signal == "-TERM":
			return windows.TerminateProcess(process, 137)
		}
		return fmt.Errorf("there is no signal %s on Windows", signal)
	})
}

// execute runs our own tools in this process, since starting one is slow under Wine.
func execute(ctx context.Context, args []string) error {
	c := call{interp.HandlerCtx(ctx), ctx, args[1:]}
	var err error
	if tool := tools[strings.TrimSuffix(args[0], ".exe")]; tool != nil {
		err = tool(c)
	} else if args[0] == "_fork" {
		err = c.fork()
	} else {
		err = c.run(args)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return interp.ExitStatus(max(uint8(exit.ExitCode()), 1))
	}
	if _, ok := errors.AsType[interp.ExitStatus](err); ok || err == nil {
		return err
	}
	fmt.Fprintf(c.Stderr, "%s: %v\n", args[0], err)
	if errors.Is(err, errNotFound) {
		return interp.ExitStatus(127)
	}
	return interp.ExitStatus(1)
}

var errNotFound = errors.New("command not found")

func (c call) run(args []string) error {
	cmd, err := c.command(args)
	if err != nil {
		return err
	}
	return cmd.Run()
}

// command finds a program, or a script and what its #! line names.
func (c call) command(args []string) (*exec.Cmd, error) {
	if args[0] == "env" || args[0] == "setsid" {
		return c.through(args[0], args[1:])
	}
	name := strings.TrimPrefix(strings.TrimPrefix(args[0], "/usr/bin/"), "/bin/")
	candidates := []string{c.path(name)}
	if !strings.ContainsAny(name, `/\`) {
		candidates = nil
		for _, dir := range filepath.SplitList(c.Env.Get("PATH").String()) {
			candidates = append(candidates, filepath.Join(c.path(dir), name))
		}
	}
	for _, file := range candidates {
		if text, ok := scriptIn(file); ok {
			interpreter := []string{"sh"}
			if line, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(line, "#!") {
				interpreter = strings.Fields(line[2:])
			}
			return c.command(slices.Concat([]string{path.Base(interpreter[0])}, interpreter[1:], []string{filepath.ToSlash(file)}, args[1:]))
		}
		if program, err := exec.LookPath(file); err == nil {
			cmd := exec.Command(program, args[1:]...)
			cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, c.environ(), c.Stdin, c.Stdout, c.Stderr
			return cmd, nil
		}
	}
	return nil, errNotFound
}

func scriptIn(file string) (string, bool) {
	if slices.Contains([]string{".exe", ".cmd", ".bat"}, filepath.Ext(file)) {
		return "", false
	}
	text, err := os.ReadFile(file)
	return string(text), err == nil
}

func (c call) environ() (pairs []string) {
	for name := range c.Env.Each {
		if value := c.Env.Get(name); value.Exported && value.IsSet() {
			pairs = append(pairs, name+"="+value.String())
		}
	}
	slices.Sort(pairs)
	return slices.Compact(pairs)
}

func env(c call) error {
	if len(c.args) == 0 {
		return c.print(c.environ())
	}
	return c.run(append([]string{"env"}, c.args...))
}

func setsid(c call) error { return c.run(append([]string{"setsid"}, c.args...)) }

// through is the command that env or setsid would turn into.
func (c call) through(wrapper string, args []string) (*exec.Cmd, error) {
	pairs := c.environ()
	for ; wrapper == "env" && (strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "=")); args = args[1:] {
		switch args[0] {
		case "-i":
			pairs = []string{}
		case "-u":
			args = args[1:]
			pairs = slices.DeleteFunc(pairs, func(pair string) bool { return strings.HasPrefix(pair, args[0]+"=") })
		default:
			pairs = append(pairs, args[0])
		}
	}
	cmd, err := c.command(args)
	switch {
	case err != nil:
	case wrapper == "env":
		cmd.Env = pairs
	default:
		cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
	}
	return cmd, err
}

func printenv(c call) error {
	return each(c.args, func(name string) error {
		if !c.Env.Get(name).Exported {
			return interp.ExitStatus(1)
		}
		return c.print([]string{c.Env.Get(name).String()})
	})
}
