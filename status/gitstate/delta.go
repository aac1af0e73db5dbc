package gitstate

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"
)

// delta finds the changes between a baseline and a snapshot. Git only names the
// paths that may have changed; the bytes in the work tree decide.
type delta struct {
	base  *baseline
	now   *snapshot
	pack  *change.Pack
	limit int64 // the largest content to keep
	gaps  []string

	tree    *change.Tree
	loose   map[git.Name]looseFile
	ignored map[git.Name]bool
}

func (d *delta) run(ctx context.Context) (change.Manifest, error) {
	d.tree = d.now.tree(string(d.base.Root))
	d.loose = make(map[git.Name]looseFile, len(d.base.Loose))
	d.ignored = map[git.Name]bool{}
	for _, file := range d.base.Loose {
		d.loose[file.Path] = file
	}
	for _, path := range d.base.Ignored {
		d.ignored[path] = true
	}
	candidates := d.candidates()
	d.tree.HideAliases(candidates, func(first, second git.Name) git.Name {
		_, firstTracked := gitindex.Find(d.now.tracked, first)
		_, secondTracked := gitindex.Find(d.now.tracked, second)
		if firstTracked && secondTracked { // The repository has both, so neither has gone.
			return ""
		} else if firstTracked || !secondTracked && d.tree.Spelled(first) {
			return second
		}
		return first
	})
	var wasClean, leftOut []tracked
	for _, path := range candidates {
		if _, dirty := d.loose[path]; dirty {
			continue
		}
		if file, ok := gitindex.Find(d.base.tracked, path); ok {
			wasClean = append(wasClean, file)
		}
		if file, ok := gitindex.Find(d.now.tracked, path); ok && file.Sparse() {
			if _, present := d.now.loose[path]; !present {
				leftOut = append(leftOut, file)
			}
		}
	}
	before, after := d.fetch(ctx, d.base.Parts, wasClean), d.fetch(ctx, d.now.parts, leftOut)

	var found change.Manifest
	for _, path := range candidates {
		ch, changed := d.compare(ctx, path, before, after)
		if err := ctx.Err(); err != nil {
			return found, err
		}
		if !changed {
			continue
		}
		if _, inBaseline := d.loose[path]; inBaseline && ch.Before.At > 0 {
			var err error
			if ch.Before, err = d.pack.Adopt(ch.Before); err != nil {
				ch.Before.At = 0
				d.gaps = append(d.gaps, "the baseline of "+unreadable(path, err))
			}
		}
		found.Changes = append(found.Changes, ch)
	}
	change.MarkConverted(ctx, string(d.base.Root), found.Changes)
	// The length of an object id tells the repository's hash.
	commit, _, _ := strings.Cut(d.now.parts[0].Head, " ")
	found.SHA256 = len(commit) == 64 || !git.IsObjectID(commit) &&
		strings.Contains(strings.ToLower(git.ReadSmall(string(d.now.parts[0].GitDir)+"/config")), "objectformat = sha256")
	set := change.Set{Changes: found.Changes}
	found.Measured = contracts.Changes{Visible: d.now.visible, Paths: set.Paths(), Omitted: set.Omitted()}
	return found, ctx.Err()
}

// candidates returns, sorted, every path that was or is loose or whose index entry differs.
func (d *delta) candidates() []git.Name {
	paths := slices.AppendSeq(slices.Collect(maps.Keys(d.loose)), maps.Keys(d.now.loose))
	for was, is := d.base.tracked, d.now.tracked; len(was)+len(is) > 0; {
		switch {
		case len(is) == 0 || len(was) > 0 && was[0].Path < is[0].Path:
			paths, was = append(paths, was[0].Path), was[1:]
		case len(was) == 0 || is[0].Path < was[0].Path:
			paths, is = append(paths, is[0].Path), is[1:]
		default:
			if was[0].ID != is[0].ID || was[0].Mode != is[0].Mode {
				paths = append(paths, is[0].Path)
			}
			was, is = was[1:], is[1:]
		}
	}
	// Nothing is known of what a part held that could not be read at the baseline.
	for _, p := range d.base.Parts {
		if p.Head == "" {
			paths = slices.DeleteFunc(paths, func(n git.Name) bool { return n.Under(p.Path) })
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (d *delta) compare(ctx context.Context, path git.Name, fetched, leftOut map[git.Name]change.Version) (change.File, bool) {
	was, wasLoose := d.loose[path]
	before, wasClean := fetched[path]
	if wasLoose {
		before = was.Version
	}
	if after, ok := leftOut[path]; ok {
		return change.File{Path: path, Before: before, After: after}, !before.Same(after)
	}
	info := was.still
	if info == nil || d.tree.Hides(path) {
		var err error
		if info, err = d.tree.Lstat(path); err != nil {
			d.gaps = append(d.gaps, unreadable(path, err))
			return change.File{}, false
		}
	}
	if change.ModeOf(info) == 0 {
		return change.File{Path: path, Before: before}, before.Exists()
	}
	stamp, mode := disk.StampOf(info), d.now.modeOf(path, info, wasClean)
	switch {
	case wasLoose:
		if stamp == was.Stamp && mode == before.Mode && (d.base.predates(stamp) || before.Sum == "") {
			return change.File{}, false
		}
	case !wasClean && d.wasIgnored(path):
		// It may only have come into view, through a new ignore rule or `git add -f`.
		if d.base.predates(stamp) {
			return change.File{}, false
		}
		if d.ignored[path] {
			before = change.Version{Mode: mode}
		}
	}
	if before.Mode == mode && before.Sum != "" && before.Size == info.Size() {
		// Often merely touched: do not store it before knowing.
		if now, err := d.tree.ReadInto(ctx, path, info, d.pack, false); err == nil && now.Sum == before.Sum {
			return change.File{}, false
		}
	}
	if wasClean && before.Sum == "" && before.Mode == mode && d.matchesObject(path, info) {
		return change.File{}, false
	}
	after, err := d.tree.ReadInto(ctx, path, info, d.pack, info.Size() <= d.limit)
	if err != nil {
		d.gaps = append(d.gaps, unreadable(path, err))
		if wasClean && d.base.predates(stamp) {
			return change.File{}, false
		}
	}
	after.Mode = mode
	return change.File{Path: path, Before: before, After: after}, true
}

// modeOf is the mode that git sees, which differs from the file's own under core.fileMode=false and
// core.symlinks=false. A file that was not clean keeps an executable bit of its own, so that adding it changes nothing.
func (snap *snapshot) modeOf(path git.Name, info fs.FileInfo, wasClean bool) change.Mode {
	mode, loose := snap.loose[path]
	if !loose {
		file, _ := gitindex.Find(snap.tracked, path)
		mode = file.Mode
	}
	if mode == 0 || mode == change.Regular && !wasClean || !info.Mode().IsRegular() {
		return change.ModeOf(info)
	}
	return mode
}

func (d *delta) wasIgnored(path git.Name) bool {
	for parent := range path.Parents() {
		if d.ignored[parent] {
			return true
		}
	}
	return d.ignored[path]
}
