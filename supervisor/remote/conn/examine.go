package conn

import (
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/supervisor/remote/wire"
)

// Examine asks the host for its report. began is when we set out to connect.
func (c *Conn) Examine(name string, began time.Time) (printed.Doctor, error) {
	health := &printed.RemoteHealth{
		Host: name, ConnectMS: time.Since(began).Milliseconds(),
		LocalVersion: contracts.ThisBuild().Version, Lacks: c.Lacks(wire.Features()...),
	}
	got, err := c.Call(wire.Request{Op: wire.OpDoctor}, nil, nil)
	if err == nil && got.Doctor == nil {
		err = c.Fail(wire.ErrGarbled)
	}
	report := contracts.Value(got.Doctor)
	report.Version, report.Remote = c.hello.Load().Version, health
	return report, err
}
