package prune

import (
	"context"
	"os"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/supervisor/options"
	"delegate/supervisor/run"
)

// Days reads the age past which a collect removes other runs; 0 is never.
func Days() (float64, error) { return options.Setting("DELEGATE_PRUNE_DAYS", DefaultDays, 0) }

// Auto removes finished runs, other than the one just collected, that are
// older than days. A collect must not slow down as runs gather, so it takes a
// batch at a time, looks through a large folder or at what must stay only once an
// hour, waits for no other prune, and leaves alone the runs of other hosts.
func (d *Pruner) Auto(ctx context.Context, collected string, days float64) {
	const batch, large = 100, 500
	d = &Pruner{store: d.store, offline: true}
	stamp := d.store.Work("pruned")
	if info, err := os.Stat(stamp); days == 0 || err == nil && time.Since(info.ModTime()).Hours() < min(1, days*24) {
		return
	}
	ids, _ := d.store.Runs()
	flows, _ := d.store.Flows()
	old := func(id string) bool {
		parsed, _ := journal.ParseID(id)
		return time.Since(parsed.Time()).Hours() > days*24
	}
	restAnHour := func() {
		if disk.MakePrivate(d.store.Work()) == nil {
			_ = journal.Replace(stamp, contracts.Now()) // Without it we only look again.
		}
	}
	nothingOld := (len(ids) == 0 || !old(ids[0])) && (len(flows) == 0 || !old(flows[0]))
	if nothingOld && len(ids) > large {
		restAnHour()
	}
	if nothingOld || journal.Held(d.store.Work(pruneLock)) {
		return
	}
	defer d.lockPruning(ctx)()
	rows, _ := run.List(d.store) // What cannot be listed is not removed.
	var due []string
	alone := 0
	for _, row := range rows {
		if alone < batch && old(row.RunID) && row.RunID != collected && row.State == contracts.Done && olderThan(row, days) {
			// A flow's or a space's runs go together or not at all, so a batch must not fill up with them.
			due = append(due, row.RunID)
			if row.FlowID == nil && !row.InSpace && d.keeps(row.RunID) == "" {
				alone++
			}
		}
	}
	pruned, err := d.prune(ctx, due, func(id journal.ID) bool {
		return time.Since(id.Time()).Hours() > days*24 && !strings.HasSuffix(collected, id.Suffix)
	}, true)
	caughtUp := err == nil && len(pruned.Runs) < batch
	if caughtUp && (len(ids) > large || len(pruned.Kept) > 0) {
		restAnHour()
	}
}
