package local

import (
	"context"
	"errors"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/status/gitstate/change"
	"delegate/supervisor/local/proof"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// describe journals what kind of change the run made, once its patch is final.
// It returns all the work that its checks saw, or nil if git measured none.
func (r *Run) describe(ctx context.Context) (*proof.Work, error) {
	own, err := change.Load(r.Path(journal.GitDir))
	if errors.Is(err, change.ErrUnmeasured) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, gitBound)
	defer cancel()
	var all []change.Set
	for _, store := range r.Known().ProofSets {
		set, err := change.Load(store)
		if err != nil {
			return nil, err
		}
		all = append(all, set)
	}
	var earlier []string
	if len(r.Meta.Verify)+len(r.Meta.Protect)+len(r.Meta.ReadOnlyRepos()) > 0 {
		earlier = r.earlierWork()
		all = append(all, run.MeasuredSets(earlier)...)
	}
	whole, err := change.Compose(ctx, append(all, own)...)
	if err != nil {
		return nil, err
	}
	work, err := r.ignoredFiles().Examine(ctx, whole, earlier)
	if err != nil {
		return nil, err
	}
	// If git cannot count lines, the files are unknown and the rest still holds.
	description, _ := work.Describe(ctx, own)
	r.Note(contracts.Entry{Step: contracts.Described, Description: &description})
	return work, nil
}

// earlierWork returns the folders of the runs whose work this one builds on: in a
// space all of them, and in a checkout the parents since the last that was checked and accepted.
func (r *Run) earlierWork() (folders []string) {
	if r.Meta.Space != nil {
		return contracts.Value(r.Known().Space).Earlier
	}
	return proof.Resumed(r.Store(), r.Meta.ParentRunID)
}

func (r *Run) ignoredFiles() proof.Watch {
	return proof.Watch{Meta: r.Meta, Folder: r.Folder, Root: r.Known().Baseline.Root}
}

// recoverProof removes a dead supervisor's scratch space, and ends a proof that needs no other tree.
func (r *Run) recoverProof(f *status.Facts) error {
	if f.Proving {
		_ = space.Sweep(context.Background()) // The next space made here sweeps again.
	}
	if !f.Launched() || f.Description != nil && !f.Proving {
		return nil
	}
	work, err := r.describe(context.Background())
	needed := contracts.Value(r.Meta.Prove) || work.NeedsTrees()
	if err == nil && f.Proving && !needed && !f.ChecksDue() && !f.Checking {
		r.Note(contracts.Entry{Step: contracts.Proved, Proof: &contracts.Proof{}})
	}
	return err
}

// checkAndProve runs the checks, and then the proof that they passed because the work is right.
func (s *supervision) checkAndProve(ctx context.Context) error {
	_ = s.ignoredFiles().End(ctx) // If it fails, describe tries again.
	due := s.Known().ChecksDue()
	if due {
		s.Note(contracts.Entry{Step: contracts.ProofDue})
		s.order.CountTests(ctx, s.Meta)
	}
	scratch := &scratch{supervision: s}
	defer scratch.close()
	// In a space, what the checks write joins the patch. In a checkout it is no part of the work, so the copy comes first.
	var err error
	if s.Meta.Space != nil {
		err = s.verifyWatched(ctx)
	}
	if err == nil {
		scratch.work, err = s.describe(context.WithoutCancel(ctx))
	}
	if err == nil && s.Meta.Space == nil {
		if due && scratch.work.NeedsTrees() {
			_ = scratch.takeCopy(ctx) // The proof tries again, and says why it cannot.
		}
		err = s.verify(ctx)
	}
	if err != nil {
		return err
	}
	if s.Meta.Scores() {
		s.looked = nil
		s.score(ctx)
		s.leaveSpace(context.WithoutCancel(ctx), nil)
	}
	if !due || s.Known().Interrupted() {
		return nil
	}
	result := contracts.Proof{Required: contracts.Value(s.Meta.Prove)}
	if scratch.work != nil {
		result = scratch.work.Prove(ctx, s.Known().Checks, scratch, proof.Memory(s.Folder))
	} else if result.Required {
		result.NotRun = new("git could not measure what the run changed; `delegate collect " + s.ID() + " --json` says why")
	}
	if ctx.Err() != nil {
		s.noteCancel(ctx)
		return nil
	}
	s.Note(contracts.Entry{Step: contracts.Proved, Proof: &result})
	return nil
}
