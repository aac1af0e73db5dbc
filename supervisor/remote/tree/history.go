// Package tree gathers, on the client, what a host needs of a starting tree.
package tree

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
	"delegate/supervisor/remote/wire"
)

// Describe says where on a host a commit of a checkout goes.
func Describe(ctx context.Context, c git.Checkout, commit string, namedSpace bool) (contracts.RemoteTree, error) {
	boundary, err := os.ReadFile(filepath.Join(c.CommonDir, "shallow"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return contracts.RemoteTree{}, err
	}
	tree := contracts.RemoteTree{Commit: commit, Dir: ".", Shallow: strings.Fields(string(boundary))}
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
	}, filepath.Base(strings.TrimSuffix(filepath.ToSlash(c.CommonDir), "/.git")))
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

// WritePack writes what a host's mirror with these tips lacks of a commit.
func WritePack(ctx context.Context, c git.Checkout, tree *contracts.RemoteTree, tips []string, to io.Writer) error {
	var revisions strings.Builder
	for _, commit := range tree.Shallow {
		fmt.Fprintln(&revisions, "--shallow", commit)
	}
	fmt.Fprintln(&revisions, tree.Commit)
	tips = slices.DeleteFunc(tips[:min(len(tips), wire.MaxTips)], func(tip string) bool { return !git.IsObjectID(tip) })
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
