package supervisor

import (
	"context"
	"path/filepath"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/local"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// Spaces lists the spaces of the repository that we are in, or with all of every one.
func Spaces(ctx context.Context, all bool) ([]contracts.ListedSpace, error) {
	dir := disk.RealPath(".")
	if all {
		dir = ""
	}
	records, err := space.List(dir)
	if c, ok := git.Locate(dir); ok && !all && err == nil {
		// A space is kept under its first repository.
		var others []space.Record
		others, err = space.List("")
		others = slices.DeleteFunc(others, func(r space.Record) bool { return !slices.Contains(r.Repositories, git.Name(c.CommonDir)) })
		records = append(records, others...)
		slices.SortStableFunc(records, func(a, b space.Record) int { return a.Created.Compare(b.Created) })
	}
	listed := []contracts.ListedSpace{}
	for _, record := range records {
		listed = append(listed, describeSpace(ctx, record))
	}
	return listed, err
}

func describeSpace(ctx context.Context, record space.Record) contracts.ListedSpace {
	row := contracts.ListedSpace{
		Space: record.Space, Checkout: record.Origin.Reported(), CreatedAt: contracts.Time{Time: record.Created},
		Runs: []string{}, InUse: local.SpaceInUse(record.Path, record.Runs), Retained: record.Retained,
	}
	for _, folder := range record.Runs {
		row.Runs = append(row.Runs, filepath.Base(folder))
	}
	if set, err := local.Compose(ctx, record.Runs); err == nil {
		row.Unapplied = new(record.Holds(set))
	}
	return row
}

// RetainSpace sets whether `prune` must keep a space of this repository.
func RetainSpace(ctx context.Context, name string, retained bool) (contracts.ListedSpace, error) {
	record, err := space.Find(disk.RealPath("."), name)
	if err != nil {
		return contracts.ListedSpace{}, err
	}
	record.Retained = retained
	return describeSpace(ctx, record), space.Retain(ctx, record.Path, retained)
}

// ReleaseSpace removes a space of this repository.
func ReleaseSpace(ctx context.Context, name string, force bool) (space.Released, error) {
	record, err := space.Find(disk.RealPath("."), name)
	if err != nil {
		return releaseRemote(ctx, name, force, err)
	}
	givesUp := force && len(record.Runs) > 0 && contracts.Value(describeSpace(ctx, record).Unapplied)
	released, err := local.ReleaseSpace(ctx, record.Path, space.ReleaseOptions{Force: force})
	if err == nil && givesUp {
		if err := run.RememberDiscarded(journal.Folder(record.Runs[len(record.Runs)-1]), true); err != nil {
			released.Warnings = append(released.Warnings, err.Error())
		}
	}
	return released, err
}
