package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate"
	"delegate/supervisor/proc"
	"delegate/supervisor/space"
)

// spaceOrder is how the supervisor is to make a space.
type spaceOrder struct {
	// Dir and Below are as in a space.Order.
	Dir      string
	Below    string
	Clean    bool
	Start    string
	Sets     []string
	Setup    string
	Teardown string
}

// planSpace settles the space's name and place. The supervisor makes it.
func (p *prepared) planSpace(ctx context.Context, req *contracts.Request) error {
	m, a := p.meta, p.assignment
	wanted := req.Space || req.SpaceName != ""
	shaped := req.Base != "" || req.Branch != "" || req.Setup+req.Teardown != ""
	switch {
	case req.Resume != "" && (shaped || wanted && (m.Space == nil || req.SpaceName != "" && req.SpaceName != m.Space.Name)):
		return contracts.Refusef("a resume stays where its parent worked; drop the space options, or start a new run")
	case shaped && !wanted:
		return contracts.Refusef("--base, --branch, --setup and --teardown shape a space, which is not asked for; add --space")
	case req.Resume != "" || !wanted:
		return nil
	}
	id, _ := journal.ParseID(m.RunID)
	planned, dir, err := space.Plan(ctx, space.Request{
		Dir: m.Cwd, Name: req.SpaceName, Branch: req.Branch, Base: req.Base, ID: id.Suffix,
		Task: cmp.Or(a.Task, m.Task, strings.Join(req.Argv, " ")),
	})
	if err != nil {
		return err
	}
	p.order.Space = &spaceOrder{Dir: m.Cwd, Below: a.Below, Clean: req.Base != "" && a.Start == "", Start: a.Start, Sets: a.Sets, Setup: req.Setup, Teardown: req.Teardown}
	m.Space, m.Cwd = &planned, filepath.Join(dir, a.Below)
	return nil
}

// enterSpace makes or joins the run's space. An error leaves no half-made one.
func (s *supervision) enterSpace(ctx context.Context) (err error) {
	path := s.Meta.Space.Path
	var warnings []string
	if s.order.Space == nil {
		if warnings, err = space.Join(ctx, path, string(s.Folder)); err != nil {
			return err
		}
	} else {
		made, err := s.makeSpace(ctx)
		if err != nil {
			return err
		}
		warnings = made.Warnings
	}
	record, err := space.Open(path)
	if err != nil {
		return err
	}
	earlier := record.Runs[:max(0, slices.Index(record.Runs, string(s.Folder)))]
	if err := followEarlier(ctx, path, earlier); err != nil {
		return err
	}
	s.note(contracts.Entry{Step: contracts.SpaceEntered, Space: &record.Space, Earlier: earlier, Detail: strings.Join(warnings, "; ")})
	return nil
}

func (s *supervision) makeSpace(ctx context.Context) (made *space.Made, err error) {
	o := s.order.Space
	order := space.Order{Space: *s.Meta.Space, Dir: o.Dir, Below: o.Below, Run: string(s.Folder), Clean: o.Clean, Start: o.Start, Exclude: []string{string(s.Store())}}
	for _, store := range o.Sets {
		set, err := gitstate.Load(store)
		if err != nil {
			return nil, fmt.Errorf("an earlier task's patch cannot be read: %w", err)
		}
		order.Sets = append(order.Sets, set)
	}
	if made, err = space.Make(ctx, order); err != nil {
		return nil, fmt.Errorf("the space could not be made: %w", err)
	}
	defer func() { err = errors.Join(err, made.Discard()) }()
	proc.Failpoint("space_made")
	if made.Fresh && o.Setup != "" {
		// Setup prepares the whole worktree, and is the user's own, so it is not confined.
		shell := proc.Command{Env: withEnv(s.order.Shell.Env, "PWD="+made.Dir), Dir: made.Dir}
		makeWritable(s.order.Shell)
		setup, err := s.shell(ctx, shell, o.Setup, s.Path(journal.SetupLog), contracts.Millis(s.Meta.TimeoutMS))
		if err != nil {
			return made, err
		} else if setup.Failure != nil {
			return made, fmt.Errorf("the setup `%s` %s", contracts.OneLine(setup.Command, 200), *setup.Failure)
		}
	}
	return made, made.Ready()
}
