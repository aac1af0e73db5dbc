package supervisor

import (
	"context"
	"os/exec"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/supervisor/shell"
)

// Shell has use run the user's shell in a piece's space, or with agent the session of its CLI. What they
// change joins the work, which is checked again. If ctx ends first, their edits wait for the next shell.
func (d *Service) Shell(ctx context.Context, p *Piece, agent bool, use func(*exec.Cmd) error) (*printed.Visited, error) {
	if p.State == contracts.ItemLanded {
		return nil, contracts.Refusef("%s has landed, so its work is on your branch; edit it there", p.ShortID)
	}
	w, err := d.endedWork(ctx, p)
	if err != nil {
		return nil, err
	}
	last, author, err := w.LastWriters()
	if err != nil {
		return nil, err
	}
	v := shell.Visit{
		Store: d.store, ID: p.ID, Last: last, Author: author, Agent: agent, Partial: w.FlowHandle != nil && w.Item == nil,
		Describe: func(r *shell.Remake) error { return w.DescribeSpace(ctx, r) },
		Join: func(ctx context.Context) (*contracts.FlowStarted, error) {
			return d.Continue(ctx, p.ID, contracts.Again{Cause: contracts.ForEdit})
		},
	}
	return v.Run(ctx, use)
}

// CheckEdits refuses finished work that a person has edited in a shell since it was checked, or may be editing.
// Taking it now would silently leave their edits out.
func (d *Service) CheckEdits(ctx context.Context, id string) error {
	id = d.Latest(id)
	return shell.Of(d.store, id).Check(ctx, id)
}
