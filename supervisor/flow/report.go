package flow

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
)

// report describes the flow as far as its journal does.
func (s *state) report() *contracts.Flow {
	m, all, sum := s.meta, s.standings(), s.spending()
	r := &contracts.Flow{
		Schema: contracts.FlowSchema, FlowID: &m.FlowID, State: contracts.Running, Objective: m.Plan.Objective,
		Dropped: append([]string{}, s.dropped...), Warnings: append([]string{}, contracts.Value(s.terminal).Warnings...), Tokens: sum.tokens, KnownCostUSD: sum.usd, Tasks: []contracts.TaskReport{}, Verify: []contracts.Check{},
		Gates: []contracts.Gate{}, Questions: []contracts.Message{}, Workspace: m.Plan.Workspace, Applied: s.applied,
		Cwd: m.Cwd, Checkout: contracts.OrNull(m.Checkout), StartedAt: m.StartedAt, LeftInTree: s.leftInTree(),
	}
	if sum.unknown == 0 && sum.costs > 0 {
		r.CostUSD = &sum.usd
	}
	if m.Checkout != "" {
		r.Paths = []string{}
	}
	for _, t := range s.tasks {
		task := s.taskReport(t, all[t.index])
		if r.Tasks = append(r.Tasks, task); t.completed() {
			r.Paths = append(r.Paths, task.Paths...)
		}
		for _, g := range t.gates {
			if g.open() && atGate(all[t.index]) {
				r.Gates = append(r.Gates, g.Gate)
			}
		}
	}
	r.Paths = distinct(r.Paths)
	if checked := s.final.latest(); checked != nil {
		r.VerifyRunID, r.Verify = &checked.RunID, append(r.Verify, contracts.Value(checked.outcome).Verify...)
	}
	end := contracts.Now()
	switch {
	case s.terminal != nil:
		end = s.terminal.T
		r.State, r.Status, r.StatusReason, r.EndedAt, r.Paths = contracts.Done, &s.terminal.Status, s.terminal.Detail, end, s.terminal.Paths
	case !s.scheduled() && !s.closed && !s.cancelled:
		r.State = contracts.Open
	case s.waiting(all):
		r.State = contracts.Waiting
	}
	r.ElapsedS = math.Round(max(0, end.Sub(m.StartedAt.Time).Seconds())*10) / 10
	return r
}

// leftInTree returns the paths that were changed in a shared workspace, and not as
// the work of a completed task. An attempt's paths cover its task's earlier ones.
func (s *state) leftInTree() []string {
	paths, seen := []string{}, map[*task]bool{s.final: true}
	if !s.shared() {
		return paths
	}
	for _, a := range slices.Backward(s.attempts) {
		if a.live() || seen[a.task] {
			continue
		}
		if seen[a.task] = true; s.byName[a.task.Name] != a.task || s.winner(a.task) != a {
			paths = append(paths, a.outcome.Paths...)
		}
	}
	return distinct(paths)
}

// distinct sorts paths in place, and leaves each once.
func distinct(paths []string) []string {
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (s *state) taskReport(t *task, m contracts.Mark) contracts.TaskReport {
	r := contracts.TaskReport{
		Name: t.Name, State: m.State, Reason: contracts.OrNull(m.Reason), Detail: contracts.OrNull(m.Detail), Skipped: m.Skipped,
		Needs: append([]string{}, t.Needs...), Attempts: []contracts.Attempt{},
	}
	for _, agent := range t.Agents {
		r.Harnesses = append(r.Harnesses, agent.Harness)
	}
	won, shown := s.winner(t), s.byRun[m.RunID]
	for _, a := range t.attempts {
		r.Attempts = append(r.Attempts, contracts.Attempt{Dispatch: a.Dispatch, Outcome: a.outcome, Won: a == won})
	}
	if shown == nil && len(t.attempts) > 0 && !m.Skipped {
		shown = t.attempts[len(t.attempts)-1]
	}
	if shown != nil {
		out := contracts.Value(shown.outcome)
		r.RunID, r.Paths, r.Output = &shown.RunID, out.Paths, out.Output
	} else if m.Skipped {
		r.Paths = []string{}
	}
	return r
}

// Report describes the flow as it was last read, and changes nothing.
func (f *Flow) Report() (*contracts.Flow, error) {
	// Asked before the journal is read, so that a flow that ends meanwhile is not taken for lost.
	supervised := f.supervised()
	if err := f.refresh(); err != nil {
		return nil, err
	}
	r := f.report()
	if r.State == contracts.Done {
		return r, nil
	}
	if err := f.refreshMail(); err != nil {
		return nil, err
	}
	r.Questions = append(r.Questions, f.openQuestions()...)
	unreachable := f.unreachable()
	for i, t := range r.Tasks {
		r.Tasks[i].Detail = cmp.Or(t.Detail, contracts.OrNull(unreachable[t.Name]))
	}
	switch {
	case f.scheduled() && !f.cancelled && !supervised && !f.supervised():
		r.State, r.Why = contracts.Lost, fmt.Sprintf("its supervisor is gone; any runs go on, and `delegate flow resume %s` finishes it", f.ID())
	case len(r.Questions) > 0:
		q := r.Questions[0]
		r.Why = fmt.Sprintf("%s asks: %s%s; answer with `delegate reply %s --body TEXT`", q.From, plaintext.OneLine(q.Body, 500), offering(q.Options), q.ID)
	case len(r.Gates) > 0 && f.waiting(f.standings()):
		g := r.Gates[0]
		r.Why = fmt.Sprintf("%s waits at a gate: %s%s; answer with `delegate gate resolve %s --resolution TEXT`", g.Task, plaintext.OneLine(g.Question.Question, 500), offering(g.Options), g.GateID)
	}
	return r, nil
}

func offering(options []string) string {
	if len(options) == 0 {
		return ""
	}
	return " [" + plaintext.OneLine(listPaths(options, ""), 300) + "]"
}

// Status settles what has finished, and describes the flow.
func (f *Flow) Status(ctx context.Context) (*contracts.Flow, error) {
	if err := f.Sync(ctx); err != nil {
		return nil, err
	}
	return f.Report()
}

// Collect returns the flow's JSON, after waiting if asked for as long as ctx
// lasts. For a flow that has not ended it also returns the error for its state.
// progress, if any, is told of each task that changes state meanwhile.
func (f *Flow) Collect(ctx context.Context, wait bool, progress func(contracts.TaskReport)) (r *contracts.Flow, err error) {
	type news struct {
		state    contracts.TaskState
		attempts int
	}
	told := map[*task]news{}
	err = f.until(ctx, func() (bool, error) {
		all := f.standings()
		for _, t := range f.tasks {
			if m := all[t.index]; progress != nil && m.State != contracts.TaskPending && m.State != contracts.TaskReady {
				if now := (news{m.State, len(t.attempts)}); told[t] != now {
					told[t] = now
					progress(f.taskReport(t, m))
				}
			}
		}
		busy := f.terminal == nil && !f.waiting(all) && len(f.openQuestions()) == 0 && (f.supervised() || !f.scheduled() || f.cancelled)
		if wait && busy && ctx.Err() == nil {
			return false, nil
		}
		r, err = f.Report()
		return !wait || err != nil || r.State == contracts.Done || r.Why != "", err
	})
	if r == nil && err == nil {
		r, err = f.Report()
	}
	switch {
	case err != nil:
		return nil, err
	case r.State == contracts.Done:
		return r, nil
	case r.State == contracts.Lost:
		return r, contracts.Errorf[contracts.OutOfReach]("%s is lost: %s", f.ID(), r.Why)
	case r.Why != "":
		return r, contracts.Errorf[contracts.NeedsAnswer]("%s", r.Why)
	case f.errUnreachable() != nil:
		return r, f.errUnreachable()
	case r.State == contracts.Open:
		return r, contracts.Errorf[contracts.Pending]("%s is still open; `delegate flow close %[1]s` ends it", f.ID())
	}
	return r, contracts.Errorf[contracts.Pending]("%s is still running; `delegate wait %[1]s` waits for it", f.ID())
}

// List describes every flow, oldest first, and changes nothing.
func List(store journal.Store) ([]contracts.ListedFlow, error) {
	ids, err := store.Flows()
	rows := make([]contracts.ListedFlow, len(ids))
	for i, id := range ids {
		rows[i] = Describe(store.Folder(id))
	}
	slices.SortStableFunc(rows, func(a, b contracts.ListedFlow) int { return a.StartedAt.Compare(b.StartedAt.Time) })
	return rows, err
}

// Describe returns one flow's row.
func Describe(folder journal.Folder) contracts.ListedFlow {
	id, _ := journal.ParseID(folder.ID())
	row := contracts.ListedFlow{FlowID: folder.ID(), State: contracts.Damaged, StartedAt: contracts.Time{Time: id.Time()}}
	f, err := Open(folder)
	var r *contracts.Flow
	if err == nil {
		r, err = f.Report()
	}
	if err != nil {
		row.Why = err.Error()
		return row
	}
	row.State, row.Status, row.Why, row.Objective = r.State, r.Status, cmp.Or(r.Why, r.StatusReason), plaintext.OneLine(r.Objective, 120)
	row.StartedAt, row.ElapsedS, row.Cwd, row.Checkout = r.StartedAt, r.ElapsedS, r.Cwd, r.Checkout
	row.Tasks, row.Waiting = len(r.Tasks), len(r.Gates)+len(r.Questions)
	for _, t := range r.Tasks {
		if t.State == contracts.TaskCompleted {
			row.Completed++
		}
	}
	return row
}
