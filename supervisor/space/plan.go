package space

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/logs"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/worktree"
)

// defaultBranch is the template for a space's branch.
const defaultBranch = "delegate/{slug}-{id}"

const (
	maxName   = 100
	maxBranch = 200
)

// Request is what a user asked of a space.
type Request struct {
	Dir    string // the working directory in the user's checkout
	Name   string // "" for a new space named ID
	Branch string // a template; "" for defaultBranch
	Base   string // a revision; "" for HEAD
	ID     string // fills {id}; unique
	Task   string // fills {slug} when there is no Name
	// Repos are the further repositories, as Repos gives them.
	Repos []contracts.Repo
}

// Plan checks a request and says which space it means, quickly and with
// nothing made. Base is a commit. A named space that exists keeps its own branch
// and base. It also returns the folder in the space that matches r.Dir.
func Plan(ctx context.Context, r Request) (space contracts.Space, dir string, err error) {
	c, ok := git.Locate(r.Dir)
	if !ok {
		return space, "", contracts.Refusef("a space needs a git repository, and %q is in none; run inside one, or drop --space", r.Dir)
	}
	space.Name = cmp.Or(r.Name, r.ID)
	if err := checkName(space.Name); err != nil {
		return space, "", err
	}
	if space.Branch, err = fillBranch(r); err != nil {
		return space, "", err
	}
	s, err := repoFolderOf(c)
	if err != nil {
		return space, "", err
	}
	folder := filepath.Join(string(s), space.Name)
	space.Path, space.Repos = filepath.Join(folder, firstBelow(c.Root, r.Repos)), slices.Clone(r.Repos)
	if err := checkOutside(folder, c.Root, space); err != nil {
		return space, "", err
	}
	if dir, err = sameFolder(c, r.Dir, space.Path); err != nil {
		return space, "", err
	}
	commits, err := c.Resolve(ctx, append([]string{cmp.Or(r.Base, "HEAD")}, worktree.BlockingRefs(space.Branch)...)...)
	if err != nil {
		return space, "", err
	}
	space.Base = commits[0]
	switch {
	case space.Base != "":
	case r.Base == "":
		return space, "", contracts.Refusef("a space starts from a commit, and %q has none yet; commit first, or drop --space", c.Root)
	default:
		return space, "", contracts.Refusef("--base %q names no commit; give a branch, tag or commit of %q", r.Base, c.Root)
	}
	// In this order, a space that becomes ready meanwhile is seen by one of them.
	underway := journal.Exists(sidecar(folder, making))
	switch old, err := Open(folder); {
	case err == nil && old.checkOrigin(c) != nil:
		return space, "", old.checkOrigin(c)
	case err == nil && r.Base != "" && old.Base != space.Base:
		return space, "", contracts.Refusef("the space %q exists and started from %.12s, not from %q; drop --base, "+
			"or choose another name", old.Name, old.Base, r.Base)
	case err == nil && len(r.Repos) > 0 && !SameRepos(old.Repos, r.Repos):
		return space, "", old.errOtherRepos()
	case err == nil:
		dir, err = sameFolder(c, r.Dir, old.Path)
		return old.Space, dir, err
	case !errors.Is(err, ErrNoSpace):
		return space, "", err
	}
	// Make joins or replaces one that is under way, whose branches may exist.
	wanted := space.Branch
	space.Branch, err = freeBranch(ctx, c, wanted, commits[1:], r.Branch != "")
	for i, repo := range space.Repos {
		other, _ := git.At(repo.From(c.Root))
		commits, failure := other.Resolve(ctx, worktree.BlockingRefs(wanted)...)
		if failure != nil {
			return space, "", failure
		}
		if space.Repos[i].Branch, failure = freeBranch(ctx, other, wanted, commits, r.Branch != ""); failure != nil && err == nil {
			err = fmt.Errorf("in %s, %w", git.Printable(repo.Prefix), failure)
		}
	}
	if underway {
		return space, dir, nil
	}
	return space, dir, err
}

// freeBranch returns the branch to make in c, given the commits of the wanted one's blocking refs.
func freeBranch(ctx context.Context, c git.Checkout, wanted string, commits []string, chosen bool) (string, error) {
	if chosen {
		if err := worktree.CheckNoFolder(ctx, c, wanted); err != nil {
			return wanted, err
		}
	} else if commits[1] != "" {
		// A branch named delegate leaves no room for a folder of that name. The default name is new each time.
		return strings.Replace(wanted, "/", "-", 1), nil
	}
	return wanted, worktree.CheckFree(wanted, commits)
}

// checkOutside refuses a space that would lie in one of its own checkouts, given the first one's root.
func checkOutside(folder, root string, space contracts.Space) error {
	for _, repo := range space.All() {
		if checkout := repo.From(root); folder != checkout && git.Name(folder).Under(git.Name(checkout)) {
			return contracts.Refusef("the space would lie inside the checkout %q; set XDG_STATE_HOME to a folder outside it", checkout)
		}
	}
	return nil
}

// checkOrigin refuses a space to any checkout but its own and the one that it came
// from: another would be checked on the wrong tree, and get the wrong work.
func (r Record) checkOrigin(c git.Checkout) error {
	if c.Root == string(r.Origin) || c.Root == r.Path {
		return nil
	}
	return contracts.Refusef("the space %q belongs to the checkout %q; run from there, or choose another name", r.Name, r.Origin)
}

// sameFolder maps dir in the checkout c into the space at path.
func sameFolder(c git.Checkout, dir, path string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	name := git.NameOf(c.Root, disk.RealPath(dir))
	if name != "." && !name.Safe() {
		return "", contracts.Refusef("%q is not in the work tree; give --cwd a folder that is", dir)
	}
	return name.From(path), nil
}

func checkName(name string) error {
	ok := name != "" && len(name) <= maxName && !strings.Contains(name, "..")
	for i, c := range name {
		ok = ok && (isAlphanumeric(c) || i > 0 && strings.ContainsRune("._-", c))
	}
	if !ok {
		return contracts.Refusef("%.120q cannot name a space; use up to %d letters, digits, '.', '_' and '-', "+
			"starting with a letter or digit", name, maxName)
	}
	if why := git.Name(name).Unfit(); why != "" {
		return contracts.Refusef("%q cannot name a space, for %s; choose another name", name, why)
	}
	return nil
}

func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

func fillBranch(r Request) (string, error) {
	template := cmp.Or(r.Branch, defaultBranch)
	branch := strings.NewReplacer("{slug}", worktree.Slug(cmp.Or(r.Name, masked(r.Task))), "{id}", r.ID).Replace(template)
	if strings.ContainsAny(branch, "{}") {
		return "", contracts.Refusef("--branch %q has an unknown placeholder; only {slug} and {id} are filled in", template)
	}
	if len(branch) > maxBranch || branch == "HEAD" || branch[0] == '-' || plumbing.NewBranchReferenceName(branch).Validate() != nil {
		return "", contracts.Refusef("--branch gives %.220q, which git does not take as a branch name; try %s", branch, defaultBranch)
	}
	return branch, nil
}

// masked keeps a secret at the start of a task or command out of a branch's name.
func masked(task string) string {
	return logs.OwnRedactor().Answer(task[:min(len(task), 8<<10)])
}
