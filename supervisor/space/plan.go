package space

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/logs"
	"delegate/status/gitstate/git"
)

// DefaultBranch is the template for a space's branch.
const DefaultBranch = "delegate/{slug}-{id}"

const (
	maxName   = 100
	maxSlug   = 32
	maxBranch = 200
)

// Request is what a user asked of a space.
type Request struct {
	Dir    string // the working directory in the user's checkout
	Name   string // "" for a new space named ID
	Branch string // a template; "" for DefaultBranch
	Base   string // a revision; "" for HEAD
	ID     string // fills {id}; unique
	Task   string // fills {slug} when there is no Name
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
	space.Path = filepath.Join(string(s), space.Name)
	if space.Path != c.Root && git.Name(space.Path).Under(git.Name(c.Root)) {
		return space, "", contracts.Refusef("the space would lie inside the checkout %q; set XDG_STATE_HOME to a folder outside it", c.Root)
	}
	if dir, err = sameFolder(c, r.Dir, space.Path); err != nil {
		return space, "", err
	}
	commits, err := c.Resolve(ctx, append([]string{cmp.Or(r.Base, "HEAD")}, blockingRefs(space.Branch)...)...)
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
	// A branch named delegate leaves no room for a folder of that name.
	if r.Branch == "" && commits[2] != "" {
		space.Branch = strings.Replace(space.Branch, "/", "-", 1)
		commits[2] = ""
	}
	// In this order, a space that becomes ready meanwhile is seen by one of them.
	underway := journal.Exists(sidecar(space.Path, making))
	switch old, err := Open(space.Path); {
	case err == nil && old.checkOrigin(c) != nil:
		return space, "", old.checkOrigin(c)
	case err == nil && r.Base != "" && old.Base != space.Base:
		return space, "", contracts.Refusef("the space %q exists and started from %.12s, not from %q; drop --base, "+
			"or choose another name", old.Name, old.Base, r.Base)
	case err == nil:
		return old.Space, dir, nil
	case !errors.Is(err, ErrNoSpace):
		return space, "", err
	case underway: // Make joins or replaces it
		return space, dir, nil
	}
	// Nor can a folder of branches be one. The default name is new each time.
	if r.Branch != "" {
		if below, _ := c.Git(ctx, "for-each-ref", "--count=1", "--format=%(refname)", "refs/heads/"+space.Branch+"/"); below != "" {
			return space, "", errBranchInTheWay(space.Branch, below)
		}
	}
	return space, dir, checkFree(space.Branch, commits[1:])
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
	rel, err := filepath.Rel(c.Root, disk.RealPath(dir))
	if err != nil || rel != "." && !git.Name(rel).Safe() {
		return "", contracts.Refusef("%q is not in the work tree; give --cwd a folder that is", dir)
	}
	return filepath.Join(path, rel), nil
}

// blockingRefs returns the refs that would keep git from making the branch: a branch
// cannot also be a folder of branches.
func blockingRefs(branch string) []string {
	refs := []string{"refs/heads/" + branch}
	for parent := range git.Name(branch).Parents() {
		refs = append(refs, "refs/heads/"+string(parent))
	}
	return refs
}

func checkFree(branch string, commits []string) error {
	for i, ref := range blockingRefs(branch) {
		if commits[i] != "" {
			return errBranchInTheWay(branch, ref)
		}
	}
	return nil
}

func errBranchInTheWay(branch, ref string) error {
	return contracts.Refusef("cannot make the branch %q, because the branch %q exists; choose another with --branch",
		branch, strings.TrimPrefix(ref, "refs/heads/"))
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
	return nil
}

func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

func fillBranch(r Request) (string, error) {
	template := cmp.Or(r.Branch, DefaultBranch)
	branch := strings.NewReplacer("{slug}", slug(cmp.Or(r.Name, masked(r.Task))), "{id}", r.ID).Replace(template)
	if strings.ContainsAny(branch, "{}") {
		return "", contracts.Refusef("--branch %q has an unknown placeholder; only {slug} and {id} are filled in", template)
	}
	if len(branch) > maxBranch || branch == "HEAD" || branch[0] == '-' || plumbing.NewBranchReferenceName(branch).Validate() != nil {
		return "", contracts.Refusef("--branch gives %.220q, which git does not take as a branch name; try %s", branch, DefaultBranch)
	}
	return branch, nil
}

// masked keeps a secret at the start of a task or command out of a branch's name.
func masked(task string) string {
	return logs.NewRedactor(logs.Secrets(os.Environ())).Answer(task[:min(len(task), 8<<10)])
}

// slug makes a few lower-case ASCII words of the start of text.
func slug(text string) string {
	separates := func(c rune) bool { return c > unicode.MaxASCII || !isAlphanumeric(c) }
	words := strings.FieldsFunc(strings.ToLower(text[:min(len(text), 1024)]), separates)
	s := strings.Join(words, "-")
	if len(s) > maxSlug {
		s = s[:maxSlug+1]
		if strings.Contains(s, "-") {
			return s[:strings.LastIndexByte(s, '-')]
		}
		return s[:maxSlug]
	}
	return cmp.Or(s, "task")
}
