package todo

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// runPieces gives one piece for the runs of a space, and one for a chain of resumes. rows has the oldest first.
func (r *Reader) runPieces(ctx context.Context, rows []contracts.Listed) []*Piece {
	rows = slices.DeleteFunc(rows, func(row contracts.Listed) bool { return !r.mayWait(row) })
	metas := make([]*contracts.Meta, len(rows))
	eachAtOnce(len(rows), func(i int) {
		if h, err := run.Open(r.Store.Folder(rows[i].RunID)); err == nil {
			metas[i] = h.Metadata()
		}
	})
	var shown []int
	covered, busy := map[string]bool{}, map[string]bool{}
	for i, row := range slices.Backward(rows) {
		m := metas[i]
		if m == nil || covered[row.RunID] && row.InSpace {
			continue
		}
		if m.Space == nil {
			covered[contracts.Value(m.ParentRunID)] = true
		}
		for _, earlier := range run.Earlier(r.Store.Folder(row.RunID)) {
			covered[filepath.Base(earlier)] = true
		}
		// A run that waits for its turn in a space has yet to say what came before it.
		path := contracts.Value(m.Space).Path
		hidden := covered[row.RunID] || path != "" && busy[path] && row.State == contracts.Done
		busy[path] = busy[path] || row.State != contracts.Done
		if caller := contracts.Value(m.CallerRunID); hidden || caller != "" && caller != r.Caller {
			continue
		}
		if !run.Released(r.Store.Folder(row.RunID)) {
			shown = append(shown, i)
		}
	}
	slices.Reverse(shown)
	r.countSuffixes()
	pieces := make([]*Piece, len(shown))
	eachAtOnce(len(shown), func(i int) { pieces[i] = r.runPiece(ctx, rows[shown[i]], metas[shown[i]]) })
	return pieces
}

// mayWait rules out, at little cost, most of the runs that have gathered.
func (r *Reader) mayWait(row contracts.Listed) bool {
	old := row.State == contracts.Done && time.Since(row.StartedAt.Time).Seconds()-row.ElapsedS > newsFor.Seconds()
	switch {
	case row.State == contracts.Damaged || old && !row.InSpace:
		return false
	case r.IsHere != nil && !r.IsHere(row.Checkout, row.Cwd, row.Repos) || r.inFlow(row):
		return false
	}
	return !row.InSpace || !run.Released(r.Store.Folder(row.RunID))
}

func (r *Reader) inFlow(row contracts.Listed) bool {
	return row.FlowID != nil && journal.Exists(string(r.Store.Folder(*row.FlowID)))
}

// lastInSpace returns the run that has the whole work of a run's space.
func (r *Reader) lastInSpace(folder journal.Folder) journal.Folder {
	h, err := run.Open(folder)
	if err != nil || h.Worktree() == nil {
		return folder
	}
	record, err := space.Open(h.Worktree().Path)
	if err != nil || !record.HasRun(folder.ID()) || len(record.Remade) > 0 {
		return folder
	}
	return r.Store.Folder(filepath.Base(record.Runs[len(record.Runs)-1]))
}

func (r *Reader) runPiece(ctx context.Context, row contracts.Listed, m *contracts.Meta) *Piece {
	folder := r.Store.Folder(row.RunID)
	p := &Piece{Checkout: row.Checkout, Runs: []string{row.RunID}}
	p.ID, p.ShortID, p.Title, p.StartedAt = row.RunID, r.shorten(row.RunID, ""), row.Task, row.StartedAt
	// A resume's task is a correction, and says little of the work.
	if m.ParentRunID != nil {
		p.Title = cmp.Or(run.Describe(r.firstOfSession(folder)).Task, p.Title)
	}
	p.Branch, p.Repos = contracts.OrNull(m.CheckoutBranch), row.Repos
	if row.InSpace {
		if h, err := run.Open(r.Store.Folder(firstInSpace(folder))); err == nil {
			p.Branch = contracts.OrNull(h.Metadata().CheckoutBranch)
		}
	}
	if row.State == contracts.Done {
		r.describeResult(ctx, p, folder)
		return r.readLanding(p)
	}
	p.State, p.Step, p.LiveRuns = contracts.ItemRunning, string(row.State), p.Runs
	switch row.State {
	case contracts.Lost:
		p.hold = &hold{"lost", row.Why, "collect " + p.ShortID}
	case contracts.Stalled, contracts.Adrift, contracts.Unreachable:
		p.hold = &hold{string(row.State), row.Why, "status " + p.ShortID}
	}
	return p
}

func firstInSpace(folder journal.Folder) string {
	return filepath.Base(append(run.Earlier(folder), string(folder))[0])
}

func (r *Reader) firstOfSession(folder journal.Folder) journal.Folder {
	for seen := map[journal.Folder]bool{}; !seen[folder]; {
		seen[folder] = true
		h, err := run.Open(folder)
		if err != nil {
			break
		}
		parent, err := r.Store.Find(contracts.Value(h.Metadata().ParentRunID))
		if err == nil {
			folder = parent
		}
	}
	return folder
}

func (r *Reader) describeResult(ctx context.Context, p *Piece, folder journal.Folder) {
	p.Ended, p.State, p.RunID, p.EndedAt = true, contracts.ItemFailed, &p.ID, p.StartedAt
	stored, err := run.ReadResult(folder)
	if err != nil {
		p.Detail = new(err.Error())
		return
	}
	result := &stored.Result
	p.EndedAt, p.Summary, p.Warnings = result.EndedAt, result.Summary, result.Warnings
	p.Paths, p.Changes, p.Verify, p.Proof = result.DirtyPathsChanged, result.Changes, result.Verify, result.Proof
	if no := status.Accept(result); no == nil {
		p.Accepted, p.State = true, contracts.ItemReady
	} else if no.Code == string(contracts.ByRelayAborted) {
		p.Reason, p.Detail = new(contracts.Cancelled), new("it was cancelled")
	} else {
		p.Reason, p.Detail = &no.Code, new(status.Headline(status.Work{Run: result}))
	}
	if result.Space != nil {
		p.Isolated, p.Base = true, result.Space.Base
		describeSpace(ctx, p, folder)
	}
	if run.Released(folder) && !status.Taken(p.ItemReport) {
		p.State = contracts.ItemDiscarded
	}
}

// describeSpace widens a run's change to all the work of its space.
func describeSpace(ctx context.Context, p *Piece, folder journal.Folder) {
	h, err := run.Open(folder)
	if err != nil {
		return
	}
	set, err := h.Changes(ctx, true)
	if err != nil {
		p.Accepted, p.State, p.Detail = false, contracts.ItemFailed, cmp.Or(p.Detail, new(err.Error()))
		return
	}
	own := p.Paths
	p.Paths = set.Paths()
	if len(p.Paths) > 0 && h.Applied(ctx, set) {
		p.State = contracts.ItemApplied
	} else if contracts.Value(h.Metadata().ParentRunID) != "" || len(run.Earlier(folder)) > 0 || !slices.Equal(own, p.Paths) {
		p.Changes, _ = set.Files(ctx) // Without git there is only no count of lines.
	}
}
