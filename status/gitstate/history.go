package gitstate

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"
)

// openMerge describes what git is in the middle of, or is empty.
func (snap *snapshot) openMerge() string {
	if len(snap.unmerged) > 0 {
		return "unresolved conflicts in " + git.Some(snap.unmerged...)
	}
	for _, sign := range [][2]string{
		{"MERGE_HEAD", "merge"}, {"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"CHERRY_PICK_HEAD", "cherry-pick"},
		{"REVERT_HEAD", "revert"},
	} {
		if journal.Exists(string(snap.parts[0].GitDir) + "/" + sign[0]) {
			return "an unfinished " + sign[1]
		}
	}
	return ""
}

// Leftovers describes the merge, rebase or conflict that is open in the checkout, if
// any, and lists what it ignores. The caller must trust its git folder.
func Leftovers(ctx context.Context, c git.Checkout, cache *StatusCache) (openMerge string, ignored []git.Name, err error) {
	snap, err := scan{root: c.Root, cache: cache, known: []git.Name{git.Name(c.GitDir)}}.take(ctx, c.GitDir)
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
			file, tracked := gitindex.Find(b.tracked, path)
			return tracked && hashesTo(was.Version, file.ID)
		}
		return !d.wasIgnored(path)
	})
	if len(theirs) > 0 {
		measured.Committed = git.Report(theirs)
	}
}

// makesCommit matches the reflog's message for a new commit, unless it ends in "fast-forward".
var makesCommit = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(commit|cherry-pick|revert|am)\b|` +
		`^[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\): |: Merge made by `)
})

// madeHere returns the commits that were made in this work tree since HEAD stood at
// from before a Unix time, or ever if from is empty. It is nil without a reflog.
func madeHere(ctx context.Context, c git.Checkout, from string, since int64) (map[string]bool, error) {
	log, err := c.Pinned().Git(ctx, "log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", "HEAD", "--")
	if log == "" {
		return nil, err
	}
	made := map[string]bool{}
	for line := range strings.SplitSeq(log, "\n") {
		id, rest, _ := strings.Cut(line, " ")
		_, rest, _ = strings.Cut(rest, "@{")
		date, message, _ := strings.Cut(rest, "} ")
		if at, _ := strconv.ParseInt(date, 10, 64); id == from && at < since {
			break
		}
		if makesCommit().MatchString(message) && !strings.HasSuffix(message, ": fast-forward") {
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
	all, err := c.Pinned().Git(ctx, "rev-list", to, "--")
	own := slices.DeleteFunc(strings.Fields(all), func(id string) bool { return made != nil && !made[id] })
	if len(own) == 0 {
		return "", err
	}
	return c.Pinned().Feed(ctx, strings.Join(own, "\n")+"\n",
		"diff-tree", "--stdin", "--no-commit-id", "--name-only", "--no-renames", "--root", "-r", "-c", "-z")
}
