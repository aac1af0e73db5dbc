package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// call is one use of a command: its arguments and its streams.
type call struct {
	ctx            context.Context
	stdin          io.Reader
	stdout, stderr *view.Screen
	args           []string
	json           bool
	// read has the files that were read, by flag and path. A command that is given again cannot read a pipe twice.
	read map[string]string
	// careful is set by a command that must tidy up after a Ctrl-C. The first one
	// then ends ctx instead of the process.
	careful    atomic.Bool
	interrupts chan os.Signal
	// lent is set while another program has the terminal, and so its Ctrl-C.
	lent atomic.Bool
}

func newCall(stdin, stdout, stderr *os.File) *call {
	ctx, cancel := context.WithCancel(context.Background())
	c := &call{ctx: ctx, stdin: stdin, stdout: view.NewScreen(stdout), stderr: view.NewScreen(stderr)}
	c.read = map[string]string{}
	interrupts := make(chan os.Signal, 1)
	c.interrupts = interrupts
	signal.Notify(interrupts, os.Interrupt)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	go func() {
		for s := range interrupts {
			if s == os.Interrupt && c.lent.Load() {
				continue
			}
			if !c.careful.Swap(false) {
				os.Exit(contracts.ExitInterrupted)
			}
			cancel()
			time.Sleep(echoWindow)
			select {
			case <-interrupts:
			default:
			}
		}
	}()
	return c
}

// catchSignals sets careful, and has SIGTERM and SIGHUP act as Ctrl-C does, unless they are ignored, as under nohup.
func (c *call) catchSignals() {
	c.careful.Store(true)
	for _, s := range []os.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(c.interrupts, s)
		}
	}
}

// echoWindow is how long further interrupts count as the first. A wrapper such as
// timeout or npm passes on a signal that its group also got, and leaving on that
// echo would lose the cancel.
const echoWindow = 500 * time.Millisecond

// brokenPipes turns a reader's leaving, as in `diff | head`, into an error, so
// that the command still removes its scratch files.
var brokenPipes = make(chan os.Signal, 1)

// exitBrokenPipe is what a shell reports for a process that SIGPIPE ended.
const exitBrokenPipe = 141

// withService gives a command the runs folder.
func withService(do func(*call, *supervisor.Service) error) func(*call) error {
	return func(c *call) error {
		service, err := supervisor.Open()
		if err != nil {
			return err
		}
		return do(c, service)
	}
}

// exit ends a command with a code, and with nothing more to say.
func exit(code int) error { return contracts.FromExitCode(code, "") }

func (c *call) write(data []byte) error {
	_, err := c.stdout.Write(data)
	return err
}

func printJSON[T any](c *call, v T) error {
	data, err := journal.Encode(v)
	if err != nil {
		return err
	}
	return c.write(data)
}

// show prints v as JSON for an agent, or as page draws it for a person.
func show[T any](c *call, v T, page func(view.Style, T) string) error {
	if c.json || page == nil {
		return printJSON(c, v)
	}
	return c.write([]byte(page(c.stdout.Style, v)))
}

// prints makes a command of a function that gets one value. page draws it for a
// person, and where page is nil everybody gets JSON.
func prints[T any](page func(view.Style, T) string, get func(*call, *supervisor.Service) (T, error)) func(*call) error {
	return withService(func(c *call, service *supervisor.Service) error {
		v, err := get(c, service)
		if err != nil {
			return err
		}
		return show(c, v, page)
	})
}

// notify tells the user of something beside the result.
func (c *call) notify(format string, args ...any) {
	fmt.Fprintln(c.stderr, plaintext.Printable(fmt.Sprintf(format, args...)))
}

// readFile reads a text file that a flag names; "-" is stdin.
func (c *call) readFile(flag, path string, limit int64) (string, error) {
	if text, known := c.read[flag+path]; known {
		return text, nil
	}
	source := c.stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return "", contracts.Refusef("%s %q cannot be read: %v; check the path", flag, path, errors.Unwrap(err))
		}
		defer f.Close()
		if info, err := f.Stat(); err == nil && info.IsDir() {
			return "", contracts.Refusef("%s %q is a directory; name a file", flag, path)
		}
		source = f
	}
	text, err := plaintext.ReadText(source, limit, fmt.Sprintf("%s %q", flag, path))
	if err != nil {
		return "", contracts.Refusef("%v", err)
	}
	c.read[flag+path] = text
	return text, nil
}

// text returns what a flag gives, or else what its -file twin names; nil if neither was given.
func (c *call) text(flag string, given, file *string, limit int64) (*string, error) {
	if file == nil {
		return given, nil
	} else if given != nil {
		return nil, contracts.Refusef("%s and %[1]s-file both give the %s; drop one", flag, flag[2:])
	}
	text, err := c.readFile(flag+"-file", *file, limit)
	return &text, err
}
