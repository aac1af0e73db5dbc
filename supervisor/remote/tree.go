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
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
)

// place chooses the commit that a new run starts from.
func place(ctx context.Context, req *contracts.Request, m *contracts.RemoteMeta, order *contracts.RemoteUnsent, a run.Assignment) (err error) {
	if m.Cwd, err = options.RealDir("--cwd", cmp.Or(req.Cwd, ".")); err != nil {
		return err
	}
	c, ok := git.Locate(m.Cwd)
	if !ok {
		return contracts.Refusef("--on sends a git repository, and %q is in none; run inside one", m.Cwd)
	}
	m.CheckoutBranch, m.Setup, m.Teardown = c.BranchFor(ctx, req.Base), req.Setup, req.Teardown
	commits, err := c.Resolve(ctx, cmp.Or(req.Base, "HEAD"))
	switch {
	case err != nil:
		return err
	case commits[0] == "" && req.Base == "":
		return contracts.Refusef("--on starts from a commit, and %q has none yet; commit first", c.Root)
	case commits[0] == "":
		return contracts.Refusef("--base %q names no commit; give a branch, tag or commit of %q", req.Base, c.Root)
	case req.Base != "":
		req.Base = commits[0]
	}
	m.Checkout, m.Cwd = c.Root, filepath.Join(m.Cwd, a.Below)
	req.Space = true
	order.Tree, err = describeTree(ctx, c, commits[0], m.Cwd, req.SpaceName != "")
	return err
}

// describeTree says where on a host a commit of a checkout goes.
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
	promisor, _ := c.Git(ctx, "config", "--get-regexp", `^(remote\..*\.promisor|extensions\.partialclone)$`)
	if promisor != "" {
		tree.Shallow = []string{commit}
		boundary = []byte("partial")
	}
	label := strings.Map(func(r rune) rune {
		if !plaintext.Alphanumeric(string(r), "") {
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
	sum := git.Sum(fmt.Sprint(owner, "\x00", len(commit), "\x00", string(boundary)))
	tree.Mirror = fmt.Sprintf("%.32s-%.12s", cmp.Or(label, "repository"), sum)
	return tree, nil
}

// writePack writes what a host's mirror with these tips lacks of a commit.
func writePack(ctx context.Context, c git.Checkout, tree *contracts.RemoteTree, tips []string, to io.Writer) error {
	var revisions strings.Builder
	for _, commit := range tree.Shallow {
		fmt.Fprintln(&revisions, "--shallow", commit)
	}
	fmt.Fprintln(&revisions, tree.Commit)
	tips = slices.DeleteFunc(tips[:min(len(tips), wire.MaxTips)], func(tip string) bool { return !wire.IsObjectID(tip) })
	if len(tips) > 0 {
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
