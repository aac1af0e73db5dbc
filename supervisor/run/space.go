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
	"delegate/status"
	"delegate/status/gitstate"
	"delegate/supervisor/proc"
	"delegate/supervisor/space"
)

// spaceOrder is how the supervisor is to make a space.
type spaceOrder struct {
	// Dir and Below are as in a space.Order.
	Dir   string
	Below string
	Clean bool
	Start string
	Sets  []string
	Setup string
}

// planSpace settles the space's name and place. The supervisor makes it.
func (p *prepared) planSpace(ctx context.Context, req *contracts.Request) error {
	m, a := p.meta, p.assignment
	wanted := req.Space || req.SpaceName != ""
	shaped := req.Base != "" || req.Branch != "" || req.Setup != ""
	switch {
	case req.Resume != "" && (shaped || wanted && (m.Space == nil || req.SpaceName != "" && req.SpaceName != m.Space.Name)):
		return contracts.Refusef("a resume stays where its parent worked; drop the space options, or start a new run")
	case shaped && !wanted:
		return contracts.Refusef("--base, --branch and --setup shape a space, which is not asked for; add --space")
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
	p.order.Space = &spaceOrder{Dir: m.Cwd, Below: a.Below, Clean: req.Base != "" && a.Start == "", Start: a.Start, Sets: a.Sets, Setup: req.Setup}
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

// followEarlier keeps the files of the space's cumulative patch in view.
func followEarlier(ctx context.Context, path string, runs []string) error {
	var sets []gitstate.ChangeSet
	for _, folder := range runs {
		// A run that is live, or was not measured, has put nothing in the patch.
		if set, err := gitstate.Load(journal.Folder(folder).Path(journal.GitDir)); err == nil && len(set.Changes) > 0 {
			sets = append(sets, set)
		}
	}
	if len(sets) == 0 {
		return nil
	}
	return space.Follow(ctx, path, sets)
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

// verifyWatched is verify, and in a space notes what the checks write, for the next
// run there to take back. Where that fails, that run is warned instead.
func (s *supervision) verifyWatched(ctx context.Context) error {
	if s.Meta.Space == nil || !s.known().ChecksDue() {
		return s.verify(ctx)
	}
	store, me := s.Store(), tenantOf(s.Meta)
	_ = space.BeginChecks(ctx, me.Place, func() bool {
		return !slices.ContainsFunc(tenants(store), func(t tenant) bool {
			return t.RunID != me.RunID && t.Place == me.Place && t.Ticket == 0 && t.live(store)
		})
	})
	if err := s.verify(ctx); err != nil {
		return err
	}
	closing := gitstate.AtRest(context.WithoutCancel(ctx))
	_ = space.EndChecks(closing, me.Place)
	s.leaveSpace(closing)
	return nil
}

// leaveSpace notes that the run and its checks are over, so that later edits in
// the space can be told from theirs. If that fails, a release asks for --force.
func (r *Run) leaveSpace(ctx context.Context) {
	if r.Meta.Space != nil {
		_ = space.Settle(ctx, r.Meta.Space.Path, string(r.Folder))
	}
}

// abandonSpace tidies up for a supervisor that died. Edits since a closing
// snapshot of its own could be anybody's, so such a space stays unsettled.
func (r *Run) abandonSpace(f *status.Facts) {
	if r.Meta.Space == nil {
		return
	}
	if f.Space == nil {
		_ = space.Sweep(context.Background()) // The next space made here sweeps again.
	}
	if f.After == nil {
		r.leaveSpace(context.Background())
	} else if r.Meta.FlowID != nil {
		// A flow's spaces are nobody's to edit, and its retry must not pass on a check's writes.
		_ = space.EndChecks(context.Background(), r.Meta.Space.Path)
	}
}

// SpaceInUse reports whether any run is live in the space at path.
func SpaceInUse(path string, runs []string) bool {
	return slices.ContainsFunc(runs, func(folder string) bool {
		store := journal.Folder(folder).Store()
		return slices.ContainsFunc(tenants(store), func(t tenant) bool { return t.Place == path && t.live(store) })
	})
}

// ReleaseSpace removes a space, if its runs and the terms allow it.
func ReleaseSpace(ctx context.Context, path string, terms space.Terms) (space.Released, error) {
	if record, err := space.Open(path); err == nil && !terms.DryRun {
		for _, folder := range record.Unsettled {
			// A lost run's work is unmeasured until it is collected.
			if r, err := Open(journal.Folder(folder)); err == nil {
				_, _ = r.Collect(ctx, false)
			}
		}
	}
	terms.InUse = func(runs []string) bool { return SpaceInUse(path, runs) }
	terms.Changes = func(runs []string) (gitstate.ChangeSet, error) { return Compose(ctx, runs) }
	return space.Release(ctx, path, terms)
}
