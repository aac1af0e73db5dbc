package prune

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/flow"
	"delegate/supervisor/options"
	"delegate/supervisor/remote"
	"delegate/supervisor/run"
)

// Days reads the age past which a collect removes other runs; 0 is never.
func Days() (float64, error) { return options.Setting("DELEGATE_PRUNE_DAYS", DefaultDays, 0) }

// hostPatience bounds how long other hosts may hold up a prune that nobody asked for.
const hostPatience = time.Minute

// Auto removes finished runs that are older than days, other than the runs and flows just collected.
// A collect must not slow down as runs gather, so it takes a batch at a time, looks through a large folder, at what
// must stay or at a host only once a day, and waits for no other prune. It connects only to the hosts of what was
// collected: they are the ones that fill up, and no other may expect a login.
func (d *Pruner) Auto(ctx context.Context, days float64, collected ...string) {
	const batch, large = 100, 500
	if days == 0 {
		return
	}
	hosts := d.HostsOf(collected)
	d = &Pruner{store: d.store, unasked: true, reach: map[string]bool{}}
	stamp := d.store.Work("pruned")
	if len(hosts) > 0 {
		stamp += "-" + git.Sum(strings.Join(hosts, "\x00"))[:12]
	}
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Hours() < min(1, days)*24 {
		return
	}
	ids, _ := d.store.Runs()
	flows, _ := d.store.Flows()
	old := func(id journal.ID) bool { return time.Since(id.Time()).Hours() > days*24 }
	firstIsOld := func(ids []string) bool {
		if len(ids) == 0 {
			return false
		}
		parsed, _ := journal.ParseID(ids[0])
		return old(parsed)
	}
	rest := func() {
		if disk.MakePrivate(d.store.Work()) == nil {
			_ = journal.Replace(stamp, contracts.Now()) // Without it we only look again.
		}
	}
	nothingOld := !firstIsOld(ids) && !firstIsOld(flows)
	if nothingOld && len(ids) > large {
		rest()
	}
	if nothingOld || journal.Held(d.store.Work(pruneLock)) {
		return
	}
	defer d.lockPruning(ctx)()
	rows, _ := run.List(d.store) // What cannot be listed is not removed.
	spared := slices.Concat(collected, d.beingResumed(rows))
	var due []string
	alone := 0
	for _, row := range rows {
		parsed, _ := journal.ParseID(row.RunID)
		if alone < batch && old(parsed) && row.State == contracts.Done && olderThan(row, days) && !slices.Contains(spared, row.RunID) {
			due, d.reach[row.RunID] = append(due, row.RunID), slices.Contains(hosts, row.Host)
			// A flow's or a space's runs go together or not at all, so a batch must not fill up with them.
			if row.FlowID == nil && !row.InSpace && row.Host == "" && d.keeps(row.RunID) == "" {
				alone++
			}
		}
	}
	pruned, err := d.prune(ctx, due, func(id journal.ID) bool {
		return old(id) && !slices.ContainsFunc(collected, func(spared string) bool { return strings.Contains(spared, id.Suffix) })
	}, true)
	caughtUp := err == nil && len(pruned.Runs) < batch
	if caughtUp && (len(ids) > large || len(pruned.Kept)+len(hosts) > 0) {
		rest()
	}
}

// HostsOf returns, sorted, the other hosts on which some runs and flows have worked.
func (d *Pruner) HostsOf(ids []string) (hosts []string) {
	for _, id := range ids {
		runs := []string{id}
		if f, err := flow.Find(d.store, id); err == nil {
			runs = f.Runs()
		}
		for _, id := range runs {
			if r := remote.Open(d.store.Folder(id)); r != nil {
				hosts = append(hosts, r.Meta.Host)
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// beingResumed returns the parents of unfinished runs on other hosts. Until its order arrives, a host cannot know of a resume.
func (d *Pruner) beingResumed(rows []contracts.Listed) (parents []string) {
	for _, row := range rows {
		if row.Host == "" || row.State == contracts.Done {
			continue
		}
		if r := remote.Open(d.store.Folder(row.RunID)); r != nil {
			parents = append(parents, contracts.Value(r.Meta.ParentRunID))
		}
	}
	return parents
}
