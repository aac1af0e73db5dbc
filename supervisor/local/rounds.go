package local

import (
	"context"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
	"delegate/supervisor/queue"
	"delegate/supervisor/space"
)

// verifyWatched is verify. In a space, the checks pass only on the tree that the
// patch will give, so they are run again if the first round saw another.
func (s *supervision) verifyWatched(ctx context.Context) error {
	if s.Meta.Space == nil || !s.Known().ChecksDue() {
		return s.verify(ctx)
	}
	// A cancel ends the checks, and not the bookkeeping around them.
	closing := context.WithoutCancel(ctx)
	path := s.Meta.Space.Path
	err := space.BeginChecks(closing, path, s.aloneInTree, s.looked)
	if err != nil {
		return err
	}
	extras := s.Known().After.Changes.Extras
	bring, err := s.rounds(ctx, closing, &extras)
	if err != nil {
		return err
	}
	// What was set aside is about to be put back.
	if s.looked == nil || len(extras.Left) > 0 {
		s.looked = &gitstate.StatusCache{}
	}
	bring.Whole = s.Known().After.Changes.Complete
	brought, err := space.EndChecks(closing, path, bring, s.looked)
	if err != nil {
		return err
	}
	if len(brought) > 0 {
		extras.Warnings = append(slices.Clone(extras.Warnings),
			"its patch includes what its checks wrote, or needed and git ignores: "+plaintext.Some(brought))
		extras.Brought = slices.Compact(slices.Sorted(slices.Values(slices.Concat(extras.Brought, brought))))
		extras.Left = without(extras.Left, brought)
	}
	s.Note(contracts.Entry{Step: contracts.ChecksEnded, Extras: &extras})
	if !s.Meta.Scores() {
		s.leaveSpace(closing, s.looked)
	}
	return nil
}

func (s *supervision) aloneInTree() bool { return len(queue.Of(s.Store()).Sharing(s.Meta)) == 0 }

// rounds runs the checks up to three times, and says what the last round needs in the patch.
func (s *supervision) rounds(ctx, closing context.Context, extras *contracts.Extras) (bring space.Additions, err error) {
	round := func(why string) (passed bool) {
		s.looked = nil
		s.Note(contracts.Entry{Step: contracts.ChecksBegun, Detail: why})
		err = s.verify(ctx)
		return err == nil && s.Known().Passed()
	}
	path := s.Meta.Space.Path
	// A read-only run has no patch to add to.
	if !round("") || s.Meta.Permission == contracts.Sandbox || !s.Known().After.Changes.Complete {
		return bring, err
	}
	passed := true
	switch wrote := s.checkWrites.Paths; {
	case !s.checkWrites.Watched:
		extras.Warnings = append(slices.Clone(extras.Warnings),
			"another run was in the space during its checks, so they may have seen what its patch lacks")
		return bring, nil
	case len(extras.Left) > 0:
		var fresh []string
		if fresh, err = space.SetAside(closing, path, git.ParseNames(extras.Left)); err != nil {
			return bring, err
		}
		failpoint.At("set_aside")
		passed = round("checked again without what was written to " + plaintext.Some(extras.Left) + ", which git ignores")
		// No patch can bring what lies in a :ro repository.
		if passed || err != nil || len(fresh) == 0 || len(status.InReadOnly(s.Meta, fresh)) > 0 || ctx.Err() != nil {
			break
		}
		why := "checked again with the ignored " + plaintext.Some(fresh) + ", without which a check failed"
		if edited := without(extras.Left, fresh); len(edited) > 0 {
			why = "checked again without the edits to " + plaintext.Some(edited) + ", which git ignores"
		}
		if err = space.PutBackNew(closing, path); err == nil {
			passed = round(why)
			bring.Ignored = passed
		}
	case len(wrote) > 0:
		passed = round("checked again on what the checks wrote to " + plaintext.Some(wrote))
	}
	if passed {
		bring.Store = s.Path(journal.GitDir)
	}
	return bring, err
}

func without(paths, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return slices.Contains(unwanted, path) })
}
