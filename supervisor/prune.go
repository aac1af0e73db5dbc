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

// AutoPrune removes some finished runs, other than the one just collected, that are older than days.
func (d *Service) AutoPrune(ctx context.Context, collected string, days float64) {
	prune.Of(d.store).Auto(ctx, collected, days)
}
