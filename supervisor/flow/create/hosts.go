package create

import (
	"context"
	"maps"
	"slices"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/supervisor/run"
)

// admitHosts pins the flow's hosts, so that a later change of kubectl's context moves nothing, and refuses
// one that its tasks need and cannot use. The others are kept for tasks that may be added.
func admitHosts(ctx context.Context, m *contracts.FlowMeta) error {
	used := map[string]bool{}
	for _, t := range append([]contracts.Task{{Host: m.Plan.Host}}, m.Plan.Tasks...) {
		for _, name := range host.Split(t.Host) {
			used[name] = true
		}
		if host.Several(t.Host) {
			m.Format = contracts.HostsFlowFormat
		}
	}
	kept := contracts.Value(m.Plan.Config)
	if len(kept.Hosts) == 0 {
		return nil
	}
	kept.Hosts = maps.Clone(kept.Hosts)
	m.Format, m.Plan.Config = contracts.HostsFlowFormat, &kept
	for _, name := range slices.Sorted(maps.Keys(kept.Hosts)) {
		pinned, err := run.Admit(ctx, name, kept.Hosts[name], used[name])
		if err == nil {
			kept.Hosts[name] = pinned
		} else if used[name] {
			return err
		}
	}
	return nil
}
