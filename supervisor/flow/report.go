package flow

import (
	"context"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/flow/learn"
	"delegate/supervisor/flow/notify"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/run"
)

// observe reads the flow afresh, with what the engine must be told of its supervisor and its mail.
func (f *Flow) observe() (seen engine.Observation, err error) {
	// Asked before and after the journal is read, so that a flow which ends or is resumed meanwhile is not taken for lost.
	seen.Supervised = run.Supervised(f.Folder)
	if err := f.refresh(); err != nil || f.state.End != nil {
		return seen, err
	}
	seen.Supervised = seen.Supervised || run.Supervised(f.Folder)
	f.observeHosts(&seen)
	err = f.mail.Refresh()
	seen.Questions = f.mail.OpenQuestions()
	return seen, err
}

// observeHosts adds what was last heard of the attempts on other hosts.
func (f *Flow) observeHosts(seen *engine.Observation) {
	seen.Unreachable, seen.Queued = map[string]string{}, map[string]string{}
	for _, h := range f.unattended() {
		if row := h.Look(); row.State == contracts.Unreachable {
			seen.Unreachable[contracts.Value(h.Metadata().TaskID)] = row.Why
		} else if row.Queued {
			seen.Queued[row.RunID] = row.Why
		}
	}
}

// Report describes the flow, and changes nothing.
func (f *Flow) Report() (*contracts.Flow, error) {
	seen, err := f.observe()
	if err != nil {
		return nil, err
	}
	return f.report(seen), nil
}

func (f *Flow) report(seen engine.Observation) *contracts.Flow {
	r := f.state.Report(seen, time.Now())
	r.Objective = plan.Masked(r.Objective)
	if failure := notify.Failure(f.Folder); failure != "" {
		r.Warnings = append(r.Warnings, failure)
	}
	if f.item != nil {
		engine.Narrow(r, f.item.Name)
	}
	return r
}

// Status records what has finished, and describes the flow.
func (f *Flow) Status(ctx context.Context) (*contracts.Flow, error) {
	if err := f.Sync(ctx); err != nil {
		return nil, err
	}
	return f.Report()
}

// Collect returns the flow's JSON, after waiting if asked for as long as ctx
// lasts. For a flow that has not ended it also returns the error for its state.
// progress, if any, is told of each task that changes state meanwhile.
func (f *Flow) Collect(ctx context.Context, wait bool, progress func(contracts.TaskReport)) (*contracts.Flow, error) {
	var seen engine.Observation
	var condition engine.Condition
	told := map[*fold.Task]taskNews{}
	err := f.until(ctx, func() (done bool, err error) {
		seen, err = f.observe()
		if progress != nil {
			f.tellChanges(told, progress)
		}
		if condition = f.state.ConditionOf(f.item, seen); f.itemIsOver() {
			condition = engine.Condition{State: contracts.Done}
		}
		return !wait || condition.AtRest(), err
	})
	if err != nil {
		return nil, err
	}
	r := f.report(seen)
	// The end is journalled before the memories hear of it, and the caller's next run must not read them in between.
	if condition.State == contracts.Done && !f.inWorker() && learn.HasMemory(f.state) {
		_ = f.Remember(ctx) // The flow's warnings tell of a failure.
	}
	if contracts.Is[contracts.Pending](condition.Err) && !r.WaitingUntil.IsZero() {
		return r, contracts.Errorf[contracts.Pending]("%v; %s", condition.Err, r.Why)
	}
	return r, condition.Err
}

type taskNews struct {
	state    contracts.TaskState
	attempts int
}

func (f *Flow) tellChanges(told map[*fold.Task]taskNews, progress func(contracts.TaskReport)) {
	all := f.state.TaskStates()
	for _, t := range f.state.Tasks {
		news := taskNews{all.Of(t).State, len(t.Attempts)}
		begun := news.state != contracts.TaskPending && news.state != contracts.TaskReady
		if (f.item == nil || t.ItemOf() == f.item) && begun && told[t] != news {
			told[t] = news
			progress(f.state.ReportTask(t, all))
		}
	}
}

// Rejection says why the work of a successful attempt was thrown out, or is empty.
func (f *Flow) Rejection(runID string) string { return f.state.Rejection(runID) }

// Findings returns what each of the flow's reviewers found the last time.
func (f *Flow) Findings() (found []contracts.Finding) {
	for _, t := range f.state.Tasks {
		if last := f.state.LastReview(t); last != nil && t.Reviews != "" {
			found = append(found, last.Findings()...)
		}
	}
	return found
}

// ShowTask describes one task, with the exact prompts that were sent.
func (f *Flow) ShowTask(ctx context.Context, name string) (*printed.TaskDetail, error) {
	if err := f.Sync(ctx); err != nil {
		return nil, err
	}
	t, err := f.state.FindTask(name)
	if err != nil {
		return nil, err
	}
	detail := &printed.TaskDetail{TaskReport: f.state.ReportTask(t, f.state.TaskStates()), Spec: t.Task, Prompts: map[string]string{}}
	for _, a := range t.Attempts {
		if sent, err := run.Prompt(f.runFolder(a)); err == nil {
			detail.Prompt = &sent
			detail.Prompts[a.RunID] = sent
		}
	}
	return detail, nil
}

// Gates returns the gates that await an answer, or with all the answered ones too.
func (f *Flow) Gates(ctx context.Context, all bool) ([]contracts.Gate, error) {
	gates := []contracts.Gate{}
	err := f.Sync(ctx)
	for _, t := range f.state.Tasks {
		for _, g := range t.Gates {
			if all || g.Open() && f.state.End == nil {
				gates = append(gates, g.Gate)
			}
		}
	}
	return gates, err
}

// List describes every flow, oldest first, and changes nothing.
func List(store journal.Store) ([]printed.ListedFlow, error) {
	ids, err := store.Flows()
	rows := make([]printed.ListedFlow, len(ids))
	for i, id := range ids {
		rows[i] = Describe(store.Folder(id))
	}
	slices.SortStableFunc(rows, func(a, b printed.ListedFlow) int { return a.StartedAt.Compare(b.StartedAt.Time) })
	return rows, err
}

// Describe returns one flow's row.
func Describe(folder journal.Folder) printed.ListedFlow {
	f, err := Open(folder)
	var r *contracts.Flow
	if err == nil {
		r, err = f.Report()
	}
	if err != nil {
		id, _ := journal.ParseID(folder.ID())
		r = &contracts.Flow{State: contracts.Damaged, StartedAt: contracts.Time{Time: id.Time()}, Why: err.Error()}
	}
	return status.FlowRow(folder.ID(), r)
}
