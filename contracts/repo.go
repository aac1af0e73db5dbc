package contracts

import (
	"path/filepath"
	"slices"
)

// ReadOnlyEnding follows the path of a repository that may not change.
const ReadOnlyEnding = ":ro"

// Repo is a repository of a space. Its files are named from the first one's root, both in the space and among
// the user's checkouts, so they begin with Prefix.
type Repo struct {
	// Prefix is where it lies, such as ../lib. That of the first is empty.
	Prefix string `json:"prefix"`
	// Link is the path by which the user named it, if that is a symbolic link to it. The space has the link too.
	Link string `json:"link,omitempty"`
	// CheckoutBranch is the branch that the work began on there, and lands on.
	CheckoutBranch string `json:"checkout_branch,omitempty"`
	Branch         string `json:"branch,omitempty"`
	Base           string `json:"base"`
	ReadOnly       bool   `json:"read_only"`
}

// From returns the repository's root, given the first one's: a space's path, or a run's checkout.
func (r Repo) From(root string) string { return filepath.Join(root, r.Prefix) }

// All returns every repository of the space, the first one first.
func (s Space) All() []Repo { return append([]Repo{{Branch: s.Branch, Base: s.Base}}, s.Repos...) }

// Repos returns every repository that the run works in, the first one first. Without a space that one has no base.
func (m *Meta) Repos() []Repo {
	all := Value(m.Space).All()
	all[0].CheckoutBranch = m.CheckoutBranch
	return all
}

// ReadOnlyRepos returns those that were given with :ro.
func (m *Meta) ReadOnlyRepos() []Repo {
	return slices.DeleteFunc(m.Repos(), func(r Repo) bool { return !r.ReadOnly })
}
