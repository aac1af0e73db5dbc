package apply

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// Undo takes back an apply of id that was killed half-way in the checkout that
// holds dir. With none, it does nothing and Interrupted is false. set is that work, if it is still known.
func Undo(ctx context.Context, id string, set change.Set, dir string) (out Report, err error) {
	err = withTarget(ctx, id, set, dir, func(t target) error {
		t.claimOldPending(id, set)
		done, err := t.undo(ctx, id, false, &out)
		out.Changed, out.Kept = git.Report(done.restored), git.Report(done.left)
		return err
	})
	return out, err
}

// undone is what came of taking back unfinished writes.
type undone struct {
	stage          stage
	restored, left []git.Name
	// reworked holds those of left that are known to have been written before the user changed them.
	reworked []git.Name
}

// undo takes back what a killed command for id wrote. It can itself be killed and repeated.
func (t target) undo(ctx context.Context, id string, check bool, out *Report) (done undone, err error) {
	t.adoptBackups(ctx, id)
	for _, b := range t.backups(id) {
		if !b.unfinished() {
			continue
		}
		set, err := change.Load(b.folder)
		if errors.Is(err, change.ErrUnmeasured) {
			_ = b.remove() // It was killed before its first write.
			continue
		}
		out.Interrupted = true
		if err != nil || check {
			return done, err
		}
		note, err := b.note()
		if err := cmp.Or(err, t.reaches(set)); err != nil {
			return done, err
		}
		RemovePartials(t.Root, set)
		for _, r := range t.all {
			part, err := r.uncommitted(ctx, note.headOf(r), set.In(r.prefix))
			if err != nil {
				return done, err
			}
			set = set.With(r.prefix, part)
		}
		return t.takeBack(ctx, b, set)
	}
	return done, nil
}

// uncommitted leaves out the writes that the user has committed since HEAD was at then.
func (r repo) uncommitted(ctx context.Context, then string, set change.Set) (change.Set, error) {
	head := r.head(ctx)
	if head == "" || head == then {
		return set, nil
	}
	commits := []string{head}
	if then != "" {
		commits = append(commits, then)
	}
	committed, err := gitstate.Committed(ctx, r.Checkout, set.Names(), commits...)
	if err != nil {
		return set, ctx.Err() // The old commit may be gone, and git has a copy of whatever this undoes.
	}
	return set.Only(func(c change.File) bool {
		is := committed[0][c.Path]
		return !is.Same(c.After) || len(committed) == 1 && !is.Exists() || len(committed) == 2 && is.Same(committed[1][c.Path])
	}), nil
}

// takeBack restores the files that still hold what set wrote. Where the user has
// saved another version, that stays, and so does the backup of the old one.
func (t target) takeBack(ctx context.Context, b backup, set change.Set) (done undone, err error) {
	done.stage = b.stage
	tree := set.Tree(ctx, t.Root)
	var last git.Name
	ours := set.Only(func(c change.File) bool {
		now, err := tree.Read(ctx, c.Path)
		if err != nil || !now.Same(c.After) && !now.Same(c.Before) {
			done.left = append(done.left, c.Path)
			return false
		}
		if now.Same(c.After) && c.After.Exists() && (last == "" || writtenBefore(t.Root, last, c.Path)) {
			last = c.Path
		}
		return now.Same(c.After)
	})
	p, err := PlanReversal(ctx, t.Root, ours)
	if err != nil {
		return done, err
	}
	done.left = append(done.left, p.Conflicts...)
	if err := p.Write(ctx); err != nil {
		return done, err
	}
	done.restored = change.Set{Changes: p.Writes}.Names()
	if len(done.left) == 0 {
		return done, b.remove()
	}
	left := set.Only(func(c change.File) bool { return slices.Contains(done.left, c.Path) })
	for _, c := range left.Changes {
		if b.stage == applying && c.After.Exists() && last != "" && writtenBefore(t.Root, c.Path, last) {
			done.reworked = append(done.reworked, c.Path)
		}
	}
	if err := left.Save(b.folder); err != nil {
		return done, err
	}
	return done, b.finish()
}

// RemovePartials removes the half-written file and the empty folders that a kill may have left.
func RemovePartials(dir string, set change.Set) {
	for _, prefix := range changed(set) {
		_ = Within(prefix.From(dir), func(root *os.Root) error {
			for _, c := range set.In(prefix).Changes {
				if folder, err := openParent(root, c.Path, false); err == nil {
					_ = folder.Remove(partialName)
					_ = folder.Remove(formerName)
					folder.Close()
					if !c.Before.Exists() {
						removeEmptyParents(root, c.Path)
					}
				}
			}
			return nil
		})
	}
}

// AppliedTo returns the checkout to which id was last applied, or "" if it has no backup.
func AppliedTo(id string) (string, error) {
	all := findBackups("*", id)
	if len(all) == 0 {
		return "", nil
	}
	note, err := all[max(0, slices.IndexFunc(all, func(b backup) bool { return b.stage != reverted }))].note()
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	}
	return string(note.Checkout), err
}

// conflictSuffix ends the name under which a forced revert leaves the user's later version of a file.
const conflictSuffix = ".before-revert"

// Revert merges the last apply of id back out of the checkout that holds dir, as
// Apply merges work in. With force, a file that conflicts gets its old version,
// and its present one is put beside it. found is false when there is nothing to revert.
func Revert(ctx context.Context, id, dir string, check, force bool) (out Report, found bool, err error) {
	err = withTarget(ctx, id, change.Set{}, dir, func(t target) error {
		done, err := t.undo(ctx, id, check, &out)
		found = out.Interrupted
		if err != nil {
			return err
		}
		// A killed apply is reverted once it is undone, but for the files that the user has changed since.
		restored := git.Report(done.restored)
		all := slices.DeleteFunc(t.backups(id), func(b backup) bool { return b.stage != applied && b.stage != applying })
		if len(all) == 0 || done.stage == applying && len(done.left) == 0 {
			out.Changed = restored
			return nil
		}
		found = true
		// A backup with nothing to write is kept: the work may only be stashed, or on another branch.
		for len(all) > 0 && len(out.Changed) == 0 {
			if err := t.revert(ctx, all[0], check, force, &out); err != nil {
				return err
			}
			all = all[1:]
		}
		if done.stage == applying {
			out.Changed = slices.Sorted(slices.Values(slices.Concat(out.Changed, restored)))
		}
		if len(all) > 0 {
			out.Warnings = append(out.Warnings, "it was applied more than once; `delegate apply "+id+
				" --revert` again takes back the time before")
		}
		return nil
	})
	return out, found, err
}

func (t target) revert(ctx context.Context, b backup, check, force bool, out *Report) error {
	note, err := b.note()
	if err != nil {
		return err
	}
	for _, r := range t.all {
		if !force && !r.has(ctx, note.headOf(r)) {
			return contracts.Refusef("%s lacks the commit on which %s was applied, so it may be another repository; "+
				"name the right one with --cwd, or add --force", r.Root, b.id)
		}
	}
	set, err := change.Load(b.folder)
	if err != nil {
		return err
	}
	set = set.Reversed()
	none := func(repo) history { return history{} }
	p, err := t.plan(ctx, set, none, out)
	if len(out.Conflicts) > 0 && force {
		if set, err = t.forceConflicts(ctx, set, p.Conflicts, out); err == nil {
			p, err = t.plan(ctx, set, none, out)
		}
	}
	if len(out.Conflicts) > 0 && force {
		return contracts.Errorf[contracts.Rejected]("something stands in the way of %s; move it aside. Nothing was changed",
			plaintext.Some(out.Conflicts))
	} else if len(out.Conflicts) > 0 {
		return contracts.Errorf[contracts.Rejected]("%s changed since, on what the apply wrote, so nothing was changed; "+
			"`delegate apply %s --revert --force` restores the old version, and puts yours beside it as NAME%s",
			plaintext.Some(out.Conflicts), b.id, conflictSuffix)
	} else if err != nil {
		return err
	}
	if err := t.writeWithBackup(ctx, b.id, reverting, p, check, out); err != nil || check || len(p.Writes) == 0 {
		return err
	}
	given := map[string]bool{}
	for _, key := range note.Receipts {
		given[key] = true
	}
	for _, r := range t.all {
		remaining := slices.DeleteFunc(readReceipts(r.Root), func(each receipt) bool { return given[each.Change] })
		err = errors.Join(err, r.writeReceipts(remaining))
	}
	if err := errors.Join(err, b.moveTo(reverted)); err != nil {
		out.Warnings = append(out.Warnings, "the revert could not be noted: "+err.Error())
	}
	return nil
}

// forceConflicts makes set replace the files that conflict, and keep a copy of each.
func (t target) forceConflicts(ctx context.Context, set change.Set, conflicts []git.Name, out *Report) (change.Set, error) {
	tree := set.Tree(ctx, t.Root)
	for i, c := range set.Changes {
		if !slices.Contains(conflicts, c.Path) {
			continue
		}
		now, err := tree.Read(ctx, c.Path)
		if err != nil {
			return set, err
		}
		set.Changes[i].Before = now
		if now.Exists() {
			name := c.Path + conflictSuffix
			for journal.Exists(t.Root + "/" + string(name)) {
				name += "~"
			}
			set.Changes = append(set.Changes, change.File{Path: name, After: now})
			out.Warnings = append(out.Warnings, "your version of "+git.Some(c.Path)+" goes to "+git.Some(name))
		}
	}
	return change.Compose(ctx, set)
}
