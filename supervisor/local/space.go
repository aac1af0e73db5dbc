package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/environ"
	"delegate/journal/failpoint"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
	"delegate/supervisor/local/prepare"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
	"delegate/supervisor/run/program"
	"delegate/supervisor/run/steer"
	"delegate/supervisor/space"
)

// spacePort is the first port that the run's space had when it was made, or zero.
func (s *supervision) spacePort() int {
	if s.Meta.Space == nil {
		return 0
	}
	record, _ := space.Open(s.Meta.Space.Path)
	return record.Port
}

// enterSpace makes or joins the run's space. An error leaves no half-made one.
func (s *supervision) enterSpace(ctx context.Context) error {
	path := s.Meta.Space.Path
	warnings, err := s.makeOrJoin(ctx)
	if err != nil {
		return err
	}
	record, err := space.Open(path)
	if err != nil {
		return err
	}
	failpoint.At("space_joined")
	s.noteEntered(record, warnings)
	if err := run.FollowEarlier(ctx, path, s.Known().Space.Earlier); err != nil {
		return err
	}
	command := &s.order.Command
	command.Env = environ.With(command.Env, record.Env(command.Env, s.Meta.Cwd)...)
	original := string(record.Origin) + strings.TrimPrefix(s.Meta.Cwd, path)
	h := adapters.Named(s.Meta.Harness)
	if h.TrustEnv != nil {
		command.Env = environ.With(command.Env, h.TrustEnv(command.Env, original)...)
	}
	// `start` looked the program up before there was a space.
	if h.TakesCommand && !environ.IsPath(command.Argv[0]) {
		command.Path = cmp.Or(program.Search(environ.Get(command.Env, "PATH"), command.Argv[0]), command.Path)
	}
	return steer.AddEarly(s.Folder)
}

// noteEntered must follow every change of the record that adds the run, since the space's last run stands for all its work.
func (r *Run) noteEntered(record space.Record, warnings []string) {
	earlier := record.Runs[:max(0, slices.Index(record.Runs, string(r.Folder)))]
	r.Note(contracts.Entry{Step: contracts.SpaceEntered, Space: &record.Space, Earlier: earlier, Detail: strings.Join(warnings, "; ")})
}

// makeOrJoin gives the making of the space the run's timeout, and its setup the same again.
func (s *supervision) makeOrJoin(ctx context.Context) (warnings []string, err error) {
	limit := contracts.Millis(s.Meta.TimeoutMS)
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var made *space.Made
	if s.order.Space == nil {
		warnings, err = space.Join(bounded, s.Meta.Space.Path, string(s.Folder))
	} else {
		made, err = s.makeSpace(bounded)
	}
	if err != nil && errors.Is(bounded.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("%w; it timed out after %v, so see what stalls git or raise --timeout", err, limit)
	}
	if err != nil || made == nil {
		return warnings, err
	}
	defer func() { err = errors.Join(err, made.Discard()) }()
	failpoint.At("space_made")
	if made.Fresh {
		o := s.order.Space
		setup, err := s.setUp(ctx, made, s.order.Shell, contracts.Value(s.Meta.Shell), o.Setup, o.Teardown, s.Path(journal.SetupLog))
		if err == nil && setup.Failure != nil {
			err = fmt.Errorf("the setup `%s` %s", plaintext.OneLine(setup.Command, 200), *setup.Failure)
		}
		if err != nil {
			// A cancel must not spare what the setup has made so far.
			return nil, errors.Join(err, made.TearDown(context.WithoutCancel(ctx)))
		}
	}
	return made.Warnings, made.Ready()
}

func (s *supervision) makeSpace(ctx context.Context) (*space.Made, error) {
	o := s.order.Space
	order := space.MakeOptions{
		Space: *s.Meta.Space, Dir: o.Dir, Below: o.Below, Run: string(s.Folder), Clean: o.Clean, Start: o.Start, Remade: o.Remade,
		Exclude: []string{string(s.Store())}, SearchPath: os.Getenv("PATH"), Port: s.port,
	}
	for _, store := range o.Sets {
		set, err := change.Load(store)
		if err != nil {
			return nil, fmt.Errorf("an earlier task's patch cannot be read: %w", err)
		}
		order.Sets = append(order.Sets, set)
	}
	made, err := space.Make(ctx, order)
	if err != nil {
		return nil, fmt.Errorf("the space could not be made: %w", err)
	}
	return made, nil
}

// setUp runs a fresh space's setup. That prepares the whole worktree, and is the user's own, so it is not confined.
func (s *supervision) setUp(ctx context.Context, made *space.Made, shell proc.Command, shellName, setup, teardown, log string,
) (contracts.Check, error) {
	if err := made.SetCommands(shellName, setup, teardown); err != nil || setup == "" {
		return contracts.Check{}, err
	}
	prepare.MakeWritable(shell)
	unconfined := inSpace(proc.Command{Env: shell.Env}, made.Record(), made.Dir)
	return s.shell(ctx, unconfined, shellName, setup, log, contracts.Millis(s.Meta.TimeoutMS))
}

// inSpace returns shell as it runs in the folder dir of a space.
func inSpace(shell proc.Command, record space.Record, dir string) proc.Command {
	shell.Dir, shell.Env = dir, environ.With(shell.Env, "PWD="+dir)
	shell.Env = environ.With(shell.Env, record.Env(shell.Env, dir)...)
	return shell
}
