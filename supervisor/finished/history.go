package finished

import (
	"context"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/run"
)

// againstOtherRuns compares a run's work with what the runs before and after it in its space did.
func (w *Work) againstOtherRuns(ctx context.Context, runs []*contracts.Result, o ApplyOptions) (objections, warnings []string) {
	if w.FlowHandle != nil || w.Run.Space == nil {
		return nil, nil
	}
	remains := false
	paths := w.Set.Paths()
	for i, r := range runs[:max(0, len(runs)-1)] {
		remains = remains || slices.ContainsFunc(r.DirtyPathsChanged, func(path string) bool { return slices.Contains(paths, path) })
		for _, check := range r.Verify {
			if remains && check.Failure != nil && !slices.ContainsFunc(runs[i+1:], ran(check.Command)) {
				objections = append(objections, fmt.Sprintf("includes work of %s that failed the check `%s` and has not passed it since",
					r.RunID, plaintext.OneLine(check.Command, 200)))
			}
		}
		if remains && unproven(r, o) && !slices.ContainsFunc(runs[i+1:], ran(r.Verify[0].Command)) {
			objections = append(objections, fmt.Sprintf("includes work of %s that failed by %s and has not been checked since",
				r.RunID, r.Provenance.Primary))
		}
		no := status.Accept(r)
		if remains && no != nil && no.Code != string(contracts.ByVerifyFailed) && !slices.ContainsFunc(runs[i+1:], resumes(r)) {
			warnings = append(warnings, fmt.Sprintf("it includes the work of %s, which was not accepted: %s", r.RunID, no.Reason))
		}
	}
	for _, later := range slices.Backward(w.LaterRuns()) {
		all, err := later.Changes(ctx, true)
		if err != nil {
			warnings = append(warnings, "the work of "+later.ID()+", a later run in its space, is left out")
			continue
		}
		reworked := w.Set.Only(func(c change.File) bool {
			now, _ := all.Find(c.Path)
			return !c.Undone() && !c.Derived && !change.Absorbs(ctx, now.After, c.Before, c.After)
		})
		if paths := reworked.Paths(); len(paths) > 0 {
			objections = append(objections, fmt.Sprintf("has been reworked in %s by later runs of its space, "+
				"whose work `delegate apply %s` brings", plaintext.Some(paths), later.ID()))
		} else if all.Digest() != w.Set.Digest() {
			warnings = append(warnings, fmt.Sprintf("the work of later runs in its space is left out; `delegate apply %s` brings it",
				later.ID()))
		} else if failed := failedCheck(w.Store.Folder(later.ID())); failed != "" {
			objections = append(objections, fmt.Sprintf("has since failed the check `%s` in %s",
				plaintext.OneLine(failed, 200), later.ID()))
		}
		break
	}
	return objections, warnings
}

// unproven reports whether a run's checks exited 0, and its proof showed that to be hollow.
func unproven(r *contracts.Result, o ApplyOptions) bool {
	rule := r.Provenance.Primary
	return rule == contracts.ByTestsNotRun || rule == contracts.ByOriginalTests && !o.AllowTestChanges
}

// failedCheck returns the first check that a run failed, if any.
func failedCheck(folder journal.Folder) string {
	if stored, err := run.ReadResult(folder); err == nil {
		return contracts.Value(status.FirstFailed(stored.Verify)).Command
	}
	return ""
}

// resumes matches a run that went on with r's session, and so answers for its work.
func resumes(r *contracts.Result) func(*contracts.Result) bool {
	return func(later *contracts.Result) bool { return contracts.Value(later.ParentRunID) == r.RunID }
}

// ran matches a run that has run the check again. If it failed there too, that run answers for it.
func ran(command string) func(*contracts.Result) bool {
	return func(r *contracts.Result) bool {
		return slices.ContainsFunc(r.Verify, func(c contracts.Check) bool { return c.Command == command })
	}
}

// LaterRuns returns, in order, the runs that went on from this one in its space, which may be gone by now.
func (w *Work) LaterRuns() (later []run.Handle) {
	ids, _ := w.Store.Runs()
	own, _ := journal.ParseID(w.ID)
	depth := map[string]int{}
	for _, id := range ids {
		if parsed, _ := journal.ParseID(id); parsed.Stamp < own.Stamp {
			continue
		}
		if earlier := run.EarlierIDs(w.Store.Folder(id)); slices.Contains(earlier, w.ID) {
			// Of runs that overlap, the last to end saw what stayed.
			if stored, err := run.ReadResult(w.Store.Folder(id)); err == nil && stored.EndedAt.Before(w.Run.EndedAt.Time) {
				continue
			}
			if r, err := w.Open(id); err == nil {
				later = append(later, r)
				depth[id] = len(earlier)
			}
		}
	}
	slices.SortFunc(later, func(a, b run.Handle) int { return depth[a.ID()] - depth[b.ID()] })
	return later
}

// moved warns when the checkout of repo, from the first one at root, is no longer what checked work was done on.
func (w *Work) moved(ctx context.Context, root string, repo contracts.Repo, runs []*contracts.Result) []string {
	checkout, there := git.At(repo.From(root))
	if !there || repo.Base == "" || !slices.ContainsFunc(runs, func(r *contracts.Result) bool { return len(r.Verify) > 0 }) {
		return nil
	}
	const moved = "the checkout has moved since the checks ran, so run them again there: "
	base, prefix := w.baseOf(repo), git.Name(repo.Prefix)
	if head, err := checkout.Commit(ctx, "HEAD"); err == nil && head != base {
		return []string{fmt.Sprintf("%sHEAD is at %.10s, and the work was done on %.10s", moved, head, base)}
	}
	listing := run.StartListing(w.Store.Folder(runs[0].RunID))
	touched, err := gitstate.MovedSince(ctx, checkout, prefix, base, listing, []string{string(w.Store)})
	if err != nil {
		return []string{"it cannot be told whether the checkout has moved since the checks ran: " + err.Error()}
	}
	part := w.Set.In(prefix)
	tree, modes := part.Tree(ctx, checkout.Root), change.ModesOf(ctx, checkout.Root)
	touched = slices.DeleteFunc(git.NamesIn(prefix, touched), func(path git.Name) bool {
		c, ours := part.Find(path)
		if !ours {
			return false
		}
		now, err := tree.Read(ctx, path)
		now = modes.Read(now, c)
		return err == nil && (now.Same(c.Before) || now.Same(c.After) || slices.ContainsFunc(c.Earlier, now.Same))
	})
	if len(touched) == 0 {
		return nil
	}
	return []string{moved + git.Some(touched...) + " changed"}
}
