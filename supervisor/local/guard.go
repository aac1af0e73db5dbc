package local

import (
	"cmp"
	"context"
	"os"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/local/facts"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// GuardCommand is the hidden command that runs Guard.
const GuardCommand = "__guard"

// Guard is started by a run's standby when the supervisor has died, with the
// supervisor's environment. It holds the CLI to its limits as a waiter does, and
// stops what the CLI leaves behind.
func Guard(join run.Join) error {
	id := os.Getenv(proc.RunIDVar)
	if _, ok := journal.ParseID(id); !ok {
		return contracts.Refusef("this command is internal to delegate; see `delegate help`")
	}
	proc.BecomeGuard()
	ctx := context.Background()
	folder := journal.Store(os.Getenv(journal.RunsDirVar)).Folder(id)
	var companion run.Companion
	for folder.Has(journal.MetaFile) && folder.Has(journal.JournalFile) {
		var seen observation
		r, err := Open(folder)
		if err == nil {
			seen, err = r.observe()
		}
		switch {
		case err != nil || !folder.Has(journal.JournalFile):
		case seen.state == contracts.Done:
			return nil
		case seen.state == contracts.Adrift:
			if companion == nil && r.Meta.FlowID != nil {
				companion = join(ctx, r.Folder, *r.Meta.FlowID)
			}
			err = r.awaitAdrift(ctx, seen, companion)
		case seen.state == contracts.Lost:
			return r.underPublishLock(ctx, r.stopLeftovers)
		default:
			// The supervisor, or a slow `start`, has yet to let go of its lock.
			r.AwaitSupervisor(ctx, seen.Facts)
		}
		if err != nil {
			// A full disk, or a busy publisher, must not leave the CLI unguarded.
			time.Sleep(100 * time.Millisecond)
		}
	}
	// With its folder gone, nobody could watch or cancel the agent any more.
	(&Run{&facts.Journal{Folder: folder}}).tree(nil).Stop()
	return nil
}

// stopLeftovers keeps a lost run's helpers, setup or check from writing until somebody collects it.
func (r *Run) stopLeftovers() error {
	f, err := r.Replay()
	if err != nil || !f.Launched() && f.Command == nil {
		return err
	}
	tree := r.tree(cmp.Or(f.Command, f.Child))
	tree.Watched = true
	if left, _ := tree.Scan(); len(left) > 0 && (!r.Meta.KeepBackground || f.Interrupted() || f.Command != nil) {
		r.sweep(tree, f.Interrupted(), false)
	}
	return nil
}
