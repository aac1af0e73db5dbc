package finished

import (
	"cmp"
	"context"

	"delegate/contracts"
	"delegate/supervisor/shell"
)

// LastWriters returns the run whose space has the work, and the last of its agent's, which differ after a person's edit.
func (w *Work) LastWriters() (last, author *contracts.Meta, err error) {
	var ids []string
	if w.Item != nil {
		ids, err = w.FlowHandle.Authors(w.Item.Name)
	} else {
		for _, r := range w.Runs() {
			if r.PermissionRequested != contracts.Sandbox && (w.FlowHandle == nil || r.RunID != contracts.Value(w.Flow.VerifyRunID)) {
				ids = append(ids, r.RunID)
			}
		}
	}
	if err != nil {
		return nil, nil, err
	}
	for _, id := range ids {
		h, err := w.Open(id)
		if err != nil {
			return nil, nil, err
		} else if h.Worktree() == nil {
			continue
		}
		last = h.Metadata()
		if author == nil || !last.Taskless() {
			author = last
		}
	}
	if last == nil {
		return nil, nil, contracts.Refusef("%s has no work in a space on this machine; `delegate diff %[1]s` shows what it changed", w.ID)
	} else if w.FlowHandle != nil && w.Item == nil {
		last = author
	}
	return last, author, nil
}

// DescribeSpace says what a new space for the work is made from.
func (w *Work) DescribeSpace(ctx context.Context, r *shell.Remake) (err error) {
	if err := w.Load(ctx); err != nil {
		return err
	}
	r.Work, r.Base = *w.Set, cmp.Or(w.Set.Upstream, w.Base)
	for _, repo := range w.Repos {
		repo.Base = w.baseOf(repo)
		r.Repos = append(r.Repos, repo)
	}
	if w.FlowHandle != nil {
		r.Start, r.Setup, r.Teardown, err = w.FlowHandle.SpaceOrigin(ctx, contracts.Value(r.Last.TaskID), r.Base, r.Repos)
	}
	return err
}
