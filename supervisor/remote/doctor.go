package remote

import (
	"context"
	"time"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/contracts/printed"
	"delegate/supervisor/remote/ssh"
	"delegate/supervisor/remote/wire"
)

// Examine checks a host, and the way to it.
func (Backend) Examine(ctx context.Context, name string, _ *host.Entry) (printed.Doctor, error) {
	began := time.Now()
	c, err := dial(ctx, ssh.AddressOf(name, ""))
	if err != nil {
		return printed.Doctor{}, err
	}
	defer c.close()
	health := &printed.RemoteHealth{
		Host: name, ConnectMS: time.Since(began).Milliseconds(),
		LocalVersion: contracts.ThisBuild().Version, Lacks: c.lacks(wire.Features()...),
	}
	got, err := c.call(wire.Request{Op: wire.OpDoctor}, nil, nil)
	if err == nil && got.Doctor == nil {
		err = c.fail(wire.ErrGarbled)
	}
	report := contracts.Value(got.Doctor)
	report.Version, report.Remote = c.hello.Load().Version, health
	return report, err
}
