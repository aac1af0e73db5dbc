// Package mirror keeps a host's copies of the client's repositories.
//
// A mirror is a checkout with no files, which owns the spaces. A store has a ref for each commit that was sent, and
// the Git LFS objects. A mirror is its own store, unless the host has a folder for shared history, as a pod does.
package mirror

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
)

const tipRefs = "refs/delegate/"

var errNoTree = contracts.Refusef("the request names no valid starting tree")

// folder is where the host's mirrors are.
func folder() (string, error) {
	state, err := journal.StateDir()
	return filepath.Join(state, "mirrors"), err
}

func check(tree *contracts.RemoteTree) error {
	if tree == nil || !plaintext.Alphanumeric(tree.Mirror, "-") || !git.IsObjectID(tree.Commit) ||
		tree.Dir != "." && !git.Name(tree.Dir).Safe() ||
		slices.ContainsFunc(tree.Shallow, func(commit string) bool { return !git.IsObjectID(commit) }) {
		return errNoTree
	}
	return nil
}

// open returns the mirror of a tree whose commit has been received.
func open(ctx context.Context, tree *contracts.RemoteTree) (git.Checkout, error) {
	store, err := openStore(ctx, tree)
	if err != nil {
		return store, err
	} else if historyDir() == "" {
		return store, useLFS(ctx, store, tree)
	}
	mirrors, err := folder()
	if err != nil {
		return git.Checkout{}, err
	}
	c, err := openIn(ctx, mirrors, tree)
	if err == nil {
		err = borrow(ctx, c, store, tree)
	}
	if err != nil {
		return c, err
	}
	return c, useLFS(ctx, c, tree)
}

// setHead fails unless the tree's commit has been received whole.
func setHead(ctx context.Context, c git.Checkout, tree *contracts.RemoteTree) error {
	_, err := c.Git(ctx, "update-ref", "--no-deref", "HEAD", tipRefs+tree.Commit)
	return err
}

// openIn finds the tree's repository in dir, or makes it.
func openIn(ctx context.Context, dir string, tree *contracts.RemoteTree) (none git.Checkout, _ error) {
	root := filepath.Join(dir, tree.Mirror)
	if !journal.Exists(root) {
		if err := create(ctx, root, tree); err != nil && !journal.Exists(root) {
			return none, contracts.Refusef("a copy of the repository cannot be made in %s (%v)", root, err)
		}
	}
	// Without this, a damaged mirror would lead to a repository above it.
	if c, ok := git.Locate(root); ok && journal.Exists(filepath.Join(root, ".git", "HEAD")) {
		return c, nil
	}
	return none, contracts.Refusef("%s is damaged; remove it, and the next run sends it again", root)
}

// create has the repository appear whole. Of two makers, one fails.
func create(ctx context.Context, root string, tree *contracts.RemoteTree) error {
	if err := disk.MakePrivate(filepath.Dir(root)); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(root), ".new-")
	if err != nil {
		return err
	}
	defer disk.RemoveAll(draft)
	if err := initialize(ctx, draft, tree); err != nil {
		return err
	}
	return disk.Rename(draft, root)
}

func initialize(ctx context.Context, root string, tree *contracts.RemoteTree, options ...string) (err error) {
	run := git.In(root).With("init", "--quiet", "--template=").With(options...)
	if len(tree.Commit) == 64 {
		_, err = run.Git(ctx, "--object-format=sha256")
	} else if _, err = run.Git(ctx, "--object-format=sha1"); err != nil {
		// A git that lacks the option has only SHA-1. In a later one the default is the user's to set.
		_, err = run.Git(ctx)
	}
	return err
}

// withLock calls do as the only one of us who writes to the repository.
func withLock(ctx context.Context, c git.Checkout, do func() error) error {
	return journal.WithLock(ctx, filepath.Join(c.CommonDir, "delegate.lock"), do)
}

// addShallow tells git of commits whose parents it lacks.
func addShallow(c git.Checkout, commits []string) error {
	if len(commits) == 0 {
		return nil
	}
	path := filepath.Join(c.GitDir, "shallow")
	old, _ := disk.ReadFile(path) // There is none at first.
	all := slices.Sorted(slices.Values(append(strings.Fields(string(old)), commits...)))
	return journal.WriteDurably(path, []byte(strings.Join(slices.Compact(all), "\n")+"\n"))
}

// borrow lets c read the store's objects, and Git LFS its files. A store never loses a tip, so nothing goes from under c.
func borrow(ctx context.Context, c, store git.Checkout, tree *contracts.RemoteTree) error {
	if _, err := store.Git(ctx, "rev-parse", "--verify", tipRefs+tree.Commit); err != nil {
		return err
	}
	return withLock(ctx, c, func() error {
		alternates := filepath.Join(c.GitDir, "objects", "info", "alternates")
		if err := journal.WriteDurably(alternates, []byte(filepath.Join(store.GitDir, "objects")+"\n")); err != nil {
			return err
		}
		if err := addShallow(c, tree.Shallow); err != nil {
			return err
		}
		_, err := c.Git(ctx, "update-ref", tipRefs+tree.Commit, tree.Commit)
		return err
	})
}
