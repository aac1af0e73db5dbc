package remote

import (
	"cmp"
	"context"
	"time"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/contracts/printed"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/remote/kube"
	"delegate/supervisor/remote/ssh"
	"delegate/supervisor/remote/wire"
)

// Examine checks a host, and the way to it. For a cluster, a report of the checks so far comes with an error too.
func (Backend) Examine(ctx context.Context, name string, entry *host.Entry) (printed.Doctor, error) {
	if entry != nil && entry.Kubernetes != nil {
		return examineCluster(ctx, name, *entry.Kubernetes)
	}
	began := time.Now()
	c, err := conn.Dial(ctx, ssh.AddressOf(cmp.Or(contracts.Value(entry).SSH, name), ""))
	if err != nil {
		return printed.Doctor{}, err
	}
	defer c.Close()
	return c.Examine(name, began)
}

func examineCluster(ctx context.Context, name string, k host.Kubernetes) (printed.Doctor, error) {
	report := printed.Doctor{
		Harnesses: []printed.CLIHealth{},
		Remote:    &printed.RemoteHealth{Host: name, LocalVersion: contracts.ThisBuild().Version, Lacks: []string{}},
	}
	findings, err := kube.Examine(ctx, name, k, func(cluster *kube.Cluster, pod, home string) error {
		began := time.Now()
		c, err := conn.DialPod(ctx, name, cluster, pod, home)
		if err != nil {
			return err
		}
		defer c.Close()
		there, err := c.Examine(name, began)
		if err != nil {
			return err
		}
		report = there
		// This takes the probe's home from the claim. If it fails, a later reader does.
		_, _ = c.Call(wire.Request{Op: wire.OpRelease, Release: &wire.Release{Runs: []string{}, Remove: true}}, nil, nil)
		if git := report.Git; git.Condition != printed.Installed {
			return contracts.Refusef("%s: the image has no git that works (%s); add one", name, contracts.Value(git.Problem))
		}
		return nil
	})
	report.Remote.Cluster = findings
	return report, err
}
