package gitstate

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

// openMerge describes what git is in the middle of, or is empty.
func (snap *snapshot) openMerge() string {
	if len(snap.unmerged) > 0 {
		return "unresolved conflicts in " + plaintext.Some(Report(snap.unmerged))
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
	if isObjectID(from) {
		measured.From, measured.To = from, to
	}
	out, err := now.parts[0].checkout(string(b.Root)).committedSince(ctx, measured.From, to, b.Taken/int64(time.Second))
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

// makesCommit matches the reflog's message for a new commit, unless it ends in "fast-forward".
var makesCommit = regexp.MustCompile(`^(commit|cherry-pick|revert|am)\b|^[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\): |: Merge made by `)

// madeHere returns the commits that were made in this work tree since HEAD stood at
// from before a Unix time, or ever if from is empty. It is nil without a reflog.
func (c Checkout) madeHere(ctx context.Context, from string, since int64) (map[string]bool, error) {
	log, _, err := output(ctx, c.command(ctx, true, "log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", "HEAD", "--"))
	if log == "" {
		return nil, err
	}
	made := map[string]bool{}
	for line := range strings.Lines(log) {
		id, rest, _ := strings.Cut(line, " ")
		_, rest, _ = strings.Cut(rest, "@{")
		date, message, _ := strings.Cut(rest, "} ")
		if at, _ := strconv.ParseInt(date, 10, 64); id == from && at < since {
			break
		}
		if makesCommit.MatchString(message) && !strings.HasSuffix(message, ": fast-forward\n") {
			made[id] = true
		}
	}
	return made, nil
}

// committedSince lists the paths of the commits after from, up to to, that were made in this work tree.
func (c Checkout) committedSince(ctx context.Context, from, to string, since int64) (string, error) {
	made, err := c.madeHere(ctx, from, since)
	if err != nil {
		return "", err
	}
	if from != "" {
		to = from + ".." + to
	}
	all, _, err := output(ctx, c.command(ctx, true, "rev-list", to, "--"))
	own := slices.DeleteFunc(strings.Fields(all), func(id string) bool { return made != nil && !made[id] })
	if len(own) == 0 {
		return "", err
	}
	cmd := c.command(ctx, true, "diff-tree", "--stdin", "--no-commit-id", "--name-only", "--no-renames", "--root", "-r", "-c", "-z")
	cmd.Stdin = strings.NewReader(strings.Join(own, "\n") + "\n")
	out, _, err := output(ctx, cmd)
	return out, err
}

// upstreams are where the commits of the user, and of those they work with, come from.
var upstreams = []string{"HEAD", "@{upstream}", "refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master", "refs/heads/main", "refs/heads/master"}

// takenIn returns the newest commit of c's upstreams that a space took in as its HEAD
// went from one commit to another, if any. What was made in the space stays its work
// wherever it was pushed, so neither that nor a commit on top of it counts.
func (c Checkout) takenIn(ctx context.Context, space Checkout, from, to string) (newest string, err error) {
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
	own, err := space.madeHere(ctx, "", 0)
	if err != nil {
		return "", err
	}
	list, err := c.Git(ctx, slices.Concat([]string{"rev-list", "--topo-order", "--reverse", "--parents", "^" + from}, strings.Fields(bases), []string{"--"})...)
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

// Lacks reports whether a commit is missing from the history of HEAD.
func (c Checkout) Lacks(ctx context.Context, commit string) bool {
	_, err := c.Git(ctx, "merge-base", "--is-ancestor", commit, "HEAD")
	return err != nil
}

// Rebase takes out of a space's set what came with the commits of the user's checkout c,
// or of its upstreams, as HEAD went from set.From to set.To. earlier and later are
// the space's work before and since. Call done once the set is saved.
func (c Checkout) Rebase(ctx context.Context, space Checkout, earlier, set, later ChangeSet) (_ ChangeSet, done func(), err error) {
	done = func() {}
	from, to := set.From, set.To
	if set.From, set.To = "", ""; from == "" {
		return set, done, nil
	}
	is, err := c.takenIn(ctx, space, from, to)
	if is == "" || err != nil {
		return set, done, err
	}
	was, _ := c.Git(ctx, "merge-base", from, is)
	if was == "" {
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
	tree := NewTree(space.Root)
	for _, path := range paths {
		own, changed := set.Find(path)
		first, changedEarlier := earlier.Find(path)
		if next, changedLater := later.Find(path); !changed && changedLater {
			own, changed = Change{Before: next.Before, After: next.Before}, true
		} else if !changed {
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
