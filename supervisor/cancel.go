package supervisor

import (
	"context"

	"delegate/journal"
	"delegate/supervisor/flow"
	"delegate/supervisor/run"
)

// Cancel stops a run or a flow, waits for its result, and reports on it.
func (d *Service) Cancel(ctx context.Context, id string) (Standing, error) {
	id, err := d.steering().Withdraw(ctx, id)
	if err != nil {
		return Standing{}, err
	}
	// A live attempt can be stopped alone, as one candidate of a race.
	if journal.IsFlow(id) || run.Finished(d.store.Folder(id)) {
		id = d.awaited(id)
	}
	cancel, err := d.canceller(id)
	if err != nil {
		return Standing{}, err
	}
	if err := cancel(ctx); err != nil {
		return Standing{}, err
	}
	return d.Offline().Status(ctx, id)
}

// canceller opens a run or a flow, and returns its Cancel.
func (d *Service) canceller(id string) (func(context.Context) error, error) {
	if journal.IsFlow(id) {
		f, err := d.Flow(id)
		return f.Cancel, err
	}
	h, err := d.open(id)
	if err != nil {
		return nil, err
	}
	return h.Cancel, nil
}

// GiveUp is Cancel that also writes a result for the runs whose hosts do not answer.
func (d *Service) GiveUp(ctx context.Context, id string) (Standing, error) {
	standing, err := d.Cancel(ctx, id)
	if err == nil {
		return standing, nil
	}
	ids := []string{d.AfterSteers(id)}
	if f, notFlow := flow.Find(d.store, id); notFlow == nil {
		ids = f.Runs()
	}
	for _, id := range ids {
		if h, err := d.open(id); err == nil {
			if err := h.GiveUp(); err != nil {
				return Standing{}, err
			}
		}
	}
	return d.Cancel(ctx, id)
}
