package gitstate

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
	"time"

	"golang.org/x/sync/errgroup"

	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"
)

type tracked = gitindex.File

// snapshot is git's view of a work tree, with every part's paths relative to
// the outermost root. A file holds what tracked says, unless it is loose:
// untracked, modified, or for some other reason not to be taken from git's index.
type snapshot struct {
	parts    []git.Part // outermost first
	tracked  []tracked
	loose    map[git.Name]change.Mode // with the mode that git sees, if it says
	ignored  []git.Name               // files and whole folders
	visible  []string
	gaps     []string
	unmerged []git.Name
	// respelled has the new name of each tracked file that has been renamed by case alone.
	respelled map[git.Name]git.Name
}

func (snap *snapshot) tree(root string) *change.Tree {
	tree := change.NewTree(root)
	for old := range snap.respelled {
		tree.Hide(old)
	}
	return tree
}

// findRespelled adds what git would list on a disk that keeps the cases apart.
func (snap *snapshot) findRespelled(root string) {
	names := make([]git.Name, len(snap.tracked))
	for i, file := range snap.tracked {
		names[i] = file.Path
	}
	snap.respelled = change.NewTree(root).Respelled(names)
	for old, name := range snap.respelled {
		file, _ := gitindex.Find(snap.tracked, old)
		snap.addLoose(old, file.Mode)
		snap.addLoose(name, snap.loose[old])
	}
}

func (snap *snapshot) addLoose(n git.Name, mode change.Mode) {
	snap.loose[n] = cmp.Or(snap.loose[n], mode)
}

// readable returns why the outermost part could not be read, or nil.
func (snap *snapshot) readable() error {
	if snap.parts[0].Head == "" {
		return errors.New(strings.Join(snap.gaps, "; "))
	}
	return nil
}

// scan says how to take a snapshot.
type scan struct {
	root    string
	exclude []git.Name
	known   []git.Name // git folders that were read before, and so are named to git
	sizes   bool       // learn the sizes of tracked files
	common  git.Name   // the outermost checkout's common git folder; by default, root's
	// filtered counts as loose the files that git could not write again as they stand.
	filtered bool
	ours     bool // Spelled, as in a Scope
	cache    *StatusCache
	// skip leaves out inner parts.
	skip func(inner git.Checkout, submodule bool) bool
}

// take fails only when ctx ends. The top part is unread if git failed.
func (s scan) take(ctx context.Context, gitDir string) (*snapshot, error) {
	bounded, cancel := context.WithTimeout(ctx, git.ProbeLimit)
	defer cancel()
	top := git.Part{GitDir: git.Name(gitDir), Foreign: s.common != "" && !git.Name(gitDir).Under(s.common)}
	s.common = cmp.Or(s.common, git.Name(git.CommonDirOf(gitDir)))
	snap := s.visit(bounded, top)
	if len(snap.parts) > 1 {
		gitindex.Sort(snap.tracked)
	}
	if s.ours && git.FoldsCase(s.root) {
		snap.findRespelled(s.root)
	}
	return snap, ctx.Err()
}

func (s scan) visit(ctx context.Context, p git.Part) *snapshot {
	report, err := s.readPart(ctx, p)
	snap := &snapshot{parts: []git.Part{p}, loose: map[git.Name]change.Mode{}, visible: []string{}, gaps: slices.Clone(report.gaps)}
	if err != nil {
		snap.gaps = append(snap.gaps, fmt.Sprintf("the repository at %s could not be read (%v)",
			git.Printable(p.Checkout(s.root).Root), err))
		return snap
	}
	var prefix git.Name
	if p.Path != "" {
		prefix = p.Path + "/"
	}
	var inner []git.Part
	var staged []string
	for _, line := range report.lines {
		name, isFolder := strings.CutSuffix(string(prefix+line.path), "/")
		path := git.Name(name)
		if line.code[0] != ' ' && line.staged != "" || line.code == " A" || line.code == " R" {
			staged = append(staged, line.staged+" "+string(line.path)+"\x00"+string(line.from))
		}
		switch {
		case s.excluded(path):
			continue
		case line.code == "!!":
			snap.ignored = append(snap.ignored, path)
			continue
		case path.Unfit() != "":
			// Git's shell makes a file of what is sent to nul.
			if line.code == "??" && !strings.EqualFold(filepath.Base(name), "nul") {
				snap.gaps = append(snap.gaps, unreadable(path, errors.New(path.Unfit())))
			}
		case isFolder:
			inner = append(inner, git.Part{Path: path})
		case line.mode == change.Gitlink:
			snap.loose[path] = 0
		case line.code[1] != ' ' || line.code[0] == 'D':
			snap.addLoose(path, line.mode)
		}
		if strings.Contains(line.code, "U") || line.code == "AA" || line.code == "DD" {
			snap.unmerged = append(snap.unmerged, path)
		}
		shown := git.Quoted(line.path)
		if line.from != "" {
			shown = git.Quoted(line.from) + " -> " + shown
			snap.addLoose(prefix+line.from, 0)
		}
		snap.visible = append(snap.visible, line.code+" "+shown)
	}
	snap.parts[0].Head = report.commit + " " + report.branch
	snap.parts[0].Staged = git.Sum(strings.Join(staged, "\x00"))

	tree := change.NewTree(s.root)
	if s.filtered {
		for _, path := range lossilyFiltered(ctx, p, s, report.index) {
			file, _ := gitindex.Find(report.index, path)
			if info, _ := tree.Lstat(prefix + path); !s.excluded(prefix+path) && change.ModeOf(info) != 0 {
				snap.addLoose(prefix+path, file.Mode)
			}
		}
	}
	began := time.Now().Unix()
	snap.tracked = report.index[:0]
	if s.cache != nil {
		snap.tracked = make([]tracked, 0, len(report.index))
	}
	for _, file := range report.index {
		if !s.sizes {
			file.Size, file.Changed = 0, 0
		}
		file.Path = prefix + file.Path
		if s.excluded(file.Path) {
			continue
		}
		if file.Mode == change.Gitlink {
			inner = append(inner, git.Part{Path: file.Path, Submodule: true})
			continue
		}
		// Git lists no repository that has taken a tracked file's place.
		if mode, loose := snap.loose[file.Path]; loose && mode == 0 && journal.Exists(tree.Abs(file.Path+"/.git")) &&
			!slices.Contains(inner, git.Part{Path: file.Path}) {
			inner = append(inner, git.Part{Path: file.Path})
		}
		// Git compares whole seconds, and distrusts only a recent mtime. It would
		// miss an edit that keeps a backdated mtime within the second of the last one.
		if file.Modified < file.Changed && int64(file.Changed) >= began-1 {
			snap.addLoose(file.Path, file.Mode)
		}
		if file.Unwatched() {
			// A file that a sparse checkout leaves out has not been deleted.
			if info, err := tree.Lstat(file.Path); info != nil || err != nil || !file.Sparse() {
				snap.loose[file.Path] = file.Mode.Unwatched()
			}
		}
		snap.tracked = append(snap.tracked, file)
	}
	s.descend(ctx, snap, tree, prefix, inner)
	return snap
}

// descend adds the inner parts to snap.
func (s scan) descend(ctx context.Context, snap *snapshot, tree *change.Tree, prefix git.Name, inner []git.Part) {
	found := make([]*snapshot, len(inner))
	var group errgroup.Group
	group.SetLimit(4)
	for i, p := range inner {
		if info, _ := tree.Lstat(p.Path); info == nil || !info.IsDir() {
			continue
		}
		c, ok := git.At(tree.Abs(p.Path))
		if s.skip != nil && s.skip(c, p.Submodule) {
			continue
		}
		if !ok {
			s.walk(snap, tree, p.Path)
			continue
		}
		p.GitDir, p.Foreign = git.Name(c.GitDir), !git.Name(c.GitDir).Under(s.common)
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
		snap.gaps = append(snap.gaps, sub.gaps...)
		snap.unmerged = append(snap.unmerged, sub.unmerged...)
		maps.Copy(snap.loose, sub.loose)
		if inner[i].Submodule && len(sub.visible) > 0 {
			snap.showModified(git.Quoted(inner[i].Path[len(prefix):]))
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
func (s scan) walk(snap *snapshot, tree *change.Tree, dir git.Name) {
	_ = filepath.WalkDir(tree.Abs(dir), func(path string, entry fs.DirEntry, err error) error {
		name := git.NameOf(s.root, path)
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

func (s scan) excluded(n git.Name) bool { return slices.ContainsFunc(s.exclude, n.Under) }

// inside returns those of the absolute folders that lie strictly inside root, relative to it.
func inside(root string, folders ...string) []git.Name {
	var names []git.Name
	for _, folder := range folders {
		if name := git.NameOf(root, git.Real(root, folder)); name != "." && filepath.IsLocal(string(name)) {
			names = append(names, name)
		}
	}
	return names
}

func unreadable(n git.Name, err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Sprintf("%s could not be read (%v)", git.Quoted(n), err)
}

func notSubmodule(_ git.Checkout, submodule bool) bool { return !submodule }

// Ignored lists the ignored files of the checkout and its submodules, with a folder
// that an ignore rule names standing for all that it holds.
func Ignored(ctx context.Context, c git.Checkout, exclude []string) ([]git.Name, error) {
	snap, err := scan{root: c.Root, exclude: inside(c.Root, exclude...), skip: notSubmodule}.take(ctx, c.GitDir)
	return snap.ignored, cmp.Or(err, snap.readable())
}
