package payload

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options"
	"delegate/supervisor/remote/tree"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
	"delegate/supervisor/space/include"
)

// Place chooses the commit that a new run starts from.
func Place(ctx context.Context, req *contracts.Request, m *contracts.RemoteMeta, order *contracts.RemoteUnsent, a run.Assignment) (err error) {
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
	first, err := tree.Describe(ctx, c, commits[0], req.SpaceName != "")
	if err != nil {
		return err
	}
	if first.Dir, err = way(c.Root, m.Cwd); err != nil || first.Dir != "." && !git.Name(first.Dir).Safe() {
		return contracts.Refusef("%q is not in the work tree; give --cwd a folder that is", m.Cwd)
	}
	order.Tree, first.Path, m.Beside = &first, first.Mirror, a.Repos
	if a.Repos == nil {
		if m.Beside, err = space.Repos(ctx, c.Root, req.Repo); err != nil {
			return err
		}
	}
	first.Ignored = contracts.Value(m.Via).SendIgnored && includesIgnored(m)
	return placeBeside(ctx, m, &first)
}

// way leads from one folder to another, with the slashes that every host reads.
func way(from, to string) (string, error) {
	path, err := filepath.Rel(from, to)
	return filepath.ToSlash(path), err
}

// placeBeside adds the further repositories to the first one's tree.
func placeBeside(ctx context.Context, m *contracts.RemoteMeta, first *contracts.RemoteTree) (err error) {
	if len(m.Beside) == 0 {
		return nil
	}
	m.Format, m.Repo = contracts.RemoteFormat2, space.RepoValues(m.Checkout, m.Beside)
	if first.Path, err = way(space.FolderAbove(m.Checkout, m.Checkout, m.Beside), m.Checkout); err != nil {
		return err
	}
	for _, repo := range m.Beside {
		c, ok := git.At(repo.From(m.Checkout))
		if !ok {
			return contracts.Refusef("%q is no longer a git repository; put it back, or drop its --repo", repo.From(m.Checkout))
		} else if !utf8.ValidString(first.Path + repo.Prefix + repo.Link) {
			return contracts.Refusef("the way to %q is not UTF-8, so it cannot travel to another host; rename it", c.Root)
		}
		t, err := tree.Describe(ctx, c, repo.Base, false)
		if err != nil {
			return err
		}
		t.Repo = repo
		first.Beside = append(first.Beside, t)
	}
	return nil
}

// includesIgnored reports whether a space of the run's here would get ignored files by a .worktreeinclude.
func includesIgnored(m *contracts.RemoteMeta) bool {
	return slices.ContainsFunc(contracts.Space{Repos: m.Beside}.All(), func(repo contracts.Repo) bool {
		return journal.Exists(filepath.Join(repo.From(m.Checkout), include.File))
	})
}

// SaveStart stores the uncommitted work that a new run starts with.
func SaveStart(ctx context.Context, folder journal.Folder, m *contracts.RemoteMeta, draft *journal.Draft, order *contracts.RemoteUnsent,
) (err error) {
	if order.Tree == nil {
		return nil
	}
	repos := contracts.Space{Base: order.Tree.Commit, Repos: m.Beside}.All()
	var uncommitted change.Set
	if order.Start != "" {
		for _, repo := range repos {
			start, err := gitstate.LoadStart(gitstate.RepoStore(order.Start, git.Name(repo.Prefix)))
			if err != nil {
				return err
			}
			uncommitted = uncommitted.With(git.Name(repo.Prefix), start.Set)
		}
	} else if order.Request.Base == "" {
		order.Start = folder.Path(wire.StartDir)
		uncommitted, err = gitstate.CaptureAll(ctx, m.Checkout, repos, draft.Path(wire.StartDir), []string{string(folder.Store())}, nil)
		if err != nil {
			return err
		}
	}
	return gitstate.SaveListing(draft.Path(journal.StartFile), uncommitted)
}
