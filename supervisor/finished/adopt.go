package finished

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/supervisor/flow/create"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// ForAdoption gathers what a new flow needs of the work. The session that goes on is the last that wrote any of it.
func (w *Work) ForAdoption(ctx context.Context, cause contracts.Cause) (a create.Adopted, err error) {
	runs := w.Runs()
	for _, r := range runs {
		if r.Task != "" && r.PermissionRequested != contracts.Sandbox && r.Space != nil {
			a.Result = r
		}
	}
	// A person's edits need no session.
	if a.Result == nil && cause == contracts.ForEdit {
		if last, _, err := w.LastWriters(); err == nil {
			a.Result = runs[slices.IndexFunc(runs, func(r *contracts.Result) bool { return r.RunID == last.RunID })]
		}
	}
	switch {
	case a.Result == nil:
		return a, contracts.Refusef("%s is not the work of an agent in a space; go on with `delegate run --resume RUN_ID --task TEXT`, "+
			"or start anew with `delegate work TEXT`", w.ID)
	// Only a run whose host has an entry keeps all of its options on this machine.
	case a.Result.Host != nil && run.HostEntry(w.Store.Folder(a.Result.RunID)) == nil:
		return a, contracts.Refusef("%s has its session on another host; go on with `delegate run --resume %s --task TEXT`",
			w.ID, a.Result.RunID)
	}
	h, err := w.Open(a.Result.RunID)
	if err == nil {
		err = w.Load(ctx)
	}
	if err != nil {
		return a, err
	}
	a.Run, a.Work, a.Base = h.Metadata(), *w.Set, w.Base
	for _, repo := range cmp.Or(a.Run.Space, a.Result.Space).Repos {
		repo.Branch = "" // That was the space's own.
		a.Repos = append(a.Repos, repo)
	}
	a.Task, a.Verify, a.Setup, a.Teardown = runs[0].Task, a.Run.Verify, a.Run.Setup, a.Run.Teardown
	if a.Result.Host != nil {
		a.Host, a.Via = *a.Result.Host, run.HostEntry(w.Store.Folder(a.Result.RunID))
		a.Cwd, a.Space = a.Run.Cwd, a.Result.RunID == w.ID
	} else {
		a.Cwd = w.Origin + strings.TrimPrefix(a.Run.Cwd, a.Run.Space.Path)
		record, gone := space.Open(a.Run.Space.Path)
		a.Space = gone != nil || a.Result.RunID == w.ID || slices.Contains(record.Remade, a.Result.RunID) ||
			cause == contracts.ForEdit && record.HasRun(w.ID)
		if gone == nil {
			a.Setup, a.Teardown = record.Setup, record.Teardown
		}
	}
	if w.FlowHandle != nil {
		plan := w.FlowHandle.Meta.Plan
		// The run's task is a whole prompt, with headings and data.
		if i := slices.IndexFunc(plan.Tasks, func(t contracts.Task) bool { return t.Name == contracts.Value(a.Result.TaskID) }); i >= 0 {
			a.Task = plan.Tasks[i].Agents[0].Prompt
		}
		a.Task = cmp.Or(plan.Objective, a.Task, a.Result.Task)
		a.Setup, a.Teardown, a.Branch = plan.Setup, plan.Teardown, w.FlowHandle.Meta.Branch
		a.Repos = w.FlowHandle.Meta.Repos
		a.Verify, a.Plan = slices.Compact(slices.Concat(a.Verify, plan.Verify)), plan
	}
	return a, nil
}
