package supervisor

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow"
	"delegate/supervisor/flow/create"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// A run or a flow whose work has gone on as an item has this file, which names the item.
const (
	continuedFile   = "continued.json"
	continuedLock   = "continued.lock"
	continuedFormat = "delegate-task.continued.v1"
)

type continued struct {
	Format string `json:"format"`
	Item   string `json:"item"`
}

// Latest returns the id of the item that any id of a piece of work has come to mean. Any other id is its own latest.
func (d *Service) Latest(id string) string {
	if _, wellFormed := journal.ParseID(id); !wellFormed {
		return id
	}
	id = d.AfterSteers(id)
	owner, task := id, ""
	if h, err := d.open(id); err == nil && !journal.IsFlow(id) {
		owner, task = cmp.Or(contracts.Value(h.Metadata().FlowID), id), contracts.Value(h.Metadata().TaskID)
	}
	link, _ := journal.ReadJSON[continued](d.store.Folder(owner).Path(continuedFile))
	if flowID, _ := journal.SplitItem(link.Item); link.Format == continuedFormat && journal.Exists(string(d.store.Folder(flowID))) {
		return link.Item
	}
	if !journal.IsFlow(owner) {
		return id
	}
	f, err := flow.Find(d.store, owner)
	if err != nil {
		return id
	}
	return cmp.Or(f.ItemOf(task), f.ItemID(), id)
}

// awaited is Latest, except that a flow stands for itself and not for its only item.
func (d *Service) awaited(id string) string {
	if latest := d.Latest(id); !strings.HasPrefix(latest, id+".") {
		return latest
	}
	return id
}

// Item describes the item that an id means, or is nil if it means none.
func (d *Service) Item(ctx context.Context, id string) (*contracts.ItemReport, error) {
	id = d.Latest(id)
	if _, item := journal.SplitItem(id); item == "" {
		return nil, nil
	}
	s, err := d.Status(ctx, id)
	if err != nil {
		return nil, err
	}
	return &s.Flow.Items[0], nil
}

// DiscardItem stops an item, gives it up and frees its spaces. It returns what else went with those.
func (d *Service) DiscardItem(ctx context.Context, id string) (gaveUp []string, err error) {
	id = d.Latest(id)
	if _, item := journal.SplitItem(id); item == "" {
		return nil, contracts.Refusef("%s is no item", id)
	}
	f, err := d.Flow(id)
	if err != nil {
		return nil, err
	}
	return f.DiscardItem(ctx)
}

func (w *work) hasReviewer() bool {
	return slices.ContainsFunc(w.flow.Meta.Plan.Tasks, func(t contracts.Task) bool { return t.Item == w.item.Name && t.Reviews != "" })
}

// Continue steers a piece of work, or sends it back, and returns what to wait for. Finished
// work that is no item becomes one, so that it goes through the same loop.
func (d *Service) Continue(ctx context.Context, id string, g contracts.Again) (*contracts.FlowStarted, error) {
	message, err := checkMessage(g.Message, g.Data)
	if err != nil && (g.Cause != contracts.ForEdit || g.Message != "") {
		return nil, err
	}
	g.Message, g.Data = message, strings.ToValidUTF8(g.Data, "\uFFFD")
	id = d.Latest(id)
	flowID, task := id, ""
	if !journal.IsFlow(id) {
		h, err := d.open(id)
		if err != nil {
			return nil, err
		}
		flowID, task = contracts.Value(h.Metadata().FlowID), contracts.Value(h.Metadata().TaskID)
	}
	if flowID == "" {
		return d.adopt(ctx, id, g)
	}
	f, err := d.Flow(flowID)
	if err != nil {
		return nil, err
	}
	if task == "" && len(f.Meta.Plan.Items) == 0 && flow.Describe(f.Folder).State == contracts.Done {
		return d.adopt(ctx, id, g)
	}
	return f.Continue(ctx, task, g)
}

// checkMessage returns a person's message as it is passed on. data is what comes with it.
func checkMessage(message, data string) (string, error) {
	message = strings.ToValidUTF8(strings.TrimSpace(message), "\uFFFD")
	switch {
	case message == "" || strings.ContainsRune(message, 0):
		return "", contracts.Refusef("the message is empty or holds a NUL byte; say in plain text what the agent is to do")
	case len(message)+len(data) > 1<<20:
		return "", contracts.Refusef("the message is over 1 MiB; put the material in a file and name that file")
	}
	return message, nil
}

// adopt has a new flow go on with the work of a finished run or flow, whose ids then mean that flow's item.
func (d *Service) adopt(ctx context.Context, id string, g contracts.Again) (*contracts.FlowStarted, error) {
	w, err := d.work(ctx, id)
	if err != nil {
		return nil, err
	}
	ids := []string{id}
	if w.flow == nil {
		if later := w.laterRuns(); len(later) > 0 {
			return d.Continue(ctx, later[len(later)-1].ID(), g)
		}
		ids = append(ids, earlierRuns(d.store.Folder(id))...)
	}
	lock, err := journal.Acquire(ctx, d.store.Folder(id).Path(continuedLock))
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	if latest := d.Latest(id); latest != id {
		return d.Continue(ctx, latest, g)
	}
	adopted, err := w.forAdoption(ctx, g.Cause)
	if err != nil {
		return nil, err
	}
	adopted.Again = g
	c, err := run.LoadConfig(w.origin)
	if err != nil {
		return nil, err
	}
	started, err := create.Adopt(ctx, d.store, adopted, c)
	for _, id := range ids {
		if folder := d.store.Folder(id); err == nil && journal.Exists(string(folder)) {
			err = journal.Replace(folder.Path(continuedFile), continued{continuedFormat, started.FlowID})
		}
	}
	return started, err
}

// forAdoption gathers what a new flow needs of the work. The session that goes on is the last that wrote any of it.
func (w *work) forAdoption(ctx context.Context, cause contracts.Cause) (a create.Adopted, err error) {
	runs := w.runs()
	for _, r := range runs {
		if r.Task != "" && r.PermissionRequested != contracts.Sandbox && r.Space != nil {
			a.Result = r
		}
	}
	// A person's edits need no session.
	if a.Result == nil && cause == contracts.ForEdit {
		if last, _, err := w.lastWriters(); err == nil {
			a.Result = runs[slices.IndexFunc(runs, func(r *contracts.Result) bool { return r.RunID == last.RunID })]
		}
	}
	switch {
	case a.Result == nil:
		return a, contracts.Refusef("%s is not the work of an agent in a space; go on with `delegate run --resume RUN_ID --task TEXT`, "+
			"or start anew with `delegate work TEXT`", w.id)
	case a.Result.Host != nil:
		return a, contracts.Refusef("%s has its session on another host; go on with `delegate run --resume %s --task TEXT`", w.id, a.Result.RunID)
	}
	h, err := w.service.open(a.Result.RunID)
	if err == nil {
		err = w.load(ctx)
	}
	if err != nil {
		return a, err
	}
	a.Run, a.Work, a.Base = h.Metadata(), *w.set, w.base
	a.Cwd = w.origin + strings.TrimPrefix(a.Run.Cwd, a.Run.Space.Path)
	record, gone := space.Open(a.Run.Space.Path)
	a.Task, a.Verify, a.Setup, a.Teardown = runs[0].Task, a.Run.Verify, record.Setup, record.Teardown
	a.Space = gone != nil || a.Result.RunID == w.id || slices.Contains(record.Remade, a.Result.RunID) ||
		cause == contracts.ForEdit && record.HasRun(w.id)
	if found, err := w.service.Pieces(ctx, w.id); err == nil {
		a.Branch, a.Landed = contracts.Value(found[0].Branch), contracts.Value(found[0].Commit)
	}
	if gone != nil {
		a.Setup, a.Teardown = a.Run.Setup, a.Run.Teardown
	}
	if w.flow != nil {
		plan := w.flow.Meta.Plan
		a.Task, a.Setup, a.Teardown, a.Branch = cmp.Or(plan.Objective, a.Result.Task), plan.Setup, plan.Teardown, w.flow.Meta.Branch
		a.Verify, a.Plan = slices.Compact(slices.Concat(a.Verify, plan.Verify)), plan
	}
	return a, nil
}
