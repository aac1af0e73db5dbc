package remote

import (
	"context"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/remote/kube"
	"delegate/supervisor/remote/ssh"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
)

// link is the way to a host: by ssh, or to a pod in a cluster. Runs with equal links share a host.
type link interface {
	// launch sets a new run going. It needs the start lock. With no run and no sent file, nothing has begun.
	launch(ctx context.Context, r *Run) (*contracts.Started, error)
	// visit makes one try at a goal.
	visit(ctx context.Context, r *Run, g goal) error
	// await returns once the run has its result, or with an error that waiting does not mend.
	await(ctx context.Context, r *Run) error
	// release frees what the host holds for finished runs.
	release(ctx context.Context, runs []*Run, t run.Terms) (wire.Released, error)
}

func (r *Run) link() link {
	via := contracts.Value(r.Meta.Via)
	if k := via.Kubernetes; k != nil {
		return podLink{cluster: kube.Open(r.Meta.Host, *k), host: r.Meta.Host, claim: k.Claim}
	}
	return sshLink{r.address()}
}

func (r *Run) address() ssh.Address {
	if to := contracts.Value(r.Meta.Via).SSH; to != "" {
		return ssh.AddressOf(to, r.Meta.Binary)
	}
	return ssh.AddressOf(r.Meta.Host, r.Meta.Binary)
}

func (r *Run) inCluster() bool { return contracts.Value(r.Meta.Via).Kubernetes != nil }

// sshLink holds a connection for as long as it waits.
type sshLink struct{ ssh.Address }

func (sshLink) launch(ctx context.Context, r *Run) (*contracts.Started, error) {
	return r.sendWithRetries(ctx)
}

func (l sshLink) visit(ctx context.Context, r *Run, g goal) error {
	c, err := conn.Dial(ctx, l.Address)
	if err != nil {
		return err
	}
	defer c.Close()
	return r.follow(ctx, c, g)
}

func (sshLink) await(ctx context.Context, r *Run) error { return r.reconnect(ctx) }

func (l sshLink) release(ctx context.Context, runs []*Run, t run.Terms) (wire.Released, error) {
	got, err := askRelease(ctx, runs, t, func(ctx context.Context) (*conn.Conn, error) { return conn.Dial(ctx, l.Address) })
	for _, r := range runs {
		if err == nil && !t.DryRun && got.Kept[r.ID()] == "" && r.Has(journal.GitDir) {
			_ = r.touch(freedFile) // Without it, the host is asked again.
		}
	}
	return got, err
}
