package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"delegate/journal"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/apply"
)

// Fill gives a fresh worktree the uncommitted work of start, and the submodules that are checked out in from:
// as store has them, or with no store at the commits that the worktree names. It says what could not be copied.
func Fill(ctx context.Context, from, made git.Checkout, start gitstate.Start, store string) (warnings []string, err error) {
	if err := restore(ctx, made, start); err != nil {
		return nil, err
	}
	unfilled, err := fillSubmodules(ctx, from, made, store, from.CommonDir)
	return slices.Concat(start.Set.Gaps, unfilled), err
}

// pinWorkTree keeps git in the space. Under extensions.worktreeConfig a shared
// core.worktree holds in every worktree, and would turn git on the user's files.
// Without that extension git reads neither it nor this file.
func pinWorkTree(c git.Checkout) error {
	file := filepath.Join(c.GitDir, "config.worktree")
	inherited, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(file, append(inherited, "\n[core]\n\tbare = false\n\tworktree = "+git.ConfigValue(c.Root)+"\n"...), 0o666)
}

// copyKeys unlocks git-crypt, which looks in each worktree's own git folder. A link
// would let `git-crypt lock` in the space delete the user's keys.
func copyKeys(from git.Checkout, gitDir string) error {
	for _, source := range []string{from.GitDir, from.CommonDir} {
		if keys := filepath.Join(source, "git-crypt", "keys"); journal.Exists(keys) {
			if err := os.Mkdir(filepath.Join(gitDir, "git-crypt"), 0o700); err != nil {
				return err
			}
			return os.CopyFS(filepath.Join(gitDir, "git-crypt", "keys"), os.DirFS(keys))
		}
	}
	return nil
}

// restore puts the user's uncommitted work into a fresh checkout. What they have
// staged against an ignore rule gets `git add --intent-to-add`, or git would see no edit to it.
func restore(ctx context.Context, c git.Checkout, start gitstate.Start) error {
	if err := apply.Overwrite(ctx, c.Root, start.Set); err != nil || !start.Staged {
		return err
	}
	ignored, err := gitstate.Ignored(ctx, c, nil)
	if err != nil {
		return err
	}
	var names []string
	for _, ch := range start.Set.Changes {
		if ch.After.Exists() && ch.After.Kept() && slices.ContainsFunc(ignored, ch.Path.Under) {
			names = append(names, string(ch.Path))
		}
	}
	return intendToAdd(ctx, c, names)
}

func intendToAdd(ctx context.Context, c git.Checkout, names []string) error {
	add := git.In(c.Root).With("--literal-pathspecs", "add", "--intent-to-add", "--force", "--")
	perCommand := 200
	for perCommand > 1 && slices.ContainsFunc(slices.Collect(slices.Chunk(names, perCommand)), tooLong) {
		perCommand /= 2
	}
	return add.Steps(ctx, slices.Collect(slices.Chunk(names, perCommand))...)
}

func tooLong(names []string) bool { return !git.FitsCommand(names) }
