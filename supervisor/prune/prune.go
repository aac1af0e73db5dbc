// Package prune removes old runs and flows, and never the only copy of any work.
package prune

import (
	"context"
	"maps"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/supervisor/land"
	"delegate/supervisor/local"
	"delegate/supervisor/queue"
	"delegate/supervisor/remote"
	"delegate/supervisor/remote/serve"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
	"delegate/supervisor/space/apply"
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
	// unasked connects only for the runs in reach.
	unasked bool
	reach   map[string]bool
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
		journal.TidyTemp()
		queue.Of(d.store).Tidy()
		_ = space.Sweep(ctx) // What it cannot remove now, it tries again next time.
		land.RemoveIdle(ctx, contracts.Value(limits.Days))
		remote.Sweep(ctx, d.store)
		serve.Tidy(ctx, d.store)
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

// offline reports whether a run's host is to be left alone.
func (d *Pruner) offline(id string) bool { return d.unasked && !d.reach[id] }

// keeps says why a run must outlive a prune, or is empty.
func (d *Pruner) keeps(id string) string {
	h, err := run.Open(d.store.Folder(id))
	switch {
	case contracts.Is[contracts.NewerFormat](err):
		return run.TooNew
	case err != nil:
		return run.Unreadable(d.store.Folder(id), "its meta.json")
	}
	if d.offline(id) {
		h = h.Offline()
	}
	return h.Keeps()
}

// pruneHosts removes from other machines the runs that nothing here keeps. One
// that stays there stays here too, or nobody would know of it.
func (p *pruning) pruneHosts(ctx context.Context) {
	if p.unasked {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, hostPatience)
		defer cancel()
	}
	due := map[run.Terms][]journal.Folder{}
	for folder, why := range p.keeps {
		if terms := (run.Terms{Runs: true, DryRun: !p.pruned.Removed, Offline: p.offline(folder.ID())}); why == "" {
			due[terms] = append(due[terms], folder)
		}
	}
	for terms, folders := range due {
		spaces, kept := run.Release(ctx, folders, terms)
		for _, released := range spaces {
			p.pruned.AddSpace(released.Name, released.Dropped)
		}
		maps.Copy(p.keeps, kept)
	}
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
