package gitstate

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// Scope says what is measured with a checkout.
type Scope struct {
	// Exclude lists absolute folders that never count.
	Exclude []string
	// Follow names files that count even where a rule ignores them, if they exist at the baseline.
	Follow []git.Name
	// Beside has the prefixes of further repositories.
	Beside []git.Name
}

// RepoStore returns where a starting tree keeps that of the repository at prefix. The first one's is store itself.
func RepoStore(store string, prefix git.Name) string {
	if prefix == "" {
		return store
	}
	return filepath.Join(store, "repos", git.Sum(string(prefix)))
}

// addRepo adds what was found in the repository at prefix. What is unknown of one is unknown of all.
func addRepo(all *change.Manifest, prefix git.Name, found change.Manifest) {
	part := found.Set()
	part.Gaps = nil
	set := all.Set().With(prefix, part)
	all.Changes, all.Repos = set.Changes, set.Repos

	m, other := &all.Measured, found.Measured
	if m.Paths != nil {
		m.Paths, m.Omitted = set.Paths(), set.Omitted()
	}
	for _, line := range other.Visible {
		m.Visible = append(m.Visible, visibleAt(prefix, line))
	}
	m.Gaps = append(m.Gaps, git.SaidOf(prefix, other.Gaps)...)
	if other.OpenMerge != "" {
		m.OpenMerge = cmp.Or(m.OpenMerge, other.OpenMerge+", in "+git.Quoted(prefix))
	}
	m.Gaps, m.Complete, m.Lost = change.LimitGaps(m.Gaps), m.Complete && other.Complete, m.Lost || other.Lost
	m.HeadChanged, m.IndexChanged = either(m.HeadChanged, other.HeadChanged), either(m.IndexChanged, other.IndexChanged)
	m.Committed = append(m.Committed, git.Report(git.NamesAt(prefix, git.ParseNames(other.Committed)))...)
	if other.Paths == nil || len(other.Paths) > 0 || contracts.Value(other.HeadChanged) || contracts.Value(other.IndexChanged) {
		m.Touched = append(m.Touched, prefix.Reported())
	}
}

// either is true if one is, and else unknown if one is.
func either(a, b *bool) *bool {
	if contracts.Value(a) || a == nil && !contracts.Value(b) {
		return a
	}
	return b
}

// visibleAt puts prefix before the paths of a line of `git status --porcelain`.
func visibleAt(prefix git.Name, line string) string {
	shown, rest := line[:3], line[3:]
	for rest != "" {
		name, _, _ := strings.Cut(rest, " ") // Git quotes a name that has a blank.
		if quoted, err := strconv.QuotedPrefix(rest); err == nil && rest[0] == '"' {
			name = quoted
		}
		shown += git.Quoted(git.ParseNames([]string{name})[0].At(prefix))
		var renamed bool
		if rest, renamed = strings.CutPrefix(rest[len(name):], " -> "); !renamed {
			break
		}
		shown += " -> "
	}
	return shown
}

// CaptureAll is CaptureWithSubmodules for each repository, on top of its base, given the first one's root.
// It returns the uncommitted work of them all.
func CaptureAll(ctx context.Context, root string, repos []contracts.Repo, store string, exclude []string) (all change.Set, err error) {
	for _, repo := range repos {
		prefix := git.Name(repo.Prefix)
		if _, there := git.At(repo.From(root)); !there {
			return all, contracts.Refusef("%q is no longer a git repository; put it back, or drop its --repo", repo.From(root))
		}
		start, err := CaptureWithSubmodules(ctx, repo.From(root), repo.Base, RepoStore(store, prefix), append(slices.Clone(exclude), store))
		if err != nil {
			return all, err
		}
		start.Set.Gaps = git.SaidOf(prefix, start.Set.Gaps)
		all = all.With(prefix, start.Set)
	}
	return all, nil
}
