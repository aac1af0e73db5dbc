package payload

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/supervisor/remote/wire"
)

// joinSets replaces the order's earlier patches by as few as do the same, so that a file which
// a chain has changed many times travels once. Those that count as the run's own work stay apart.
func (s *sender) joinSets(ctx context.Context) error {
	first := len(s.order.Sets) - s.order.ProveSets
	others, err := s.join(ctx, s.order.Sets[:first], "others")
	if err != nil {
		return err
	}
	own, err := s.join(ctx, s.order.Sets[first:], "own")
	s.order.Sets, s.order.ProveSets = slices.Concat(others, own), len(own)
	return err
}

func (s *sender) join(ctx context.Context, stores []string, name string) (joined []string, _ error) {
	var sets []change.Set
	for _, store := range stores {
		set, err := change.Load(store)
		if err != nil {
			continue
		}
		// A file that a patch leaves out is in a work tree here, which the host cannot read.
		if len(set.Omitted()) > 0 {
			return nil, contracts.Refusef("an earlier task's patch leaves out %s, which is over 64 MiB, so it cannot travel; "+
				"run this task on this machine", strings.Join(set.Omitted(), ", "))
		}
		sets = append(sets, set)
	}
	squashed, err := change.Squash(ctx, sets)
	// The host says so if it needs one that cannot be read.
	if err != nil || len(sets) < len(stores) || len(squashed) == len(sets) {
		return stores, err
	}
	for i, set := range squashed {
		for i := range set.Changes {
			set.Changes[i].Earlier = nil // No new space has had one applied.
		}
		// That folder goes with the order.
		joined = append(joined, filepath.Join(s.Path(wire.StartDir), name, wire.SetDir(i)))
		if err := set.Save(joined[i]); err != nil {
			return nil, err
		}
	}
	return joined, nil
}
