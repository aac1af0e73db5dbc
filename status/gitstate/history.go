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
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// openMerge describes what git is in the middle of, or is empty.
func (snap *snapshot) openMerge() string {
	if len(snap.unmerged) > 0 {
		return "unresolved conflicts in " + plaintext.Some(git.Report(snap.unmerged))
	}
	for _, sign := range [][2]string{
		{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
	} {
		if journal.Exists(string(snap.parts[0].GitDir) + "/" + sign[0]) {
			return "an unfinished " + sign[1]
		}
	}
	return ""
}

// Leftovers describes the merge, rebase or conflict that is open in the checkout, if
// any, and lists what it ignores. The caller vouches for its git folder.
func Leftovers(ctx context.Context, c git.Checkout, cache *StatusCache) (openMerge string, ignored []git.Name, err error) {
	snap, err := survey{root: c.Root, cache: cache, known: []git.Name{git.Name(c.GitDir)}}.take(ctx, c.GitDir)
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
	if from == to || !git.IsObjectID(to) {
		return
	}
	if git.IsObjectID(from) {
		measured.From, measured.To = from, to
	}
	out, err := committedSince(ctx, now.parts[0].Checkout(string(b.Root)), measured.From, to, b.Taken/int64(time.Second))
	if err != nil {
		d.gaps = append(d.gaps, fmt.Sprintf("its commits could not be listed (%v)", err))
	}
	theirs := slices.DeleteFunc(git.SplitNames(out), func(path git.Name) bool {
		if was, loose := d.loose[path]; loose {
			file, tracked := findTracked(b.tracked, path)
			return tracked && hashesTo(was.Version, file.id)
		}
		return !d.wasIgnored(path)
	})
	if slices.Sort(theirs); len(theirs) > 0 {
		measured.Committed = git.Report(slices.Compact(theirs))
	}
}

// makesCommit matches the reflog's message for a new commit, unless it ends in "fast-forward".
var makesCommit = regexp.MustCompile(`^(commit|cherry-pick|revert|am)\b|^[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\): |: Merge made by `)

// madeHere returns the commits that were made in this work tree since HEAD stood at
// from before a Unix time, or ever if from is empty. It is nil without a reflog.
func madeHere(ctx context.Context, c git.Checkout, from string, since int64) (map[string]bool, error) {
	log, _, err := git.Output(ctx, c.Cmd(ctx, true, "log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", "HEAD", "--"))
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
func committedSince(ctx context.Context, c git.Checkout, from, to string, since int64) (string, error) {
	made, err := madeHere(ctx, c, from, since)
	if err != nil {
		return "", err
	}
	if from != "" {
		to = from + ".." + to
	}
	all, _, err := git.Output(ctx, c.Cmd(ctx, true, "rev-list", to, "--"))
	own := slices.DeleteFunc(strings.Fields(all), func(id string) bool { return made != nil && !made[id] })
	if len(own) == 0 {
		return "", err
	}
	cmd := c.Cmd(ctx, true, "diff-tree", "--stdin", "--no-commit-id", "--name-only", "--no-renames", "--root", "-r", "-c", "-z")
	cmd.Stdin = strings.NewReader(strings.Join(own, "\n") + "\n")
	out, _, err := git.Output(ctx, cmd)
	return out, err
}

// upstreams are where the commits of the user, and of those they work with, come from.
var upstreams = []string{"HEAD", "@{upstream}", "refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master", "refs/heads/main", "refs/heads/master"}

// takenIn returns the newest commit of c's upstreams that a space took in as its HEAD
// went from one commit to another, if any. What was made in the space stays its work
// wherever it was pushed, so neither that nor a commit on top of it counts.
func takenIn(ctx context.Context, c git.Checkout, space git.Checkout, from, to string) (newest string, err error) {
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

// Rebase takes out of a space's set what came with the commits of the user's checkout c,
// or of its upstreams, as HEAD went from set.From to set.To. earlier and later are
// the space's work before and since. Call done once the set is saved.
func Rebase(ctx context.Context, c git.Checkout, space git.Checkout, earlier, set, later change.Set) (_ change.Set, done func(), err error) {
	done = func() {}
	from, to := set.From, set.To
	if set.From, set.To = "", ""; from == "" {
		return set, done, nil
	}
	is, err := takenIn(ctx, c, space, from, to)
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
	paths := git.SplitNames(out)
	commits, done, err := Committed(ctx, c, paths, was, is)
	if err != nil {
		return set, done, err
	}
	var rebased change.Set
	tree := change.NewTree(space.Root)
	for _, path := range paths {
		own, changed := set.Find(path)
		first, changedEarlier := earlier.Find(path)
		if next, changedLater := later.Find(path); !changed && changedLater {
			own, changed = change.File{Before: next.Before, After: next.Before}, true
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
		before, clean, err := change.Merge(ctx, commits[0][path], first.Before, commits[1][path])
		if err != nil {
			return set, done, err
		} else if !clean {
			before = commits[1][path]
		}
		if !changed && own.After.Exists() && own.After.Size <= change.MaxPatched {
			content, err := own.After.Bytes()
			if err != nil {
				return set, done, err
			}
			own.After = change.Content(own.After.Mode, content)
		}
		rebased.Changes = append(rebased.Changes, change.File{Path: path, Before: before, After: own.After, Rebased: true})
	}
	rebased.Upstream = is
	set, err = change.Compose(ctx, set, rebased)
	return set.Only(func(c change.File) bool { _, replaces := earlier.Find(c.Path); return !c.Undone() || replaces }), done, err
}
