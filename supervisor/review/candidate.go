package review

import (
	"context"

	"delegate/contracts"
	"delegate/status/gitstate/change"
)

// Patches gives all the work of an attempt.
type Patches func(ctx context.Context, runID string) (change.Set, error)

// Candidate gives the diff of an attempt, or with against what would turn that attempt's work into its own.
func Candidate(ctx context.Context, patchOf Patches, root string, a contracts.Attempt, against string) ([]File, error) {
	set, err := patchOf(ctx, a.RunID)
	if err != nil {
		return nil, err
	}
	if against != "" {
		other := Seen{Repos: a.Repos}
		if other.set, err = patchOf(ctx, against); err != nil {
			return nil, err
		}
		if set, err = other.Since(ctx, root, set, contracts.Space{Repos: a.Repos}); err != nil {
			return nil, err
		}
	}
	var tests []string
	for _, file := range a.Changes {
		if file.Test {
			tests = append(tests, file.Path)
		}
	}
	return Diff(ctx, set, tests)
}
