// Package gitstate measures what changed in a git work tree, and keeps the
// change as a change.Set. It never writes to the
// repository that it measures. contracts/git.md is its specification.
package gitstate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"
)

const (
	baselineFile = "baseline.pack"
	// A dirty file larger than this is known by its stamp alone, so that a
	// data set in the tree does not delay every run.
	maxHashed = 1 << 30
)

// baseline is the manifest of a baseline pack.
type baseline struct {
	Root    git.Name       `json:"root"`
	Exclude []git.Name     `json:"exclude,omitempty"`
	Parts   []git.Part     `json:"parts"`
	Index   change.Version `json:"index"`
	Loose   []looseFile    `json:"loose,omitempty"`
	Ignored []git.Name     `json:"ignored,omitempty"`
	// Rules is the file info/exclude, hashed.
	Rules     string   `json:"rules"`
	RulesFile git.Name `json:"rules_file"`
	// Taken is the file systems' clock just before any file was read.
	Taken int64    `json:"taken"`
	Gaps  []string `json:"gaps,omitempty"`
	// Merging is true when a merge was open already.
	Merging bool `json:"merging,omitempty"`
	// Spelled is as in a Scope.
	Spelled bool `json:"spelled,omitempty"`
	// Others has, by prefix, the baselines of the repositories beside this one.
	Others map[git.Name]*baseline `json:"others,omitempty"`

	pack, looseText string
	tracked         []tracked
}

type looseFile struct {
	Path git.Name `json:"path"`
	change.Version
	Stamp disk.FileStamp `json:"stamp"`
	// still is what is at the path now, if that has the same stamp.
	still fs.FileInfo
}

// Begin records the state of the checkout that holds dir in the folder store, durably. What git
// cannot read is no error: Measure reports it as a gap. Outside a repository nothing is stored.
func Begin(ctx context.Context, dir, store string, scope Scope) (contracts.Baseline, error) {
	c, ok := git.Locate(dir)
	if !ok {
		return contracts.Baseline{}, ctx.Err()
	}
	identity := make(chan string, 1)
	go func() { identity <- git.Identity(ctx, c.Root) }()
	dirty, err := baselineOptions{Scope: scope, dir: dir}.write(ctx, c, store)
	if err == nil {
		err = journal.Sync(filepath.Dir(store))
	}
	return contracts.Baseline{Root: c.Root, RepoID: <-identity, Dirty: dirty}, err
}

// baselineOptions says how to write a baseline.
type baselineOptions struct {
	Scope
	dir     string
	trusted bool // whether the git folders are
	cache   *StatusCache
}

func (r baselineOptions) write(ctx context.Context, c git.Checkout, store string) (dirty int, err error) {
	pack, err := change.NewPack(filepath.Join(store, baselineFile))
	if err != nil {
		return 0, err
	}
	defer pack.Discard()
	r.Exclude = append(slices.Clone(r.Exclude), store)
	base, dirty, err := r.take(ctx, c, "", pack)
	if err != nil {
		return 0, err
	}
	base.Others = map[git.Name]*baseline{}
	for _, prefix := range r.Beside {
		other, there := git.At(prefix.From(c.Root))
		if !there {
			return 0, fmt.Errorf("%s is no longer a git work tree", git.Printable(prefix.From(c.Root)))
		}
		var more int
		if base.Others[prefix], more, err = r.take(ctx, other, prefix, pack); err != nil {
			return 0, err
		}
		dirty += more
	}
	return dirty, pack.Finish(base)
}

// take adds one repository's files to pack.
func (r baselineOptions) take(ctx context.Context, c git.Checkout, prefix git.Name, pack *change.Pack) (_ *baseline, dirty int, err error) {
	base := &baseline{
		Root:      git.Name(c.Root),
		Exclude:   inside(c.Root, r.Exclude...),
		RulesFile: git.Name(filepath.Join(c.CommonDir, "info", "exclude")),
		Spelled:   r.Spelled,
	}
	base.Rules = git.Sum(git.ReadSmall(string(base.RulesFile)))
	s := scan{root: c.Root, exclude: base.Exclude, cache: r.cache, sizes: true, filtered: true, ours: r.Spelled}
	if r.trusted {
		s.known = []git.Name{git.Name(c.GitDir)}
	}
	snap, err := s.take(ctx, c.GitDir)
	if err != nil {
		return nil, 0, err
	}
	base.Parts, base.Ignored, base.Gaps = snap.parts, snap.ignored, snap.gaps
	base.Merging = snap.openMerge() != ""
	for _, here := range inside(c.Root, r.dir) {
		if slices.ContainsFunc(base.Ignored, here.Under) || slices.ContainsFunc(base.Exclude, here.Under) {
			base.Gaps = append(base.Gaps, "the working directory "+git.Quoted(here)+" is ignored, so changes in it cannot be seen")
		}
	}
	if base.Taken, err = pack.Now(); err != nil {
		return nil, 0, err
	}

	tree := snap.tree(c.Root)
	for _, path := range git.NamesIn(prefix, r.Follow) {
		_, loose := snap.loose[path]
		_, tracked := gitindex.Find(snap.tracked, path)
		if loose || tracked || !path.Safe() || slices.ContainsFunc(base.Exclude, path.Under) {
			continue
		}
		if info, _ := tree.Lstat(path); change.ModeOf(info) != 0 {
			snap.loose[path] = 0
		}
	}
	return base, len(snap.visible), base.store(ctx, snap, pack)
}

// store adds the listing and the loose files to pack, on all cores, since the CLI waits for it.
func (b *baseline) store(ctx context.Context, snap *snapshot, pack *change.Pack) error {
	var group errgroup.Group
	group.Go(func() (err error) {
		listing := make([]byte, 0, 100*len(snap.tracked))
		for _, file := range snap.tracked {
			listing = gitindex.AppendListing(listing, file)
		}
		b.Index, err = pack.Add(ctx, change.Regular, bytes.NewReader(listing), true)
		return err
	})
	paths := slices.Sorted(maps.Keys(snap.loose))
	b.Loose = make([]looseFile, len(paths))
	failures := make([]error, len(paths))
	share := len(paths)/runtime.GOMAXPROCS(0) + 1
	for from := 0; from < len(paths); from += share {
		group.Go(func() error {
			tree := snap.tree(string(b.Root))
			for i := from; i < min(from+share, len(paths)); i++ {
				b.Loose[i], failures[i] = snap.readLoose(ctx, tree, paths[i], pack)
			}
			return nil
		})
	}
	err := group.Wait()
	for i, failure := range failures {
		if failure != nil {
			b.Gaps = append(b.Gaps, unreadable(paths[i], failure))
		}
	}
	return cmp.Or(err, ctx.Err())
}

func (snap *snapshot) readLoose(ctx context.Context, tree *change.Tree, path git.Name, pack *change.Pack) (looseFile, error) {
	file := looseFile{Path: path}
	info, err := tree.Lstat(path)
	file.Mode = change.ModeOf(info)
	if err != nil {
		file.Mode = change.Regular
	} else if file.Exists() {
		file.Stamp = disk.StampOf(info)
		if info.Size() <= maxHashed {
			file.Version, err = tree.ReadInto(ctx, path, info, pack, info.Size() <= change.MaxPatched)
		}
		file.From, file.Mode = "", snap.modeOf(path, info, false)
	}
	return file, err
}

// loadBaseline reads what it takes to start git. loadFiles reads the rest, while git works.
func loadBaseline(store string) (*baseline, error) {
	path := filepath.Join(store, baselineFile)
	text, err := change.ManifestText(path)
	if err != nil {
		return nil, err
	}
	var base baseline
	if loose := gjson.GetBytes(text, "loose"); loose.Index > 0 {
		base.looseText = loose.Raw
		text = slices.Concat(text[:loose.Index], []byte("null"), text[loose.Index+len(loose.Raw):])
	}
	if json.Unmarshal(text, &base) != nil {
		return nil, fmt.Errorf("%s %w", path, change.ErrDamaged)
	}
	for _, b := range append(slices.Collect(maps.Values(base.Others)), &base) {
		if b == nil || len(b.Parts) == 0 {
			return nil, change.ErrDamaged
		}
		b.pack = path
	}
	return &base, nil
}

func (b *baseline) loadFiles() error {
	if b.looseText != "" {
		if err := json.Unmarshal([]byte(b.looseText), &b.Loose); err != nil {
			return err
		}
	}
	tree := change.NewTree(string(b.Root))
	for i := range b.Loose {
		file := &b.Loose[i]
		file.Version = file.InPack(b.pack)
		if info, _ := tree.Lstat(file.Path); info != nil && disk.StampOf(info) == file.Stamp {
			file.still = info
		}
	}
	var listing strings.Builder
	listing.Grow(int(max(0, min(b.Index.Size, change.MaxPatched))))
	err := b.Index.InPack(b.pack).Copy(&listing)
	if err == nil {
		b.tracked, err = gitindex.ParseListing(listing.String())
	}
	return err
}

// predates reports whether a file with this stamp was last changed before the
// baseline. A change within the same tick of the clock could have come after.
func (b *baseline) predates(stamp disk.FileStamp) bool {
	if stamp.Changed%int64(time.Second) == 0 { // a file system that keeps whole seconds
		return stamp.Changed+int64(2*time.Second) < b.Taken
	}
	return stamp.Changed < b.Taken
}

// SaveBaseline records in store the state of the checkout at root, for Since. It is
// Begin for a checkout whose git folder the caller trusts, and it replaces an earlier baseline.
func SaveBaseline(ctx context.Context, root, store string, cache *StatusCache, scope Scope) error {
	c, ok := git.At(root)
	if !ok {
		return fmt.Errorf("%s is no longer a git work tree", git.Printable(root))
	}
	r := baselineOptions{Scope: scope, dir: root, cache: cache, trusted: true}
	_, err := r.write(ctx, c, store)
	return err
}

// MoveBaseline has the baseline of one store replace that of another.
func MoveBaseline(from, to string) error {
	return journal.MoveDurably(filepath.Join(from, baselineFile), filepath.Join(to, baselineFile))
}
