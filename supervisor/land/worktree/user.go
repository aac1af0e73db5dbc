package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/git"
)

// User is the user's checkout, with the settings by which they commit there.
type User struct {
	git.Checkout
	settings []git.Setting
}

// ReadUser refuses a checkout in which git does not know who commits.
func ReadUser(ctx context.Context, c git.Checkout) (*User, error) {
	settings, err := git.AsUser(c.Root).Settings(ctx)
	if err != nil {
		return nil, err
	}
	u := &User{Checkout: c, settings: settings}
	if u.Setting("user.name") != "" && u.Setting("user.email") != "" {
		return u, nil
	}
	if err := git.AsUser(c.Root).With("var").Steps(ctx, []string{"GIT_AUTHOR_IDENT"}, []string{"GIT_COMMITTER_IDENT"}); err != nil {
		return nil, contracts.Refusef("git does not know who you are, so nothing was committed; " +
			"run `git config --global user.name NAME` and `git config --global user.email ADDRESS`")
	}
	return u, nil
}

// Setting returns the value that is in force, or "". Only a subsection of key may have capitals.
func (u *User) Setting(key string) string {
	for _, s := range slices.Backward(u.settings) {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// identity returns the options that carry who commits and signs into another worktree,
// where a setting for this worktree, folder or branch alone would not hold.
func (u *User) identity() (options []string) {
	for _, s := range u.settings {
		section, _, _ := strings.Cut(s.Key, ".")
		if slices.Contains([]string{"user", "author", "committer", "gpg", "commit"}, section) {
			options = append(options, "-c", s.Key+"="+s.Value)
		}
	}
	return options
}

// hooks returns the folder of the hooks for a commit in the tree at root: the tree's own copy if it has one,
// for such hooks often look for the project beside themselves.
func (u *User) hooks(root string) string {
	path := u.Setting("core.hookspath")
	switch own := filepath.Join(root, path); {
	case path == "":
		return filepath.Join(u.CommonDir, "hooks")
	case git.IsRooted(path) || strings.HasPrefix(path, "~") || strings.HasPrefix(path, "%("):
		return path
	case git.NameOf(root, own).Safe() && journal.Exists(own):
		return own
	}
	return filepath.Join(u.Root, path)
}

// mayHaveHooks is false only if a commit is sure to run none.
func (u *User) mayHaveHooks() bool {
	configured := slices.ContainsFunc(u.settings, func(s git.Setting) bool {
		return s.Key == "core.hookspath" || strings.HasPrefix(s.Key, "hook.")
	})
	entries, _ := os.ReadDir(filepath.Join(u.CommonDir, "hooks"))
	return configured || slices.ContainsFunc(entries, func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), ".sample") })
}
