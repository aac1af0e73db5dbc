package tree

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"delegate/contracts"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
)

// AddSubmodules gives t, at any depth, the submodules that a space here would have: as the store of its
// uncommitted work has them, or with no store at the commits that t names. It says which cannot travel.
func AddSubmodules(ctx context.Context, c git.Checkout, t *contracts.RemoteTree, store string) (warnings []string, err error) {
	paths, err := gitstate.Submodules(ctx, c)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	pinned, err := gitlinks(ctx, c, t.Commit)
	if err != nil {
		return nil, err
	}
	maps.Copy(paths, pinned)
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		commit, innerStore := pinned[path], ""
		inner, there := c.Inner(path)
		if store != "" {
			innerStore = gitstate.SubmoduleStore(store, path)
			start, _ := gitstate.LoadStart(innerStore) // It was not checked out then, or could not be read.
			commit = start.Commit
		}
		if !there && (store == "" || commit == "") || store == "" && commit == "" {
			continue
		}
		if why := obstacle(ctx, inner, path, commit); why != "" {
			warnings = append(warnings, fmt.Sprintf("the submodule %s stays empty on the host, for %s", git.Quoted(path), why))
			continue
		}
		sub, err := Describe(ctx, inner, commit, false)
		if err != nil {
			return nil, err
		}
		sub.Path = string(path)
		deeper, err := AddSubmodules(ctx, inner, &sub, innerStore)
		if err != nil {
			return nil, err
		}
		t.Submodules, warnings = append(t.Submodules, sub), append(warnings, git.SaidOf(path, deeper)...)
	}
	return warnings, ctx.Err()
}

func obstacle(ctx context.Context, c git.Checkout, path git.Name, commit string) string {
	switch {
	case c.Root == "":
		return "it is no longer checked out"
	case commit == "":
		return "it could not be read when the work began"
	case !utf8.ValidString(string(path)):
		return "its path is not UTF-8"
	}
	if found, _ := c.Commit(ctx, commit); found == "" {
		return fmt.Sprintf("your copy lacks the commit %.12s; run `git fetch` in it", commit)
	}
	return ""
}

// gitlinks maps the path of each submodule in a commit to its own.
func gitlinks(ctx context.Context, c git.Checkout, commit string) (map[git.Name]string, error) {
	// -d leaves out the files.
	out, err := c.Git(ctx, "ls-tree", "-r", "-d", "-z", commit)
	links := map[git.Name]string{}
	for entry := range strings.SplitSeq(out, "\x00") {
		if rest, ok := strings.CutPrefix(entry, "160000 commit "); ok {
			id, path, _ := strings.Cut(rest, "\t")
			links[git.Name(path)] = id
		}
	}
	return links, err
}
