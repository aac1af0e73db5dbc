package supervisor

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// Limits say which runs `prune` takes: those past every limit that is given.
type Limits struct {
	Keep *int
	Days *float64
}

// DefaultPruneDays is the age limit when no other is given.
const DefaultPruneDays = 30

// Prune finds the runs that are past the limits, and with remove deletes them.
func (d *Door) Prune(ctx context.Context, limits Limits, remove bool) (*contracts.Pruned, error) {
	rows, err := d.List(false)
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
		run.Tidy(d.store)
		_ = space.Sweep(ctx) // What it cannot remove now, it tries again next time.
	}
	// A flow with no runs has only its own age to go by.
	oldFlow := func(id journal.ID) bool {
		return (limits.Days == nil || time.Since(id.Time()).Hours() >= *limits.Days*24) && (contracts.Value(limits.Keep) == 0 || len(due) > 0 && id.Stamp <= stampOf(due[len(due)-1]))
	}
	return d.prune(ctx, due, oldFlow, remove)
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
func (d *Door) prune(ctx context.Context, due []string, oldFlow func(journal.ID) bool, remove bool) (*contracts.Pruned, error) {
	pruned := &contracts.Pruned{Removed: remove, Runs: []string{}, Flows: []string{}, Spaces: []string{}, Dropped: []string{}, Kept: []contracts.Kept{}}
	keeps := map[journal.Folder]string{}
	for _, id := range due {
		keeps[d.store.Folder(id)] = d.keepsAway(id)
	}
	if err := d.pruneFlows(ctx, keeps, oldFlow, pruned); err != nil {
		return nil, err
	}
	if err := pruneSpaces(ctx, keeps, pruned); err != nil {
		return nil, err
	}
	pruneAway(ctx, keeps, pruned)
	for _, id := range due {
		folder := d.store.Folder(id)
		if why := keeps[folder]; why != "" {
			pruned.Kept = append(pruned.Kept, contracts.Kept{RunID: id, Why: why})
			continue
		}
		if remove {
			if err := run.Remove(ctx, folder); err != nil {
				return nil, err
			}
		}
		pruned.Runs = append(pruned.Runs, id)
	}
	return pruned, nil
}

func stampOf(id string) string {
	parsed, _ := journal.ParseID(id)
	return parsed.Stamp
}

// pruneFlows removes each old flow whose runs may all go, if that is safe. Any
// other flow keeps its runs, for its state and its patch are made of theirs.
func (d *Door) pruneFlows(ctx context.Context, keeps map[journal.Folder]string, old func(journal.ID) bool, pruned *contracts.Pruned) error {
	ids, err := d.store.Flows()
	for _, id := range ids {
		parsed, _ := journal.ParseID(id)
		// None of a flow's runs is older than it is.
		if !old(parsed) && (len(keeps) == 0 || !anyAsLateAs(keeps, parsed.Stamp)) {
			continue
		}
		f, err := d.Flow(id)
		if err != nil {
			keepRunsOf(id, keeps)
			continue
		}
		due, why := dueAmong(keeps, f.Runs(), d.store.Folder, "its flow "+id+" has other runs that stay")
		if why == "" && old(parsed) {
			var spaces []space.Released
			if spaces, why, err = f.Prune(ctx, pruned.Removed); err != nil {
				return err
			} else if why == "" {
				pruned.Flows = append(pruned.Flows, id)
				for _, released := range spaces {
					pruned.AddSpace(released.Name, released.Dropped)
				}
				continue
			}
			why = "its flow " + id + " stays: " + why
		}
		for _, folder := range due {
			keeps[folder] = cmp.Or(why, "its flow "+id+" stays")
		}
	}
	return err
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
func dueAmong(keeps map[journal.Folder]string, runs []string, folderOf func(string) journal.Folder, othersStay string) (due []journal.Folder, why string) {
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

// pruneSpaces releases each space whose runs may all go, if that is safe. Any
// other space keeps its runs, for its patch is made of theirs.
func pruneSpaces(ctx context.Context, keeps map[journal.Folder]string, pruned *contracts.Pruned) error {
	if len(keeps) == 0 {
		return nil
	}
	records, err := space.List("")
	for _, record := range records {
		// A dry run has counted its flows' spaces without removing them.
		if !pruned.Removed && slices.Contains(pruned.Spaces, record.Name) {
			continue
		}
		due, why := dueAmong(keeps, record.Runs, func(path string) journal.Folder { return journal.Folder(path) },
			"its space "+record.Name+" has other runs that stay")
		if len(due) > 0 && why == "" {
			if released, err := run.ReleaseSpace(ctx, record.Path, space.Terms{KeepRetained: true, DryRun: !pruned.Removed}); err != nil {
				why = err.Error()
			} else {
				pruned.AddSpace(released.Name, released.Dropped)
			}
		}
		for _, folder := range due {
			keeps[folder] = why
		}
	}
	return err
}

// PruneDays reads the age past which a collect removes other runs; 0 is never.
func PruneDays() (float64, error) { return run.Setting("DELEGATE_PRUNE_DAYS", DefaultPruneDays, 0) }

// AutoPrune removes finished runs, other than the one just collected, that are
// older than days. A collect must not slow down as runs gather, so it takes a
// batch at a time, looks through a large folder only once an hour, and leaves
// alone the runs of other hosts.
func (d *Door) AutoPrune(ctx context.Context, collected string, days float64) {
	const batch, large = 100, 500
	stamp := d.store.Work("pruned")
	if info, err := os.Stat(stamp); days == 0 || err == nil && time.Since(info.ModTime()).Hours() < min(1, days*24) {
		return
	}
	ids, _ := d.store.Runs()
	var due []string
	alone := 0
	for _, id := range ids {
		parsed, _ := journal.ParseID(id)
		if alone == batch || time.Since(parsed.Time()).Hours() <= days*24 {
			break
		}
		if row := run.Describe(d.store.Folder(id)); id != collected && row.State == contracts.Done && row.Host == "" && olderThan(row, days) {
			// A flow's runs go together or not at all, so a batch must not split them, nor fill up with them.
			if due = append(due, id); row.FlowID == nil {
				alone++
			}
		}
	}
	pruned, err := d.prune(ctx, due, func(id journal.ID) bool {
		return time.Since(id.Time()).Hours() > days*24 && !strings.HasSuffix(collected, id.Suffix)
	}, true)
	if err == nil && len(pruned.Runs) < batch && len(ids) > large && os.MkdirAll(d.store.Work(), journal.DirMode) == nil {
		_ = journal.Replace(stamp, contracts.Now()) // Without it we only look again.
	}
}
