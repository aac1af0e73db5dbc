package apply

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// repo is a checkout, with the folder of its lock, receipts and backups.
type repo struct {
	git.Checkout
	prefix git.Name
	state  string
}

// target is the checkouts that a command may write to, with their locks held. The first keeps one
// backup for all, so that a command is finished or taken back in all of them or in none.
type target struct {
	repo
	// all begins with the first.
	all []repo
}

// Locate finds the checkout that holds dir, or refuses.
func Locate(dir string) (git.Checkout, error) {
	c, ok := git.Locate(dir)
	if !ok {
		return c, contracts.Refusef("%q is not in a git repository; name the checkout that is to get the change with --cwd", dir)
	}
	return c, nil
}

// Beside finds the checkout at prefix from the first one's root, or refuses. No write follows a link, so it does not either.
func Beside(root string, prefix git.Name) (git.Checkout, error) {
	path := prefix.From(root)
	c, ok := git.At(path)
	if !ok || prefix != "" && disk.RealPath(path) != path {
		return c, contracts.Refusef("the work also changes %s, and there is no checkout at %s (a link does not count); "+
			"put one there, or name with --cwd a checkout that has it in that place. Nothing was changed",
			git.Some(prefix), git.Printable(path))
	}
	return c, nil
}

func stateOf(root string) (string, error) {
	state, err := journal.StateDir()
	return filepath.Join(state, "applies", git.Sum(root)[:16]), err
}

// withTarget locks the checkout that holds dir, and those beside it that set changes or a backup of id names.
func withTarget(ctx context.Context, id string, set change.Set, dir string, use func(target) error) error {
	first, err := Locate(dir)
	if err != nil {
		return err
	}
	prefixes := append(changed(set), "")
	for _, b := range findBackups("*", id) {
		note, _ := b.note() // Whoever needs the backup says that it is damaged.
		prefixes = slices.AppendSeq(prefixes, maps.Keys(note.Beside))
	}
	slices.Sort(prefixes)
	var all []repo
	for _, prefix := range slices.Compact(prefixes) {
		c, missing := Beside(first.Root, prefix)
		if missing != nil && prefix != "" {
			continue // reaches tells of it, if it is needed.
		}
		state, err := stateOf(c.Root)
		if err = cmp.Or(missing, err); err != nil {
			return err
		}
		all = append(all, repo{c, prefix, state})
	}
	// In one order, since other work may have another of them first.
	for _, r := range slices.SortedFunc(slices.Values(all), func(a, b repo) int { return strings.Compare(a.state, b.state) }) {
		if err := disk.MakePrivate(r.state); err != nil {
			return err
		}
		held, err := journal.Acquire(ctx, filepath.Join(r.state, "lock"))
		if err != nil {
			return err
		}
		defer held.Release()
	}
	return use(target{all[0], all})
}

// changed returns the prefixes of the repositories in which set has a change.
func changed(set change.Set) []git.Name {
	return slices.DeleteFunc(set.Prefixes(), func(prefix git.Name) bool { return len(set.In(prefix).Changes) == 0 })
}

// reaches refuses a set with a path that is in none of the locked checkouts.
func (t target) reaches(set change.Set) error {
	if err := set.CheckPaths(); err != nil {
		return err
	}
	for _, prefix := range changed(set) {
		if !slices.ContainsFunc(t.all, func(r repo) bool { return r.prefix == prefix }) {
			_, err := Beside(t.Root, prefix)
			return cmp.Or(err, contracts.Errorf[contracts.Rejected]("%s changed meanwhile; try again", git.Some(prefix)))
		}
	}
	return nil
}

func (r repo) head(ctx context.Context) string {
	commit, _ := r.Commit(ctx, "HEAD")
	return commit
}

// has reports whether the repository holds a commit. Any holds the empty one.
func (r repo) has(ctx context.Context, commit string) bool {
	if commit == "" {
		return true
	}
	found, _ := r.Commit(ctx, commit)
	return found != ""
}
