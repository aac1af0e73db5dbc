package todo

import (
	"cmp"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor/flow"
	"delegate/supervisor/run"
	"delegate/supervisor/shell"
)

// readFlow brings a kept flow up to date. One that has ended is read again only if it has changed, as by a retry.
func (r *Reader) readFlow(folder journal.Folder, k *keptFlow) {
	now := stampOf(r.shorten(folder.ID(), ""), folder, folder.Path(journal.JournalFile))
	if k.ended && k.stamp.holds(now) {
		return
	}
	*k = keptFlow{}
	// `flow list` tells of one that cannot be read.
	f, err := flow.Open(folder)
	if err != nil {
		return
	}
	report, err := f.Report()
	if err != nil {
		return
	}
	*k = keptFlow{
		caller: f.Meta.CallerRunID, cwd: report.Cwd, checkout: report.Checkout, repos: report.Repos,
		ended: report.State == contracts.Done, pieces: r.piecesOf(f, report), stamp: now,
	}
}

// entry is Final for a flow that can have no row, unless a shell is opened on it or its journal grows.
func (k *keptFlow) entry(id string) *run.Entry {
	e := &run.Entry{Listed: contracts.Listed{RunID: id, Cwd: k.cwd, Checkout: k.checkout, Repos: k.repos}, Caller: k.caller, Final: k.ended}
	for _, p := range k.pieces {
		e.StartedAt, e.Final = p.StartedAt, e.Final && (status.Taken(p.ItemReport) || p.stale())
		// Whether the six digits are still its own is asked anew each time.
		short := suffix(p.ID)
		if p.isItem() && len(k.pieces) > 1 {
			short += "." + p.Name
		}
		e.Closed = append(e.Closed, run.Closed{ID: p.ID, ShortID: short, Key: p.Key, Landed: p.State == contracts.ItemLanded})
	}
	return e
}

func (r *Reader) mayBeEdited(p run.Closed) bool {
	return !p.Landed && journal.Exists(shell.Of(r.Store, p.ID).LockFile())
}

// closedFlow has only what tells that an item of a backlog has been done again. As landed work, that gets no row and no further look.
func (r *Reader) closedFlow(e *run.Entry) *keptFlow {
	k := &keptFlow{caller: e.Caller, cwd: e.Cwd, checkout: e.Checkout, repos: e.Repos, ended: true}
	for _, closed := range e.Closed {
		if closed.Key != "" {
			p := &Piece{Checkout: e.Checkout}
			p.ID, p.ShortID, p.Key = closed.ID, r.shorten(closed.ID, closed.ShortID), closed.Key
			p.State, p.StartedAt = contracts.ItemLanded, e.StartedAt
			k.pieces = append(k.pieces, p)
		}
	}
	return k
}

func (r *Reader) flowPieces(flows []*keptFlow) (pieces []*Piece) {
	for _, k := range flows {
		switch {
		case k.pieces == nil || k.caller != "" && k.caller != r.Caller:
		case r.IsHere != nil && !r.IsHere(k.checkout, k.cwd, k.repos):
		default:
			pieces = append(pieces, k.pieces...)
		}
	}
	run.EachAtOnce(len(pieces), func(i int) {
		p := new(*pieces[i])
		if p.State != contracts.ItemLanded {
			r.readLanding(p)
			p.continued = !p.isItem() && r.Latest(p.ID) != p.ID
		}
		pieces[i] = p
	})
	return pieces
}

func (r *Reader) findInFlow(id string) ([]*Piece, error) {
	flowID, name := journal.SplitItem(id)
	f, err := flow.Find(r.Store, flowID)
	if err != nil {
		return nil, err
	}
	report, err := f.Report()
	if err != nil {
		return nil, err
	}
	pieces := slices.DeleteFunc(r.piecesOf(f, report), func(p *Piece) bool { return name != "" && p.Name != name })
	if len(pieces) == 0 {
		return nil, contracts.Refusef("%s has no item %q; `delegate todo` shows the ids", flowID, plaintext.Cut(name, 80))
	}
	for _, p := range pieces {
		r.readLanding(p)
	}
	return pieces, nil
}

func (r *Reader) piecesOf(f *flow.Flow, report *contracts.Flow) (pieces []*Piece) {
	if len(report.Items) == 0 {
		return []*Piece{r.wholeFlow(f, report)}
	}
	runs := map[string][]string{}
	for _, t := range report.Tasks {
		for _, a := range t.Attempts {
			runs[t.Name] = append(runs[t.Name], a.RunID)
		}
	}
	short := r.shorten(f.ID(), "")
	for _, item := range report.Items {
		p := &Piece{ItemReport: item, Checkout: report.Checkout, Isolated: true}
		// Items keep the order of their plan.
		p.ShortID, p.StartedAt = r.shorten(item.ID, item.ShortID), report.StartedAt
		for _, task := range item.Tasks {
			p.Runs = append(p.Runs, runs[task]...)
		}
		if !item.Ended {
			p.noteAsks(report, short, func(task string) bool { return slices.Contains(item.Tasks, task) })
		} else if item.Paused {
			p.hold = &hold{reasonWords(*item.Reason), contracts.Value(item.Detail), resume(f, short)}
		}
		pieces = append(pieces, p)
	}
	return pieces
}

func resume(f *flow.Flow, short string) string {
	if f.Meta.ByHand {
		return "flow resume " + short + " --live"
	}
	return "flow resume " + short
}

// noteAsks notes what a person must do for some tasks of a flow that has not ended.
func (p *Piece) noteAsks(report *contracts.Flow, short string, ours func(task string) bool) {
	if report.State == contracts.Lost {
		p.hold = &hold{"lost", report.Why, "flow resume " + short}
		return
	}
	for _, q := range report.Questions {
		if ours(q.From) {
			p.questions = append(p.questions, q)
			p.hold = cmp.Or(p.hold, &hold{"asks: " + q.Body, q.From + " asks: " + q.Body, "inbox " + short + " --peek"})
		}
	}
	for _, g := range report.Gates {
		if asked := g.Question.Question; ours(g.Task) {
			p.gates = append(p.gates, g)
			p.hold = cmp.Or(p.hold, &hold{"gate: " + asked, g.Task + " waits at a gate: " + asked, "gate list " + short})
		}
	}
}

// wholeFlow is the one piece of a flow whose tasks make one patch.
func (r *Reader) wholeFlow(f *flow.Flow, report *contracts.Flow) *Piece {
	p := &Piece{Checkout: report.Checkout, Isolated: report.Workspace != contracts.Shared, Runs: f.Runs()}
	p.ID, p.ShortID, p.StartedAt, p.EndedAt = f.ID(), r.shorten(f.ID(), ""), report.StartedAt, report.EndedAt
	p.Paths, p.Changes, p.Verify, p.Proof = report.Paths, report.Changes, report.Verify, report.Proof
	p.Base, p.Branch, p.Warnings, p.WaitingUntil = f.Meta.Base, contracts.OrNull(f.Meta.Branch), report.Warnings, report.WaitingUntil
	p.Repos = f.Meta.Repos
	completed := status.Completed(report)
	var left []string
	for _, t := range report.Tasks {
		p.Tasks = append(p.Tasks, t.Name)
		for _, a := range t.Attempts {
			left = append(left, contracts.Value(a.AttemptResult).Paths...)
		}
	}
	p.Title = cmp.Or(report.Objective, strings.Join(p.Tasks, ", "))
	if report.State != contracts.Done {
		p.State, p.Step = contracts.ItemRunning, tasksDone(completed, len(report.Tasks))
		for _, t := range slices.Backward(report.Tasks) {
			if why := contracts.Value(t.Detail); strings.HasPrefix(why, "queued: ") {
				p.Step = tasksDone(completed, len(report.Tasks)) + "; " + t.Name + " is " + why
			}
		}
		if !p.WaitingUntil.IsZero() {
			p.State = contracts.ItemWaiting
		}
		p.noteAsks(report, p.ShortID, func(string) bool { return true })
		return p
	}
	p.Ended, p.RunID, p.Findings = true, &p.ID, f.Findings()
	switch contracts.Value(report.Status) {
	case contracts.Successful:
		p.Accepted, p.State = true, contracts.ItemReady
	case contracts.Abandoned:
		p.State, p.Reason, p.Detail = contracts.ItemNeedsYou, new(contracts.Cancelled), new("it was cancelled")
	default:
		p.State, p.Detail = contracts.ItemFailed, new(status.Headline(status.Work{Flow: report}))
		p.Step = tasksDone(completed, len(report.Tasks))
	}
	// The spaces of tasks that did not complete may hold the only work.
	p.Unmerged = p.Isolated && !p.Accepted && len(left) > 0
	if report.Applied {
		p.State = contracts.ItemApplied
	} else if f.Discarded() {
		p.State = contracts.ItemDiscarded
	}
	return p
}
