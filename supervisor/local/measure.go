package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/queue"
	"delegate/supervisor/run"
	"delegate/supervisor/run/steer"
	"delegate/supervisor/space"
)

// gitBound ends a measurement that hangs, as on a dead network mount.
const gitBound = 10 * time.Minute

func (s *supervision) takeBaseline(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, gitBound)
	defer cancel()
	s.noteOverlaps()
	var scope gitstate.Scope
	var sharing errgroup.Group
	if s.Meta.Space != nil {
		record, err := space.Open(s.Meta.Space.Path)
		if err != nil {
			return err
		}
		scope = record.Scope()
		sharing.Go(func() error { return s.watchShared(ctx, record) })
	}
	scope.Exclude = append(scope.Exclude, string(s.Store()))
	baseline, err := gitstate.Begin(ctx, s.Meta.Cwd, s.Path(journal.GitDir), scope)
	sharingErr := sharing.Wait()
	if err := cmp.Or(err, sharingErr); err != nil {
		return fmt.Errorf("the baseline could not be stored: %w", err)
	}
	s.Note(contracts.Entry{Step: contracts.GitBaseline, Baseline: &baseline})
	return s.ignoredFiles().Begin(ctx)
}

// watchShared records what the space shares with the user, and has git log the CLI's commands.
func (s *supervision) watchShared(ctx context.Context, record space.Record) error {
	if err := record.WatchShared(ctx, s.Folder); err != nil {
		return err
	}
	return os.WriteFile(s.Path(journal.TraceFile), nil, journal.FileMode)
}

// measure takes the closing snapshot.
func (r *Run) measure(ctx context.Context, late bool, cache *gitstate.StatusCache) error {
	ctx, cancel := context.WithTimeout(ctx, gitBound)
	defer cancel()
	changes, err := gitstate.Measure(ctx, r.Path(journal.GitDir), cache)
	if ctx.Err() != nil {
		changes = contracts.Changes{Gaps: []string{fmt.Sprintf("the closing snapshot took over %v and was given up", gitBound)}}
	} else if err != nil {
		return fmt.Errorf("taking the closing snapshot: %w", err)
	}
	if r.Meta.Space != nil && changes.Paths != nil {
		if err := r.measureSpace(ctx, &changes, cache); err != nil {
			changes.Complete, changes.Gaps = false, append(changes.Gaps, fmt.Sprintf("its space could not be measured (%v)", err))
		}
	}
	if len(changes.Committed) > 0 {
		changes.Warnings = append(changes.Warnings, "its commits include "+plaintext.Some(changes.Committed)+
			", where you had uncommitted or ignored work before it began; look before you push them")
	}
	steer.Inherit(r.Meta, r.Folder, &changes)
	r.Note(contracts.Entry{Step: contracts.GitAfter, Changes: &changes, Late: late})
	return nil
}

// measureSpace adds what only a space has: its earlier runs, its ignored files, and the git that it shares.
func (r *Run) measureSpace(ctx context.Context, changes *contracts.Changes, cache *gitstate.StatusCache) error {
	record, err := space.Open(r.Meta.Space.Path)
	if err != nil {
		return err
	}
	traces := record.Traces(r.Folder)
	m := space.Measured{Store: r.Path(journal.GitDir), Changes: changes, Prepared: run.SetupEnd(record.Runs), Traces: traces, Cache: cache}
	if changes.From != "" || len(changes.Touched) > 0 || record.HasEdits() {
		m.Earlier, err = change.Compose(ctx, run.MeasuredSets(contracts.Value(r.Known().Space).Earlier)...)
	}
	var left []git.Name
	if err == nil {
		left, err = space.AmendPatch(ctx, record.Path, m)
	}
	if len(left) > 0 {
		changes.Left = git.Report(left)
	}
	if err != nil || !r.Has(journal.SharedFile) {
		return err
	}
	return record.CompareShared(ctx, r.Folder, traces, changes)
}

// noteOverlaps tells this run's journal, and theirs, of the runs at work in the
// same tree. Each is indexed before it looks, so one of any two sees the other.
func (r *Run) noteOverlaps() {
	if r.Meta.Checkout == "" {
		return
	}
	for _, id := range queue.Of(r.Store()).Sharing(r.Meta) {
		r.Note(contracts.Entry{Step: contracts.Overlap, RunID: id})
		theirs := r.Store().Folder(id).Path(journal.JournalFile)
		_ = journal.Append(theirs, contracts.Entry{T: contracts.Now(), Step: contracts.Overlap, RunID: r.ID()})
	}
}
