package gitstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
)

func openInProcess(c git.Checkout) (repo *gogit.Repository, files []tracked, err error) {
	repo, err = gogit.PlainOpenWithOptions(c.Root, &gogit.PlainOpenOptions{EnableDotGitCommonDir: true})
	if err != nil {
		return nil, nil, err
	}
	index, err := repo.Storer.Index()
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range index.Entries {
		file := tracked{Path: git.Name(entry.Name), ID: entry.Hash.String(), Mode: change.Mode(entry.Mode), Tag: 'H'}
		if entry.SkipWorktree {
			file.Tag = 'S'
		}
		files = append(files, file)
	}
	gitindex.Sort(files)
	return repo, files, nil
}

// statusInProcess answers as git would, for a machine without git. go-git cannot
// be interrupted, so it is left behind when ctx ends.
func statusInProcess(ctx context.Context, c git.Checkout) (statusReport, []tracked, error) {
	var report statusReport
	var index []tracked
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if fault := recover(); fault != nil {
				err = fmt.Errorf("go-git: %v", fault)
			}
			done <- err
		}()
		report, index, err = readInProcess(c)
	}()
	select {
	case err := <-done:
		return report, index, err
	case <-ctx.Done():
		return statusReport{}, nil, ctx.Err()
	}
}

func readInProcess(c git.Checkout) (report statusReport, files []tracked, err error) {
	repo, files, err := openInProcess(c)
	if err != nil {
		return report, nil, err
	}
	head, err := repo.Reference(plumbing.HEAD, false)
	if err != nil {
		return report, nil, err
	}
	report.commit, report.branch = "(initial)", cmp.Or(head.Target().Short(), "(detached)")
	if head, err = repo.Head(); err == nil {
		report.commit = head.Hash().String()
	}
	worktree, err := repo.Worktree()
	if err != nil {
		return report, nil, err
	}
	status, err := worktree.Status()
	for path, state := range status {
		line := statusLine{code: string([]byte{byte(state.Staging), byte(state.Worktree)}), path: git.Name(path)}
		if line.code != "??" {
			file, _ := gitindex.Find(files, line.path)
			line.staged = fmt.Sprintf("%06o %s", file.Mode, file.ID)
		}
		if line.code != "  " {
			report.lines = append(report.lines, line)
		}
	}
	slices.SortFunc(report.lines, func(a, b statusLine) int { return cmp.Compare(a.path, b.path) })
	return report, files, err
}

// Tracked reports whether git tracks any file under dir. A repository that git cannot read tracks none.
func Tracked(ctx context.Context, dir string) (bool, error) {
	c, ok := git.Locate(dir)
	if !ok {
		return false, nil
	}
	dir = disk.RealPath(dir)
	bounded, cancel := context.WithTimeout(ctx, git.ProbeLimit)
	defer cancel()
	out, err := c.Git(bounded, "--literal-pathspecs", "ls-files", "-z", "--", dir)
	if !errors.Is(err, git.ErrMissing) {
		return out != "", ctx.Err()
	}
	_, index, _ := openInProcess(c)
	below := cmp.Or(inside(c.Root, dir)...)
	return slices.ContainsFunc(index, func(file tracked) bool { return file.Path.Under(below) }), nil
}
