package run

import (
	"context"
	"fmt"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate"
	"delegate/supervisor/space"
)

// gitBound ends a measurement that hangs, as on a dead network mount.
const gitBound = 10 * time.Minute

func (s *supervision) takeBaseline(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, gitBound)
	defer cancel()
	s.noteOverlaps()
	exclude := []string{string(s.Store())}
	var follow []gitstate.Name
	if s.Meta.Space != nil {
		record, err := space.Open(s.Meta.Space.Path)
		if err != nil {
			return err
		}
		exclude, follow = append(exclude, record.Unmeasured()...), record.Followed
	}
	baseline, err := gitstate.Begin(ctx, s.Meta.Cwd, s.Path(journal.GitDir), exclude, follow...)
	if err != nil {
		return fmt.Errorf("the baseline could not be stored: %w", err)
	}
	s.note(contracts.Entry{Step: contracts.GitBaseline, Baseline: &baseline})
	return nil
}

// measure takes the closing snapshot.
func (r *Run) measure(ctx context.Context, late bool) error {
	ctx, cancel := context.WithTimeout(ctx, gitBound)
	defer cancel()
	changes, err := gitstate.Measure(ctx, r.Path(journal.GitDir))
	if ctx.Err() != nil {
		changes = contracts.Changes{Gaps: []string{fmt.Sprintf("the closing snapshot took over %v and was given up", gitBound)}}
	} else if err != nil {
		return fmt.Errorf("taking the closing snapshot: %w", err)
	}
	r.note(contracts.Entry{Step: contracts.GitAfter, Changes: &changes, Late: late})
	return nil
}
