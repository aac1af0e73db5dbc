package local

import (
	"context"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/status/gitstate"
	"delegate/supervisor/space"
	"delegate/supervisor/space/unsaved"
)

// leaveSpace notes that the run and its checks are over, so that later edits in
// the space can be told from theirs. If that fails, a release asks for --force.
func (r *Run) leaveSpace(ctx context.Context, cache *gitstate.StatusCache) {
	if r.Meta.Space != nil {
		_ = space.Leave(ctx, r.Meta.Space.Path, string(r.Folder), cache)
	}
}

// abandonSpace tidies up for a supervisor that died. Nobody edits a flow's spaces, and a late snapshot has any edits.
func (r *Run) abandonSpace(f *status.Facts) {
	if r.Meta.Space == nil {
		return
	}
	ctx := context.Background()
	if f.Space == nil {
		_ = space.Sweep(ctx) // The next space made here sweeps again.
		if record, err := space.Open(r.Meta.Space.Path); err == nil && slices.Index(record.Runs, string(r.Folder)) > 0 {
			r.noteEntered(record, nil)
		}
	}
	unedited := f.After == nil || r.Meta.FlowID != nil || r.copyLastWrites(ctx, f)
	if f.After != nil && (f.Checking || !unedited) {
		_ = space.AbandonChecks(ctx, r.Meta.Space.Path, string(r.Folder), unedited)
	}
	if unedited {
		r.leaveSpace(ctx, nil)
	}
}

// checksOutlast bounds how long after the last heartbeat a check may write: until the next was due, and while the guard stops it.
const checksOutlast = 3 * status.BeatEvery

// copyLastWrites reports whether the checks can have written all that is new in the space since the closing snapshot.
// A person can have done so too, so the run keeps a copy.
func (r *Run) copyLastWrites(ctx context.Context, f *status.Facts) bool {
	record, err := space.Open(r.Meta.Space.Path)
	if err != nil || !slices.Contains(record.Active, string(r.Folder)) {
		return err == nil
	}
	var roots []string
	for _, t := range record.Trees() {
		roots = append(roots, t.Path)
	}
	written, err := unsaved.WrittenSince(ctx, record.Folder(), roots, f.After.T.Time)
	if err != nil || written.Last.After(f.Beat.Add(checksOutlast)) {
		return false
	} else if len(written.Names) == 0 {
		return true
	}
	keep := r.Path(journal.AfterSnapshotDir)
	if f.Command == nil || written.CopyTo(keep) != nil {
		return false
	}
	r.Note(contracts.Entry{Step: contracts.WritesCopied, Detail: fmt.Sprintf(
		"what was written to %s during its checks is in no patch; %s has a copy", plaintext.Some(written.Names), keep)})
	return true
}
