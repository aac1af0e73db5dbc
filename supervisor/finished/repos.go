package finished

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/apply"
)

// AllRepos returns every repository of the work, the first one first.
func (w *Work) AllRepos() []contracts.Repo {
	return append([]contracts.Repo{{Base: w.Base}}, w.Repos...)
}

// baseOf returns the commit under the loaded work in one repository.
func (w *Work) baseOf(repo contracts.Repo) string {
	return cmp.Or(w.Set.In(git.Name(repo.Prefix)).Upstream, repo.Base)
}

// FirstCheckout returns dir, or if that is in a checkout of one of the further repositories, the first one's beside it.
func (w *Work) FirstCheckout(ctx context.Context, dir string) (string, error) {
	c, ok := git.Locate(dir)
	if !ok || len(w.Repos) == 0 || c.Root == w.Origin {
		return dir, nil
	}
	// Forks have each other's commits, so a repository's own place comes first.
	i := slices.IndexFunc(w.Repos, func(repo contracts.Repo) bool { return repo.From(w.Origin) == c.Root })
	if i < 0 && !holds(ctx, c, w.Base) {
		i = slices.IndexFunc(w.Repos, func(repo contracts.Repo) bool { return holds(ctx, c, repo.Base) })
	}
	if i < 0 {
		return dir, nil
	}
	back, err := filepath.Rel(w.Repos[i].From(w.Origin), w.Origin)
	first := filepath.Join(c.Root, back)
	if _, there := git.At(first); err != nil || !there || w.Repos[i].From(first) != c.Root {
		return "", contracts.Refusef("%s is the work's %s, and its repositories must lie to each other as they did; "+
			"name with --cwd a checkout of %s that has it there", git.Printable(c.Root), git.Some(git.Name(w.Repos[i].Prefix)),
			git.Printable(w.Origin))
	}
	return first, nil
}

func holds(ctx context.Context, c git.Checkout, commit string) bool {
	found, _ := c.Commit(ctx, commit)
	return found != ""
}

// checkBeside refuses unless each further repository that the work changes lies beside the checkout at root.
func (w *Work) checkBeside(ctx context.Context, root string, o ApplyOptions) error {
	for _, prefix := range w.Set.Prefixes()[1:] {
		i := slices.IndexFunc(w.Repos, func(repo contracts.Repo) bool { return git.Name(repo.Prefix) == prefix })
		if len(w.Set.In(prefix).Changes) == 0 || i >= 0 && w.Repos[i].ReadOnly {
			continue
		} else if i < 0 {
			return contracts.Errorf[contracts.Rejected]("the patch of %s writes to %s, which is none of its repositories, "+
				"so it is damaged; nothing was changed", w.ID, git.Some(prefix))
		}
		c, err := apply.Beside(root, prefix)
		if err != nil {
			return err
		} else if !holds(ctx, c, w.Repos[i].Base) && (o.Cwd == "" || !o.Force) {
			return contracts.Refusef("%s lacks the commit on which %s began there, so it may be another repository; "+
				"fetch that, or give --cwd and --force", git.Printable(c.Root), w.ID)
		}
	}
	return nil
}

// Writable returns the loaded work less what it changes in repositories that it was given to read, and names those changes.
func (w *Work) Writable() (set change.Set, left []git.Name) {
	readOnly := w.Set.Only(func(c change.File) bool {
		return slices.ContainsFunc(w.Repos, func(repo contracts.Repo) bool { return repo.ReadOnly && c.Path.Under(git.Name(repo.Prefix)) })
	})
	return w.Set.Without(readOnly.Names()), git.ParseNames(readOnly.Paths())
}

// ReadOnlyWarning tells of the paths that Writable names.
func ReadOnlyWarning(paths []git.Name) string {
	return "the work changes " + git.Some(paths...) + " in a repository that was given as :ro; `apply` never writes there"
}
