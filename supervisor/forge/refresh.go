package forge

import (
	"context"
	"sync"
	"time"

	"delegate/contracts"
)

// refreshTimeout is all that a look at a list may lose to a bad connection.
const refreshTimeout = 3 * time.Second

// Refresh asks GitHub about the pull requests that are not merged, with one call a repository.
// One that cannot be asked about keeps its last state, and says why.
func (s Records) Refresh(ctx context.Context, records []*Record) {
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	byRepo := map[Repo][]*Record{}
	for _, r := range records {
		if r.Pull.Number != 0 && r.Pull.State != contracts.PullMerged {
			byRepo[r.Repo] = append(byRepo[r.Repo], r)
		}
	}
	var calls sync.WaitGroup
	for repo, some := range byRepo {
		calls.Go(func() { s.refresh(ctx, repo, some) })
	}
	calls.Wait()
}

func (s Records) refresh(ctx context.Context, repo Repo, records []*Record) {
	var numbers []int
	for _, r := range records {
		numbers = append(numbers, r.Pull.Number)
	}
	pulls, err := repo.Pulls(ctx, numbers...)
	for _, r := range records {
		pull, found := pulls[r.Pull.Number]
		switch {
		case err != nil:
			r.Pull.Stale = err.Error()
		case !found:
			r.Pull.Stale = "GitHub no longer shows it"
		default:
			r.See(pull)
			// What cannot be stored is still true, and is asked again the next time.
			_ = s.Update(r, func(stored *Record) {
				if stored.Pull.Number == pull.Number {
					stored.See(pull)
				}
			})
		}
	}
}
