package change

import (
	"context"

	"delegate/status/gitstate/git"
)

// Squash joins neighbours among sets wherever each change begins with just what the one before it left. Merging the result into
// a tree does what merging them all would, but writes a file once, and not once for each set. It reads no content.
func Squash(ctx context.Context, sets []Set) (squashed []Set, err error) {
	for len(sets) > 0 {
		n := seamless(sets)
		joined, err := Compose(ctx, sets[:n]...)
		if err != nil {
			return nil, err
		}
		squashed, sets = append(squashed, joined), sets[n:]
	}
	return squashed, nil
}

// seamless counts the first of sets that can be joined with no merge.
func seamless(sets []Set) int {
	latest := map[git.Name]*File{}
	for n, set := range sets {
		for i := range set.Changes {
			next := &set.Changes[i]
			if was := latest[next.Path]; was != nil && (!was.After.Same(next.Before) || was.Derived != next.Derived || next.Rebased) {
				return n
			}
			latest[next.Path] = next
		}
	}
	return len(sets)
}
