package supervisor

import (
	"context"
	"errors"

	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/supervisor/flow/overview"
	"delegate/supervisor/local/doctor"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// Doctor examines this machine's CLIs, git and runs folder.
func Doctor(ctx context.Context) printed.Doctor { return doctor.Examine(ctx, overview.Scheduled()...) }

// DoctorOn examines another host, and the way to it.
func DoctorOn(ctx context.Context, host string) (printed.Doctor, error) {
	c, err := run.LoadConfig("")
	if err != nil {
		return printed.Doctor{}, err
	}
	return run.Examine(ctx, host, c.Host(host))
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
