package fold

import (
	"delegate/contracts"
	"delegate/contracts/host"
)

// HostCLI is a CLI on one host.
type HostCLI struct{ Host, Harness string }

// HostEntry returns the flow's entry for a host, which is empty for this machine and for a plain destination of ssh.
func (h *History) HostEntry(name string) host.Entry {
	if h.Meta.Plan.Config == nil {
		return host.Entry{}
	}
	return h.Meta.Plan.Config.Hosts[name]
}

// HostFailed reports whether an attempt failed for something that another host may have: a way to it, its CLI, or a login with quota left.
func (a *Attempt) HostFailed() bool {
	r := a.Result
	return r != nil && (r.Primary == contracts.BySpawnError || AtLimit(r) || contracts.Value(r.FailureKind) == contracts.FailAuth)
}

// noteHostFault notes that the last attempt of g's candidate has to move.
func (h *History) noteHostFault(t *Task, g *Again) {
	if a := h.byRun[contracts.Value(t.LastRun(g.Candidate))]; a != nil && g.Cause == contracts.ForHost {
		h.HostFaults[HostCLI{a.Host, a.Harness}] = g.At
	}
}
