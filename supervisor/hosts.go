package supervisor

import (
	"context"
	"errors"
	"slices"

	"delegate/contracts"
	"delegate/supervisor/flow"
	"delegate/supervisor/remote"
	"delegate/supervisor/space"
)

// Offline returns a Service through which a look connects to no other host. A run
// there is as it was last heard of.
func (d *Service) Offline() *Service { return &Service{store: d.store, offline: true} }

// GiveUp is Cancel that also ends, at home, the runs whose hosts do not answer.
func (d *Service) GiveUp(ctx context.Context, id string) (Standing, error) {
	standing, err := d.Cancel(ctx, id)
	if err == nil {
		return standing, nil
	}
	ids := []string{id}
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

// DoctorOn examines another host, and the way to it.
func DoctorOn(ctx context.Context, host string) (contracts.Doctor, error) {
	return remote.Doctor(ctx, host)
}

// releaseRemote removes a space of this repository's that is on another host.
func releaseRemote(ctx context.Context, name string, force bool, missing error) (space.Released, error) {
	d, err := Open()
	if err != nil || !errors.Is(missing, space.ErrNoSpace) {
		return space.Released{}, missing
	}
	rows, _ := d.List(true) // Without them the space is as unknown as before.
	for _, row := range slices.Backward(rows) {
		if row.Host == "" {
			continue
		}
		if r := remote.Open(d.store.Folder(row.RunID)); r != nil && r.Space().Name == name {
			return r.DropSpace(ctx, force)
		}
	}
	return space.Released{}, missing
}
