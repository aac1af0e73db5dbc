package serve

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/wire"
)

// A mirror is a host's copy of one repository: a checkout with no files, which
// has a ref for each commit that was sent and owns the spaces.

const tipRefs = "refs/delegate/"

// openMirror finds a mirror on the host, or makes it.
func openMirror(ctx context.Context, tree *contracts.RemoteTree) (none git.Checkout, err error) {
	if tree == nil || !plaintext.Alphanumeric(tree.Mirror, "-") || !wire.IsObjectID(tree.Commit) ||
		tree.Dir != "." && !git.Name(tree.Dir).Safe() ||
		slices.ContainsFunc(tree.Shallow, func(commit string) bool { return !wire.IsObjectID(commit) }) {
		return none, contracts.Refusef("the request names no valid starting tree")
	}
	state, err := journal.StateDir()
	if err != nil {
		return none, err
	}
	root := filepath.Join(state, "mirrors", tree.Mirror)
	if !journal.Exists(root) {
		if err := makeMirror(ctx, root, len(tree.Commit) == 64); err != nil && !journal.Exists(root) {
			return none, contracts.Refusef("a copy of the repository cannot be made in %s (%v)", root, err)
		}
	}
	// Without this, a damaged mirror would lead to a repository above it.
	if c, ok := git.Locate(root); ok && journal.Exists(filepath.Join(root, ".git", "HEAD")) {
		return c, nil
	}
	return none, contracts.Refusef("%s is damaged; remove it, and the next run sends it again", root)
}

// makeMirror has the mirror appear whole. Of two makers, one fails.
func makeMirror(ctx context.Context, root string, sha256 bool) error {
	if err := os.MkdirAll(filepath.Dir(root), journal.DirMode); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(root), ".new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	create := func(options ...string) error {
		_, err := git.Checkout{Root: draft}.Git(ctx, append([]string{"init", "--quiet", "--template="}, options...)...)
		return err
	}
	if sha256 {
		err = create("--object-format=sha256")
	} else if create("--object-format=sha1") != nil {
		// A git that lacks the option has only SHA-1. In a later one the default is the user's to set.
		err = create()
	}
	if err != nil {
		return err
	}
	return os.Rename(draft, root)
}

// mirrorTips lists whole commits of a mirror: the wanted one, or else the newest.
func mirrorTips(ctx context.Context, tree *contracts.RemoteTree) ([]string, error) {
	c, err := openMirror(ctx, tree)
	if err != nil {
		return nil, err
	}
	out, err := c.Git(ctx, "for-each-ref", "--format=%(objectname)", "--sort=-committerdate", tipRefs)
	tips := strings.Fields(out)
	if slices.Contains(tips, tree.Commit) {
		return []string{tree.Commit}, err
	}
	return tips[:min(len(tips), wire.MaxTips)], err
}

// receivePack adds a commit to a mirror. Its ref is made only once all that it
// needs is there.
func receivePack(ctx context.Context, tree *contracts.RemoteTree, path string) error {
	c, err := openMirror(ctx, tree)
	if err != nil {
		return err
	}
	pack, err := os.Open(path)
	if err != nil {
		return err
	}
	defer pack.Close()
	lock, err := journal.Acquire(ctx, filepath.Join(c.GitDir, "delegate.lock"))
	if err != nil {
		return err
	}
	defer lock.Release()
	if _, err := git.In(c.Root).Pipe(ctx, pack, nil, "index-pack", "--stdin", "--fix-thin"); err != nil {
		return err
	}
	if len(tree.Shallow) > 0 {
		path := filepath.Join(c.GitDir, "shallow")
		old, _ := os.ReadFile(path) // There is none at first.
		all := slices.Sorted(slices.Values(append(strings.Fields(string(old)), tree.Shallow...)))
		if err := journal.WriteDurably(path, []byte(strings.Join(slices.Compact(all), "\n")+"\n")); err != nil {
			return err
		}
	}
	if _, err := c.Git(ctx, "rev-list", "--quiet", "--objects", tree.Commit, "--not", "--glob="+tipRefs+"*"); err != nil {
		return err
	}
	_, err = c.Git(ctx, "update-ref", tipRefs+tree.Commit, tree.Commit)
	return err
}
