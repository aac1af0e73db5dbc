package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/environ"
	"delegate/journal/failpoint"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/status/counts"
	"delegate/status/gitstate"
	"delegate/supervisor/local/prepare"
	"delegate/supervisor/proc"
	"delegate/supervisor/queue"
	"delegate/supervisor/space"
)

// verify runs each check of a run that would otherwise be successful.
func (s *supervision) verify(ctx context.Context) error {
	if !s.Known().ChecksDue() {
		return nil
	}
	turn, release, err := s.takeTurn(ctx)
	if err == nil {
		defer release()
	} else if ctx.Err() == nil {
		return fmt.Errorf("waiting for other runs' checks: %w", err)
	}
	for s.Known().ChecksDue() {
		if ctx.Err() != nil {
			s.noteCancel(ctx)
			return nil
		}
		i := len(s.Known().Checks)
		check, err := s.check(ctx, i, turn)
		if err != nil || ctx.Err() != nil && s.Known().Cancel != nil {
			return err
		}
		s.Note(contracts.Entry{Step: contracts.Checked, Index: i, Check: &check})
	}
	return nil
}

func (s *supervision) takeTurn(ctx context.Context) (env []string, release func(), err error) {
	if s.Meta.VerifyOverlap {
		return nil, func() {}, nil
	}
	return queue.TakeCheckTurn(ctx, s.Folder, s.Meta.Checkout, contracts.Value(s.Meta.Space).Repos...)
}

// check runs one check. In a space, it does not pass if it may have tested the checkout, or a tree without the work.
func (s *supervision) check(ctx context.Context, i int, turn []string) (contracts.Check, error) {
	shell, record, err := s.checkShell(turn)
	if err != nil {
		return contracts.Check{}, err
	}
	bound := contracts.Millis(s.Meta.VerifyTimeoutMS)
	check, err := s.shell(ctx, shell, contracts.Value(s.Meta.Shell), s.Meta.Verify[i], s.Path(fmt.Sprintf("verify-%d.log", i+1)), bound)
	if err != nil || check.Failure != nil || s.Meta.Space == nil {
		return check, err
	}
	if reach := s.checkoutLeak(ctx, record, shell); ctx.Err() != nil {
		s.noteCancel(ctx)
	} else if reach != "" {
		check.Failure = new("exited 0, but may have tested the checkout and not the space: " + reach)
	} else if i == len(s.Meta.Verify)-1 && s.Meta.Permission != contracts.Sandbox {
		s.looked = &gitstate.StatusCache{}
		s.checkWrites, err = space.CheckWrites(context.WithoutCancel(ctx), record.Path, s.Path(journal.GitDir), s.looked)
		if undone := s.checkWrites.Undone; len(undone) > 0 {
			check.Failure = new("exited 0, but the checks undid the work in " + plaintext.Some(undone) + ", " +
				"and so may not have tested it; use checks that leave it in place")
		} else if wrote := status.InReadOnly(s.Meta, s.checkWrites.Paths); len(wrote) > 0 {
			check.Failure = new("exited 0, but the checks wrote to " + plaintext.Some(wrote) + ", which :ro forbids; " +
				"have git ignore what they build there, or drop :ro")
		}
	}
	return check, err
}

// checkShell returns how a check is started, and the record of the run's space if it has one.
func (s *supervision) checkShell(turn []string) (shell proc.Command, record space.Record, err error) {
	shell = s.order.Shell
	shell.Env = environ.With(shell.Env, turn...)
	if s.Meta.Space != nil {
		record, err = space.Open(s.Meta.Space.Path)
		shell = inSpace(shell, record, s.Meta.Cwd)
	}
	return shell, record, err
}

// checkoutLeak says how a check in a space could have tested the checkout, or is empty.
func (s *supervision) checkoutLeak(ctx context.Context, record space.Record, shell proc.Command) string {
	// Git may hang on the space.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return s.redactor.Answer(record.CheckoutLeak(ctx, shell.Env))
}

// shell runs one of the user's own commands, a check or a setup, and stops what
// it leaves behind. An error is a failure to write its log.
func (s *supervision) shell(ctx context.Context, base proc.Command, shellName, script, logPath string, bound time.Duration,
) (contracts.Check, error) {
	check := contracts.Check{Command: s.redactor.Answer(script), Log: logPath}
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, journal.FileMode)
	if err != nil {
		return check, err
	}
	defer log.Close()
	writer := logs.NewWriter(log, s.redactor, logs.Limits{Max: s.Meta.MaxLogBytes, Tail: s.Meta.LogTailBytes}, nil)
	var counter counts.Counter
	pipe, err := proc.NewPipe(io.MultiWriter(writer, &counter), func(error) {})
	if err != nil {
		return check, err
	}
	if len(s.kept) > 0 {
		// What was kept may have forked or ended since.
		s.kept, _ = s.ownTree().Scan()
	}
	began, kills := time.Now(), proc.OOMKills()
	var failure string
	check.ExitCode, failure = s.await(ctx, base, shellName, script, pipe, bound)
	check.DurationMS = time.Since(began).Milliseconds()

	tree, interrupted := s.ownTree(), s.Known().Interrupted()
	if !interrupted {
		tree.Spared = s.kept
	}
	s.sweep(tree, interrupted, false)
	if err := errors.Join(pipe.Finish(), writer.Close()); err != nil {
		return check, fmt.Errorf("writing %s: %w", logPath, err)
	}
	check.Tests = counter.Counts()
	if failure != "" {
		s.noteOOM(kills, "during `"+plaintext.OneLine(check.Command, 100)+"`")
		if end := logs.Failure(logPath, 1500); end != "" {
			failure += ": " + end
		}
		check.Failure = &failure
	}
	return check, nil
}

// await starts a command and says how it failed, if it did. The caller stops it.
func (s *supervision) await(ctx context.Context, base proc.Command, shellName, script string, pipe *proc.Pipe, bound time.Duration,
) (code *int, failure string) {
	command, err := base.Shell(shellName, script)
	if err != nil {
		return nil, fmt.Sprintf("could not start: %v", err)
	}
	prepare.MakeWritable(command)
	// If we die, nothing else would end the command until somebody collects the run.
	standby, err := proc.NewStandby([]string{GuardCommand}, nil, nil)
	if err != nil {
		return nil, fmt.Sprintf("could not start: %v", err)
	}
	defer standby.Dismiss()
	launcher, err := proc.NewLauncher(command, proc.Stdio{Out: pipe.W, Err: pipe.W})
	if err == nil {
		// If we die, this finds one that has cleared its environment.
		s.Note(contracts.Entry{Step: contracts.CommandStarted, Process: launcher.Process})
		err = launcher.Launch()
	}
	if err != nil {
		return nil, fmt.Sprintf("could not start: %v", err)
	}
	failpoint.At("shell_started")
	select {
	case exit := <-launcher.Exited:
		if exit.Code == nil {
			return nil, "died of " + exit.Signal
		} else if *exit.Code != 0 {
			return exit.Code, fmt.Sprintf("exited %d", *exit.Code)
		}
		return exit.Code, ""
	case <-time.After(bound):
		return nil, fmt.Sprintf("timed out after %v", bound)
	case <-ctx.Done():
		s.noteCancel(ctx)
		return nil, "was cancelled"
	}
}
