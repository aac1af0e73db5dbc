package status

import (
	"testing"
	"time"

	"delegate/contracts"
)

func TestState(t *testing.T) {
	began := contracts.Now()
	soon, late := began.Add(StalledAfter), began.Add(StalledAfter+time.Second)
	for _, c := range []struct {
		launched bool
		signs    Signs
		want     contracts.State
	}{
		{false, Signs{Now: late, Starter: true}, contracts.Starting},
		{false, Signs{Now: soon, Supervisor: true}, contracts.Starting},
		{true, Signs{Now: soon, Supervisor: true}, contracts.Running},
		{true, Signs{Now: late, Supervisor: true}, contracts.Stalled},
		{true, Signs{Now: late, CLI: true}, contracts.Adrift},
		{true, Signs{Now: soon}, contracts.Lost},
		{true, Signs{Now: late, Supervisor: true, Published: true}, contracts.Done},
	} {
		f := Fold(&contracts.Meta{StartedAt: began}, nil)
		if c.launched {
			f.Add(contracts.Entry{Step: contracts.ChildStarted})
		}
		explained := c.want == contracts.Stalled || c.want == contracts.Adrift || c.want == contracts.Lost
		if got, why := State(f, c.signs); got != c.want || (why != "") != explained {
			t.Errorf("%+v: got %s (%s)", c, got, why)
		}
	}
}
