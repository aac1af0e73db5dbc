//go:build windows

// Command sh stands in for the sh of Git for Windows, and for the tools beside it, in the tests under Wine.
// It is the tool that its file is named after, or runs the script of that name beside it. Each tool knows only what
// the tests ask of it, and refuses the rest.
//
// Unlike the real one it gives out Windows pids, passes paths on as they are, and has no signals: kill ends a process.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

func main() {
	name, args := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe"), os.Args[1:]
	self, _ := os.Executable()
	script := strings.TrimSuffix(self, ".exe")
	switch _, beside := scriptIn(script); {
	case beside:
		args = append([]string{filepath.ToSlash(script)}, args...)
	case slices.Equal(args, []string{"--tools"}):
		fmt.Println("bash echo printf test true false pwd", strings.Join(slices.Sorted(maps.Keys(tools)), " "))
		return
	case name != "sh" && name != "bash":
		args = append([]string{"-c", name + ` "$@"`, name}, args...)
	}
	err := shell(args)
	if status, ok := errors.AsType[interp.ExitStatus](err); ok {
		os.Exit(int(status))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "sh:", err)
		os.Exit(2)
	}
}

func shell(args []string) error {
	var options []string
	inline := false
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		letters := args[0][1:]
		if args = args[1:]; letters == "-" {
			break
		}
		inline = inline || strings.Contains(letters, "c")
		for _, letter := range strings.NewReplacer("c", "", "l", "", "s", "").Replace(letters) {
			options = append(options, "-"+string(letter))
		}
	}
	var script *syntax.File
	var err error
	switch parser := syntax.NewParser(); {
	case len(args) == 0:
		script, err = parser.Parse(os.Stdin, "sh")
	case inline:
		args = append(args, "sh")[:max(2, len(args))]
		script, err = parser.Parse(strings.NewReader(args[0]), args[1])
		args = args[2:]
	default:
		var text []byte
		if text, err = os.ReadFile(args[0]); err == nil {
			script, err = parser.Parse(strings.NewReader(string(text)), args[0])
		}
		args = args[1:]
	}
	if err != nil {
		return err
	}
	runner, err := interp.New(interp.StdIO(os.Stdin, os.Stdout, os.Stderr), interp.Params(slices.Concat(options, []string{"--"}, args)...),
		interp.OpenHandler(open), interp.CallHandler(replaceBuiltin),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return execute }))
	if err != nil {
		return err
	}
	forkInBackground(script)
	return runner.Run(context.Background(), script)
}

func open(ctx context.Context, path string, flag int, mode os.FileMode) (io.ReadWriteCloser, error) {
	switch streams := interp.HandlerCtx(ctx); path {
	case "/dev/stdout":
		return stream{Writer: streams.Stdout}, nil
	case "/dev/stderr":
		return stream{Writer: streams.Stderr}, nil
	}
	return interp.DefaultOpenHandler()(ctx, path, flag, mode)
}

type stream struct {
	io.Reader
	io.Writer
}

func (stream) Close() error { return nil }

// replaceBuiltin passes over what would start or await a goroutine, and drops traps for signals.
func replaceBuiltin(_ context.Context, args []string) ([]string, error) {
	switch {
	case args[0] == "kill" || args[0] == "wait":
		args[0] += ".exe"
	case args[0] == "eval":
		// eval has its own words for bad syntax.
		if script, err := syntax.NewParser().Parse(strings.NewReader(strings.Join(args[1:], " ")), ""); err == nil {
			forkInBackground(script)
			return []string{"eval", source(script)}, nil
		}
	case args[0] == "trap" && !slices.Contains(args, "EXIT"):
		return []string{"true"}, nil
	case args[0] == "trap":
		return []string{"trap", args[1], "EXIT"}, nil
	}
	return args, nil
}
