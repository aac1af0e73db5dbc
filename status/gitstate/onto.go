package gitstate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"
)

// aside ends the name of a file or folder of the work's whose place the commit has taken.
const aside = "~work"

// Onto returns the same work as a change to the files of commit, merged three ways, and names the paths that conflict.
// There, lines have conflict markers, and what is not text is as the work left it. Where the commit has a folder for
// the work's file, or the reverse, the work's is set beside it. Renames are followed, and what the commit holds already drops out.
func Onto(ctx context.Context, c git.Checkout, set change.Set, commit string) (moved change.Set, conflicts []string, err error) {
	set = set.Only(func(f change.File) bool { return !f.Undone() })
	moved, conflicting, err := mergeOnto(ctx, c, set, commit)
	if err != nil || len(conflicting) == 0 {
		return moved, nil, err
	}
	set, renamed, err := followRenames(ctx, c, set, conflicting, commit)
	if renamed {
		moved, conflicting, err = mergeOnto(ctx, c, set, commit)
	}
	return moved, append(conflicts, git.Report(conflicting)...), err
}

func mergeOnto(ctx context.Context, c git.Checkout, set change.Set, commit string) (moved change.Set, conflicting []git.Name, err error) {
	listed, err := listNear(ctx, c, commit, set.Names())
	if err != nil {
		return moved, nil, err
	}
	committed, err := fetchListed(ctx, c, listed, set.Names())
	if err != nil {
		return moved, nil, err
	}
	moved = set
	moved.Changes, moved.Origin = nil, change.Origin{}
	for _, f := range set.Changes {
		now := committed[f.Path]
		if now.Exists() && now.Sum == "" {
			return moved, nil, fmt.Errorf("git cannot read %s of %.10s; try `git fsck`", git.Quoted(f.Path), commit)
		}
		after, clean, err := change.MergeMarked(ctx, f.Before, now, f.After)
		if err != nil {
			return moved, nil, fmt.Errorf("%s: %w", git.Quoted(f.Path), err)
		}
		if !clean && f.Derived {
			continue
		}
		if !clean {
			conflicting = append(conflicting, f.Path)
		}
		if !after.Same(now) {
			moved.Changes = append(moved.Changes, change.File{Path: f.Path, Before: now, After: after, Derived: f.Derived})
		}
	}
	return moved, append(conflicting, setAside(moved, listed)...), nil
}

// listNear lists at least those of a commit's files that are at the paths, above them or below them.
// As a rule it need read only their folders.
func listNear(ctx context.Context, c git.Checkout, commit string, paths []git.Name) ([]tracked, error) {
	const folder = change.Mode(0o40000)
	isFolder := map[git.Name]bool{}
	for _, path := range paths {
		isFolder[path] = false
		for parent := range path.Parents() {
			isFolder[parent] = true
		}
	}
	args := []string{"--literal-pathspecs", "ls-tree", "-t", "-z", commit, "--"}
	for name := range isFolder {
		args = append(args, string(name))
	}
	if git.FitsCommand(args) {
		out, err := c.Git(ctx, args...)
		if err != nil {
			return nil, err
		}
		listed, err := gitindex.ParseTree(out)
		swapped := slices.ContainsFunc(listed, func(t tracked) bool {
			want, named := isFolder[t.Path]
			return named && want != (t.Mode == folder)
		})
		if !swapped {
			return slices.DeleteFunc(listed, func(t tracked) bool { return t.Mode == folder }), err
		}
	}
	return listCommit(ctx, git.In(c.Root), commit, "")
}

// setAside renames, in place, the new files that the commit's files stand in the way of, and returns their old names.
func setAside(set change.Set, listed []tracked) (blocked []git.Name) {
	files, folders := map[git.Name]bool{}, map[git.Name]bool{}
	if !slices.ContainsFunc(set.Changes, func(f change.File) bool { return !f.Before.Exists() }) {
		return nil
	}
	for _, file := range listed {
		if f, changed := set.Find(file.Path); changed && !f.After.Exists() {
			continue
		}
		files[file.Path] = file.Mode != change.Gitlink
		folders[file.Path] = file.Mode == change.Gitlink
		for parent := range file.Path.Parents() {
			folders[parent] = true
		}
	}
	for i, f := range set.Changes {
		for name := range (f.Path + "/").Parents() {
			if f.Before.Exists() || name == f.Path && !folders[name] || name != f.Path && !files[name] {
				continue
			}
			free := name + aside
			for files[free] || folders[free] {
				free += aside
			}
			blocked = append(blocked, f.Path)
			set.Changes[i].Path = free + f.Path[len(name):]
			break
		}
	}
	slices.SortFunc(set.Changes, func(a, b change.File) int { return cmp.Compare(a.Path, b.Path) })
	return blocked
}
