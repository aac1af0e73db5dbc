package gitstate

import (
	"context"
	"slices"
	"strings"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// upstreams are where the commits of the user, and of those they work with, come from.
var upstreams = []string{
	"HEAD", "@{upstream}", "refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master",
	"refs/heads/main", "refs/heads/master",
}

// newestUpstream returns the newest commit of c's upstreams that a space took in as its HEAD
// went from one commit to another, if any. What was made in the space stays its work
// wherever it was pushed, so neither that nor a commit on top of it counts.
func newestUpstream(ctx context.Context, c git.Checkout, space git.Checkout, from, to string) (newest string, err error) {
	args := []string{"merge-base", "--all", to}
	for _, name := range upstreams {
		if tip, err := c.Git(ctx, "rev-parse", "--verify", "--quiet", name); err == nil {
			args = append(args, tip)
		}
	}
	bases, _ := c.Git(ctx, args...)
	if bases == "" { // Unrelated histories have none, and then all is the run's work.
		return "", ctx.Err()
	}
	own, err := madeHere(ctx, space, "", 0)
	if err != nil {
		return "", err
	}
	walk := git.In(c.Root).With("rev-list", "--topo-order", "--reverse", "--parents", "^"+from)
	list, err := walk.With(strings.Fields(bases)...).Git(ctx, "--")
	onOwn := map[string]bool{}
	for line := range strings.Lines(list) {
		ids := strings.Fields(line)
		if own[ids[0]] || slices.ContainsFunc(ids[1:], func(parent string) bool { return onOwn[parent] }) {
			onOwn[ids[0]] = true
		} else {
			newest = ids[0]
		}
	}
	return newest, err
}

// Rebase takes out of a space's set what came with the commits of the user's checkout c,
// or of its upstreams, as HEAD went from set.From to set.To. earlier and later are
// the space's work before and since.
func Rebase(ctx context.Context, c git.Checkout, space git.Checkout, earlier, set, later change.Set) (change.Set, error) {
	from, to := set.From, set.To
	set.From, set.To = "", ""
	if from == "" {
		return set, nil
	}
	is, err := newestUpstream(ctx, c, space, from, to)
	if is == "" || err != nil {
		return set, err
	}
	was, _ := c.Git(ctx, "merge-base", from, is)
	if was == "" {
		return set, ctx.Err()
	}
	out, err := c.Git(ctx, "diff-tree", "-r", "-z", "--no-renames", "--name-only", "--ignore-submodules", was, is)
	if err != nil {
		return set, err
	}
	paths := git.SplitNames(out)
	commits, err := Committed(ctx, c, paths, was, is)
	if err != nil {
		return set, err
	}
	var rebased change.Set
	tree, modes := change.NewTree(space.Root), change.ModesOf(ctx, space.Root)
	for _, path := range paths {
		own, changed := set.Find(path)
		first, changedEarlier := earlier.Find(path)
		if next, changedLater := later.Find(path); !changed && changedLater {
			own, changed = change.File{Before: next.Before, After: next.Before}, true
		} else if !changed {
			// The run may have kept its own side of a conflict.
			if own.After, err = tree.Read(ctx, path); err != nil {
				return set, err
			}
			own.After = modes.Read(own.After, change.File{Before: commits[0][path], After: commits[1][path]})
			own.Before = own.After
			own.After.Perm = 0
		}
		if !changedEarlier {
			first = own
		}
		// What the space would have started from today: the user's uncommitted work on the newer commit.
		before, clean, err := change.Merge(ctx, commits[0][path], first.Before, commits[1][path])
		if err != nil {
			return set, err
		} else if !clean {
			before = commits[1][path]
		}
		if !changed && own.After.Exists() && own.After.Size <= change.MaxPatched {
			content, err := own.After.Bytes()
			if err != nil {
				return set, err
			}
			own.After = change.Content(own.After.Mode, content)
		}
		rebased.Changes = append(rebased.Changes, change.File{Path: path, Before: before, After: own.After, Rebased: true})
	}
	rebased.Upstream = is
	set, err = change.Compose(ctx, set, rebased)
	return set.Only(func(c change.File) bool {
		_, replaces := earlier.Find(c.Path)
		return !c.Undone() || replaces
	}), err
}
