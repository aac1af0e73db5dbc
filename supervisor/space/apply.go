package space

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate"
)

// Outcome says what an apply or an undo did, or under check would do.
type Outcome struct {
	// Changed is empty when the tree holds the change already, or on a conflict.
	Changed   []string `json:"changed"`
	Conflicts []string `json:"conflicts"`
	// Kept names the files that got an earlier apply, and keep the user's changes to it.
	Kept []string `json:"kept"`
	// Interrupted is true when an earlier apply had been killed half-way. Except
	// under check, its writes were taken back first.
	Interrupted bool `json:"interrupted"`
}

// Apply merges set, three ways, into the work tree of the checkout that holds
// dir. It leaves the index alone, and with check everything. It is all or
// nothing, also when ctx ends: a conflict fills Outcome.Conflicts, and like an
// omitted file whose source is gone gives a *contracts.Error with ExitNegative.
// After a kill, the same call finishes the job and Undo takes it back.
func Apply(ctx context.Context, set gitstate.ChangeSet, dir string, check bool) (Outcome, error) {
	out := Outcome{Changed: []string{}, Conflicts: []string{}}
	err := withTarget(ctx, dir, func(t target) error {
		if out.Interrupted = exists(gitstate.StoreFile(t.pending())); out.Interrupted && !check {
			if _, err := t.undo(ctx, &out); err != nil {
				return err
			}
		}
		return t.apply(ctx, set, check, &out)
	})
	return out, err
}

// Undo takes back an apply that was killed half-way in the checkout that holds
// dir. With none, it does nothing and Interrupted is false.
func Undo(ctx context.Context, dir string) (Outcome, error) {
	out := Outcome{Changed: []string{}, Conflicts: []string{}}
	err := withTarget(ctx, dir, func(t target) error {
		if out.Interrupted = exists(gitstate.StoreFile(t.pending())); !out.Interrupted {
			return nil
		}
		undone, err := t.undo(ctx, &out)
		out.Changed = gitstate.ChangeSet{Changes: undone}.Paths()
		return err
	})
	return out, err
}

// target is a checkout whose lock is held, with the folder of its applies.
type target struct {
	gitstate.Checkout
	state string
}

// pending is the store of the writes under way, with all that they replace. It
// is durable before the first write, and removed after the last.
func (t target) pending() string { return filepath.Join(t.state, "pending") }

func withTarget(ctx context.Context, dir string, use func(target) error) error {
	c, ok := gitstate.Locate(dir)
	if !ok {
		return contracts.Refusef("%q is not in a git repository; name the checkout that is to get the change with --cwd", dir)
	}
	state, err := stateDir()
	if err != nil {
		return err
	}
	t := target{c, filepath.Join(state, "applies", gitstate.Sum(c.Root)[:16])}
	held, err := lock(ctx, filepath.Join(t.state, "lock"))
	if err != nil {
		return err
	}
	defer held.Close()
	return use(t)
}

func (t target) apply(ctx context.Context, set gitstate.ChangeSet, check bool, out *Outcome) error {
	for _, c := range set.Changes {
		// A git folder need not be named .git.
		if path := gitstate.Name(t.Root) + "/" + c.Path; path.Under(gitstate.Name(t.GitDir)) && !gitstate.Name(t.Root).Under(gitstate.Name(t.GitDir)) {
			return contracts.Errorf(contracts.ExitNegative, "the change writes to %q, inside the git folder; nothing was changed", c.Path)
		}
	}
	receipts := t.readReceipts()
	p, err := planWrites(ctx, t.Root, set, t.history(receipts))
	if err != nil {
		return contentGone(err)
	}
	if out.Conflicts = gitstate.Report(p.conflicts); len(out.Conflicts) > 0 {
		return p.conflict()
	}
	writes := gitstate.ChangeSet{Changes: p.writes}
	out.Kept = gitstate.Report(p.kept)
	if check {
		for _, w := range p.writes {
			if err := w.After.Copy(io.Discard); err != nil {
				return contentGone(fmt.Errorf("%q: %w", w.Path, err))
			}
		}
		out.Changed = writes.Paths()
		return nil
	}
	if len(p.writes) > 0 {
		if err := t.write(ctx, writes, p); err != nil {
			return err
		}
	}
	out.Changed = writes.Paths()
	// Without its receipts an apply is still whole; only a repeat is less sure.
	_ = t.writeReceipts(receipts, p.receipts)
	return os.RemoveAll(t.pending())
}

// conflict is the error for a plan with conflicts, with the remedy for each kind.
func (p *writePlan) conflict() error {
	var causes []string
	if differing := slices.DeleteFunc(slices.Clone(p.conflicts), func(n gitstate.Name) bool { return slices.Contains(p.missing, n) }); len(differing) > 0 {
		causes = append(causes, "conflicts with the work tree in "+some(gitstate.Report(differing))+
			" (set your edits there aside, or repeat what the space's setup wrote there)")
	}
	if len(p.missing) > 0 {
		causes = append(causes, "edits "+some(gitstate.Report(p.missing))+
			", which the work tree lacks (restore it, run the setup that makes it, or widen your sparse checkout)")
	}
	return contracts.Errorf(contracts.ExitNegative, "the change %s; nothing was changed. You can also merge the patch by hand", strings.Join(causes, ", and "))
}

func (t target) write(ctx context.Context, writes gitstate.ChangeSet, p *writePlan) error {
	if err := writes.SaveWhole(t.pending()); err != nil {
		return errors.Join(contentGone(err), os.RemoveAll(t.pending()))
	}
	saved, err := gitstate.Load(t.pending())
	if err == nil {
		err = writer{p.stamps}.write(ctx, t.Root, saved.Changes)
	}
	if err == nil {
		return nil
	}
	if _, undoErr := t.undo(context.WithoutCancel(ctx), &Outcome{}); undoErr != nil {
		return fmt.Errorf("%w; and the files already written could not be put back: %w", err, undoErr)
	}
	return fmt.Errorf("%w; nothing was changed", err)
}

func contentGone(err error) error {
	if errors.Is(err, gitstate.ErrContentGone) {
		return contracts.Errorf(contracts.ExitNegative, "cannot apply %v. A file that the patch leaves out must still be where the run left it; nothing was changed", err)
	}
	return err
}

// undo merges the pending writes back out, so it keeps what the user has done
// since, and can itself be killed and repeated.
func (t target) undo(ctx context.Context, out *Outcome) ([]gitstate.Change, error) {
	set, err := gitstate.Load(t.pending())
	if err != nil {
		return nil, err
	}
	err = within(t.Root, func(root *os.Root) error {
		for i, c := range set.Changes {
			set.Changes[i].Before, set.Changes[i].After = c.After, c.Before
			if folder, err := openParent(root, c.Path, false); err == nil {
				_ = folder.Remove(partialName)
				folder.Close()
				if !c.Before.Exists() {
					removeEmptyParents(root, c.Path)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	p, err := planWrites(ctx, t.Root, set, history{})
	if err != nil {
		return nil, err
	}
	if out.Conflicts = gitstate.Report(p.conflicts); len(out.Conflicts) > 0 {
		return nil, contracts.Errorf(contracts.ExitNegative, "an interrupted apply cannot be taken back, because %s changed since; set those edits aside, or keep the tree as it is by removing %s", some(out.Conflicts), t.pending())
	}
	if err := (writer{p.stamps}).write(ctx, t.Root, p.writes); err != nil {
		return nil, err
	}
	return p.writes, os.RemoveAll(t.pending())
}
