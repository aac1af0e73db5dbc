package worktree

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
)

// Held describes what the repository knows of the worktree and would forget with it.
func (w Worktree) Held(ctx context.Context) (held []string) {
	if _, err := os.Stat(filepath.Join(w.Repository, "HEAD")); err != nil {
		return []string{"work that cannot be checked, for its repository is not to be found at " + git.Some(git.Name(w.Repository))}
	}
	for _, entry := range w.Entries() {
		if reason, err := os.ReadFile(filepath.Join(entry, "locked")); err == nil {
			held = append(held, fmt.Sprintf("a lock (%q; `git --git-dir=%s worktree unlock %s` lifts it)",
				plaintext.OneLine(string(reason), 100), plaintext.ShellWord(w.Repository), plaintext.ShellWord(w.Path)))
		}
		commits, err := w.looseCommits(ctx, entry)
		if err != nil {
			held = append(held, fmt.Sprintf("commits that cannot be listed (%v)", err))
		} else if len(commits) > 0 {
			held = append(held, fmt.Sprintf("commits that no branch holds (%s; `git --git-dir=%s branch saved-%s %[3]s` keeps the first)",
				plaintext.Some(commits), plaintext.ShellWord(w.Repository), commits[0]))
		}
	}
	return held
}

// heldElsewhere are the arguments of rev-list that leave out what outlives a worktree.
var heldElsewhere = []string{
	"--not", "--exclude=refs/worktree/*", "--exclude=refs/bisect/*", "--exclude=refs/rewritten/*", "--glob=refs/*", "--",
}

// looseCommits returns the tips of the work that only a worktree's entry leads to: from
// its HEAD or its own refs, or from its reflog unless the space's files hold that work.
func (w Worktree) looseCommits(ctx context.Context, entry string) (tips []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	run := git.In(w.Repository).With("--git-dir=" + entry)
	list := func(revisions []string, args ...string) (string, error) {
		input := strings.Join(append(revisions, "^"+w.Base), "\n")
		return run.With(args...).With("--ignore-missing", "--stdin").Feed(ctx, input, heldElsewhere...)
	}
	current, err := list(nil, "rev-list", "--parents", "--ignore-missing", "HEAD", "--glob=refs/worktree/*")
	if err != nil {
		return nil, err
	}
	tips = tipsOf(current)
	reflog, err := run.Git(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--")
	made, rewritten := readReflog(reflog)
	if err != nil || len(made) == 0 {
		return abbreviate(tips), err
	}
	for _, commit := range slices.Concat(rewritten, tips) {
		made = append(made, "^"+commit)
	}
	left, err := list(made, "rev-list", "--parents")
	if err != nil {
		return nil, err
	}
	for _, tip := range tipsOf(left) {
		changes, err := list([]string{tip}, "log", "--no-show-signature", "--format=", "--raw", "-z", "--root",
			"--no-abbrev", "--no-renames", "--topo-order")
		if err != nil {
			return nil, err
		}
		if !w.hasFilesOf(ctx, changes) {
			tips = append(tips, tip)
		}
	}
	return abbreviate(tips), nil
}

var (
	moves = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^((checkout|reset):|(rebase|pull)[^:]*\(start\):|$)`)
	})
	rewrites = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(commit \(amend\)|rebase|pull[^:]*\()`)
	})
)

// readReflog returns the commits that were made in a worktree, and those that an amend
// or a rebase has replaced: their work lives on in what replaced them.
func readReflog(newestFirst string) (made, rewritten []string) {
	from := ""
	for _, line := range slices.Backward(slices.Collect(strings.Lines(newestFirst))) {
		to, action, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if from != "" && rewrites().MatchString(action) {
			rewritten = append(rewritten, from)
		}
		// An aborted rebase comes back to what it had left.
		rewritten = slices.DeleteFunc(rewritten, func(id string) bool { return id == to })
		if !moves().MatchString(action) {
			made = append(made, to)
		}
		from = to
	}
	return made, rewritten
}

// tipsOf picks from the output of `rev-list --parents` the commits that are no other's parent.
func tipsOf(listing string) (tips []string) {
	parents := map[string]bool{}
	for line := range strings.Lines(listing) {
		ids := strings.Fields(line)
		tips = append(tips, ids[0])
		for _, id := range ids[1:] {
			parents[id] = true
		}
	}
	return slices.DeleteFunc(tips, func(id string) bool { return parents[id] })
}

func abbreviate(commits []string) []string {
	for i, id := range commits {
		commits[i] = id[:12]
	}
	return commits
}

// hasFilesOf reports whether the space has the last version of each file that some
// commits wrote, given their `git log --raw -z`.
func (w Worktree) hasFilesOf(ctx context.Context, changes string) bool {
	if !w.Intact() {
		return false
	}
	var paths, blobs []string
	seen := map[string]bool{}
	for fields := strings.Split(changes, "\x00"); len(fields) > 1; fields = fields[2:] {
		// The fields are the two modes, the two blobs and the kind of change.
		entry, path := strings.Fields(fields[0]), fields[1]
		if len(entry) != 5 {
			return false
		}
		if entry[4] == "D" || seen[path] {
			continue
		}
		if info, err := os.Lstat(filepath.Join(w.Path, path)); err != nil || !info.Mode().IsRegular() {
			return false
		}
		seen[path] = true
		paths, blobs = append(paths, path), append(blobs, entry[3])
	}
	hashes, err := git.In(w.Path).Feed(ctx, strings.Join(paths, "\n"), "hash-object", "--stdin-paths")
	return err == nil && slices.Equal(strings.Fields(hashes), blobs)
}
