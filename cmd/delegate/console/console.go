// Package console lends the user's terminal to a pager, an editor or a shell, and reads single
// keys from it. However either ends, the terminal is as it was.
package console

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"delegate/contracts"
	"delegate/status/gitstate/git"
)

// Console is the streams of a command that talks with a person.
type Console struct {
	In, Out, Err *os.File
	// Lent is set while another program has the terminal. A Ctrl-C is then that program's.
	Lent *atomic.Bool
}

// Interactive reports whether there is a terminal to ask on.
func (c Console) Interactive() bool {
	return term.IsTerminal(int(c.In.Fd())) && term.IsTerminal(int(c.Out.Fd()))
}

// Run gives a program the terminal until it ends. If ctx ends first, it gets the signal of a closed terminal.
func (c Console) Run(ctx context.Context, cmd *exec.Cmd) error {
	if state, err := term.GetState(int(c.In.Fd())); err == nil {
		defer c.reclaim(state)
	}
	c.Lent.Store(true)
	defer c.Lent.Store(false)
	quits := make(chan os.Signal, 1)
	signal.Notify(quits, syscall.SIGQUIT)
	defer signal.Stop(quits)
	if cmd.Stdin == nil {
		cmd.Stdin = c.In
	}
	cmd.Stdout, cmd.Stderr = c.Out, c.Err
	if err := cmd.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		_ = cmd.Process.Signal(syscall.SIGHUP) // It may have ended.
		time.AfterFunc(2*time.Second, func() { _ = cmd.Process.Kill() })
	})()
	return cmd.Wait()
}

// chosen returns the command that git would run as its GIT_PAGER or GIT_EDITOR.
func chosen(ctx context.Context, name string) (string, error) {
	if command, set := os.LookupEnv(name); set {
		return command, nil
	}
	dir := "."
	if checkout, ok := git.Locate(dir); ok {
		dir = checkout.Root
	}
	return git.In(dir).Git(ctx, "var", name)
}

// Page shows text in the pager that git uses.
func (c Console) Page(ctx context.Context, text string) error {
	pager, err := chosen(ctx, "GIT_PAGER")
	if err == nil && pager != "" && pager != "cat" {
		cmd := asGitRuns(pager)
		// As git sets them: colours pass, and what fits the screen is simply printed.
		cmd.Env = append([]string{"LESS=FRX", "LV=-c"}, os.Environ()...)
		cmd.Stdin = strings.NewReader(text)
		exit, failed := errors.AsType[*exec.ExitError](c.Run(ctx, cmd))
		// A pager that failed may have shown nothing, and one that a signal ended has been seen.
		if !failed || !exit.Exited() || exit.ExitCode() > 128 || ctx.Err() != nil {
			return ctx.Err()
		}
	}
	_, err = c.Out.WriteString(text)
	return err
}

// Edit opens a file in the editor that git uses.
func (c Console) Edit(ctx context.Context, path string) error {
	editor, err := chosen(ctx, "GIT_EDITOR")
	if err != nil || editor == "" {
		return contracts.Refusef("git knows of no editor; set EDITOR")
	}
	if err := c.Run(ctx, asGitRuns(editor, path)); err != nil {
		return fmt.Errorf("the editor `%s` failed (%w)", editor, err)
	}
	return nil
}

// Key prints a prompt and waits for one of some keys. What was typed before the prompt
// does not count, for it was meant for the pager. Ctrl-C is an error, and Ctrl-D is q.
func (c Console) Key(ctx context.Context, prompt, keys string) (byte, error) {
	fd := int(c.In.Fd())
	state, err := term.MakeRaw(fd)
	if err != nil {
		return 0, fmt.Errorf("this terminal gives no single keys: %w", err)
	}
	defer c.reclaim(state)
	typed := make([]byte, 4096)
	for waiting(fd, 0) {
		if _, err := c.In.Read(typed); err != nil {
			return 0, contracts.Interrupted("")
		}
	}
	fmt.Fprint(c.Out, strings.ReplaceAll(prompt, "\n", "\r\n"))
	defer fmt.Fprint(c.Out, "\r\n")
	for ctx.Err() == nil {
		if !waiting(fd, 200*time.Millisecond) {
			continue
		}
		n, err := c.In.Read(typed)
		switch key := typed[0]; {
		case err != nil || key == 'C'-'@':
			return 0, contracts.Interrupted("")
		case key == 'D'-'@':
			return 'q', nil
		// More at once is an arrow key or a paste.
		case strings.TrimRight(string(typed[1:n]), "\r\n") == "" && strings.IndexByte(keys, key) >= 0:
			fmt.Fprintf(c.Out, "%c", key)
			return key, nil
		}
	}
	return 0, contracts.Interrupted("")
}
