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

// lineage is what decides whether a run stands for a piece.
type lineage struct {
	parent, caller, branch string
	// space is the path of its space, and earlier has the ids of the runs that were there before it.
	space   string
	inSpace bool
	earlier []string
}

// wentWell reports whether a run was accepted and had no space. Most runs are such, and are only counted.
func wentWell(e *run.Entry) bool { return !e.InSpace && e.Headline != "" }

// lineages returns, by id, what is kept of the runs whose entries do not say enough. Each has its lineage, if that can be read.
func (r *Reader) lineages(runs []*run.Entry) map[string]*keptRun {
	kept := map[string]*keptRun{}
	var unread []*keptRun
	for _, e := range runs {
		if wentWell(e) || e.InSpace && e.Released {
			continue
		}
		k := r.Memory.runs[e.RunID]
		if k == nil || k.Entry != e || k.lineage == nil {
			k = &keptRun{Entry: e}
			unread = append(unread, k)
		}
		kept[e.RunID] = k
	}
	run.EachAtOnce(len(unread), func(i int) {
		folder := r.Store.Folder(unread[i].RunID)
		if h, err := run.Open(folder); err == nil {
			unread[i].lineage = lineageIn(folder, h.Metadata())
		}
	})
	r.Memory.runs = kept
	return kept
}

func lineageIn(folder journal.Folder, m *contracts.Meta) *lineage {
	l := &lineage{parent: contracts.Value(m.ParentRunID), caller: contracts.Value(m.CallerRunID), branch: m.CheckoutBranch}
	// A run on another host has its space only in its journal.
	if m.Space != nil || contracts.IsRemote(m.Format) {
		l.earlier = run.EarlierIDs(folder)
	}
	if m.Space != nil {
		l.space, l.inSpace = m.Space.Path, true
	}
	return l
}

// runPieces gives one piece for the runs of a space, and one for a chain of resumes, or only counts it. runs has the oldest first.
func (r *Reader) runPieces(ctx context.Context, runs []*run.Entry) (pieces []*Piece, counted int) {
	now := time.Now()
	runs = slices.DeleteFunc(runs, func(e *run.Entry) bool { return !r.mayWait(e, now) })
	kept := r.lineages(runs)
	var shown []*keptRun
	covered, busy := map[string]bool{}, map[string]bool{}
	for _, e := range slices.Backward(runs) {
		k, l := kept[e.RunID], &lineage{parent: e.Parent, caller: e.Caller}
		if k != nil {
			l = k.lineage
		}
		if l == nil || e.InSpace && (e.Released || covered[e.RunID]) {
			continue
		}
		if !l.inSpace {
			covered[l.parent] = true
		}
		for _, earlier := range l.earlier {
			covered[earlier] = true
		}
		// A run that waits for its turn in a space has yet to say what came before it.
		hidden := covered[e.RunID] || l.space != "" && busy[l.space] && e.State == contracts.Done
		busy[l.space] = busy[l.space] || e.State != contracts.Done
		released := e.Released || !e.Final && run.Released(r.Store.Folder(e.RunID))
		switch {
		case hidden || released || l.caller != "" && l.caller != r.Caller:
		case wentWell(e):
			counted++
		default:
			shown = append(shown, k)
		}
	}
	slices.Reverse(shown)
	pieces = make([]*Piece, len(shown))
	run.EachAtOnce(len(shown), func(i int) { pieces[i] = r.keptPiece(ctx, shown[i]) })
	return pieces, counted
}

// keptPiece returns a copy of a run's piece, which it reads only if that may have changed.
func (r *Reader) keptPiece(ctx context.Context, k *keptRun) *Piece {
	folder := r.Store.Folder(k.RunID)
	record := ""
	if k.lineage.space != "" {
		record = space.RecordPath(k.lineage.space)
	}
	now := stampOf(r.shorten(k.RunID, ""), folder, record)
	if !k.stamp.holds(now) {
		k.piece, k.stamp = r.runPiece(ctx, k.Listed, k.lineage), stamp{}
		k.piece.continued = r.Latest(k.RunID) != k.RunID
		if k.Final && !k.piece.unread && !k.piece.continued && ctx.Err() == nil {
			k.stamp = now
		}
	}
	return r.readLanding(new(*k.piece))
}

// mayWait rules out, at little cost, most of the runs that have gathered.
func (r *Reader) mayWait(e *run.Entry, now time.Time) bool {
	if e.State == contracts.Damaged || !e.IsNews(now) && !e.InSpace || r.Memory.flows[contracts.Value(e.FlowID)] != nil {
		return false
	}
	return r.IsHere == nil || r.IsHere(e.Checkout, e.Cwd, e.Repos)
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

func (r *Reader) runPiece(ctx context.Context, row contracts.Listed, l *lineage) *Piece {
	folder := r.Store.Folder(row.RunID)
	p := &Piece{Checkout: row.Checkout, Runs: []string{row.RunID}, space: l.space}
	p.ID, p.ShortID, p.Title, p.StartedAt = row.RunID, r.shorten(row.RunID, ""), row.Task, row.StartedAt
	// A resume's task is a correction, and says little of the work.
	if l.parent != "" {
		p.Title = cmp.Or(run.Describe(r.firstOfSession(folder)).Task, p.Title)
	}
	p.Branch, p.Repos = contracts.OrNull(l.branch), row.Repos
	if row.InSpace {
		if h, err := run.Open(r.Store.Folder(firstInSpace(folder))); err == nil {
			p.Branch = contracts.OrNull(h.Metadata().CheckoutBranch)
		}
	}
	if row.State == contracts.Done {
		r.describeResult(ctx, p, folder)
		return p
	}
	p.State, p.Step, p.LiveRuns = contracts.ItemRunning, string(row.State), p.Runs
	if row.Queued {
		p.State, p.Step = contracts.ItemQueued, row.Why
	}
	switch row.State {
	case contracts.Lost:
		p.hold = &hold{"lost", row.Why, "collect " + p.ShortID}
	case contracts.Stalled, contracts.Adrift, contracts.Unreachable:
		p.hold = &hold{string(row.State), row.Why, "status " + p.ShortID}
	}
	return p
}

func firstInSpace(folder journal.Folder) string {
	return append(run.EarlierIDs(folder), folder.ID())[0]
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
		p.Detail, p.unread = new(err.Error()), true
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
		p.unread = true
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
