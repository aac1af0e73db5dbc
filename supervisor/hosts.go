package supervisor

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor/flow"
	"delegate/supervisor/local"
	"delegate/supervisor/remote"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// anyRun is a run on this host or on another.
type anyRun interface {
	stoppable
	Collect(ctx context.Context, wait bool) (*status.Stored, error)
}

// away returns the run behind an id if its result is still on another host.
func (d *Service) away(id string) *remote.Run {
	folder, err := d.store.Find(id)
	if err != nil || folder.Has(journal.ResultFile) {
		return nil
	}
	return flow.OpenRemote(folder)
}

// Offline returns a door through which a look connects to no other host. A run
// there is as it was last heard of.
func (d *Service) Offline() *Service { return &Service{store: d.store, offline: true} }

// unvisited is a run on another host that somebody else must bring home.
type unvisited struct{ *remote.Run }

func (u unvisited) Collect(ctx context.Context, wait bool) (*status.Stored, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for changed := journal.Watch(ctx, string(u.Folder)); wait && !u.Home() && ctx.Err() == nil; {
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	if !u.Home() {
		return nil, contracts.Errorf[contracts.Pending]("%s is on %s; `delegate wait %[1]s` brings it home", u.ID(), u.Meta.Host)
	}
	return run.ReadResult(u.Folder)
}

func (d *Service) openAny(id string) (anyRun, error) {
	if r := d.away(id); r != nil && d.offline {
		return unvisited{r}, nil
	} else if r != nil {
		return r, nil
	}
	return d.open(id)
}

// report says how a run stands.
func (d *Service) report(ctx context.Context, id string) (report *contracts.Report, flowID *string, err error) {
	if r := d.away(id); r != nil {
		if report = r.Glance(); !d.offline {
			report, err = r.Status(ctx)
		}
		if !r.Home() {
			return report, r.Meta.FlowID, err
		}
	}
	r, err := d.open(id)
	if err != nil {
		return nil, nil, err
	}
	if report, err = r.Status(); err == nil && r.Meta.Format == contracts.RemoteFormat {
		report.Host = contracts.Value(local.ReadRemote(r.Folder)).Host
	}
	return report, r.Meta.FlowID, err
}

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
		if r := d.away(id); r != nil {
			if err := r.GiveUp(); err != nil {
				return Standing{}, err
			}
		}
	}
	return d.Cancel(ctx, id)
}

// refreshLogs brings home what runs on other hosts have logged so far. If it cannot,
// it says why, and the logs are as they were.
func (d *Service) refreshLogs(ctx context.Context, ids []string) error {
	errs := make([]error, len(ids))
	var all sync.WaitGroup
	for i, id := range ids {
		if r := d.away(id); r != nil && !d.offline {
			all.Go(func() { errs[i] = r.Refresh(ctx) })
		}
	}
	all.Wait()
	return cmp.Or(errs...)
}

// keepsAway is local.Keeps for a prune that may connect.
func (d *Service) keepsAway(id string) string {
	folder := d.store.Folder(id)
	if r := d.away(id); r != nil {
		return "its result is still on " + r.Meta.Host + "; `delegate collect " + id + "` brings it home"
	} else if folder.Has(local.SentFile) && remote.Open(folder) != nil {
		return ""
	}
	return local.Keeps(folder)
}

// pruneAway removes from their hosts the runs that nothing here keeps. One that
// stays there stays here too, or nobody would know of it.
func pruneAway(ctx context.Context, keeps map[journal.Folder]string, pruned *contracts.Pruned) {
	var due []*remote.Run
	for folder, why := range keeps {
		if why == "" && folder.Has(local.SentFile) {
			if r := remote.Open(folder); r != nil {
				due = append(due, r)
			}
		}
	}
	spaces, kept := remote.Prune(ctx, due, pruned.Removed)
	for _, released := range spaces {
		pruned.AddSpace(released.Name, released.Dropped)
	}
	maps.Copy(keeps, kept)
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
		if r := remote.Open(d.store.Folder(row.RunID)); r != nil && contracts.Value(r.Space()).Name == name {
			return r.Release(ctx, force)
		}
	}
	return space.Released{}, missing
}
