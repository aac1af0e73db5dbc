package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/git"
)

// A mirror is a host's copy of one repository: a checkout with no files, which
// has a ref for each commit that was sent and owns the spaces.

const (
	tipRefs = "refs/delegate/"
	maxTips = 200
)

func isCommit(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}

// describeTree says, at home, where a commit of a checkout goes.
func describeTree(ctx context.Context, c git.Checkout, commit, cwd string, namedSpace bool) (*contracts.RemoteTree, error) {
	dir, err := filepath.Rel(c.Root, cwd)
	if err != nil || dir != "." && !git.Name(dir).Safe() {
		return nil, contracts.Refusef("%q is not in the work tree; give --cwd a folder that is", cwd)
	}
	boundary, err := os.ReadFile(filepath.Join(c.CommonDir, "shallow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	tree := &contracts.RemoteTree{Commit: commit, Dir: dir, Shallow: strings.Fields(string(boundary))}
	// The history of a partial clone would have to be downloaded first, so it stays.
	if promisor, _ := c.Git(ctx, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`); promisor != "" {
		tree.Shallow, boundary = []string{commit}, []byte("partial")
	}
	label := strings.Map(func(r rune) rune {
		if !isPlain(r, "") {
			return -1
		}
		return r
	}, filepath.Base(strings.TrimSuffix(c.CommonDir, "/.git")))
	// A space's name belongs to one checkout, and on the host to one mirror. Otherwise worktrees share theirs.
	owner := c.CommonDir
	if namedSpace {
		owner = c.GitDir
	}
	// A tip stands for all that is behind it, which holds only while the boundary does.
	tree.Mirror = fmt.Sprintf("%.32s-%.12s", cmp.Or(label, "repository"), git.Sum(fmt.Sprint(owner, "\x00", len(commit), "\x00", string(boundary))))
	return tree, nil
}

// writePack writes, at home, what a mirror with these tips lacks of a commit.
func writePack(ctx context.Context, c git.Checkout, tree *contracts.RemoteTree, tips []string, to io.Writer) error {
	var revisions strings.Builder
	for _, commit := range tree.Shallow {
		fmt.Fprintln(&revisions, "--shallow", commit)
	}
	fmt.Fprintln(&revisions, tree.Commit)
	if tips = slices.DeleteFunc(tips[:min(len(tips), maxTips)], func(tip string) bool { return !isCommit(tip) }); len(tips) > 0 {
		known, err := c.Resolve(ctx, tips...)
		if err != nil {
			return err
		}
		for _, tip := range known {
			if tip != "" && slices.Contains(tree.Shallow, tree.Commit) {
				fmt.Fprintln(&revisions, "--shallow", tip)
			}
			if tip != "" {
				fmt.Fprintln(&revisions, "^"+tip)
			}
		}
	}
	args := []string{"pack-objects", "--quiet", "--revs", "--stdout", "--thin", "--delta-base-offset"}
	if len(tree.Shallow) > 0 {
		args = append(args, "--shallow")
	}
	_, err := git.In(c.Root).Pipe(ctx, strings.NewReader(revisions.String()), to, args...)
	return err
}

// openMirror finds a mirror on the host, or makes it.
func openMirror(ctx context.Context, tree *contracts.RemoteTree) (none git.Checkout, err error) {
	if tree == nil || !allPlain(tree.Mirror, "-") || !isCommit(tree.Commit) || tree.Dir != "." && !git.Name(tree.Dir).Safe() ||
		slices.ContainsFunc(tree.Shallow, func(commit string) bool { return !isCommit(commit) }) {
		return none, contracts.Refusef("the request names no sound starting tree")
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
	err = create("--object-format=" + map[bool]string{false: "sha1", true: "sha256"}[sha256])
	// A git that lacks the option has only SHA-1. In a later one the default is the user's to set.
	if err != nil && !sha256 {
		err = create()
	}
	if err != nil {
		return err
	}
	return os.Rename(draft, root)
}

// mirrorTips lists whole commits of a mirror: the wanted one, or else the newest.
func mirrorTips(ctx context.Context, c git.Checkout, wanted string) ([]string, error) {
	out, err := c.Git(ctx, "for-each-ref", "--format=%(objectname)", "--sort=-committerdate", tipRefs)
	tips := strings.Fields(out)
	if slices.Contains(tips, wanted) {
		return []string{wanted}, err
	}
	return tips[:min(len(tips), maxTips)], err
}

// receivePack adds a commit to a mirror. Its ref is made only once all that it
// needs is there.
func receivePack(ctx context.Context, c git.Checkout, tree *contracts.RemoteTree, path string) error {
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
