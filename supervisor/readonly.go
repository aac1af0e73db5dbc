package supervisor

import (
	"context"

	"delegate/contracts"
	"delegate/supervisor/flow"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/local"
	"delegate/supervisor/options"
	"delegate/supervisor/remote"
)

// StartReadOnly is Start for a caller that may run nothing but a read-only agent.
func (d *Service) StartReadOnly(ctx context.Context, req contracts.Request) (*contracts.Started, error) {
	// Only its host knows what a remote parent would hand down.
	if (remote.Backend{}).Takes(d.store, &req) {
		return nil, contracts.Refusef("%s, and on this machine only; start a new run", options.ReadOnlyRule)
	}
	var parent *contracts.Meta
	if req.Resume != "" {
		folder, err := d.store.Find(req.Resume)
		if err != nil {
			return nil, err
		}
		r, err := local.Open(folder)
		if err != nil {
			return nil, err
		}
		parent = r.Meta
	}
	req, err := options.ForceReadOnly(parent, req)
	if err != nil {
		return nil, err
	}
	return d.Start(ctx, req)
}

// StartReadOnlyFlow is StartFlow for such a caller.
func (d *Service) StartReadOnlyFlow(ctx context.Context, req contracts.FlowRequest) (*contracts.FlowStarted, *contracts.Flow, error) {
	if err := plan.CheckReadOnly(req); err != nil {
		return nil, nil, err
	}
	return d.StartFlow(ctx, req)
}

// CheckReadOnlyOwner refuses a gate or a message of a flow that can write.
func (d *Service) CheckReadOnlyOwner(id string) error { return flow.CheckReadOnlyOwner(d.store, id) }
