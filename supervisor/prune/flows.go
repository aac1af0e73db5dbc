package prune

import (
	"cmp"
	"context"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
	"delegate/supervisor/work/history"
)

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
		if d.unasked {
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

func stampOf(id string) string {
	parsed, _ := journal.ParseID(id)
	return parsed.Stamp
}
