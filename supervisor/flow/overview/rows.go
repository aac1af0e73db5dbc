package overview

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/flow"
	"delegate/supervisor/run"
)

func (o *Overview) readRun(id string) *Row {
	// Asked first, so that a row which is never read again is made from the result.
	finished := run.Finished(o.store.Folder(id))
	row := o.runRow(run.Describe(o.store.Folder(id)), "")
	row.HasResult = finished
	return row
}

// runRow takes the headline of a run that is known to be accepted, or none.
func (o *Overview) runRow(l contracts.Listed, accepted string) *Row {
	r := &Row{Why: l.Why, Watched: printed.Watched{
		ID: l.RunID, State: l.State, Status: l.Status, Harness: l.Harness, Task: l.Task, Activity: l.Why,
		StartedAt: l.StartedAt, ElapsedS: l.ElapsedS, Tokens: l.Tokens, CostUSD: l.CostUSD, Checkout: l.Checkout,
	}}
	switch l.State {
	case contracts.Stalled, contracts.Adrift, contracts.Lost, contracts.Unreachable:
		r.Attention = new(printed.Attention(l.State))
	case contracts.Starting, contracts.Running:
		r.Activity = o.activity(l.RunID)
	case contracts.Done:
		if accepted != "" {
			r.Activity = accepted
		} else {
			o.judge(r, contracts.Value(l.Provenance))
		}
	}
	return r
}

// judge says what came of a run that has ended. Only news is worth reading a whole
// result for, so an older run that did not succeed shows just its rule.
func (o *Overview) judge(r *Row, rule contracts.Primary) {
	accepted := contracts.Value(r.Status) == contracts.Successful
	if !accepted {
		r.Activity = string(rule)
	}
	if isNews(r, time.Now()) {
		accepted = o.readResult(r)
	}
	if !accepted && rule != contracts.ByRelayAborted && rule != contracts.BySteer {
		r.Why, r.Attention = r.Activity, new(printed.HasFailed)
	}
}

// readResult gives a row the headline of its run's result, if that can be read, and says whether the run is accepted.
func (o *Overview) readResult(r *Row) bool {
	stored, err := run.ReadResult(o.store.Folder(r.ID))
	if err != nil {
		return contracts.Value(r.Status) == contracts.Successful
	}
	r.Activity = status.Headline(status.Work{Run: &stored.Result})
	return status.Accept(&stored.Result) == nil
}

func (o *Overview) activity(id string) string {
	h, err := run.Open(o.store.Folder(id))
	if err != nil {
		return err.Error()
	}
	report, err := h.Offline().Status(context.Background())
	if err != nil {
		return err.Error()
	}
	return status.Activity(report)
}

func (o *Overview) refreshFlow(e *entry) {
	folder := o.store.Folder(e.row.ID)
	info, err := os.Stat(folder.Path(journal.JournalFile))
	if err == nil && e.row.State == contracts.Done && info.Size() == e.journalSize {
		return
	} else if err == nil {
		e.journalSize = info.Size()
	}
	report, err := e.report(folder)
	if err != nil {
		e.row = o.runRow(contracts.Listed{
			RunID: e.row.ID, Harness: journal.FlowKind, State: contracts.Damaged, StartedAt: e.row.StartedAt, Why: err.Error(),
		}, "")
	} else {
		e.row = o.flowRow(report, e.flow.Rejection)
	}
	if !e.row.State.Unfinished() {
		e.flow = nil
	}
}

func (e *entry) report(folder journal.Folder) (_ *contracts.Flow, err error) {
	if e.flow == nil {
		if e.flow, err = flow.Open(folder); err != nil {
			return nil, err
		}
	}
	return e.flow.Report()
}

func (o *Overview) flowRow(f *contracts.Flow, rejection func(runID string) string) *Row {
	r := &Row{Flow: f, Why: f.Why, Runs: map[string]*Row{}, Watched: printed.Watched{
		ID: *f.FlowID, State: f.State, Status: f.Status, Harness: journal.FlowKind, Task: status.Title(f),
		StartedAt: f.StartedAt, ElapsedS: f.ElapsedS, CostUSD: f.CostUSD, Checkout: f.Checkout,
	}}
	if f.Tokens.Fidelity != contracts.Unavailable {
		r.Tokens = &f.Tokens.Total
	}
	raise := func(when bool, a printed.Attention) {
		if when && urgency(&a) < urgency(r.Attention) {
			r.Attention = &a
		}
	}
	completed := status.Completed(f)
	for _, t := range f.Tasks {
		raise(f.State != contracts.Done && t.State == contracts.TaskBlocked, printed.IsBlocked)
		raise(f.State != contracts.Done && t.State == contracts.TaskFailed, printed.HasFailed)
		for _, a := range t.Attempts {
			if row := o.attemptRow(a, rejection); row != nil {
				r.Runs[a.RunID] = row
				raise(row.State != contracts.Done && row.Attention != nil, contracts.Value(row.Attention))
			}
		}
	}
	raise(contracts.Value(f.Status) == contracts.Failed, printed.HasFailed)
	raise(f.State == contracts.Lost, printed.IsLost)
	raise(len(f.Gates) > 0, printed.NeedsDecision)
	raise(len(f.Questions) > 0, printed.NeedsReply)
	// A failure among items is no news once the user has dealt with it.
	needsLook := func(it contracts.ItemReport) bool {
		return it.State == contracts.ItemFailed || it.State == contracts.ItemNeedsYou
	}
	if len(f.Items) > 0 && f.State == contracts.Done && !slices.ContainsFunc(f.Items, needsLook) {
		r.Attention = nil
	}
	done := cmp.Or(status.ItemTally(f.Items), fmt.Sprintf("%d of %d done", completed, len(f.Tasks)))
	r.Activity = strings.TrimSpace(done + " " + status.Until(f.WaitingUntil))
	if f.State == contracts.Done {
		r.Activity = status.Headline(status.Work{Flow: f})
	}
	return r
}

// attemptRow is a run's row as its flow judges it, or nil if the run is not stored.
func (o *Overview) attemptRow(a contracts.Attempt, rejection func(runID string) string) *Row {
	e := o.entries[a.RunID]
	if e == nil || e.row == nil {
		return nil
	}
	// It may have ended since the runs were looked at, and the flow with it.
	if a.AttemptResult != nil && e.row.State != contracts.Done {
		e.row = o.readRun(a.RunID)
	}
	if a.AttemptResult == nil || a.Status != contracts.Successful || a.Won || e.row.Attention != nil {
		return e.row
	}
	why := rejection(a.RunID)
	if why == "" {
		return e.row
	}
	if stored, err := run.ReadResult(o.store.Folder(a.RunID)); err == nil {
		why = status.Headline(status.Work{Run: &stored.Result, Shortfall: why})
	}
	row := *e.row
	row.Activity, row.Why, row.Attention = why, why, new(printed.IsBlocked)
	return &row
}
