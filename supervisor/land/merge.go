package land

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// merge returns a part as a change to the commit that c has checked out, or a *contracts.LeftOut.
func merge(ctx context.Context, c git.Checkout, p part, commit string) (change.Set, error) {
	moved, conflicts, err := gitstate.Onto(ctx, c, p.Patch, commit)
	if err != nil {
		return moved, err
	}
	leftOut := func(reason string, paths []git.Name, format string) (change.Set, error) {
		return moved, &contracts.LeftOut{Reason: reason, Paths: git.Report(paths), Detail: fmt.Sprintf(format, git.Some(paths...))}
	}
	needed, err := uncommitted(ctx, c, p, git.ParseNames(conflicts), commit)
	if err != nil {
		return moved, err
	}
	var more []git.Name
	if len(moved.Changes)+len(conflicts) == 0 {
		more, err = onlyUncommitted(ctx, c, p, commit)
	} else {
		more, err = renamedUntracked(ctx, p.Patch, moved)
	}
	if err != nil {
		return moved, err
	}
	if needed = append(needed, more...); len(needed) > 0 {
		return leftOut(contracts.LandUncommitted, needed,
			"it builds on what you had not committed in %s; commit that first, or bring the work over with `delegate apply`")
	}
	if len(conflicts) > 0 {
		return leftOut(contracts.LandConflict, git.ParseNames(conflicts), "it conflicts with the branch in %s")
	}
	submodules, err := gitstate.Submodules(ctx, c)
	if err != nil {
		return moved, err
	}
	inner := moved.Only(func(f change.File) bool {
		return slices.ContainsFunc(slices.Collect(f.Path.Parents()), func(parent git.Name) bool { return submodules[parent] != "" })
	})
	if len(inner.Changes) > 0 {
		return leftOut(contracts.LandRefused, inner.Names(),
			"it changes %s, in a submodule; bring it over with `delegate apply`, and commit there")
	}
	if lost := moved.Only(isLost); len(lost.Changes) > 0 {
		return leftOut(contracts.LandRefused, lost.Names(), "its patch leaves out %s, which is no longer where the run left it")
	}
	if marked := moved.Only(change.File.AddsMarkers); len(marked.Changes) > 0 {
		return leftOut(contracts.LandMarkers, marked.Names(), "it adds conflict markers to %s")
	}
	if clashes, err := clashesOf(ctx, c, moved); err != nil {
		return moved, err
	} else if len(clashes) > 0 {
		return leftOut(contracts.LandRefused, clashes, "this disk cannot keep %s apart, for they differ only in case; have the work rename one")
	}
	if err := moved.CheckPaths(); err != nil {
		return moved, err
	} else if err := change.NewTree(c.Root).CheckNames(moved.Changes); err != nil {
		return moved, &contracts.LeftOut{Reason: contracts.LandRefused, Detail: err.Error()}
	}
	return moved, nil
}

// clashesOf names the files that set writes in c, and those whose place they would take on its disk.
func clashesOf(ctx context.Context, c git.Checkout, set change.Set) ([]git.Name, error) {
	left := set.Only(func(f change.File) bool { return f.After.Exists() })
	if !git.FoldsCase(c.Root) || len(left.Changes) == 0 {
		return nil, nil
	}
	out, err := c.Git(ctx, "ls-files", "-z")
	kept := slices.DeleteFunc(git.SplitNames(out), func(name git.Name) bool {
		_, changed := set.Find(name)
		return changed
	})
	return git.Clashes(left.Names(), append(kept, left.Names()...)), err
}

func isLost(f change.File) bool { return !f.After.Kept() && f.After.Copy(io.Discard) != nil }

// uncommitted picks the conflicts that come not from the branch, but from what the user had not committed when the work began.
func uncommitted(ctx context.Context, c git.Checkout, p part, conflicts []git.Name, commit string) ([]git.Name, error) {
	if len(conflicts) == 0 {
		return nil, nil
	}
	base, err := c.Commit(ctx, cmp.Or(p.Patch.Upstream, p.Base, commit))
	if err != nil || base == "" {
		return nil, err
	}
	committed, err := gitstate.Committed(ctx, c, conflicts, base, commit)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(conflicts), func(path git.Name) bool {
		f, _ := p.Patch.Find(path)
		_, clean, _ := change.Merge(ctx, f.Before, committed[0][path], f.After)
		// Once the user has committed their part, it is a conflict like any other.
		return clean || change.Absorbs(ctx, committed[1][path], committed[0][path], f.Before)
	}), nil
}

// renamedUntracked names the files that the branch lacks, and that the work would bring in under another name.
func renamedUntracked(ctx context.Context, patch, moved change.Set) (paths []git.Name, err error) {
	lacked := patch.Only(func(f change.File) bool {
		_, committed := moved.Find(f.Path)
		return !f.After.Exists() && f.Before.Size > 0 && !committed
	})
	if len(lacked.Changes) == 0 {
		return nil, nil
	}
	files, err := patch.Files(ctx)
	for _, file := range files {
		names := git.ParseNames([]string{file.From, file.Path})
		_, fromLacked := lacked.Find(names[0])
		if _, comes := moved.Find(names[1]); fromLacked && comes {
			paths = append(paths, names[0])
		}
	}
	return paths, err
}

// onlyUncommitted returns the files of a piece that changes nothing on commit, unless that is because the branch has gained the work.
func onlyUncommitted(ctx context.Context, c git.Checkout, p part, commit string) ([]git.Name, error) {
	if p.Base == "" {
		return nil, nil
	}
	base, err := c.Commit(ctx, cmp.Or(p.Patch.Upstream, p.Base))
	if err != nil || base == "" {
		return nil, err
	}
	paths := p.Patch.Only(func(f change.File) bool { return !f.Undone() }).Names()
	committed, err := gitstate.Committed(ctx, c, paths, base, commit)
	if err != nil || slices.ContainsFunc(paths, func(path git.Name) bool { return !committed[0][path].Same(committed[1][path]) }) {
		return nil, err
	}
	return paths, nil
}

// onlyEndings reports whether set, which c has staged, has left nothing to commit, since git converts its line endings back.
func onlyEndings(ctx context.Context, c git.Checkout, set change.Set) bool {
	if slices.ContainsFunc(set.Changes, func(f change.File) bool { return !change.SameLines(f.Before, f.After) }) {
		return false
	}
	_, differs := c.Git(ctx, "diff-index", "--cached", "--quiet", "HEAD", "--")
	return differs == nil
}

// newlyIgnored names the new files of a set, which c has, that `git add` would pass over. They may hold secrets.
func newlyIgnored(ctx context.Context, c git.Checkout, set change.Set) (ignored []git.Name) {
	var added strings.Builder
	for _, f := range set.Changes {
		if !f.Before.Exists() {
			added.WriteString("./" + string(f.Path) + "\x00") // A leading colon would be magic.
		}
	}
	if added.Len() == 0 {
		return nil
	}
	out, _ := git.In(c.Root).Feed(ctx, added.String(), "check-ignore", "--no-index", "-z", "--stdin") // It fails if there are none.
	for _, name := range git.SplitNames(out) {
		ignored = append(ignored, name[len("./"):])
	}
	return ignored
}
