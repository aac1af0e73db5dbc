package supervisor

import (
	"context"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/supervisor/run/roster"
	"delegate/supervisor/run/runlog"
)

// Roster says what each agent is doing, given the runs that have not ended.
func (d *Service) Roster(ctx context.Context, unfinished []string) []printed.RosterAgent {
	return roster.Of(ctx, d.store, unfinished)
}

// Metadata is what a run was started with.
func (d *Service) Metadata(id string) (*contracts.Meta, error) {
	h, err := d.open(id)
	if err != nil {
		return nil, err
	}
	return h.Metadata(), nil
}

// LogPages counts the pages of a run's transcript, or of its stderr, as far as that is on this machine.
func (d *Service) LogPages(id string, stderr bool) (int64, error) {
	folder, err := d.store.Find(id)
	if err != nil {
		return 0, err
	}
	return runlog.Pages(folder, stderr)
}

// LogPage reads one of them.
func (d *Service) LogPage(id string, stderr bool, n uint32) (runlog.Page, error) {
	folder, err := d.store.Find(id)
	if err != nil {
		return runlog.Page{}, err
	}
	return runlog.ReadPage(folder, stderr, n)
}
