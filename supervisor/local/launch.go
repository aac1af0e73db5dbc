package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/journal/logs"
	"delegate/supervisor/local/output"
	"delegate/supervisor/local/prepare"
	"delegate/supervisor/local/proof"
	"delegate/supervisor/local/rewind"
	"delegate/supervisor/options"
	"delegate/supervisor/proc"
)

// cli is a launched CLI with its output.
type cli struct {
	*proc.Launcher
	*output.Reader
	// blockless is the count of events at which the answer had no result block.
	blockless int64
	// written fires when a spool may have grown.
	written <-chan struct{}
	// unwatch makes written fall silent.
	unwatch context.CancelFunc
	// Only exec has pipes: a script's `> /dev/stderr` would truncate a file.
	pipes   []*proc.Pipe
	standby *proc.Standby
	spools  []*os.File
}

// launch takes the baseline and starts the CLI, which does nothing until both
// are on disk.
func (s *supervision) launch(ctx context.Context) (*cli, error) {
	started := s.order.Started(s.Meta)
	if err := s.revise(&started); err != nil {
		return nil, err
	}
	c := &cli{}
	var baselineErr error
	var measuring sync.WaitGroup
	measuring.Go(func() { baselineErr = s.takeBaseline(ctx) })
	err := s.openStreams(c)
	measuring.Wait()
	if err = errors.Join(err, baselineErr, ctx.Err()); err == nil {
		started.Process, started.Prior = c.Process, prepare.JoinSession(s.Journal)
		started.Earlier = proof.Carried(s.order.ProveSets, contracts.Value(s.Known().Space).Earlier)
		err = s.Commit(started)
	}
	if err == nil {
		prepare.MakeWritable(s.order.Command)
		// From here on a run that is lost is measured, and its rewind with it.
		err = rewind.Around(ctx, s.Journal, s.order.Rewind, func() error {
			if err := c.Launch(s.order.Command); err != nil {
				c.Launcher = nil
				return fmt.Errorf("%s could not be started: %w", s.Meta.HarnessLabel, err)
			}
			return nil
		})
	}
	if err != nil {
		if c.Launcher != nil {
			c.Close()
		}
		return nil, errors.Join(err, c.disconnect(false))
	}
	failpoint.At("launched")
	return c, nil
}

// revise fits the launch to the run's directory, which `start` saw before the
// space was made or the queue had moved. A changed command goes into started.
func (s *supervision) revise(started *contracts.Entry) error {
	m, command := s.Meta, &s.order.Command
	if m.Space == nil && !s.order.Waits(m) {
		return nil
	}
	h, err := options.FindHarness(m.Harness)
	if err != nil || h.Revise == nil {
		return err
	}
	prompt, err := os.ReadFile(s.Path(journal.PromptFile))
	if err != nil {
		return err
	}
	l := adapters.Launch{Args: command.Argv, Prompt: string(prompt), Permission: m.PermissionMode}
	if err := h.Revise(&l, adapters.Request{Sandbox: m.Permission == contracts.Sandbox, Cwd: m.Cwd, Env: command.Env}); err != nil {
		return err
	}
	if !slices.Equal(l.Args, command.Argv) {
		command.Argv, started.Permission = l.Args, l.Permission
		for _, word := range l.Args {
			started.Argv = append(started.Argv, s.redactor.Answer(word))
		}
	}
	if l.Prompt == string(prompt) {
		return nil
	}
	return journal.WriteDurably(s.Path(journal.PromptFile), []byte(l.Prompt))
}

// openStreams sets up the CLI's streams and its process, still idle.
func (s *supervision) openStreams(c *cli) error {
	flags := os.O_WRONLY | os.O_CREATE
	// A pipe cannot be spliced into a file that appends. Its standby shares our position.
	if !adapters.Named(s.Meta.Harness).TakesCommand {
		flags |= os.O_APPEND
	}
	for _, name := range []string{journal.StdoutSpool, journal.StderrSpool} {
		spool, err := os.OpenFile(s.Path(name), flags, journal.FileMode)
		if err != nil {
			return err
		}
		c.spools = append(c.spools, spool)
	}
	watching, unwatch := context.WithCancel(context.Background())
	c.unwatch = unwatch
	stdio, err := s.connect(watching, c)
	if err != nil {
		return err
	}
	if c.standby, err = proc.NewStandby([]string{GuardCommand}, c.pipes, c.spools); err != nil {
		return err
	}
	if !s.Meta.Taskless() {
		if stdio.In, err = os.Open(s.Path(journal.PromptFile)); err != nil {
			return err
		}
		defer stdio.In.Close()
	}
	if c.Launcher, err = proc.NewLauncher(stdio); err != nil {
		return err
	}
	if c.Reader, err = output.OpenReader(s.Journal, s.redactor); err != nil {
		return err
	}
	if len(s.secrets) > 0 {
		if err := journal.Replace(s.Path(journal.FingerprintsFile), logs.Fingerprint(s.secrets)); err != nil {
			return err
		}
	}
	// `start` left these in the page cache so as to return sooner.
	return journal.Sync(s.Path(journal.MetaFile), string(s.Folder), string(s.Store()))
}

func (s *supervision) connect(watching context.Context, c *cli) (stdio proc.Stdio, err error) {
	if !adapters.Named(s.Meta.Harness).TakesCommand {
		c.written = journal.Watch(watching, s.Path(journal.StdoutSpool), s.Path(journal.StderrSpool))
		return proc.Stdio{Out: c.spools[0], Err: c.spools[1]}, nil
	}
	written := make(chan struct{})
	c.written = written
	announce := func(failure error) {
		if failure != nil {
			// An empty file fits on a full disk, and tells a collector too.
			_ = os.WriteFile(s.Path(journal.GapFile), nil, journal.FileMode)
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

// disconnect stops following. With inUse, background processes keep their pipes.
func (c *cli) disconnect(inUse bool) (err error) {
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
