package supervisor

import (
	"cmp"
	"context"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/finished"
)

func (d *Service) latestWork(ctx context.Context, id string) (*finished.Work, error) {
	return d.exactWork(ctx, d.Latest(id))
}

func (d *Service) exactWork(ctx context.Context, id string) (w *finished.Work, err error) {
	o, err := d.Collect(ctx, id, 0)
	if err != nil {
		return nil, err
	}
	w = &finished.Work{Store: d.store, Open: d.open, ID: id, Work: o.work()}
	if journal.IsFlow(id) {
		if w.FlowHandle, err = d.Flow(id); err == nil {
			w.Origin, w.Base, w.Repos = w.FlowHandle.Meta.Checkout, w.FlowHandle.Meta.Base, w.FlowHandle.Meta.Repos
		}
		if err == nil && w.FlowHandle.ItemID() != "" {
			w.Item = &w.Flow.Items[0]
			w.Base, w.Repos = w.Item.Base, w.Item.Repos
		}
		return w, err
	}
	w.Origin, w.Base = contracts.Value(w.Run.Checkout), contracts.Value(w.Run.Space).Base
	w.Repos = contracts.Value(w.Run.Space).Repos
	w.RunHandle, err = d.open(id)
	return w, err
}

// listedWork is work that does not wait for an item's spaces to go, since its landing may be what they wait for.
func (d *Service) listedWork(ctx context.Context, listed *Piece) (w *finished.Work, err error) {
	if listed.Name == "" {
		return d.latestWork(ctx, listed.ID)
	}
	w = &finished.Work{Store: d.store, Open: d.open, ID: listed.ID, Item: &listed.ItemReport, Origin: *listed.Checkout, Base: listed.Base}
	w.Flow, w.Repos = &contracts.Flow{}, listed.Repos
	if !listed.Accepted {
		w.Shortfall = cmp.Or(contracts.Value(listed.Detail), "it is "+string(listed.State))
	}
	w.FlowHandle, err = d.Flow(listed.ID)
	return w, err
}

// endedWork waits for an item that has its verdict to be done with its spaces.
func (d *Service) endedWork(ctx context.Context, p *Piece) (*finished.Work, error) {
	if !p.Ended {
		return nil, contracts.Errorf[contracts.Pending]("%s has not ended; `delegate wait %[1]s` waits for it, "+
			"and `delegate cancel %[1]s` stops it", p.ShortID)
	}
	if _, err := d.Collect(ctx, p.ID, time.Minute); err != nil {
		return nil, err
	}
	return d.latestWork(ctx, p.ID)
}

// attempt returns one run as work: the very one that id names, or an item's last.
func (d *Service) attempt(ctx context.Context, id string) (*finished.Work, error) {
	if journal.IsFlow(id) {
		item, err := d.Item(ctx, id)
		if err != nil {
			return nil, err
		} else if item == nil || item.RunID == nil {
			return nil, contracts.Refusef("--attempt shows one run's change; give a run's id, from `delegate task list %s`", id)
		}
		id = *item.RunID
	}
	return d.exactWork(ctx, id)
}
