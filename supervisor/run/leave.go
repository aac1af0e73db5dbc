package run

import (
	"context"
	"slices"

	"delegate/journal"
	"delegate/status"
	"delegate/status/gitstate"
	"delegate/supervisor/space"
)

// followEarlier keeps the files of the space's cumulative patch in view.
func followEarlier(ctx context.Context, path string, runs []string) error {
	var sets []gitstate.ChangeSet
	for _, folder := range runs {
		// A run that is live, or was not measured, has put nothing in the patch.
		if set, err := gitstate.Load(journal.Folder(folder).Path(journal.GitDir)); err == nil && len(set.Changes) > 0 {
			sets = append(sets, set)
		}
	}
	if len(sets) == 0 {
		return nil
	}
	return space.Follow(ctx, path, sets)
}

// verifyWatched is verify, and in a space notes what the checks write, for the next
// run there to take back. Where that fails, that run is warned instead.
func (s *supervision) verifyWatched(ctx context.Context) error {
	if s.Meta.Space == nil || !s.known().ChecksDue() {
		return s.verify(ctx)
	}
	store, me := s.Store(), tenantOf(s.Meta)
	_ = space.BeginChecks(ctx, me.Place, func() bool {
		return !slices.ContainsFunc(tenants(store), func(t tenant) bool {
			return t.RunID != me.RunID && t.Place == me.Place && t.Ticket == 0 && t.live(store)
		})
	})
	if err := s.verify(ctx); err != nil {
		return err
	}
	closing := gitstate.AtRest(context.WithoutCancel(ctx))
	_ = space.EndChecks(closing, me.Place)
	s.leaveSpace(closing)
	return nil
}

// leaveSpace notes that the run and its checks are over, so that later edits in
// the space can be told from theirs. If that fails, a release asks for --force.
func (r *Run) leaveSpace(ctx context.Context) {
	if r.Meta.Space != nil {
		_ = space.Settle(ctx, r.Meta.Space.Path, string(r.Folder))
	}
}

// abandonSpace tidies up for a supervisor that died. Edits since a closing
// snapshot of its own could be anybody's, so such a space stays unsettled.
func (r *Run) abandonSpace(f *status.Facts) {
	if r.Meta.Space == nil {
		return
	}
	if f.Space == nil {
		_ = space.Sweep(context.Background()) // The next space made here sweeps again.
	}
	if f.After == nil {
		r.leaveSpace(context.Background())
	} else if r.Meta.FlowID != nil {
		// A flow's spaces are nobody's to edit, and its retry must not pass on a check's writes.
		_ = space.EndChecks(context.Background(), r.Meta.Space.Path)
	}
}
