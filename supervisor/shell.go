package supervisor

import (
	"cmp"
	"context"
	"errors"
	"os/exec"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/supervisor/options"
	"delegate/supervisor/run"
	"delegate/supervisor/shell"
	"delegate/supervisor/space"
)

// Shell has use run the user's shell in a piece's space, or with agent the session of its CLI. What they
// change joins the work, which is checked again. If ctx ends first, their edits wait for the next shell.
func (d *Service) Shell(ctx context.Context, p *Piece, agent bool, use func(*exec.Cmd) error) (*contracts.Visited, error) {
	if p.State == contracts.ItemLanded {
		return nil, contracts.Refusef("%s has landed, so its work is on your branch; edit it there", p.ShortID)
	}
	w, err := d.endedWork(ctx, p)
	if err != nil {
		return nil, err
	}
	last, author, err := w.lastWriters()
	if err != nil {
		return nil, err
	}
	var argv []string
	if agent {
		if argv, err = shell.Session(d.store, author); err != nil {
			return nil, err
		}
	}
	place := shell.Of(d.store, p.ID)
	lock, err := place.Lock()
	if err != nil {
		return nil, err
	} else if lock == nil {
		return nil, contracts.Refusef("a shell is open on %s already; use that one, or work in %s", p.ShortID, last.Cwd)
	}
	defer lock.Release()
	c, err := run.LoadConfig(w.origin)
	if err != nil {
		return nil, err
	}
	env, err := c.EnvOf(contracts.Value(author.Agent), author.AgentEnv)
	if err != nil {
		return nil, err
	}
	if err := place.Enter(last.Space.Path, last.RunID); err != nil {
		return nil, err
	}
	defaults := options.Merge(c.Defaults...)
	remake := shell.Remake{Last: last, Runs: []string{last.RunID, author.RunID}, Env: env, Setup: defaults.Setup, Teardown: defaults.Teardown}
	record, err := w.standingSpace(ctx, remake)
	if err != nil {
		return nil, errors.Join(err, place.Tidy(context.WithoutCancel(ctx), d.store))
	}
	if !agent {
		env = nil
	}
	failure := use(shell.Command(argv, last, record, env))
	visited, err := d.leave(context.WithoutCancel(ctx), p, record.Path, last.RunID, ctx.Err() == nil)
	return visited, errors.Join(failure, err)
}

// lastWriters returns the run whose space has the work, and the last of its agent's, which differ after a person's edit.
func (w *work) lastWriters() (last, author *contracts.Meta, err error) {
	var ids []string
	if w.item != nil {
		ids, err = w.flow.Authors(w.item.Name)
	} else {
		for _, r := range w.runs() {
			if r.PermissionRequested != contracts.Sandbox && (w.flow == nil || r.RunID != contracts.Value(w.Flow.VerifyRunID)) {
				ids = append(ids, r.RunID)
			}
		}
	}
	if err != nil {
		return nil, nil, err
	}
	for _, id := range ids {
		h, err := w.service.open(id)
		if err != nil {
			return nil, nil, err
		} else if h.Worktree() == nil {
			continue
		}
		last = h.Metadata()
		if author == nil || !last.Taskless() {
			author = last
		}
	}
	if last == nil {
		return nil, nil, contracts.Refusef("%s has no work in a space on this machine; `delegate diff %[1]s` shows what it changed", w.id)
	} else if w.flow != nil && w.item == nil {
		last = author
	}
	return last, author, nil
}

// standingSpace returns the space that holds the whole of the work, which it makes again if need be.
func (w *work) standingSpace(ctx context.Context, r shell.Remake) (space.Record, error) {
	was := r.Last.Space
	record, err := space.Open(was.Path)
	// One task's space has only its part of a flow's work.
	whole := w.flow == nil || w.item != nil || len(record.Remade) > 0
	switch {
	case err == nil && record.HasRun(r.Last.RunID) && whole && journal.Exists(was.Path):
		return record, nil
	case err == nil:
		return record, contracts.Refusef("the space of %s cannot be made again while another is at %s; see `delegate space release %s`",
			w.id, was.Path, was.Name)
	case !errors.Is(err, space.ErrNoSpace):
		return record, err
	}
	if err := w.load(ctx); err != nil {
		return record, err
	}
	r.Work, r.Base = *w.set, cmp.Or(w.set.Upstream, w.base)
	if w.flow != nil {
		var setup, teardown string
		r.Start, setup, teardown = w.flow.SpaceOrigin(contracts.Value(r.Last.TaskID), r.Base)
		r.Setup, r.Teardown = cmp.Or(setup, r.Setup), cmp.Or(teardown, r.Teardown)
	}
	if err := r.Make(ctx, w.service.store); err != nil {
		return record, err
	}
	return space.Open(was.Path)
}

// leave has the edits of a shell join the work, if it was left in good order. Without any, it tidies up.
func (d *Service) leave(ctx context.Context, p *Piece, path, runID string, join bool) (*contracts.Visited, error) {
	place := shell.Of(d.store, p.ID)
	v := &contracts.Visited{ID: p.ID, Path: path, Edits: append([]string{}, place.Edits(ctx)...), Warnings: []string{}}
	if len(v.Edits) == 0 {
		if err := place.Tidy(ctx, d.store); err != nil {
			v.Warnings = append(v.Warnings, err.Error())
		}
		return v, nil
	} else if !join {
		return v, nil
	}
	started, err := d.Continue(ctx, p.ID, contracts.Again{Cause: contracts.ForEdit})
	if err != nil {
		return nil, contracts.Errorf[contracts.Rejected]("your edits stay in %s, and have not joined the work: %v", path, err)
	}
	v.ID, v.Joined = started.FlowID, true
	// Work that was no item has a new id, and its edits are still to be taken.
	return v, shell.Of(d.store, v.ID).Enter(path, runID)
}

// CheckEdits refuses finished work that a person has edited in a shell since it was checked, or may be editing.
// Taking it now would silently leave their edits out.
func (d *Service) CheckEdits(ctx context.Context, id string) error {
	id = d.Latest(id)
	place := shell.Of(d.store, id)
	if place.Open() {
		return contracts.Errorf[contracts.Rejected]("a shell is open on %s; leave it first, so that any edits join the work", id)
	}
	if edits := place.Edits(ctx); len(edits) > 0 {
		return contracts.Errorf[contracts.Rejected]("%s has edits from a shell that have not joined it (%s); "+
			"open `delegate shell %[1]s` and leave it, to have them checked", id, plaintext.Some(edits))
	}
	return nil
}
