// Package overview is the model of `delegate watch`: every run and flow as a row,
// kept up to date. It connects to nothing and changes nothing.
package overview

import (
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/supervisor/flow"
	"delegate/supervisor/run"
	"delegate/supervisor/run/roster"
)

// Row is a run or a flow as `watch` shows it. It never changes once handed out.
type Row struct {
	printed.Watched
	// Why says at length what is wrong, and the remedy.
	Why string
	// HasResult is true once a run's result is in its folder, which may be some time after it has ended.
	HasResult bool
	// Flow is set for a flow, and Runs then has its attempts by id.
	Flow *contracts.Flow
	Runs map[string]*Row
}

// Overview follows the runs folder. What has finished is read once, so a refresh
// costs only as much as what is going on. It is for one goroutine at a time.
type Overview struct {
	store journal.Store
	// isHere is nil where every repository is shown.
	isHere  run.Filter
	entries map[string]*entry
	index   run.Index
	// order has the entries that are shown, newest first.
	order []*entry
	// listed is when the runs' and the flows' folders had changed as they were last listed.
	listed *[2]time.Time
}

type entry struct {
	// row is nil for what belongs to another repository.
	row *Row
	// flowID names the flow of a run, and inFlow says that it is still stored.
	flowID string
	inFlow bool
	// flow is kept open while it is unfinished. A finished one is read again only
	// if its journal has outgrown journalSize, as after a retry.
	flow        *flow.Flow
	journalSize int64
}

// New begins to follow the runs and flows that isHere takes, or all if it is nil.
func New(store journal.Store, isHere run.Filter) *Overview {
	return &Overview{store: store, isHere: isHere, entries: map[string]*entry{}}
}

// Refresh returns the rows: those that need attention, then the unfinished, then
// the rest, each newest first. A flow's runs are found only inside it.
func (o *Overview) Refresh() ([]*Row, error) {
	if err := o.relist(); err != nil {
		return nil, err
	}
	for _, e := range o.order {
		if e.row.Harness != journal.FlowKind && (e.row.State != contracts.Done || !e.row.HasResult) {
			e.row = o.readRun(e.row.ID)
		}
	}
	var first []*Row
	rest := make([]*Row, 0, len(o.order))
	now := time.Now()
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

// Roster says what each agent is doing, by the runs that the last Refresh found.
func (o *Overview) Roster(ctx context.Context) []printed.RosterAgent {
	var unfinished []string
	var flows []*contracts.Flow
	for _, e := range slices.Backward(o.order) {
		if e.row.Flow != nil {
			flows = append(flows, e.row.Flow)
		} else if e.row.Harness != journal.FlowKind && e.row.State.Unfinished() {
			unfinished = append(unfinished, e.row.ID)
		}
	}
	return roster.Of(ctx, o.store, unfinished, flows)
}

// Scheduled returns the flows that have a scheduler, and can be read.
func Scheduled() (flows []*contracts.Flow) {
	store, err := journal.OpenStore()
	if err != nil {
		return nil
	}
	ids, _ := store.Flows()
	for _, id := range ids {
		if folder := store.Folder(id); run.Supervised(folder) {
			if report, err := new(entry).report(folder); err == nil {
				flows = append(flows, report)
			}
		}
	}
	return flows
}

// Judged returns a row of the last Refresh, marked however old it is if it is a run that succeeded and was not accepted.
func (o *Overview) Judged(row *Row) printed.Watched {
	watched, e := row.Watched, o.entries[row.ID]
	if row.Harness == journal.FlowKind || contracts.Value(row.Status) != contracts.Successful {
		return watched
	}
	if row.Activity == "" {
		e.row = new(*row)
		if !o.readResult(e.row) {
			e.row.Why = e.row.Activity
		}
	}
	watched.Activity = e.row.Activity
	if e.row.Why != "" {
		watched.Attention = new(printed.HasFailed)
	}
	return watched
}

func isNews(r *Row, now time.Time) bool {
	return now.Sub(r.StartedAt.Time).Seconds()-r.ElapsedS <= run.NewsFor.Seconds()
}

func urgency(a *printed.Attention) int {
	if a == nil {
		return len(printed.Attentions())
	}
	return slices.Index(printed.Attentions(), *a)
}

// relist takes on new folders and forgets pruned ones, if there may be any.
func (o *Overview) relist() error {
	var changed [2]time.Time
	recent := false
	for i, dir := range []string{string(o.store), o.store.FlowsDir()} {
		if info, err := os.Stat(dir); err == nil {
			// A folder's time is coarse: a change just after this look might not move it.
			changed[i] = info.ModTime()
			recent = recent || time.Since(info.ModTime()).Abs() < 2*time.Second
		}
	}
	if o.listed != nil && *o.listed == changed {
		return nil
	}
	ids, err := o.admitNew()
	if err != nil {
		return err
	}
	stored := make(map[string]bool, len(ids))
	o.order = o.order[:0]
	for _, id := range ids {
		stored[id] = true
		if e := o.entries[id]; e.row != nil {
			o.order = append(o.order, e)
		}
	}
	maps.DeleteFunc(o.entries, func(id string, _ *entry) bool { return !stored[id] })
	for _, e := range o.order {
		e.inFlow = stored[e.flowID]
	}
	slices.SortStableFunc(o.order, func(a, b *entry) int { return a.row.StartedAt.Compare(b.row.StartedAt.Time) })
	slices.Reverse(o.order)
	o.listed = &changed
	if recent {
		o.listed = nil
	}
	return nil
}

// admitNew gives every stored run and flow an entry, and returns their ids.
func (o *Overview) admitNew() ([]string, error) {
	runs, err := o.index.Read(o.store, true)
	if err != nil {
		return nil, err
	}
	flows, err := o.store.Flows()
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(runs))
	for i, e := range runs {
		if ids[i] = e.RunID; o.entries[e.RunID] == nil {
			o.admit(e)
		}
	}
	for _, id := range flows {
		if o.entries[id] == nil {
			f := flow.Describe(o.store.Folder(id))
			o.admit(&run.Entry{Listed: contracts.Listed{
				RunID: id, Harness: journal.FlowKind, StartedAt: f.StartedAt, Cwd: f.Cwd, Checkout: f.Checkout, Repos: f.Repos,
			}})
		}
	}
	return append(ids, flows...), nil
}

func (o *Overview) admit(l *run.Entry) {
	e := &entry{flowID: contracts.Value(l.FlowID), journalSize: -1}
	if o.isHere == nil || o.isHere(l.Checkout, l.Cwd, l.Repos) {
		e.row = o.runRow(l.Listed, l.Headline)
		e.row.HasResult = l.Final
	}
	o.entries[l.RunID] = e
}
