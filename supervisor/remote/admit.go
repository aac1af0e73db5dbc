package remote

import (
	"context"

	"delegate/contracts/host"
	"delegate/supervisor/remote/kube"
)

// Admit asks nothing of a host that ssh reaches: a flow outlasts one that is down for a while.
func (Backend) Admit(ctx context.Context, name string, via host.Entry, check bool) (host.Entry, error) {
	if via.Kubernetes == nil {
		return via, nil
	}
	pinned, err := kube.Pin(ctx, name, *via.Kubernetes)
	if err == nil && check {
		err = kube.Open(name, pinned).Check(ctx)
	}
	via.Kubernetes = &pinned
	return via, err
}
