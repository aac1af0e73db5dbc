package change

import (
	"cmp"
	"maps"
	"slices"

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

// holds reports whether n is a safe path in one of the set's repositories.
func (s Set) holds(n git.Name) bool {
	for prefix := range s.Repos {
		if inner, ok := n.In(prefix); ok && prefix.IsPrefix() {
			return inner.Safe()
		}
	}
	return n.Safe()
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
