package local

import (
	"context"
	"slices"
	"sync"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/local/bridge"
	"delegate/supervisor/proc"
	"delegate/supervisor/queue"
	"delegate/supervisor/run"
)

// tree is the run's processes as someone other than its supervisor finds them.
func (r *Run) tree(child *contracts.Entry) proc.Tree {
	return proc.Tree{RunID: r.ID(), Leader: r.Process(child), Nested: func(m proc.Tag) bool {
		folder, err := journal.Store(m.RunsDir).Find(m.RunID)
		if err == nil && journal.IsFlow(m.RunID) {
			return run.Supervised(folder)
		}
		return err == nil && !folder.Has(journal.ResultFile)
	}}
}

func (s *supervision) ownTree() proc.Tree {
	tree := s.tree(s.Known().Child)
	tree.Supervised = true
	return tree
}

// sweepUp ends what the CLI has left running, and the CLI if it has not ended.
func (s *supervision) sweepUp() {
	f := s.Known()
	s.kept = s.sweep(s.ownTree(), f.Interrupted(), s.Meta.KeepBackground && !f.Interrupted())
}

// sweep stops the tree and records what it found. Runs that were started from
// inside it are cancelled first if the run was interrupted, and else spared.
// With keep, only the CLI itself is stopped, and the rest is returned.
func (r *Run) sweep(tree proc.Tree, interrupted, keep bool) (kept []proc.Info) {
	var found contracts.Sweep
	var stopped, survivors []proc.Info
	kept = tree.Spared
	switch {
	case interrupted:
		found.Cancelled = cancelAll(r.nested(tree))
		bridge.CancelTurn(r.Meta.Harness, tree.Leader)
		stopped, survivors = tree.Stop()
		// The agent may have started more while those were being cancelled.
		found.Cancelled = append(found.Cancelled, cancelAll(r.nested(tree))...)
		slices.Sort(found.Cancelled)
		found.Cancelled = slices.Compact(found.Cancelled)
	case keep:
		// Naming what to spare would miss a daemon that is still forking.
		if cli := tree; proc.Alive(tree.Leader) {
			cli.GroupOnly = true
			stopped, survivors = cli.Stop()
		}
		kept, _ = tree.Scan()
	default:
		stopped, survivors = tree.Stop()
	}
	for _, folder := range r.nested(tree) {
		found.Spared = append(found.Spared, folder.ID())
	}
	// The CLI is no leftover, though a lost run's check is.
	child := r.Process(r.Known().Child)
	found.Stopped = len(slices.DeleteFunc(stopped, func(p proc.Info) bool { return p.Process == child }))
	found.Survivors, found.Kept = proc.Describe(survivors), proc.Describe(kept)
	r.Note(contracts.Entry{Step: contracts.Swept, Sweep: &found})
	return kept
}

// nested returns the live runs and flows that were started from inside this run.
// The index knows those in this store, and the tree those in any other.
func (r *Run) nested(tree proc.Tree) (folders []journal.Folder) {
	_, tags := tree.Scan()
	for _, tag := range tags {
		folders = append(folders, journal.Store(tag.RunsDir).Folder(tag.RunID))
	}
	for _, id := range queue.Of(r.Store()).StartedBy(r.ID()) {
		folders = append(folders, r.Store().Folder(id))
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

func cancelAll(folders []journal.Folder) (ids []string) {
	ctx, cancel := context.WithTimeout(context.Background(), cancelBound/2)
	defer cancel()
	var all sync.WaitGroup
	for _, folder := range folders {
		ids = append(ids, folder.ID())
		// One that will not be cancelled is listed afterwards as left running.
		all.Go(func() { _ = run.Stop(ctx, folder) })
	}
	all.Wait()
	return ids
}
