// Package child is a run's CLI as its supervisor holds it: its streams, and the watch on it until it has ended.
package child

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"delegate/adapters"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/logs"
	"delegate/supervisor/local/facts"
	"delegate/supervisor/local/output"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// CLI is a launched CLI with its output.
type CLI struct {
	Run       *facts.Journal
	ExitGrace time.Duration
	// Companion is nil outside a flow.
	Companion run.Companion

	*proc.Launcher
	*output.Reader
	// blockless is the count of events at which the answer had no result block.
	blockless int64
	// written fires when a spool may have grown.
	written <-chan struct{}
	// unwatch makes written fall silent.
	unwatch context.CancelFunc
	pipes   []*proc.Pipe
	standby *proc.Standby
	spools  []*os.File
}

// Open sets up the CLI's streams and its process, still idle.
func (c *CLI) Open(command proc.Command, redactor *logs.Redactor, secrets []string, guardCommand string) error {
	flags := os.O_WRONLY | os.O_CREATE
	// A pipe cannot be spliced into a file that appends. Its standby shares our position.
	if proc.ReopenTruncates && !c.piped() {
		flags |= os.O_APPEND
	}
	for _, name := range []string{journal.StdoutSpool, journal.StderrSpool} {
		spool, err := disk.OpenFile(c.Run.Path(name), flags, journal.FileMode)
		if err != nil {
			return err
		}
		c.spools = append(c.spools, spool)
	}
	watching, unwatch := context.WithCancel(context.Background())
	c.unwatch = unwatch
	stdio, err := c.connect(watching)
	if err != nil {
		return err
	}
	if c.standby, err = proc.NewStandby([]string{guardCommand}, c.pipes, c.spools); err != nil {
		return err
	}
	if !c.Run.Meta.Taskless() {
		if stdio.In, err = disk.Open(c.Run.Path(journal.PromptFile)); err != nil {
			return err
		}
		defer stdio.In.Close()
	}
	if c.Launcher, err = proc.NewLauncher(command, stdio); err != nil {
		return fmt.Errorf("%s could not be started: %w", c.Run.Meta.HarnessLabel, err)
	}
	if c.Reader, err = output.OpenReader(c.Run, redactor); err != nil {
		return err
	}
	if len(secrets) > 0 {
		if err := journal.Replace(c.Run.Path(journal.FingerprintsFile), logs.Fingerprint(secrets)); err != nil {
			return err
		}
	}
	// `start` left these in the page cache so as to return sooner.
	return journal.Sync(c.Run.Path(journal.MetaFile), string(c.Run.Folder), string(c.Run.Store()))
}

// piped is for exec alone, and only where a script's `> /dev/stderr` would truncate a file.
func (c *CLI) piped() bool {
	return proc.ReopenTruncates && adapters.Named(c.Run.Meta.Harness).TakesCommand
}

func (c *CLI) connect(watching context.Context) (stdio proc.Stdio, err error) {
	if !c.piped() {
		c.written = journal.Follow(watching, c.Run.Path(journal.StdoutSpool), c.Run.Path(journal.StderrSpool))
		return proc.Stdio{Out: c.spools[0], Err: c.spools[1]}, nil
	}
	written := make(chan struct{})
	c.written = written
	announce := func(failure error) {
		if failure != nil {
			// An empty file fits on a full disk, and tells a collector too.
			_ = os.WriteFile(c.Run.Path(journal.GapFile), nil, journal.FileMode)
		}
		// Waiting for the reader keeps a command from getting ahead of it.
		select {
		case written <- struct{}{}:
		case <-watching.Done():
		}
	}
	for _, spool := range c.spools {
		pipe, err := proc.NewPipe(spool, announce)
		if err != nil {
			return stdio, err
		}
		c.pipes = append(c.pipes, pipe)
	}
	return proc.Stdio{Out: c.pipes[0].W, Err: c.pipes[1].W}, nil
}

// Disconnect stops following. With inUse, background processes keep their pipes.
func (c *CLI) Disconnect(inUse bool) (err error) {
	if c.unwatch != nil {
		c.unwatch()
	}
	for _, pipe := range c.pipes {
		err = errors.Join(err, pipe.Finish())
	}
	if c.standby != nil && inUse {
		c.standby.TakeOver()
	} else if c.standby != nil {
		c.standby.Dismiss()
	}
	for _, spool := range c.spools {
		_ = spool.Close()
	}
	return err
}
