// Package prune removes old runs and flows, and never the only copy of any work.
package prune

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/supervisor/flow"
	"delegate/supervisor/land"
	"delegate/supervisor/local"
	"delegate/supervisor/options"
	"delegate/supervisor/queue"
	"delegate/supervisor/remote"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
	"delegate/supervisor/space/apply"
	"delegate/supervisor/work/history"
)

// Limits say which runs `prune` takes: those past every limit that is given.
type Limits struct {
	Keep *int
	Days *float64
}

// DefaultDays is the age limit when no other is given.
const DefaultDays = 30

// Pruner prunes one runs folder.
type Pruner struct {
	store journal.Store
	// offline leaves other hosts alone.
	offline bool
}

// Of returns the Pruner of a runs folder.
func Of(store journal.Store) *Pruner { return &Pruner{store: store} }

// Prune finds the runs that are past the limits, and with remove deletes them.
func (d *Pruner) Prune(ctx context.Context, limits Limits, remove bool) (*contracts.Pruned, error) {
	defer d.lockPruning(ctx)()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	rows, err := run.List(d.store)
	if err != nil {
		return nil, err
	}
	var due []string
	newer := 0
	for _, row := range slices.Backward(rows) {
		if row.State.Live() {
			continue
		}
		if newer >= contracts.Value(limits.Keep) && (limits.Days == nil || olderThan(row, *limits.Days)) {
			due = append(due, row.RunID)
		}
		// A damaged run must not take a good one's place among those kept.
		if row.State != contracts.Damaged {
			newer++
		}
	}
	slices.Reverse(due)
	if remove {
		d.store.Tidy()
		queue.Of(d.store).Tidy()
		_ = space.Sweep(ctx) // What it cannot remove now, it tries again next time.
		land.RemoveIdle(ctx, contracts.Value(limits.Days))
		remote.Sweep(ctx, d.store)
	}
	// A flow with no runs has only its own age to go by.
	oldFlow := func(id journal.ID) bool {
		pastDays := limits.Days == nil || time.Since(id.Time()).Hours() >= *limits.Days*24
		pastKeep := contracts.Value(limits.Keep) == 0 || len(due) > 0 && id.Stamp <= stampOf(due[len(due)-1])
		return pastDays && pastKeep
	}
	return d.prune(ctx, due, oldFlow, remove)
}

const pruneLock = "prune.lock"

// lockPruning makes prunes take turns, so that none judges a run whose flow or space
// another has half removed. A full or read-only disk may have no room for the lock,
// and is no reason not to prune.
func (d *Pruner) lockPruning(ctx context.Context) (unlock func()) {
	if journal.Exists(string(d.store)) {
		_ = disk.MakePrivate(d.store.Work())
	}
	lock, err := journal.Acquire(ctx, d.store.Work(pruneLock))
	if err != nil {
		return func() {}
	}
	return lock.Release
}

// olderThan counts a run's age from its end, where it has one.
func olderThan(row contracts.Listed, days float64) bool {
	age := time.Since(row.StartedAt.Time).Seconds()
	if row.State == contracts.Done {
		age -= row.ElapsedS
	}
	return days == 0 || age > days*24*60*60
}

// prune takes the runs that are due and that nothing keeps, with their spaces.
func (d *Pruner) prune(ctx context.Context, due []string, oldFlow func(journal.ID) bool, remove bool) (*contracts.Pruned, error) {
	pruned := &contracts.Pruned{
		Removed: remove, Runs: []string{}, Flows: []string{}, Spaces: []string{}, Dropped: []string{}, Kept: []contracts.Kept{},
	}
	keeps := map[journal.Folder]string{}
	for _, id := range due {
		keeps[d.store.Folder(id)] = d.keeps(id)
	}
	p := &pruning{Pruner: d, keeps: keeps, pruned: pruned, released: map[string]bool{}, inFlowPatch: map[string]bool{}}
	unread, err := p.pruneFlows(ctx, oldFlow)
	if err != nil {
		return nil, err
	}
	if err := p.pruneSpaces(ctx); err != nil {
		return nil, err
	}
	p.pruneHosts(ctx)
	for _, id := range due {
		folder := d.store.Folder(id)
		if remove && keeps[folder] == "" {
			if err := local.Remove(ctx, folder); err != nil {
				keeps[folder] = "it could not be removed: " + err.Error()
			}
		}
		if why := keeps[folder]; why != "" {
			pruned.Kept = append(pruned.Kept, contracts.Kept{RunID: id, Why: why})
		} else {
			pruned.Runs = append(pruned.Runs, id)
		}
	}
	if remove && len(pruned.Runs)+len(pruned.Flows) > 0 {
		run.ForgetPruned(d.store)
	}
	pruned.Kept = append(pruned.Kept, unread...)
	slices.Sort(pruned.Spaces)
	slices.Sort(pruned.Dropped)
	expired, err := apply.ExpireBackups(time.Now(), !remove)
	pruned.Backups = append([]string{}, expired...)
	return pruned, err
}

// pruning is one prune under way. A preview removes nothing, so what a later step
// must know of an earlier one is noted here, and not read from the disk.
type pruning struct {
	*Pruner
	// keeps has each run that is due, with the reason why it stays, if it does.
	keeps  map[journal.Folder]string
	pruned *contracts.Pruned
	// released holds the paths of the spaces that went with their flows,
	// and inFlowPatch the runs whose work those flows covered.
	released, inFlowPatch map[string]bool
}

// keeps says why a run must outlive a prune, or is empty.
func (d *Pruner) keeps(id string) string {
	h, err := run.Open(d.store.Folder(id))
	switch {
	case contracts.Is[contracts.NewerFormat](err):
		return run.TooNew
	case err != nil:
		return run.Unreadable(d.store.Folder(id), "its meta.json")
	}
	if d.offline {
		h = h.Offline()
	}
	return h.Keeps()
}

// pruneHosts removes from other machines the runs that nothing here keeps. One
// that stays there stays here too, or nobody would know of it.
func (p *pruning) pruneHosts(ctx context.Context) {
	var due []journal.Folder
	for folder, why := range p.keeps {
		if why == "" {
			due = append(due, folder)
		}
	}
	spaces, kept := run.Release(ctx, due, run.Terms{Runs: true, DryRun: !p.pruned.Removed, Quick: p.offline})
	for _, released := range spaces {
		p.pruned.AddSpace(released.Name, released.Dropped)
	}
	maps.Copy(p.keeps, kept)
}

func stampOf(id string) string {
	parsed, _ := journal.ParseID(id)
	return parsed.Stamp
}

// pruneFlows removes each old flow whose runs may all go, if that is safe. Any
// other flow keeps its runs, for its state and its patch are made of theirs.
// It returns the old flows that cannot be read.
func (p *pruning) pruneFlows(ctx context.Context, old func(journal.ID) bool) (unread []contracts.Kept, err error) {
	d, keeps, pruned := p.Pruner, p.keeps, p.pruned
	ids, err := d.store.Flows()
	for _, id := range ids {
		parsed, _ := journal.ParseID(id)
		// None of a flow's runs is older than it is.
		if !old(parsed) && (len(keeps) == 0 || !anyAsLateAs(keeps, parsed.Stamp)) {
			continue
		}
		f, err := flow.Find(d.store, id)
		if err != nil {
			keepRunsOf(id, keeps)
			if old(parsed) {
				unread = append(unread, contracts.Kept{RunID: id, Why: run.Unreadable(d.store.Folder(id), "it")})
			}
			continue
		}
		if d.offline {
			f.Offline()
		}
		due, why := dueAmong(keeps, f.Runs(), d.store.Folder, "its flow "+id+" has other runs that stay")
		if why == "" && old(parsed) {
			if pruned.Removed {
				if err := history.Keep(f); err != nil {
					return nil, err
				}
			}
			var spaces []space.Released
			spaces, why, err = f.Prune(ctx, pruned.Removed)
			for _, released := range spaces {
				p.released[released.Path] = true
				pruned.AddSpace(released.Name, released.Dropped)
			}
			if err != nil {
				why = err.Error()
			} else if why == "" {
				pruned.Flows = append(pruned.Flows, id)
				for _, id := range f.Covered() {
					p.inFlowPatch[id] = true
				}
				continue
			}
			why = "its flow " + id + " stays: " + why
		}
		for _, folder := range due {
			keeps[folder] = cmp.Or(why, "its flow "+id+" stays")
		}
	}
	return unread, err
}

// keepRunsOf keeps the runs of a flow that cannot be read, for they may hold its only work.
func keepRunsOf(flowID string, keeps map[journal.Folder]string) {
	for folder, why := range keeps {
		if why == "" && stampOf(folder.ID()) >= stampOf(flowID) && contracts.Value(run.Describe(folder).FlowID) == flowID {
			keeps[folder] = "its flow " + flowID + " cannot be read; `delegate flow list` says why"
		}
	}
}

func anyAsLateAs(keeps map[journal.Folder]string, stamp string) bool {
	for folder := range keeps {
		if stampOf(folder.ID()) >= stamp {
			return true
		}
	}
	return false
}

// dueAmong returns those of some runs that may go, and if any other still
// exists, the reason that is given.
func dueAmong(keeps map[journal.Folder]string, runs []string, folderOf func(string) journal.Folder,
	othersStay string) (due []journal.Folder, why string) {
	for _, name := range runs {
		folder := folderOf(name)
		if reason, isDue := keeps[folder]; isDue && reason == "" {
			due = append(due, folder)
		} else if journal.Exists(string(folder)) {
			why = othersStay
		}
	}
	return due, why
}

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
