// Package change holds a change to a work tree as a value, with the content before and after.
// It stores, composes and merges such values, and prints them as patches.
package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status/gitstate/git"
)

// File is what happened to one path.
type File struct {
	Path   git.Name `json:"path"`
	Before Version  `json:"before,omitzero"`
	After  Version  `json:"after,omitzero"`
	// Earlier holds, oldest first, what composed sets left at the path on the
	// way to After. One of them may have been applied already. Their content need not be kept.
	Earlier []Version `json:"earlier,omitempty"`
	// Derived is true when only checks wrote it. In a conflict the other side wins.
	Derived bool `json:"derived,omitempty"`
	// Rebased is true when Before is upstream's version, so that it replaces the changes before it.
	Rebased bool `json:"rebased,omitempty"`
	// Converted is true when its line endings changed, and git makes nothing of that.
	Converted bool `json:"converted,omitempty"`
}

// Undone reports whether a later set took back what an earlier one did. Such a
// change is in no list and no patch.
func (c File) Undone() bool { return c.Before.Same(c.After) }

// Omitted reports whether the change is left out of patches.
func (c File) Omitted() bool { return !c.Before.Kept() || !c.After.Kept() }

// Set is a change to a work tree, with the content before and after. It
// reads that content from the stores it was loaded from, and needs nothing else:
// neither the repository nor the machine. The zero value changes nothing.
type Set struct {
	Changes []File // sorted by path
	// Gaps says, in sentences, why the set may lack changes.
	Gaps []string
	Origin
	// Repos has, by prefix, the repositories beside the first. Origin and sha256 are the first one's.
	Repos  map[git.Name]Repo
	sha256 bool // the repository's hash, which a binary patch must use
}

// Origin is what tells the user's uncommitted work from the rest of a change.
type Origin struct {
	// Upstream is the newest of the user's commits that the work took in, if it took in any.
	Upstream string `json:"upstream,omitempty"`
	// Began is the commit that the work began on. It is set with Upstream, which need not descend from it.
	Began string `json:"began,omitempty"`
	// From and To are HEAD's commits, if they differ, until Rebase has dealt with them.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Discarded names the paths whose uncommitted work git was told to throw away,
	// and Cleaned those that it was told to delete if they were untracked.
	Discarded []git.Name `json:"discarded,omitempty"`
	Cleaned   []git.Name `json:"cleaned,omitempty"`
}

// then joins the origins of two sets that happened in this order.
func (o Origin) then(next Origin) Origin {
	return Origin{
		Upstream: cmp.Or(next.Upstream, o.Upstream), Began: cmp.Or(o.Began, next.Began),
		From: cmp.Or(o.From, next.From), To: cmp.Or(next.To, o.To),
		Discarded: slices.Concat(o.Discarded, next.Discarded), Cleaned: slices.Concat(o.Cleaned, next.Cleaned),
	}
}

// Only returns the set with just the wanted changes.
func (s Set) Only(wanted func(File) bool) Set {
	s.Changes = slices.DeleteFunc(slices.Clone(s.Changes), func(c File) bool { return !wanted(c) })
	return s
}

// Reversed returns the set that takes s back.
func (s Set) Reversed() (back Set) {
	back.Repos = s.Repos
	for _, c := range s.Changes {
		back.Changes = append(back.Changes, File{Path: c.Path, Before: c.After, After: c.Before})
	}
	return back
}

// Find returns the change to a path.
func (s Set) Find(path git.Name) (File, bool) {
	i, found := slices.BinarySearchFunc(s.Changes, path, func(c File, n git.Name) int { return cmp.Compare(c.Path, n) })
	if !found {
		return File{}, false
	}
	return s.Changes[i], true
}

// Manifest is the manifest of a changes pack.
type Manifest struct {
	Measured contracts.Changes `json:"measured"`
	SHA256   bool              `json:"sha256,omitempty"`
	// Commit is what the changes start from, in a starting tree.
	Commit  string `json:"commit,omitempty"`
	Changes []File `json:"changes"`
	Origin
	Repos map[git.Name]Repo `json:"repos,omitempty"`
}

// ErrUnmeasured means that a store holds no change set: its run has not ended,
// never began, or ran where git could not measure.
var ErrUnmeasured = errors.New("git measured no changes")

// Load reads the change set that Measure, Save, Against or Capture left in store.
func Load(store string) (Set, error) {
	m, err := LoadManifest(store)
	return m.Set(), err
}

// LoadIfAny is Load that takes a store with no change set for an empty one.
func LoadIfAny(store string) (Set, error) {
	set, err := Load(store)
	if errors.Is(err, ErrUnmeasured) {
		return set, nil
	}
	return set, err
}

// StoreFile is the one file of a finished store. Copying it copies the store.
func StoreFile(store string) string { return filepath.Join(store, changesFile) }

// LoadManifest is Load with all that the pack records.
func LoadManifest(store string) (Manifest, error) {
	path, err := filepath.Abs(StoreFile(store))
	if err != nil {
		return Manifest{}, err
	}
	var m Manifest
	if err := ReadManifest(path, &m); errors.Is(err, fs.ErrNotExist) {
		return Manifest{}, ErrUnmeasured
	} else if err != nil {
		return Manifest{}, err
	}
	if m.Measured.Paths == nil {
		return Manifest{Measured: m.Measured}, fmt.Errorf("%w: %s", ErrUnmeasured, strings.Join(m.Measured.Gaps, "; "))
	}
	for i := range m.Changes {
		c := &m.Changes[i]
		if i > 0 && m.Changes[i-1].Path >= c.Path {
			return Manifest{}, fmt.Errorf("%s %w", path, ErrDamaged)
		}
		for _, v := range c.versions() {
			v.pack = path
			if v.Size < 0 || v.At < 0 || v.Exists() && !v.Mode.IsFile() && v.Mode != Symlink {
				return Manifest{}, fmt.Errorf("%s %w", path, ErrDamaged)
			}
		}
	}
	return m, nil
}

// Set returns the changes that the manifest lists.
func (m Manifest) Set() Set {
	m.From, m.To = cmp.Or(m.From, m.Measured.From), cmp.Or(m.To, m.Measured.To)
	return Set{Changes: m.Changes, Gaps: m.Measured.Gaps, Origin: m.Origin, Repos: m.Repos, sha256: m.SHA256}
}

func (c *File) versions() []*Version {
	all := []*Version{&c.Before, &c.After}
	for i := range c.Earlier {
		all = append(all, &c.Earlier[i])
	}
	return all
}

// Save writes the set durably as a store of its own, for Load.
func (s Set) Save(store string) error { return s.save(store, Version.Kept) }

// SaveWhole is Save that also takes in the content that is still in a work tree.
func (s Set) SaveWhole(store string) error {
	return s.save(store, func(Version) bool { return true })
}

func (s Set) save(store string, take func(Version) bool) error {
	pack, err := NewPack(StoreFile(store))
	if err != nil {
		return err
	}
	defer pack.Discard()
	m := Manifest{SHA256: s.sha256, Origin: s.Origin, Repos: s.Repos, Changes: slices.Clone(s.Changes)}
	for i := range m.Changes {
		c := &m.Changes[i]
		c.Earlier = slices.Clone(c.Earlier)
		for n, v := range c.versions() {
			// No work tree still has an earlier version.
			if earlier := n >= 2; !take(*v) || earlier && !v.Kept() {
				continue
			}
			if *v, err = pack.Adopt(*v); err != nil {
				return fmt.Errorf("%s: %w", git.Quoted(c.Path), err)
			}
		}
	}
	m.Measured = contracts.Changes{Paths: s.Paths(), Omitted: m.Set().Omitted(), Gaps: s.Gaps, Complete: len(s.Gaps) == 0}
	if err := pack.Finish(m); err != nil {
		return err
	}
	return journal.Sync(filepath.Dir(store))
}

// Names returns the path of every change, also of one that is Undone.
func (s Set) Names() (names []git.Name) {
	for _, c := range s.Changes {
		names = append(names, c.Path)
	}
	return names
}

// Without returns the set less the changes to these paths.
func (s Set) Without(paths []git.Name) Set {
	paths = slices.Sorted(slices.Values(paths))
	return s.Only(func(c File) bool {
		_, found := slices.BinarySearch(paths, c.Path)
		return !found
	})
}

// Paths returns every changed path as results show it, sorted. It is never nil.
func (s Set) Paths() []string {
	return git.Report(s.Only(func(c File) bool { return !c.Undone() }).Names())
}

// Omitted returns the changed paths that the patch leaves out, or nil.
func (s Set) Omitted() []string { return append([]string(nil), s.Only(File.Omitted).Paths()...) }

// Digest is equal for sets that make the same changes.
func (s Set) Digest() string {
	var all []byte
	for _, c := range s.Changes {
		if !c.Undone() {
			all = fmt.Appendf(all, "%s\x00%o %s %o %s\n", c.Path, c.Before.Mode, c.Before.Sum, c.After.Mode, c.After.Sum)
		}
	}
	return git.Sum(all)
}

// Compose joins sets that happened in this order. What someone else wrote to a
// file between two of them stays out, except on lines that the later set changed
// again, and in a file that cannot be merged by lines.
func Compose(ctx context.Context, sets ...Set) (Set, error) {
	var all Set
	byPath := map[git.Name]File{}
	for _, set := range sets {
		all.Gaps = append(all.Gaps, set.Gaps...)
		all.sha256 = all.sha256 || set.sha256
		all.Origin, all.Repos = all.then(set.Origin), joinRepos(all.Repos, set.Repos)
		for _, next := range set.Changes {
			sofar, seen := byPath[next.Path]
			if !seen || next.Rebased {
				byPath[next.Path] = next
				continue
			}
			how := takeTheirs
			if next.Derived {
				how = giveUp
			}
			after, clean, err := merge(ctx, next.Before, sofar.After, next.After, how)
			if err != nil {
				return Set{}, fmt.Errorf("%s: %w", git.Quoted(next.Path), err)
			}
			if !clean && next.Derived {
				continue
			} else if !clean {
				after = next.After
			}
			sofar.Derived, sofar.Converted = sofar.Derived && next.Derived, sofar.Converted || next.Converted
			sofar.Earlier, sofar.After = append(slices.Clone(sofar.Earlier), sofar.After), after
			byPath[next.Path] = sofar
		}
	}
	all.Gaps = LimitGaps(all.Gaps)
	all.Changes = slices.SortedFunc(maps.Values(byPath), func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return all, nil
}

// LimitGaps sorts gaps, and replaces all but the first few by their count.
func LimitGaps(gaps []string) []string {
	slices.Sort(gaps)
	gaps = slices.Compact(gaps)
	if len(gaps) > maxGaps {
		return append(gaps[:maxGaps:maxGaps], fmt.Sprintf("%d more paths or probes could not be read", len(gaps)-maxGaps))
	}
	return gaps
}

const maxGaps = 20

const changesFile = "changes.pack"
