package worktree

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
)

// Repo is the tree's worktree of one repository. Its JSON is what the notes keep of it.
type Repo struct {
	git.Checkout `json:"-"`
	// Head is the commit that the tracked files are known to match, for as long as the index has this stamp.
	Head       string              `json:"head"`
	Index      disk.FileStamp      `json:"index"`
	Submodules map[git.Name]string `json:"submodules"`
	// Raw names the files that were written as the work has them, and not yet as git would check them out.
	Raw []git.Name `json:"raw,omitempty"`

	prefix git.Name
	// origin is the root of the user's checkout.
	origin string
}

func (r *Repo) reset(ctx context.Context, commit string) error {
	if r.Head == commit && r.Index == r.indexStamp() && r.head() == commit {
		return nil
	}
	err := r.checkOut(ctx, commit)
	if err == nil {
		r.markAt(commit)
	}
	return err
}

func (r *Repo) checkOut(ctx context.Context, commit string) error {
	r.Head = ""
	if err := r.restore(ctx, commit); err != nil {
		return err
	}
	if r.head() != commit {
		if _, err := r.Git(ctx, "update-ref", "--no-deref", "HEAD", commit); err != nil {
			return err
		}
	}
	submodules, err := gitstate.Submodules(ctx, r.Checkout)
	if err == nil && !maps.Equal(submodules, r.Submodules) {
		err = errors.New("its submodules differ")
	}
	return err
}

// restore makes the index and the tracked files those of a tree.
func (r *Repo) restore(ctx context.Context, tree string) error {
	_, err := r.Git(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
	return err
}

// maxRaw keeps the notes small where no check ever runs.
const maxRaw = 1000

// checkOutRaw has git write those files anew. Under a filter or a rule for line ends, git takes a file for unchanged
// although a clone would get other bytes.
func (r *Repo) checkOutRaw(ctx context.Context) error {
	if len(r.Raw) == 0 {
		return nil
	}
	root, err := os.OpenRoot(r.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	var names strings.Builder
	for _, name := range r.Raw {
		if disk.Retry(func() error { return root.Remove(string(name)) }) == nil {
			names.WriteString(string(name) + "\x00")
		}
	}
	r.Raw = nil
	checkOut := git.In(r.Root).With("-c", "core.ignoreStat=false", "checkout-index")
	// It fails for a file that git no longer tracks, which the setup may have made.
	if _, err := checkOut.Feed(ctx, names.String(), "--quiet", "--index", "-z", "--stdin"); err != nil {
		r.Head = ""
		// The name that git has forgotten may have led to a file that it tracks in another case. It fails for all that are there.
		if git.FoldsCase(r.Root) {
			_, _ = checkOut.Git(ctx, "--quiet", "--index", "--all")
		}
	}
	return ctx.Err()
}

// markAt notes that the tracked files are those of commit.
func (r *Repo) markAt(commit string) { r.Head, r.Index = commit, r.indexStamp() }

func (r *Repo) head() string { return git.ReadSmall(filepath.Join(r.GitDir, "HEAD")) }

func (r *Repo) indexStamp() disk.FileStamp {
	info, err := disk.Lstat(filepath.Join(r.GitDir, "index"))
	if err != nil {
		return disk.FileStamp{}
	}
	return disk.StampOf(info)
}
