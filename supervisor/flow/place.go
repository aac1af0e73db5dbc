package flow

import (
	"cmp"
	"context"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/flow/patches"
	"delegate/supervisor/flow/spaces"
	"delegate/supervisor/run"
)

// place says where an attempt works, and what it starts from.
func (f *Flow) place(ctx context.Context, req *contracts.Request, a *run.Assignment, t *fold.Task, d *contracts.Dispatch) (err error) {
	earlier := f.state.Previous(d)
	if f.state.Rewinds(t, d) {
		a.Rewind = run.PatchStore(f.runFolder(earlier))
	}
	made := true
	switch {
	case f.state.Shared():
		req.Cwd, req.Queue, made = f.Meta.Cwd, new(true), false
	case d.InPlace:
		made, err = f.goOnFrom(ctx, earlier, d)
	default:
		err = f.begin(ctx, t, d)
	}
	if err != nil {
		return err
	}
	if d.Resumed {
		req.Resume, req.Cwd, a.Remake = f.state.Session(earlier).RunID, "", made
	} else if d.Cause == contracts.ForEdit && d.InPlace && d.Space != nil {
		a.Remade = []string{f.state.Session(earlier).RunID}
	}
	if f.state.Shared() || d.Resumed && !made {
		return nil
	}
	if d.InPlace && d.Space != nil {
		req.SpaceName = *d.Space
	} else {
		id, _ := journal.ParseID(d.RunID)
		d.Space = new(cmp.Or(req.SpaceName, id.Suffix))
	}
	// The user may have switched to a branch that lacks the folder.
	req.Cwd, req.Space, req.Base = f.Meta.Checkout, true, d.Base
	a.Repos = d.Repos
	a.Below = strings.TrimPrefix(f.Meta.Cwd, f.Meta.Checkout)
	if f.hasStart(d) {
		if a.Start, err = f.patches.Start(ctx); err != nil {
			return err
		}
	}
	if !t.IsBuilder() {
		a.Sets = f.patches.Before(t, d.Without)
	}
	switch {
	case d.Carried != "":
		a.ProveSets = []string{f.patches.Carried(d)}
		a.Sets = append(a.Sets, a.ProveSets...)
	case d.InPlace:
		// It is used only if the space turns out to be gone.
		a.Sets = append(a.Sets, f.patches.Of(earlier))
	}
	return nil
}

// hasStart reports whether an attempt's tree holds the uncommitted work with which the flow began.
func (f *Flow) hasStart(d *contracts.Dispatch) bool {
	return f.patches.BasesOf(d).Same(f.Meta.AllRepos()) && f.Has(patches.StartDir)
}

// begin prepares an attempt from nothing. An item's builder takes its needs' work for its own.
func (f *Flow) begin(ctx context.Context, t *fold.Task, d *contracts.Dispatch) (err error) {
	bases := f.patches.BasesOf(d)
	if d.Base == "" && f.Meta.Plan.Land {
		if bases, err = f.patches.Tips(ctx); err != nil {
			return err
		}
	}
	bases.Give(d)
	before := f.patches.Before(t, d.Without)
	if !t.IsBuilder() || len(before) == 0 {
		return nil
	}
	work, err := patches.Compose(ctx, before)
	if err != nil {
		return err
	}
	return f.patches.Carry(d, work)
}

// goOnFrom prepares an attempt that keeps an earlier one's work. If that one's space cannot
// serve, made is true, and a new one carries the work: for an item, to the branches' tips.
func (f *Flow) goOnFrom(ctx context.Context, earlier *fold.Attempt, d *contracts.Dispatch) (made bool, err error) {
	t, it := earlier.Task, earlier.Task.ItemOf()
	d.Space, d.Conflicts = earlier.Space, earlier.Conflicts
	f.patches.BasesOf(&earlier.Dispatch).Give(d)
	var sent *contracts.Again
	for _, g := range f.state.Reasons(t, d) {
		if g.Onto != "" {
			sent = &g.Again
		}
	}
	landed := it != nil && it.Landed(earlier)
	moves := sent != nil || landed
	stays := d.Host != "" && !moves && (it == nil || !it.EndedAfter(earlier))
	// In a cluster only a resume comes to the place that an earlier run had.
	findsSpace := earlier.Space != nil && (d.Resumed || d.Host == earlier.Host && f.state.HostEntry(d.Host).Kubernetes == nil)
	switch {
	case earlier.Overtaken():
		d.Space = nil
	case stays && findsSpace && !earlier.Freed:
		return false, nil
	case d.Host == "" && !moves && spaces.Holds(f.Store(), earlier):
		return false, nil
	case d.Host != "" || !spaces.Vacate(ctx, f.Store(), f.state.History, earlier):
		// A session belongs to its folder.
		d.Space, d.Resumed = nil, false
	}
	var work change.Set
	if !landed {
		if work, err = f.patches.Whole(ctx, earlier); err != nil {
			return false, err
		}
	}
	// Work that was built on the user's uncommitted changes needs them, until it must move.
	// What has only lost its place on a host keeps its base too, if the flow knows the tree that it began in.
	keepsBase := stays && !contracts.Value(t.Attempts[0].Result).Adopted
	if t.IsBuilder() && !keepsBase && (moves || !f.hasStart(d)) {
		work, err = f.patches.Move(ctx, t, d, work, sent, landed)
	}
	if err != nil {
		return false, err
	}
	return true, f.patches.Carry(d, work)
}
