package supervisor

import (
	"cmp"
	"context"

	"delegate/contracts"
	"delegate/supervisor/flow"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/options"
	"delegate/supervisor/run"
)

// StartReadOnly is Start for a caller that may run nothing but a read-only agent.
func (d *Service) StartReadOnly(ctx context.Context, req contracts.Request) (*contracts.Started, error) {
	var parent *contracts.Meta
	host := req.On
	if req.Resume != "" {
		h, err := d.open(req.Resume)
		if err != nil {
			return nil, err
		}
		parent = h.Metadata()
		host = cmp.Or(host, h.Look().Host)
	}
	// Only its host knows what a parent there would hand down.
	if host != "" {
		return nil, contracts.Refusef("%s, and on this machine only; start a new run", options.ReadOnlyRule)
	}
	req, err := options.ForceReadOnly(parent, req)
	if err != nil {
		return nil, err
	}
	return d.startAlone(ctx, req, true)
}

// StartReadOnlyFlow is StartFlow for such a caller.
func (d *Service) StartReadOnlyFlow(ctx context.Context, req contracts.FlowRequest) (*contracts.FlowStarted, *contracts.Flow, error) {
	c, err := run.LoadConfig(req.Cwd)
	if err != nil {
		return nil, nil, err
	}
	c = c.ReadOnly()
	if err := plan.CheckReadOnly(req, c); err != nil {
		return nil, nil, err
	}
	return d.startFlow(ctx, req, c)
}

// CheckReadOnlyOwner refuses a gate or a message of a flow that can write.
func (d *Service) CheckReadOnlyOwner(id string) error { return flow.CheckReadOnlyOwner(d.store, id) }
