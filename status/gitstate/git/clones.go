package git

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"delegate/journal"
)

// inheritedFile lists, in the git folder of a space's submodule, the commits that it
// began with, as revisions to exclude.
const inheritedFile = "delegate-inherited"

// RecordInherited notes that the commits which a fresh clone has now came from elsewhere.
func (c Checkout) RecordInherited(ctx context.Context) error {
	tips, err := c.Git(ctx, "rev-parse", "--not", "HEAD", "--all")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.GitDir, inheritedFile), []byte(tips+"\n"), 0o666)
}

// HasOwnCommits reports whether a submodule holds a commit that it did not get from
// elsewhere. One that cannot be asked may.
func (p Part) HasOwnCommits(ctx context.Context, root string) bool {
	run, err := p.Open(ctx, root, true)
	if err != nil {
		return true
	}
	inherited, _ := os.ReadFile(filepath.Join(string(p.GitDir), inheritedFile))
	beyond := func(commits string, revisions ...string) bool {
		list := run.With("rev-list", "--max-count=1", "--ignore-missing", "--stdin").With(revisions...)
		own, err := list.Feed(ctx, commits+string(inherited), "--remotes", "FETCH_HEAD", "--")
		return own != "" || err != nil
	}
	// Only the reflog tells a tag made here from a fetched one, and knows what a detached HEAD left behind.
	made, err := run.Git(ctx, "rev-list", "--walk-reflogs", "--extended-regexp",
		"--grep-reflog=^(commit|merge|pull|rebase|cherry-pick|revert|am)", "HEAD", "--")
	return err != nil || beyond("", "HEAD", "--branches", "refs/stash", "--not", "--tags") || made != "" && beyond(made+"\n", "--not")
}

// KeptModules lists the git folders of submodules under gitDir, at any depth. They
// outlast `git rm` and `git submodule deinit`.
func KeptModules(gitDir string, prefix Name) (parts []Part) {
	folder := filepath.Join(gitDir, "modules")
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != folder && entry.IsDir() && journal.Exists(filepath.Join(path, "HEAD")) {
			p := Part{Path: prefix + NameOf(folder, path), GitDir: Name(path), Submodule: true}
			parts = append(append(parts, p), KeptModules(path, p.Path+"/")...)
			return fs.SkipDir
		}
		return nil
	})
	return parts
}

// IsPlainClone reports whether a repository that lies in a work tree is a plain clone:
// it has no commit of its own and no uncommitted change. Its settings are not trusted.
func (c Checkout) IsPlainClone(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, ProbeLimit)
	defer cancel()
	p := Part{GitDir: Name(c.GitDir), Foreign: true}
	run, err := p.Open(ctx, c.Root, false)
	if err != nil {
		return false
	}
	changes, err := run.Git(ctx, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty")
	return err == nil && changes == "" && !p.HasOwnCommits(ctx, c.Root)
}

// CloneMirror returns the arguments that clone a git folder, with its refs under the same names.
func CloneMirror(from, to string) []string {
	return []string{"-c", "clone.defaultRemoteName=origin", "clone", "--quiet", "--mirror", "--", from, to}
}
