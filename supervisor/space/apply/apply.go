// Package apply merges change sets into work trees. In a checkout of the user's it is all or nothing,
// and keeps a backup from which it can be reverted.
package apply

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// Report says what an apply, an undo or a revert did, or under check would do.
type Report struct {
	// Changed is empty when the tree holds the change already, or on a conflict.
	Changed   []string
	Conflicts []string
	// Kept names the files that got an earlier apply, and keep the user's changes to it.
	Kept []string
	// Interrupted is true when a command for the same work had been killed half-way.
	// Except under check, its writes were taken back first.
	Interrupted bool
	Warnings    []string
}

// Apply merges set, the work of the run or flow id, three ways into the work tree
// of the checkout that holds dir, and of those beside it. It leaves the index alone, and with check
// everything. It is all or nothing, also when ctx ends: a conflict fills
// Report.Conflicts, and like an omitted file whose source is gone gives a
// contracts.Rejected. After a kill, the same call finishes the job.
func Apply(ctx context.Context, id string, set change.Set, dir string, check bool) (out Report, err error) {
	err = withTarget(ctx, id, set, dir, func(t target) error {
		t.claimOldPending(id, set)
		for _, b := range findBackups("*", "*") {
			if b.unfinished() && b.id != id && slices.ContainsFunc(t.all, b.wroteTo) {
				out.Warnings = append(out.Warnings, fmt.Sprintf("an apply of %s was killed half-way here; "+
					"`delegate apply %[1]s` finishes it, and with --undo takes it back", b.id))
			}
		}
		undone, err := t.undo(ctx, id, check, &out)
		if err != nil {
			return err
		}
		set = set.Without(undone.reworked)
		p, err := t.plan(ctx, set, repo.history, &out)
		if out.Interrupted && !check && err != nil {
			return fmt.Errorf("the apply that was killed has been taken back; but %w", err)
		} else if err != nil {
			return err
		}
		out.Kept = git.Report(slices.Concat(p.kept, undone.reworked))
		if len(p.yielded) > 0 {
			out.Warnings = append(out.Warnings, "what the checks wrote to "+git.Some(p.yielded...)+
				" conflicts with your version, which stays")
		}
		out.Warnings = append(out.Warnings, t.unseenModes(ctx, set)...)
		if err := t.writeWithBackup(ctx, id, applying, p, check, &out); err != nil || check {
			return err
		}
		// Without its receipts an apply is still whole; only a repeat is less sure.
		for _, r := range t.all {
			_ = r.writeReceipts(slices.Concat(readReceipts(r.Root), p.receipts[r.prefix]))
		}
		return nil
	})
	return out, err
}

// plan merges set with every tree, and fails on a conflict in any.
func (t target) plan(ctx context.Context, set change.Set, past func(repo) history, out *Report) (*WritePlan, error) {
	if err := t.reaches(set); err != nil {
		return nil, err
	}
	p := newPlan(t.Root, set)
	for _, r := range t.all {
		part := set.In(r.prefix)
		for _, c := range part.Changes {
			// A git folder need not be named .git.
			path := git.Name(c.Path.From(r.Root))
			if path.Under(git.Name(r.GitDir)) && !git.Name(r.Root).Under(git.Name(r.GitDir)) {
				return nil, contracts.Errorf[contracts.Rejected]("the change writes to %q, inside the git folder; nothing was changed",
					c.Path.At(r.prefix))
			}
		}
		if err := p.add(ctx, r.prefix, part, past(r)); err != nil {
			return nil, contentGone(err)
		}
	}
	if held := p.Held(); len(held) > 0 {
		return nil, contracts.Errorf[contracts.Rejected]("another program has %s open; close it there, and try again. Nothing was changed",
			git.Some(held...))
	}
	out.Conflicts = git.Report(p.Conflicts)
	if len(out.Conflicts) > 0 {
		return p, p.conflict()
	}
	return p, nil
}

// unseenModes says how to tell git of the modes that a work tree cannot hold, since an apply leaves the index alone.
func (t target) unseenModes(ctx context.Context, set change.Set) (warnings []string) {
	byMode := map[change.Mode][]git.Name{}
	for _, r := range t.all {
		for _, c := range set.In(r.prefix).Only(change.ModesOf(ctx, r.Root).Unseen).Changes {
			byMode[c.After.Mode] = append(byMode[c.After.Mode], c.Path.At(r.prefix))
		}
	}
	for _, each := range []struct {
		mode   change.Mode
		format string
	}{
		{change.Executable, "git will not see here that the work made %s executable; `git add --chmod=+x` records it"},
		{change.Regular, "git will not see here that the work made %s a plain file; `git rm --cached` and then `git add` record it"},
		{change.Symlink, "this checkout has no symbolic links, so %s is a file that holds the link's target; `delegate land` commits a link"},
	} {
		if names := byMode[each.mode]; len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf(each.format, git.Some(names...)))
		}
	}
	return warnings
}

// conflict is the error for a plan with conflicts, with the remedy for each kind.
func (p *WritePlan) conflict() error {
	var causes []string
	differing := slices.DeleteFunc(slices.Clone(p.Conflicts), func(n git.Name) bool {
		return slices.Contains(p.missing, n) || slices.Contains(p.clashing, n)
	})
	if len(differing) > 0 {
		causes = append(causes, "conflicts with the work tree in "+git.Some(differing...)+
			" (set your edits there aside, or repeat what the space's setup wrote there)")
	}
	if len(p.missing) > 0 {
		causes = append(causes, "edits "+git.Some(p.missing...)+
			", which the work tree lacks (restore it, run the setup that makes it, or widen your sparse checkout)")
	}
	if len(p.clashing) > 0 {
		causes = append(causes, "has "+git.Some(p.clashing...)+
			", which this disk cannot keep apart from a name in another case (have the work rename one of them)")
	}
	return contracts.Errorf[contracts.Rejected]("the change %s; nothing was changed. You can also merge the patch by hand",
		strings.Join(causes, ", and "))
}

// writeWithBackup makes the planned writes, once all that they replace is in a backup.
func (t target) writeWithBackup(ctx context.Context, id string, stage stage, p *WritePlan, check bool, out *Report) error {
	writes := change.Set{Changes: p.Writes}
	if check {
		for _, w := range p.Writes {
			if err := w.After.Copy(io.Discard); err != nil {
				return contentGone(fmt.Errorf("%q: %w", w.Path, err))
			}
		}
	}
	if check || len(p.Writes) == 0 {
		out.Changed = writes.Paths()
		return nil
	}
	b, saved, err := t.beginBackup(ctx, id, stage, p)
	if err != nil {
		return contentGone(err)
	}
	w := writer{stamps: p.stamps, written: map[git.Name]bool{}}
	if err = w.write(ctx, t.Root, saved.Changes); err == nil {
		if err = b.finish(); err == nil {
			out.Changed = writes.Paths()
			return nil
		}
	}
	written := saved.Only(func(c change.File) bool { return w.written[c.Path] })
	RemovePartials(t.Root, saved)
	if _, undoErr := t.takeBack(context.WithoutCancel(ctx), b, written); undoErr != nil {
		// Files have changed, so the first error's type must not decide the exit code.
		return fmt.Errorf("%s; and the files already written could not be put back (%s); mend that, then run `delegate apply %s --undo`",
			err.Error(), undoErr.Error(), id)
	}
	return fmt.Errorf("%w; nothing was changed", err)
}

func contentGone(err error) error {
	if errors.Is(err, change.ErrContentGone) {
		return contracts.Errorf[contracts.Rejected]("cannot apply %v. A file that the patch leaves out must still be where the run left "+
			"it; nothing was changed", err)
	}
	return err
}
