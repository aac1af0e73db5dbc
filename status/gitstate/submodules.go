package gitstate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// Submodules maps the path of each submodule in the index to its commit. It starts
// no process in a checkout that has no .gitmodules.
func Submodules(ctx context.Context, c git.Checkout) (map[git.Name]string, error) {
	commits := map[git.Name]string{}
	if !journal.Exists(filepath.Join(c.Root, ".gitmodules")) {
		return commits, nil
	}
	out, _, err := git.Output(ctx, c.Cmd(ctx, false, "ls-files", "-z", "-v", "--stage"))
	if err != nil {
		return nil, err
	}
	index, err := parseIndex(out)
	for _, file := range index {
		if file.mode == change.Gitlink {
			commits[file.path] = file.id
		}
	}
	return commits, err
}

// SubmoduleStore returns where a starting tree keeps that of its submodule.
func SubmoduleStore(store string, path git.Name) string {
	return filepath.Join(store, "submodules", git.Sum(string(path)))
}

// CaptureWithSubmodules is Capture that also stores the starting tree of each
// submodule that is checked out, at any depth. The Gaps that it returns cover those too.
func CaptureWithSubmodules(ctx context.Context, dir, commit, store string, exclude []string) (Start, error) {
	c, err := locateOrRefuse(dir)
	if err != nil {
		return Start{}, err
	}
	return captureDeep(ctx, c, "", commit, store, exclude)
}

func captureDeep(ctx context.Context, c git.Checkout, common git.Name, commit, store string, exclude []string) (Start, error) {
	start, err := capture(ctx, c, common, commit, store, exclude)
	if err != nil {
		return start, err
	}
	commits, err := Submodules(ctx, c)
	if err != nil {
		return start, err
	}
	for _, path := range slices.Sorted(maps.Keys(commits)) {
		inner, ok := c.Inner(path)
		if !ok {
			continue
		}
		sub, err := captureDeep(ctx, inner, cmp.Or(common, git.Name(c.CommonDir)), "", SubmoduleStore(store, path), exclude)
		if err != nil {
			sub.Set.Gaps = append(sub.Set.Gaps, err.Error())
		}
		for _, gap := range sub.Set.Gaps {
			start.Set.Gaps = append(start.Set.Gaps, fmt.Sprintf("in the submodule %s, %s", git.Quoted(path), gap))
		}
	}
	return start, ctx.Err()
}
