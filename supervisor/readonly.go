package supervisor

import (
	"context"

	"delegate/contracts"
	"delegate/supervisor/flow"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/local"
	"delegate/supervisor/remote"
)

const readOnlyRule = "only read-only agent runs are allowed here"

// StartReadOnly is Start for a caller that may run nothing but a read-only
// agent. It refuses, rather than drops, whatever a resume would inherit beyond that.
func (d *Service) StartReadOnly(ctx context.Context, req contracts.Request) (*contracts.Started, error) {
	// Only its host knows what a remote parent would hand down.
	if (remote.Backend{}).Takes(d.store, &req) {
		return nil, contracts.Refusef("%s, and on this machine only; start a new run", readOnlyRule)
	}
	parent := &contracts.Meta{}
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
	h, _ := local.FindHarness(req.Harness)
	switch {
	case h != nil && h.TakesCommand:
		return nil, contracts.Refusef("%s, and exec runs any command; use an agent's harness", readOnlyRule)
	case req.Sandbox != nil && !*req.Sandbox:
		return nil, contracts.Refusef("%s; leave sandbox on", readOnlyRule)
	case len(req.Verify)+len(req.HarnessArg)+len(req.AllowWrite) > 0 || req.Setup+req.Teardown != "" || req.Flow+req.TaskID != "":
		return nil, contracts.Refusef("%s, with no checks, setup, teardown, extra arguments or flow; drop them", readOnlyRule)
	case len(parent.Verify)+len(parent.HarnessArgs)+len(parent.AllowWrite) > 0 || parent.FlowID != nil:
		return nil, contracts.Refusef("%s, and a resume of %s would inherit its checks, extra arguments or flow; start a new run", readOnlyRule, req.Resume)
	}
	req.Sandbox, req.AllowCommit, req.KeepBackground = new(true), new(false), new(false)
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
