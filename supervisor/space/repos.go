package space

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options"
	"delegate/supervisor/space/between"
	"delegate/supervisor/space/worktree"
)

// maxRepos bounds the further repositories of a space.
const maxRepos = 32

// Repos checks the values of --repo, for work in the checkout that holds dir. Each starts at its HEAD.
func Repos(ctx context.Context, dir string, given []string) (repos []contracts.Repo, err error) {
	first, inGit := git.Locate(dir)
	switch {
	case len(given) == 0:
		return nil, nil
	case !inGit:
		return nil, contracts.Refusef("--repo adds to the repository that the run starts in, and %q is in none; run inside one", dir)
	case len(given) > maxRepos:
		return nil, contracts.Refusef("--repo is given %d times, over the limit of %d; name only what the work needs", len(given), maxRepos)
	}
	checkouts := []git.Checkout{first}
	for _, value := range given {
		path, readOnly := strings.CutSuffix(value, contracts.ReadOnlyEnding)
		c, err := checkoutAt(path, checkouts)
		if err != nil {
			return nil, err
		}
		repo := contracts.Repo{ReadOnly: readOnly, CheckoutBranch: c.Branch(ctx), Link: linkTo(path, first.Root)}
		if repo.Prefix = string(git.NameOf(first.Root, c.Root)); !git.Name(repo.Prefix).IsPrefix() {
			return nil, contracts.Refusef("--repo %q cannot be reached from %q by a plain path; move it beside that", path, first.Root)
		}
		if repo.Base, err = c.Commit(ctx, "HEAD"); err != nil {
			return nil, err
		} else if repo.Base == "" {
			return nil, contracts.Refusef("--repo %q has no commit yet, and a space starts from one; commit there first", path)
		}
		checkouts, repos = append(checkouts, c), append(repos, repo)
	}
	slices.SortFunc(repos, func(a, b contracts.Repo) int { return strings.Compare(a.Prefix, b.Prefix) })
	return repos, nil
}

// RepoValues is the reverse of Repos, given the first repository's root.
func RepoValues(root string, repos []contracts.Repo) (values []string) {
	for _, repo := range repos {
		value := git.Name(cmp.Or(repo.Link, repo.Prefix)).From(root)
		if repo.ReadOnly {
			value += contracts.ReadOnlyEnding
		}
		values = append(values, value)
	}
	return values
}

// checkoutAt returns the checkout whose root is path, if it lies apart from the others.
func checkoutAt(path string, others []git.Checkout) (c git.Checkout, err error) {
	root, err := options.RealDir("--repo", path)
	if err != nil {
		return c, err
	}
	c, inGit := git.Locate(root)
	if !inGit {
		return c, contracts.Refusef("--repo %q is no git repository; name the root of a checkout", path)
	} else if c.Root != root {
		return c, contracts.Refusef("--repo %q lies inside the repository %q; name the root of a checkout", path, c.Root)
	}
	for _, other := range others {
		switch {
		case c.Root == other.Root:
			return c, contracts.Refusef("--repo %q is in the space already; give each further repository once", path)
		case c.CommonDir == other.CommonDir:
			return c, contracts.Refusef("--repo %q and %q are worktrees of one repository; give only one of them", path, other.Root)
		case git.Name(c.Root).Under(git.Name(other.Root)):
			return c, contracts.Refusef("--repo %q lies inside the repository %q; give only the outer one", path, other.Root)
		case git.Name(other.Root).Under(git.Name(c.Root)):
			return c, contracts.Refusef("the repository %q lies inside --repo %q; give only the outer one", other.Root, path)
		}
	}
	return c, nil
}

// linkTo names path from root, if it is a symbolic link outside root.
func linkTo(path, root string) string {
	path = filepath.Clean(path)
	link := filepath.Join(disk.RealPath(filepath.Dir(path)), filepath.Base(path))
	name := git.NameOf(root, link)
	if _, err := os.Readlink(link); err != nil || !name.IsPrefix() {
		return ""
	}
	return string(name)
}

// SameRepos reports whether two lists have the same repositories, and the same of them read-only.
func SameRepos(a, b []contracts.Repo) bool {
	return slices.EqualFunc(a, b, func(a, b contracts.Repo) bool { return a.Prefix == b.Prefix && a.ReadOnly == b.ReadOnly })
}

func (r Record) errOtherRepos() error {
	has := "no other repository"
	if len(r.Repos) > 0 {
		has = plaintext.Some(git.Report(r.Scope().Beside))
	}
	return contracts.Refusef("the space %q exists, and was made with %s; give --repo as it was given then, or choose another name",
		r.Name, has)
}

// firstBelow returns the way from a space's folder down to its first repository, whose checkout is at root.
// That folder stands for the lowest one that holds all of the user's checkouts.
func firstBelow(root string, repos []contracts.Repo) string {
	top := root
	for _, repo := range repos {
		for _, name := range []string{repo.Prefix, repo.Link} {
			if above, _ := git.Name(name).Climb(root); len(above) < len(top) {
				top = above
			}
		}
	}
	return root[len(top):]
}

// FolderAbove returns the folder of the space at path, whose first checkout is at root.
func FolderAbove(path, root string, repos []contracts.Repo) string {
	return filepath.Clean(strings.TrimSuffix(path, firstBelow(root, repos)))
}

// Folder returns the folder that holds all of the space's repositories. With one, that is its Path.
func (r Record) Folder() string { return FolderAbove(r.Path, string(r.Origin), r.Repos) }

// Tree is one repository of a space.
type Tree struct {
	worktree.Worktree
	Prefix git.Name
	// Origin is the root of the user's checkout.
	Origin string
}

// Trees returns the space's repositories, the first one first.
func (r Record) Trees() (trees []Tree) {
	repositories := append([]git.Name{r.Repository}, r.Repositories...)
	for i, repo := range r.All() {
		if i < len(repositories) {
			trees = append(trees, r.tree(repo, repositories[i]))
		}
	}
	return trees
}

func (r Record) tree(repo contracts.Repo, repository git.Name) Tree {
	return Tree{
		Worktree: worktree.Worktree{Path: repo.From(r.Path), Repository: string(repository), Branch: repo.Branch, Base: repo.Base},
		Prefix:   git.Name(repo.Prefix), Origin: repo.From(string(r.Origin)),
	}
}

// treeOf returns the repository that holds a path of the space, or else the first.
func (r Record) treeOf(path string) Tree {
	trees := r.Trees()
	return trees[max(0, slices.IndexFunc(trees, func(t Tree) bool { return git.Name(path).Under(git.Name(t.Path)) }))]
}

// Says returns sentences about the tree, which name it unless it is the first.
func (t Tree) Says(sentences ...string) []string { return git.SaidOf(t.Prefix, sentences) }

// damage names the first tree whose .git no longer leads to its repository, in a sentence, or is "".
func (r Record) damage() string {
	for _, t := range r.Trees() {
		if !t.Intact() {
			return git.Printable(cmp.Or(string(t.Prefix), "the space")) + " is no longer a worktree of its repository"
		}
	}
	return ""
}

func (r Record) intact() bool { return r.damage() == "" }

// Above is the part of the space that lies in none of its repositories.
func (r Record) Above() between.Space {
	return between.Space{Path: r.Path, Origin: string(r.Origin), Folder: r.Folder(), Repos: r.Repos}
}
