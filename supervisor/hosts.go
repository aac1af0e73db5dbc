package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/supervisor/flow/overview"
	"delegate/supervisor/local/doctor"
	"delegate/supervisor/options"
	"delegate/supervisor/options/config"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// Doctor examines this machine's CLIs, git and runs folder.
func Doctor(ctx context.Context) printed.Doctor { return doctor.Examine(ctx, overview.Scheduled()...) }

// DoctorOn examines another host, and the way to it.
func DoctorOn(ctx context.Context, name string) (printed.Doctor, error) {
	c, err := run.LoadConfig("")
	if err != nil {
		return printed.Doctor{}, err
	}
	return run.Examine(ctx, name, c.Host(name))
}

// startWithRoom starts a run on that of its hosts which has the most room. One that starts nothing gives way to the next.
func (d *Service) startWithRoom(ctx context.Context, req contracts.Request, c *config.Config) (*contracts.Started, error) {
	hosts := host.Split(req.On)
	if len(hosts) > 1 {
		if err := options.Check(&req); err != nil {
			return nil, err
		}
		rows, _ := d.List(false) // Without them the hosts keep their order.
		room := map[string]int{}
		for _, name := range hosts {
			room[name] = cmp.Or(c.Hosts[name].Limit, config.MaxLimit)
		}
		for _, row := range rows {
			if row.State != contracts.Done {
				room[row.Host]--
			}
		}
		slices.SortStableFunc(hosts, func(a, b string) int { return room[b] - room[a] })
	}
	var failures []error
	for _, req.On = range hosts {
		started, err := run.Start(ctx, d.store, req, run.Assignment{Env: c.Env[req.Agent], Limits: c.Limits, Host: c.Host(req.On)})
		if started != nil {
			for i, failure := range failures {
				started.Warnings = append(started.Warnings, fmt.Sprintf("%s was passed over: %v", hosts[i], failure))
			}
		}
		if started != nil || ctx.Err() != nil || len(hosts) == 1 {
			return started, err
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(slices.CompactFunc(failures, func(a, b error) bool { return a.Error() == b.Error() })...)
}

// releaseRemote removes a space of this repository's that is on another host.
func releaseRemote(ctx context.Context, name string, force bool, missing error) (space.Released, error) {
	d, err := Open()
	if err != nil || !errors.Is(missing, space.ErrNoSpace) {
		return space.Released{}, missing
	}
	rows, _ := d.List(true) // Without them the space is as unknown as before.
	var runs []journal.Folder
	for _, row := range rows {
		runs = append(runs, d.store.Folder(row.RunID))
	}
	released, err := run.ReleaseNamed(ctx, runs, name, force)
	if errors.Is(err, space.ErrNoSpace) {
		err = missing
	}
	return released, err
}
