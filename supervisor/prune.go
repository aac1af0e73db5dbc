package supervisor

import (
	"context"

	"delegate/contracts"
	"delegate/supervisor/prune"
)

// Limits say which runs `prune` takes.
type Limits = prune.Limits

// DefaultPruneDays is the age limit when no other is given.
const DefaultPruneDays = prune.DefaultDays

// PruneDays reads the age past which a collect removes other runs; 0 is never.
func PruneDays() (float64, error) { return prune.Days() }

// Prune finds the runs that are past the limits, and with remove deletes them.
func (d *Service) Prune(ctx context.Context, limits Limits, remove bool) (*contracts.Pruned, error) {
	return prune.Of(d.store).Prune(ctx, limits, remove)
}

// AutoPrune removes some finished runs, other than those just collected, that are older than days.
func (d *Service) AutoPrune(ctx context.Context, days float64, collected ...string) {
	prune.Of(d.store).Auto(ctx, days, collected...)
}

// PruneAfterWait is AutoPrune if any of the work was on another host, since a wait collects that from there.
func (d *Service) PruneAfterWait(ctx context.Context, ids []string) {
	// `collect` tells of a bad setting.
	if days, err := prune.Days(); err == nil && len(prune.Of(d.store).HostsOf(ids)) > 0 {
		d.AutoPrune(ctx, days, ids...)
	}
}
