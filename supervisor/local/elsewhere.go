package local

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
)

// What lists, sweeps and patches know of runs on another host. None of it
// connects: package remote does. contracts/remote.md describes the files.
const (
	OrderFile     = "order.json"
	SentFile      = "sent"
	SeenFile      = "seen.json"
	CumulativeDir = "cumulative"
	// GuestFile marks, on the host, a run that its home has yet to collect.
	GuestFile = "guest"
)

// ReadRemote returns nil unless the folder stands for a run on another host.
func ReadRemote(folder journal.Folder) *contracts.RemoteMeta {
	meta, err := journal.ReadJSON[contracts.RemoteMeta](folder.Path(journal.MetaFile))
	if meta.RunID = folder.ID(); err != nil || meta.Format != contracts.RemoteFormat {
		return nil
	}
	return &meta
}

// LastSeen reports on such a run as it was last heard of.
func LastSeen(folder journal.Folder, m *contracts.RemoteMeta) *contracts.Report {
	seen, _ := journal.ReadJSON[contracts.RemoteSeen](folder.Path(SeenFile)) // There is none at first.
	report := cmp.Or(seen.Report, &contracts.Report{State: contracts.Starting})
	if report.RunID, report.Harness, report.Host = m.RunID, m.Harness, m.Host; report.State != contracts.Done {
		report.ElapsedS = elapsed(m.StartedAt, contracts.Now())
	}
	if seen.Trouble != "" {
		report.State, report.Status, report.Provenance = contracts.Unreachable, nil, nil
		report.Why = fmt.Sprintf("%s. It may be going on there; `delegate wait %s` keeps trying", seen.Trouble, m.RunID)
	}
	return report
}

func describeRemote(folder journal.Folder, row *contracts.Listed) bool {
	m := ReadRemote(folder)
	if m == nil {
		return false
	}
	seen := LastSeen(folder, m)
	row.State, row.Status, row.Provenance, row.Why, row.ElapsedS = seen.State, seen.Status, seen.Provenance, seen.Why, seen.ElapsedS
	row.Host, row.StartedAt, row.Cwd, row.Checkout, row.Model = m.Host, m.StartedAt, m.Cwd, &m.Checkout, m.Model
	row.FlowID, row.Task = m.FlowID, title(m.Task, contracts.Value(m.Launched).Argv, m.FlowID, m.TaskID)
	return true
}

// IndexRemote lets the run that a remote one was started from find it.
func IndexRemote(store journal.Store, m *contracts.RemoteMeta) error {
	if m.CallerRunID == nil {
		return nil
	}
	if err := os.MkdirAll(store.Work(liveDir), journal.DirMode); err != nil {
		return err
	}
	return tenant{Version: 1, RunID: m.RunID, Caller: *m.CallerRunID, Host: m.Host}.save(store)
}

// LeaveIndex undoes IndexRemote.
func LeaveIndex(folder journal.Folder) { leaveCheckout(folder) }

// cancelRemote stops a nested run on another host through the front door. If the
// host cannot be reached, the cancel stays in the run's folder for the next try.
func cancelRemote(ctx context.Context, folder journal.Folder) {
	if self, err := os.Executable(); err == nil {
		_, _, _, _ = proc.Probe(ctx, []string{self, "cancel", folder.ID()}, withEnv(os.Environ(), journal.RunsDirVar+"="+string(folder.Store())))
	}
}
