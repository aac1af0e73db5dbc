package change

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"delegate/contracts"
	"delegate/status/gitstate/git"
)

// Repo is what a set knows of another repository than the first.
type Repo struct {
	Origin
	SHA256 bool `json:"sha256,omitempty"`
}

// Prefixes lists the set's repositories, changed or not. The first is "".
func (s Set) Prefixes() []git.Name {
	return append([]git.Name{""}, slices.Sorted(maps.Keys(s.Repos))...)
}

// In returns the change to the repository at prefix, as if there were no other. It has all of the set's gaps.
func (s Set) In(prefix git.Name) Set {
	part := Set{Gaps: s.Gaps, Origin: s.Origin, sha256: s.sha256}
	if prefix != "" {
		part.Origin, part.sha256 = s.Repos[prefix].Origin, s.Repos[prefix].SHA256
	}
	for _, c := range s.Changes {
		if name, ok := c.Path.In(prefix); ok {
			c.Path = name
			part.Changes = append(part.Changes, c)
		}
	}
	return part
}

// With returns the set with part as its change to the repository at prefix, and with the gaps of both.
func (s Set) With(prefix git.Name, part Set) Set {
	s = s.Only(func(c File) bool {
		_, replaced := c.Path.In(prefix)
		return !replaced
	})
	for _, c := range part.Changes {
		c.Path = c.Path.At(prefix)
		s.Changes = append(s.Changes, c)
	}
	slices.SortFunc(s.Changes, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	s.Gaps = LimitGaps(slices.Concat(s.Gaps, part.Gaps))
	if prefix == "" {
		s.Origin, s.sha256 = part.Origin, part.sha256
		return s
	}
	repos := map[git.Name]Repo{}
	maps.Copy(repos, s.Repos)
	repos[prefix] = Repo{Origin: part.Origin, SHA256: part.sha256}
	s.Repos = repos
	return s
}

// holds reports whether n stays in one of the set's repositories.
func (s Set) holds(n git.Name) bool {
	for prefix := range s.Repos {
		if inner, ok := n.In(prefix); ok && prefix.IsPrefix() {
			return inner.Contained()
		}
	}
	return n.Contained()
}

// joinRepos joins the further repositories of two sets that happened in this order.
func joinRepos(first, next map[git.Name]Repo) map[git.Name]Repo {
	if len(next) == 0 {
		return first
	}
	all := map[git.Name]Repo{}
	maps.Copy(all, first)
	for prefix, repo := range next {
		all[prefix] = Repo{Origin: all[prefix].then(repo.Origin), SHA256: all[prefix].SHA256 || repo.SHA256}
	}
	return all
}

// AddRepo adds what was found in the repository at prefix. What is unknown of one is unknown of all.
func (m *Manifest) AddRepo(prefix git.Name, found Manifest) {
	part := found.Set()
	part.Gaps = nil
	set := m.Set().With(prefix, part)
	m.Changes, m.Repos = set.Changes, set.Repos

	all, other := &m.Measured, found.Measured
	if all.Paths != nil {
		all.Paths, all.Omitted = set.Paths(), set.Omitted()
	}
	for _, line := range other.Visible {
		all.Visible = append(all.Visible, visibleAt(prefix, line))
	}
	all.Gaps = append(all.Gaps, git.SaidOf(prefix, other.Gaps)...)
	all.OpenMerge = cmp.Or(all.OpenMerge, git.PlacedIn(prefix, other.OpenMerge))
	all.Gaps, all.Complete, all.Lost = LimitGaps(all.Gaps), all.Complete && other.Complete, all.Lost || other.Lost
	all.HeadChanged, all.IndexChanged = either(all.HeadChanged, other.HeadChanged), either(all.IndexChanged, other.IndexChanged)
	all.Committed = append(all.Committed, git.Report(git.NamesAt(prefix, git.ParseNames(other.Committed)))...)
	if other.Paths == nil || len(other.Paths) > 0 || contracts.Value(other.HeadChanged) || contracts.Value(other.IndexChanged) {
		all.Touched = append(all.Touched, prefix.Reported())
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
