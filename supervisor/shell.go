package supervisor

import (
	"cmp"
	"context"
	"os/exec"

	"delegate/contracts"
	"delegate/supervisor/shell"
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
	v := shell.Visit{
		Store: d.store, ID: p.ID, Last: last, Author: author, Agent: agent, Partial: w.flow != nil && w.item == nil,
		Describe: func(r *shell.Remake) error { return w.describeSpace(ctx, r) },
		Join: func(ctx context.Context) (*contracts.FlowStarted, error) {
			return d.Continue(ctx, p.ID, contracts.Again{Cause: contracts.ForEdit})
		},
	}
	return v.Run(ctx, use)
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

// describeSpace says what a new space for the work is made from.
func (w *work) describeSpace(ctx context.Context, r *shell.Remake) error {
	if err := w.load(ctx); err != nil {
		return err
	}
	r.Work, r.Base = *w.set, cmp.Or(w.set.Upstream, w.base)
	if w.flow != nil {
		r.Start, r.Setup, r.Teardown = w.flow.SpaceOrigin(contracts.Value(r.Last.TaskID), r.Base)
	}
	return nil
}

// CheckEdits refuses finished work that a person has edited in a shell since it was checked, or may be editing.
// Taking it now would silently leave their edits out.
func (d *Service) CheckEdits(ctx context.Context, id string) error {
	id = d.Latest(id)
	return shell.Of(d.store, id).Check(ctx, id)
}
