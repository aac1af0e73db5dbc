package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor/flow"
	"delegate/supervisor/run"
)

// Row is a run or a flow as `watch` shows it. It never changes once handed out.
type Row struct {
	contracts.Watched
	// Why says at length what is wrong, and the remedy.
	Why string
	// Away is true while its logs and result are on another host, even if it has ended.
	Away bool
	// Flow is set for a flow, and Runs then has its attempts by id.
	Flow *contracts.Flow
	Runs map[string]*Row
}

// FailureIsNews is how long a failure stays among the rows that need attention.
// Without a bound, last month's would bury what runs now.
const FailureIsNews = 24 * time.Hour

// Overview follows the runs folder. What has finished is read once, so a refresh
// costs only as much as what is going on. It is for one goroutine at a time.
type Overview struct {
	service *Service
	// isHere is nil where every repository is shown.
	isHere  func(checkout *string, cwd string) bool
	entries map[string]*entry
	// order has the entries that are shown, newest first.
	order []*entry
	// listed is when the runs' and the flows' folders had changed as they were last listed.
	listed *[2]time.Time
}

type entry struct {
	row   *Row
	shown bool
	// flowID names the flow of a run, and inFlow says that it is still stored.
	flowID string
	inFlow bool
	// flow is kept open while it is unfinished. A finished one is read again only
	// if its journal has outgrown journalSize, as after a retry.
	flow        *flow.Flow
	journalSize int64
}

// Overview begins to follow this repository's runs and flows, or with all every one's.
func (d *Service) Overview(all bool) *Overview {
	o := &Overview{service: d, entries: map[string]*entry{}}
	if !all {
		o.isHere = Here()
	}
	return o
}

// Refresh returns the rows: those that need attention, then the unfinished, then
// the rest, each newest first. A flow's runs are found only inside it.
func (o *Overview) Refresh() ([]*Row, error) {
	if err := o.relist(); err != nil {
		return nil, err
	}
	for _, e := range o.order {
		if e.row.Harness != journal.FlowKind && (e.row.State != contracts.Done || e.row.Away) {
			away := e.row.Away && !run.Finished(o.service.store.Folder(e.row.ID))
			e.row = o.runRow(o.service.describe(e.row.ID))
			e.row.Away = away
		}
	}
	var first []*Row
	rest, now := make([]*Row, 0, len(o.order)), time.Now()
	for _, e := range o.order {
		if e.row.Harness == journal.FlowKind {
			o.refreshFlow(e)
		}
		if r := e.row; r.State == contracts.Done && r.Attention != nil && !isNews(r, now) {
			e.row = new(*r)
			e.row.Attention = nil
		}
		switch {
		case e.inFlow:
		case e.row.Attention != nil || e.row.State.Unfinished():
			first = append(first, e.row)
		default:
			rest = append(rest, e.row)
		}
	}
	slices.SortStableFunc(first, func(a, b *Row) int { return urgency(a.Attention) - urgency(b.Attention) })
	return slices.Insert(rest, 0, first...), nil
}

func isNews(r *Row, now time.Time) bool {
	return now.Sub(r.StartedAt.Time).Seconds()-r.ElapsedS <= FailureIsNews.Seconds()
}

func urgency(a *contracts.Attention) int {
	if a == nil {
		return len(contracts.Attentions())
	}
	return slices.Index(contracts.Attentions(), *a)
}

// relist takes on new folders and forgets pruned ones, if there may be any.
func (o *Overview) relist() error {
	var changed [2]time.Time
	recent := false
	for i, dir := range []string{string(o.service.store), filepath.Dir(string(o.service.store.Folder(journal.FlowKind + "-")))} {
		if info, err := os.Stat(dir); err == nil {
			// A folder's time is coarse: a change just after this look might not move it.
			changed[i], recent = info.ModTime(), recent || time.Since(info.ModTime()).Abs() < 2*time.Second
		}
	}
	if o.listed != nil && *o.listed == changed {
		return nil
	}
	ids, err := o.service.ids(AnyID)
	if err == nil && len(o.entries) == 0 {
		var rows []contracts.Listed
		rows, err = o.service.List(false)
		for _, row := range rows {
			o.admit(row)
		}
	}
	if err != nil {
		return err
	}
	stored := make(map[string]bool, len(ids))
	o.order = o.order[:0]
	for _, id := range ids {
		if stored[id] = true; o.entries[id] == nil {
			o.admit(o.service.describe(id))
		}
		if e := o.entries[id]; e.shown {
			o.order = append(o.order, e)
		}
	}
	maps.DeleteFunc(o.entries, func(id string, _ *entry) bool { return !stored[id] })
	for _, e := range o.order {
		e.inFlow = stored[e.flowID]
	}
	slices.SortStableFunc(o.order, func(a, b *entry) int { return a.row.StartedAt.Compare(b.row.StartedAt.Time) })
	slices.Reverse(o.order)
	if o.listed = &changed; recent {
		o.listed = nil
	}
	return nil
}

func (o *Overview) admit(l contracts.Listed) {
	e := &entry{shown: o.isHere == nil || o.isHere(l.Checkout, l.Cwd), flowID: contracts.Value(l.FlowID), journalSize: -1}
	if o.entries[l.RunID] = e; e.shown {
		e.row = o.runRow(l)
		e.row.Away = l.Host != ""
	}
}

func (o *Overview) runRow(l contracts.Listed) *Row {
	r := &Row{Why: l.Why, Watched: contracts.Watched{
		ID: l.RunID, State: l.State, Status: l.Status, Harness: l.Harness, Task: l.Task, Activity: l.Why,
		StartedAt: l.StartedAt, ElapsedS: l.ElapsedS, Tokens: l.Tokens, CostUSD: l.CostUSD, Checkout: l.Checkout,
	}}
	switch primary := contracts.Value(l.Provenance); {
	case l.State == contracts.Stalled || l.State == contracts.Adrift || l.State == contracts.Lost || l.State == contracts.Unreachable:
		r.Attention = new(contracts.Attention(l.State))
	case l.State.Live() && l.Harness != journal.FlowKind:
		r.Activity = o.activity(l.RunID)
	case l.State != contracts.Done:
	case contracts.Value(l.Status) == contracts.Successful:
		// Only news is worth reading a whole result for. A flow answers for its own runs.
		if l.Harness == journal.FlowKind || !isNews(r, time.Now()) {
			break
		}
		if stored, err := run.ReadResult(o.service.store.Folder(l.RunID)); err == nil {
			if no := status.Accept(&stored.Result); no != nil {
				r.Activity, r.Why, r.Attention = "not accepted: "+no.Code, no.Reason, new(contracts.HasFailed)
			}
		}
	case primary == contracts.ByRelayAborted:
		r.Activity = "cancelled"
	default:
		r.Activity, r.Attention = string(primary), new(contracts.HasFailed)
	}
	return r
}

func (o *Overview) activity(id string) string {
	report, _, err := o.service.Offline().report(context.Background(), id)
	if err != nil {
		return err.Error()
	}
	if report.Host != "" {
		return "on " + report.Host
	}
	e := contracts.Value(report.Execution)
	return cmp.Or(contracts.Value(e.Retry), contracts.Value(e.Activity), map[contracts.ProgressState]string{
		contracts.ProgressQueued: "queued", contracts.ProgressPreparing: "preparing",
		contracts.ProgressHeartbeat: "waiting for output", contracts.ProgressStalled: "no event yet",
	}[e.ProgressState])
}

func (o *Overview) refreshFlow(e *entry) {
	folder := o.service.store.Folder(e.row.ID)
	info, err := os.Stat(folder.Path(journal.JournalFile))
	if err == nil && e.row.State == contracts.Done && info.Size() == e.journalSize {
		return
	} else if err == nil {
		e.journalSize = info.Size()
	}
	if err = nil; e.flow == nil {
		e.flow, err = flow.Open(folder)
	}
	var report *contracts.Flow
	if err == nil {
		report, err = e.flow.Report()
	}
	if err != nil {
		e.row = o.runRow(contracts.Listed{RunID: e.row.ID, Harness: journal.FlowKind, State: contracts.Damaged, StartedAt: e.row.StartedAt, Why: err.Error()})
	} else {
		e.row = o.flowRow(report, e.flow.Rejection)
	}
	if !e.row.State.Unfinished() {
		e.flow = nil
	}
}

func (o *Overview) flowRow(f *contracts.Flow, rejection func(runID string) string) *Row {
	r := &Row{Flow: f, Why: f.Why, Runs: map[string]*Row{}, Watched: contracts.Watched{
		ID: *f.FlowID, State: f.State, Status: f.Status, Harness: journal.FlowKind, Task: plaintext.OneLine(f.Objective, 120),
		StartedAt: f.StartedAt, ElapsedS: f.ElapsedS, CostUSD: f.CostUSD, Checkout: f.Checkout,
	}}
	if f.Tokens.Fidelity != contracts.Unavailable {
		r.Tokens = &f.Tokens.Total
	}
	raise := func(when bool, a contracts.Attention) {
		if when && urgency(&a) < urgency(r.Attention) {
			r.Attention = &a
		}
	}
	completed := 0
	for _, t := range f.Tasks {
		if t.State == contracts.TaskCompleted {
			completed++
		}
		raise(f.State != contracts.Done && t.State == contracts.TaskBlocked, contracts.IsBlocked)
		raise(f.State != contracts.Done && t.State == contracts.TaskFailed, contracts.HasFailed)
		for _, a := range t.Attempts {
			if e := o.entries[a.RunID]; e != nil && e.row != nil {
				// It may have ended since the runs were looked at, and the flow with it.
				if a.Outcome != nil && e.row.State != contracts.Done {
					e.row = o.runRow(o.service.describe(a.RunID))
				}
				r.Runs[a.RunID] = e.row
				if a.Outcome != nil && a.Status == contracts.Successful && !a.Won && e.row.Attention == nil {
					if why := rejection(a.RunID); why != "" {
						row := *e.row
						row.Activity, row.Why, row.Attention = "not accepted", why, new(contracts.IsBlocked)
						r.Runs[a.RunID] = &row
					}
				}
				raise(e.row.State != contracts.Done && e.row.Attention != nil, contracts.Value(e.row.Attention))
			}
		}
	}
	raise(contracts.Value(f.Status) == contracts.Failed, contracts.HasFailed)
	raise(f.State == contracts.Lost, contracts.IsLost)
	raise(len(f.Gates) > 0, contracts.NeedsDecision)
	raise(len(f.Questions) > 0, contracts.NeedsReply)
	r.Activity = fmt.Sprintf("%d of %d done", completed, len(f.Tasks))
	return r
}
