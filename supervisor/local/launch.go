package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/environ"
	"delegate/journal/failpoint"
	"delegate/status/gitstate/shared"
	"delegate/supervisor/local/child"
	"delegate/supervisor/local/prepare"
	"delegate/supervisor/local/proof"
	"delegate/supervisor/local/rewind"
	"delegate/supervisor/options"
	"delegate/supervisor/queue"
)

// launch takes the baseline and starts the CLI, which does nothing until both
// are on disk.
func (s *supervision) launch(ctx context.Context) (*child.CLI, error) {
	c := &child.CLI{Run: s.Journal, ExitGrace: s.order.ExitGrace, Companion: s.companion}
	var baselineErr error
	var measuring sync.WaitGroup
	measuring.Go(func() { baselineErr = s.takeBaseline(ctx) })
	started, err := s.open(c)
	journal.Expect[contracts.Result]()
	measuring.Wait()
	if err = errors.Join(err, baselineErr, ctx.Err()); err == nil {
		started.Process, started.Prior = c.Process, prepare.JoinSession(s.Journal)
		started.Earlier = proof.Carried(s.order.ProveSets, contracts.Value(s.Known().Space).Earlier)
		err = s.Commit(started)
	}
	if err == nil {
		c.Writable = prepare.MakeWritable(s.order.Command).Writable
		// From here on a run that is lost is measured, and its rewind with it.
		err = rewind.Around(ctx, s.Journal, s.order.Rewind, func() error {
			if err := c.Launch(); err != nil {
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
		return nil, errors.Join(err, c.Disconnect(false))
	}
	failpoint.At("launched")
	return c, nil
}

// open gives the CLI its idle process, and returns the entry that will record it.
func (s *supervision) open(c *child.CLI) (started contracts.Entry, err error) {
	if err := s.takePorts(); err != nil {
		return started, err
	}
	started = s.order.Started(s.Meta)
	if err := s.revise(&started); err != nil {
		return started, err
	}
	if s.Meta.Space != nil {
		s.order.Command.Env = environ.With(s.order.Command.Env, shared.TraceEnv(s.Path(journal.TraceFile))...)
	}
	return started, c.Open(s.order.Command, s.redactor, s.secrets, GuardCommand)
}

// takePorts reserves the run's ports, unless it has them, and completes its commands' variables.
func (s *supervision) takePorts() (err error) {
	if s.freePorts != nil {
		return nil
	}
	if s.port, s.freePorts, err = queue.ReservePorts(s.spacePort()); err == nil {
		s.order.SetEnv(s.Meta, s.port)
	}
	return err
}

func (s *supervision) releasePorts() {
	if s.freePorts != nil {
		s.freePorts()
	}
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
	prompt, err := disk.ReadFile(s.Path(journal.PromptFile))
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
