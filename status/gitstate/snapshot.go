package gitstate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// snapshot is git's view of a work tree, with every part's paths relative to
// the outermost root. A file is what tracked says unless it is loose.
type snapshot struct {
	parts    []part // outermost first
	tracked  []tracked
	loose    map[Name]Mode // with the mode that git sees, if it says
	ignored  []Name        // files and whole folders
	visible  []string
	gaps     []string
	unmerged []Name
}

func (snap *snapshot) suspect(n Name, mode Mode) { snap.loose[n] = cmp.Or(snap.loose[n], mode) }

// survey says how to take a snapshot.
type survey struct {
	root    string
	exclude []Name
	known   []Name // git folders that were read before, and so are named to git
	sizes   bool   // learn the sizes of tracked files
	common  Name   // the outermost checkout's common git folder; by default, root's
	// filtered counts as loose the files that git could not write again as they stand.
	filtered bool
	// skip leaves out inner parts.
	skip func(inner Checkout, submodule bool) bool
}

// take fails only when ctx ends. The top part is unread if git failed.
func (s survey) take(ctx context.Context, gitDir string) (*snapshot, error) {
	bounded, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	top := part{GitDir: Name(gitDir), Foreign: s.common != "" && !Name(gitDir).Under(s.common)}
	s.common = cmp.Or(s.common, Name(commonDir(gitDir)))
	snap := s.visit(bounded, top)
	if len(snap.parts) > 1 {
		sortTracked(snap.tracked)
	}
	return snap, ctx.Err()
}

func sortTracked(files []tracked) {
	slices.SortStableFunc(files, func(a, b tracked) int { return cmp.Compare(a.path, b.path) })
}

func findTracked(files []tracked, n Name) (tracked, bool) {
	i, ok := slices.BinarySearchFunc(files, n, func(t tracked, n Name) int { return cmp.Compare(t.path, n) })
	if !ok {
		return tracked{}, false
	}
	return files[i], true
}

// ask runs the two git processes that a part costs, side by side.
func (s survey) ask(ctx context.Context, p part) (report statusReport, index []tracked, gaps []string, err error) {
	git, err := p.open(ctx, s.root, slices.Contains(s.known, p.GitDir))
	if err != nil && !errors.Is(err, exec.ErrNotFound) {
		return report, nil, nil, err
	}
	var listing errgroup.Group
	listing.Go(func() error {
		args := []string{"ls-files", "-z", "-v", "--stage"}
		if s.sizes {
			args = append(args, "--debug")
		}
		out, _, err := output(ctx, git(args...))
		if err == nil {
			index, err = parseIndex(out)
		}
		return err
	})
	out, warnings, err := outputAtRest(ctx, git("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
		"--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty", "--renames"))
	if err == nil {
		report, err = parseStatus(out)
	}
	if err = cmp.Or(err, listing.Wait()); errors.Is(err, exec.ErrNotFound) {
		report, index, err = askInProcess(ctx, p.checkout(s.root))
		gaps = append(gaps, "git is not installed, and the built-in reader can miss changes")
	}
	// git succeeds even when it could not look everywhere.
	for line := range strings.Lines(warnings) {
		if strings.Contains(line, "could not open directory") || strings.HasPrefix(line, "error: ") ||
			!strings.HasPrefix(line, "warning: ") && strings.HasSuffix(line, ": Permission denied\n") {
			gaps = append(gaps, "git could not look everywhere: "+printable(strings.TrimSpace(line)))
		}
	}
	return report, index, gaps, err
}

func (s survey) visit(ctx context.Context, p part) *snapshot {
	report, index, gaps, err := s.ask(ctx, p)
	snap := &snapshot{parts: []part{p}, loose: map[Name]Mode{}, visible: []string{}, gaps: gaps}
	if err != nil {
		snap.gaps = append(snap.gaps, fmt.Sprintf("the repository at %s could not be read (%v)", printable(p.checkout(s.root).Root), err))
		return snap
	}
	var prefix Name
	if p.Path != "" {
		prefix = p.Path + "/"
	}
	var inner []part
	var staged []string
	for _, line := range report.lines {
		name, isFolder := strings.CutSuffix(string(prefix+line.path), "/")
		path := Name(name)
		if line.code[0] != ' ' && line.staged != "" || line.code == " A" || line.code == " R" {
			staged = append(staged, line.staged+" "+string(line.path)+"\x00"+string(line.from))
		}
		switch {
		case s.excluded(path):
			continue
		case line.code == "!!":
			snap.ignored = append(snap.ignored, path)
			continue
		case isFolder:
			inner = append(inner, part{Path: path})
		case line.mode == gitlink:
			snap.loose[path] = 0
		case line.code[1] != ' ' || line.code[0] == 'D':
			snap.suspect(path, line.mode)
		}
		if strings.Contains(line.code, "U") || line.code == "AA" || line.code == "DD" {
			snap.unmerged = append(snap.unmerged, path)
		}
		shown := porcelain(line.path)
		if line.from != "" {
			shown = porcelain(line.from) + " -> " + shown
			snap.suspect(prefix+line.from, 0)
		}
		snap.visible = append(snap.visible, line.code+" "+shown)
	}
	snap.parts[0].Head, snap.parts[0].Staged = report.commit+" "+report.branch, Sum(strings.Join(staged, "\x00"))

	if s.filtered {
		for _, path := range p.lossilyFiltered(ctx, s, index) {
			if path = prefix + path; !s.excluded(path) && exists(s.root+"/"+string(path)) {
				snap.suspect(path, 0)
			}
		}
	}
	tree, began := NewTree(s.root), time.Now().Unix()
	snap.tracked = index[:0]
	for _, file := range index {
		file.path = prefix + file.path
		if s.excluded(file.path) {
			continue
		}
		if file.mode == gitlink {
			inner = append(inner, part{Path: file.path, Submodule: true})
			continue
		}
		// Git lists no repository that has taken a tracked file's place.
		if mode, loose := snap.loose[file.path]; loose && mode == 0 && exists(tree.path(file.path+"/.git")) &&
			!slices.Contains(inner, part{Path: file.path}) {
			inner = append(inner, part{Path: file.path})
		}
		// Git compares whole seconds, and distrusts only a recent mtime. It would
		// miss an edit that keeps a backdated mtime within the second of the last one.
		if file.modified < file.changed && int64(file.changed) >= began-1 {
			snap.suspect(file.path, 0)
		}
		if file.unwatched() {
			// A file that a sparse checkout leaves out has not been deleted.
			if info, err := tree.Lstat(file.path); info != nil || err != nil || !file.sparse() {
				snap.loose[file.path] = 0
			}
		}
		snap.tracked = append(snap.tracked, file)
	}
	s.descend(ctx, snap, tree, prefix, inner)
	return snap
}

// descend adds the inner parts to snap.
func (s survey) descend(ctx context.Context, snap *snapshot, tree *Tree, prefix Name, inner []part) {
	found := make([]*snapshot, len(inner))
	var group errgroup.Group
	group.SetLimit(4)
	for i, p := range inner {
		if info, _ := tree.Lstat(p.Path); info == nil || !info.IsDir() {
			continue
		}
		c, ok := checkoutAt(tree.path(p.Path))
		if s.skip != nil && s.skip(c, p.Submodule) {
			continue
		}
		if !ok {
			s.walk(snap, tree, p.Path)
			continue
		}
		p.GitDir, p.Foreign = Name(c.GitDir), !Name(c.GitDir).Under(s.common)
		group.Go(func() error { found[i] = s.visit(ctx, p); return nil })
	}
	_ = group.Wait() // failures are gaps
	for i, sub := range found {
		if sub == nil {
			continue
		}
		for j := range sub.parts {
			sub.parts[j].Submodule = sub.parts[j].Submodule && inner[i].Submodule
		}
		snap.parts = append(snap.parts, sub.parts...)
		snap.tracked = append(snap.tracked, sub.tracked...)
		snap.ignored = append(snap.ignored, sub.ignored...)
		snap.gaps, snap.unmerged = append(snap.gaps, sub.gaps...), append(snap.unmerged, sub.unmerged...)
		for path, mode := range sub.loose {
			snap.loose[path] = mode
		}
		if inner[i].Submodule && len(sub.visible) > 0 {
			snap.showModified(porcelain(inner[i].Path[len(prefix):]))
		}
	}
}

// showModified lists a dirty submodule, as git would after looking into it a second time.
func (snap *snapshot) showModified(shown string) {
	at := 0
	for i, line := range snap.visible {
		if line[3:] == shown {
			if line[1] == ' ' {
				snap.visible[i] = line[:1] + "M" + line[2:]
			}
			return
		}
		if line[0] != '?' && line[3:] < shown {
			at = i + 1
		}
	}
	snap.visible = slices.Insert(snap.visible, at, " M "+shown)
}

// walk covers the folder of a submodule that is not checked out, where git never looks.
func (s survey) walk(snap *snapshot, tree *Tree, dir Name) {
	_ = filepath.WalkDir(tree.path(dir), func(path string, entry fs.DirEntry, err error) error {
		name := Name(path[len(tree.root)+1:])
		switch {
		case err != nil:
			snap.gaps = append(snap.gaps, unreadable(name, err))
		case entry.IsDir() && (entry.Name() == ".git" || s.excluded(name)):
			return fs.SkipDir
		case !entry.IsDir() && entry.Name() != ".git":
			snap.loose[name] = 0
		}
		return nil
	})
}

func (s survey) excluded(n Name) bool { return slices.ContainsFunc(s.exclude, n.Under) }

// inside returns those of the absolute folders that lie strictly inside root, relative to it.
func inside(root string, folders ...string) []Name {
	var names []Name
	for _, folder := range folders {
		if rel, err := filepath.Rel(root, resolve(root, folder)); err == nil && rel != "." && filepath.IsLocal(rel) {
			names = append(names, Name(rel))
		}
	}
	return names
}

func unreadable(n Name, err error) string {
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return fmt.Sprintf("%s could not be read (%v)", porcelain(n), err)
}
