package gitstate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
)

// openMerge describes what git is in the middle of, or is empty.
func (snap *snapshot) openMerge() string {
	if len(snap.unmerged) > 0 {
		return "unresolved conflicts in " + contracts.Some(Report(snap.unmerged))
	}
	for _, sign := range [][2]string{
		{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	} {
		if exists(string(snap.parts[0].GitDir) + "/" + sign[0]) {
			return "an unfinished " + sign[1]
		}
	}
	return ""
}

// Leftovers describes the merge, rebase or conflict that is open in the checkout, if
// any, and lists what it ignores. The caller vouches for its git folder.
func (c Checkout) Leftovers(ctx context.Context) (openMerge string, ignored []Name, err error) {
	snap, err := survey{root: c.Root, known: []Name{Name(c.GitDir)}}.take(ctx, c.GitDir)
	return snap.openMerge(), snap.ignored, err
}

// noteHistory adds what became of HEAD since the baseline.
func (b *baseline) noteHistory(ctx context.Context, now *snapshot, d *delta, measured *contracts.Changes) {
	// A merge that the user had open is theirs to finish.
	if !b.Merging {
		measured.OpenMerge = now.openMerge()
	}
	from, _, _ := strings.Cut(b.Parts[0].Head, " ")
	to, _, _ := strings.Cut(now.parts[0].Head, " ")
	if from == to || !isObjectID(to) {
		return
	}
	args := []string{"log", "--format=", "--name-only", "--no-renames", "--no-show-signature", "--root", "-c", "-z", fmt.Sprintf("--max-age=%d", b.Taken/int64(time.Second)-1), to}
	if isObjectID(from) {
		measured.From, measured.To, args = from, to, append(args, "^"+from)
	}
	out, _, err := output(ctx, now.parts[0].checkout(string(b.Root)).command(ctx, true, append(args, "--")...))
	if err != nil {
		d.gaps = append(d.gaps, fmt.Sprintf("its commits could not be listed (%v)", err))
	}
	theirs := slices.DeleteFunc(splitNames(out), func(path Name) bool {
		if was, loose := d.loose[path]; loose {
			file, tracked := findTracked(b.tracked, path)
			return tracked && hashesTo(was.Version, file.id)
		}
		return !d.wasIgnored(path)
	})
	if slices.Sort(theirs); len(theirs) > 0 {
		measured.Committed = Report(slices.Compact(theirs))
	}
}

// Rebase takes out of a space's set what came with the commits of the user's
// checkout c, or of its upstream, as HEAD went from one commit to another.
// earlier is the work of the space's runs before this one. Call done once the set is saved.
func (c Checkout) Rebase(ctx context.Context, set, earlier ChangeSet, root, from, to string) (_ ChangeSet, done func(), err error) {
	done = func() {}
	tips, err := c.Resolve(ctx, "HEAD")
	if err != nil || tips[0] == "" {
		return set, done, err
	}
	if upstream, err := c.Git(ctx, "rev-parse", "--verify", "--quiet", "@{upstream}"); err == nil {
		tips = append(tips, upstream)
	}
	// Unrelated histories have no base, and then all is the run's work.
	was, _ := c.Git(ctx, append([]string{"merge-base", from}, tips...)...)
	is, _ := c.Git(ctx, append([]string{"merge-base", to}, tips...)...)
	if _, had := c.Git(ctx, "merge-base", "--is-ancestor", is, from); was == "" || is == "" || had == nil {
		return set, done, ctx.Err()
	}
	out, err := c.Git(ctx, "diff-tree", "-r", "-z", "--no-renames", "--name-only", "--ignore-submodules", was, is)
	if err != nil {
		return set, done, err
	}
	paths := splitNames(out)
	commits, done, err := c.Committed(ctx, paths, was, is)
	if err != nil {
		return set, done, err
	}
	var rebased ChangeSet
	tree := NewTree(root)
	for _, path := range paths {
		own, changed := set.Find(path)
		first, changedEarlier := earlier.Find(path)
		if !changed {
			// The run may have kept its own side of a conflict.
			if own.After, err = tree.Read(ctx, path); err != nil {
				return set, done, err
			}
			own.After.Perm, own.Before = 0, own.After
		}
		if !changedEarlier {
			first = own
		}
		// What the space would have started from today: the user's uncommitted work on the newer commit.
		before, clean, err := Merge(ctx, commits[0][path], first.Before, commits[1][path])
		if err != nil {
			return set, done, err
		} else if !clean {
			before = commits[1][path]
		}
		if !changed && own.After.Exists() && own.After.Size <= MaxPatched {
			content, err := own.After.Bytes()
			if err != nil {
				return set, done, err
			}
			own.After = Content(own.After.Mode, content)
		}
		rebased.Changes = append(rebased.Changes, Change{Path: path, Before: before, After: own.After, Rebased: true})
	}
	rebased.Upstream = is
	set, err = Compose(ctx, set, rebased)
	return set.Only(func(c Change) bool { _, replaces := earlier.Find(c.Path); return !c.Undone() || replaces }), done, err
}
