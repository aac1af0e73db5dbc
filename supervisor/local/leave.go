package local

import (
	"context"

	"delegate/status"
	"delegate/status/gitstate"
	"delegate/supervisor/space"
)

// leaveSpace notes that the run and its checks are over, so that later edits in
// the space can be told from theirs. If that fails, a release asks for --force.
func (r *Run) leaveSpace(ctx context.Context, cache *gitstate.StatusCache) {
	if r.Meta.Space != nil {
		_ = space.Leave(ctx, r.Meta.Space.Path, string(r.Folder), cache)
	}
}

// abandonSpace tidies up for a supervisor that died. Edits since a closing
// snapshot of its own could be anybody's, so such a space keeps the run as active, unless it is a flow's.
func (r *Run) abandonSpace(f *status.Facts) {
	if r.Meta.Space == nil {
		return
	}
	if f.Space == nil {
		_ = space.Sweep(context.Background()) // The next space made here sweeps again.
	}
	inFlow := r.Meta.FlowID != nil
	if f.After != nil && f.Checking {
		_ = space.AbandonChecks(context.Background(), r.Meta.Space.Path, inFlow)
	}
	if f.After == nil || inFlow {
		r.leaveSpace(context.Background(), nil)
	}
}
