package gitstate

import (
	"cmp"
	"context"
	"slices"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// followRenames restates the work so that a file which one side has renamed, and the other has edited, merges under its new name.
func followRenames(ctx context.Context, c git.Checkout, set change.Set, conflicts []git.Name, commit string) (change.Set, bool, error) {
	var edited, deleted []git.Name
	for _, path := range conflicts {
		if f, _ := set.Find(path); f.Before.Exists() && f.After.Exists() {
			edited = append(edited, path)
		} else if f.Before.Exists() {
			deleted = append(deleted, path)
		}
	}
	byBranch, err := renamedOnBranch(ctx, c, edited, commit)
	if err != nil {
		return set, false, err
	}
	byWork, err := renamedByWork(ctx, c, set, deleted, commit)
	if err != nil || len(byBranch)+len(byWork) == 0 {
		return set, false, err
	}
	restated := set
	restated.Changes = slices.Clone(set.Changes)
	for i, f := range restated.Changes {
		if _, taken := set.Find(byBranch[f.Path]); byBranch[f.Path] != "" && !taken {
			restated.Changes[i].Path = byBranch[f.Path]
		} else if merged, ok := byWork[f.Path]; ok {
			restated.Changes[i] = merged
		}
	}
	slices.SortFunc(restated.Changes, func(a, b change.File) int { return cmp.Compare(a.Path, b.Path) })
	return restated, true, nil
}

// renamedOnBranch returns the names that commit has for those of the paths that it lacks.
func renamedOnBranch(ctx context.Context, c git.Checkout, paths []git.Name, commit string) (map[git.Name]git.Name, error) {
	const most = 50 // Each costs a walk of the history.
	renamed := map[git.Name]git.Name{}
	committed, err := Committed(ctx, c, paths, commit)
	if err != nil {
		return nil, err
	}
	paths = slices.DeleteFunc(slices.Clone(paths), func(path git.Name) bool { return committed[0][path].Exists() })
	for _, path := range paths[:min(len(paths), most)] {
		removal, err := c.Git(ctx, "--literal-pathspecs", "rev-list", "--max-count=1", commit, "--", string(path))
		if err != nil || removal == "" {
			continue
		}
		out, _ := c.Git(ctx, "diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status", removal+"^", commit, "--")
		for fields := git.SplitNames(out); len(fields) > 2; fields = fields[3:] {
			if fields[1] == path {
				renamed[path] = fields[2]
			}
		}
	}
	return renamed, ctx.Err()
}

// renamedByWork returns the two halves of each rename of one of the paths, with commit's edits to the file, if those merge cleanly.
func renamedByWork(ctx context.Context, c git.Checkout, set change.Set, paths []git.Name, commit string) (map[git.Name]change.File, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	files, err := set.Files(ctx)
	if err != nil {
		return nil, err
	}
	committed, err := Committed(ctx, c, paths, commit)
	if err != nil {
		return nil, err
	}
	halves := map[git.Name]change.File{}
	for _, file := range files {
		names := git.ParseNames([]string{file.From, file.Path})
		old, _ := set.Find(names[0])
		renamed, _ := set.Find(names[1])
		if now := committed[0][old.Path]; now.Exists() && renamed.After.Exists() {
			if merged, clean, _ := change.Merge(ctx, old.Before, now, renamed.After); clean {
				old.Before, renamed.After = now, merged
				halves[old.Path], halves[renamed.Path] = old, renamed
			}
		}
	}
	return halves, ctx.Err()
}
