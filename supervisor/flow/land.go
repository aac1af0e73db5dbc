package flow

import (
	"context"

	"delegate/journal"
	"delegate/supervisor/flow/engine/fold"
)

// Lander lands an item, and with mayFix sends it back if its author can mend what keeps it out.
type Lander func(ctx context.Context, store journal.Store, id string, mayFix bool) (warnings []string)

// landItem returns the job that lands an item that has ended, if it is to land. The job needs no lock.
func (w *watcher) landItem(it *fold.Item) func() []string {
	f := w.flow
	if !f.state.Lands(it.Name) {
		return func() []string { return nil }
	}
	id, mayFix := f.state.ItemID(it), f.state.MayFix(it)
	ctx, cancel := context.WithCancel(w.ctx)
	w.landings = append(w.landings, cancel)
	return func() []string {
		defer cancel()
		return f.land(ctx, f.Store(), id, mayFix)
	}
}

// stopLandings keeps the branch from moving after a cancel.
func (w *watcher) stopLandings() {
	if w.flow.state.Cancelled() {
		for _, cancel := range w.landings {
			cancel()
		}
		w.landings = nil
	}
}
