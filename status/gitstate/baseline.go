package gitstate

import (
	"bytes"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
)

const (
	baselineFile = "baseline.pack"
	changesFile  = "changes.pack"
	// A dirty file larger than this is known by its stamp alone, so that a
	// data set in the tree does not delay every run.
	maxHashed = 1 << 30
)

// baseline is the manifest of a baseline pack.
type baseline struct {
	Root    Name        `json:"root"`
	Exclude []Name      `json:"exclude,omitempty"`
	Parts   []part      `json:"parts"`
	Index   Version     `json:"index"`
	Loose   []looseFile `json:"loose,omitempty"`
	Ignored []Name      `json:"ignored,omitempty"`
	// Rules is the file info/exclude, hashed.
	Rules     string `json:"rules"`
	RulesFile Name   `json:"rules_file"`
	// Taken is the file systems' clock just before any file was read.
	Taken int64    `json:"taken"`
	Gaps  []string `json:"gaps,omitempty"`
	// Merging is true when a merge was open already.
	Merging bool `json:"merging,omitempty"`

	tracked []tracked
}

type looseFile struct {
	Path Name `json:"path"`
	Version
	Stamp disk.FileStamp `json:"stamp"`
}

// Begin records the state of the checkout that holds dir in the folder store,
// durably. The absolute folders in exclude never count. What git cannot read is
// no error: Measure reports it as a gap. Outside a repository nothing is stored.
// The files in follow, if they exist now, count even where a rule ignores them.
func Begin(ctx context.Context, dir, store string, exclude []string, follow ...Name) (contracts.Baseline, error) {
	c, ok := Locate(dir)
	if !ok {
		return contracts.Baseline{}, ctx.Err()
	}
	identity := make(chan string, 1)
	go func() { identity <- c.identity(ctx) }()
	dirty, err := recording{dir: dir, exclude: exclude, follow: follow}.write(ctx, c, store)
	if err == nil {
		err = journal.Sync(filepath.Dir(store))
	}
	return contracts.Baseline{Root: c.Root, RepoID: <-identity, Dirty: dirty}, err
}

// recording says how to write a baseline.
type recording struct {
	dir     string
	exclude []string
	follow  []Name
	known   []Name // as in a survey
}

func (r recording) write(ctx context.Context, c Checkout, store string) (dirty int, err error) {
	pack, err := newPack(filepath.Join(store, baselineFile))
	if err != nil {
		return 0, err
	}
	defer pack.discard()
	base := baseline{
		Root:      Name(c.Root),
		Exclude:   inside(c.Root, append(slices.Clone(r.exclude), store)...),
		RulesFile: Name(filepath.Join(c.CommonDir, "info", "exclude")),
	}
	base.Rules = Sum(readSmall(string(base.RulesFile)))
	snap, err := survey{root: c.Root, exclude: base.Exclude, known: r.known, sizes: true, filtered: true}.take(ctx, c.GitDir)
	if err != nil {
		return 0, err
	}
	base.Parts, base.Ignored, base.Gaps = snap.parts, snap.ignored, snap.gaps
	base.Merging = snap.openMerge() != ""
	for _, here := range inside(c.Root, r.dir) {
		if slices.ContainsFunc(base.Ignored, here.Under) || slices.ContainsFunc(base.Exclude, here.Under) {
			base.Gaps = append(base.Gaps, "the working directory "+porcelain(here)+" is ignored, so changes in it cannot be seen")
		}
	}
	// File times come from a coarser clock than time.Now, so ask that clock.
	if err := pack.out.Flush(); err != nil {
		return 0, err
	}
	info, err := pack.file.Stat()
	if err != nil {
		return 0, err
	}
	base.Taken = disk.StampOf(info).Changed

	tree := NewTree(c.Root)
	for _, path := range r.follow {
		_, loose := snap.loose[path]
		if _, tracked := findTracked(snap.tracked, path); loose || tracked || !path.Safe() || slices.ContainsFunc(base.Exclude, path.Under) {
			continue
		}
		if info, _ := tree.Lstat(path); modeOf(info) != 0 {
			snap.loose[path] = 0
		}
	}
	for _, path := range slices.Sorted(maps.Keys(snap.loose)) {
		file := looseFile{Path: path}
		info, err := tree.Lstat(path)
		if err != nil {
			file.Mode = Regular
		} else if file.Mode = modeOf(info); file.Exists() {
			if file.Stamp = disk.StampOf(info); info.Size() <= maxHashed {
				file.Version, err = tree.read(ctx, path, info, pack, info.Size() <= MaxPatched)
				file.From = ""
			}
		}
		if err != nil {
			base.Gaps = append(base.Gaps, unreadable(path, err))
		}
		base.Loose = append(base.Loose, file)
	}
	index := make([]byte, 0, 100*len(snap.tracked))
	for _, file := range snap.tracked {
		index = appendIndex(index, file)
	}
	if base.Index, err = pack.add(ctx, Regular, bytes.NewReader(index), true); err != nil {
		return 0, err
	}
	return len(snap.visible), pack.finish(base)
}

func loadBaseline(store string) (*baseline, error) {
	path := filepath.Join(store, baselineFile)
	var base baseline
	if err := readManifest(path, &base); err != nil {
		return nil, err
	}
	if len(base.Parts) == 0 {
		return nil, errDamaged
	}
	base.Index.pack = path
	for i := range base.Loose {
		base.Loose[i].pack = path
	}
	return &base, nil
}

func (b *baseline) loadIndex() error {
	index, err := b.Index.Bytes()
	if err == nil {
		b.tracked, err = parseIndex(string(index))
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
