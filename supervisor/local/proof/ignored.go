package proof

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/glob"
	"delegate/supervisor/space"
)

// The files of a Watch, in the run's folder.
const (
	beforeFile = "ignored-before.json"
	unseenFile = "ignored-changes.json"
)

// maxHidden is more files than a folder has that was made to hide a hook.
const maxHidden = 200

// These folders hold what was installed or built.
var (
	installedFolders = []string{"node_modules", ".venv", "venv", ".tox", "target"}
	builtFolders     = []string{"build", "dist", "out", "coverage"}
)

// Watch looks at what git ignores: the protected files, and in a checkout the new ones, which may be hooks.
// A space deals with those itself. It keeps only hashes, since such a file may be a secret.
type Watch struct {
	Meta   *contracts.Meta
	Folder journal.Folder
	Root   string
}

// fileSum is what a path held before a run. Sum is empty for nothing.
type fileSum struct {
	Path git.Name `json:"path"`
	Sum  string   `json:"sum"`
}

type snapshot struct {
	// Protected holds the protected files that git does not track, and Rules the files that say what it ignores.
	Protected []fileSum `json:"protected"`
	Rules     []fileSum `json:"rules"`
	// Untracked gives a folder that is all ignored by its name and a slash.
	Untracked []git.Name `json:"untracked"`
}

// unseen is what a run did out of git's sight.
type unseen struct {
	Broken []fileSum  `json:"broken"`
	Added  []git.Name `json:"added"`
}

func (w Watch) protects() bool { return w.Root != "" && len(w.Meta.Protect) > 0 }
func (w Watch) seeksHooks() bool {
	return w.Root != "" && w.Meta.Space == nil && len(w.Meta.Verify) > 0
}

// Begin takes stock before the agent starts.
func (w Watch) Begin(ctx context.Context) error {
	if !w.protects() && !w.seeksHooks() {
		return nil
	}
	now, err := w.look(ctx)
	if err != nil && !w.protects() {
		return nil // The baseline has the same gap, and reports it.
	} else if err != nil {
		return err
	}
	return journal.WriteJSON(w.Folder.Path(beforeFile), now)
}

// End records what has changed. Only the first call counts, so that the checks' writes are not the agent's.
func (w Watch) End(ctx context.Context) error {
	before, err := journal.ReadJSON[snapshot](w.Folder.Path(beforeFile))
	if errors.Is(err, fs.ErrNotExist) || journal.Exists(w.Folder.Path(unseenFile)) {
		return nil
	} else if err != nil {
		return err
	}
	now, err := w.look(ctx)
	if err != nil && w.protects() {
		return err
	}
	sums, protects := before.Protected, glob.Anywhere(w.Meta.Protect)
	sameRules := slices.Equal(before.Rules, now.Rules)
	for _, m := range now.Protected {
		// A build may leave new files in a protected folder, which were always to be ignored.
		if !sameRules || !protects(path.Dir(string(m.Path))) {
			sums = append(sums, fileSum{Path: m.Path})
		}
	}
	found := unseen{Broken: changed(ctx, w.Root, sums), Added: w.newFiles(before.Untracked, now.Untracked)}
	if err := journal.WriteJSON(w.Folder.Path(unseenFile), found); err != nil {
		return err
	}
	disk.Remove(w.Folder.Path(beforeFile))
	return nil
}

func (w Watch) look(ctx context.Context) (s snapshot, err error) {
	ctx, cancel := context.WithTimeout(ctx, git.ProbeLimit)
	defer cancel()
	list := func(args ...string) []git.Name {
		listing, failure := listFiles(ctx, w.Meta, w.Root, append(args, "--others")...)
		if failure != nil {
			err = fmt.Errorf("listing the ignored files: %w", failure)
		}
		store := git.Name(disk.RealPath(string(w.Folder.Store())))
		return slices.DeleteFunc(listing, func(name git.Name) bool {
			return space.IsCache(name) || git.Name(name.From(w.Root)).Under(store)
		})
	}
	if w.seeksHooks() {
		s.Untracked = slices.Concat(list("--exclude-standard"), list("--exclude-standard", "--ignored", "--directory"))
	}
	if !w.protects() {
		return s, err
	}
	tree, protects := change.NewTree(w.Root), glob.Anywhere(w.Meta.Protect)
	// *.lock is not meant for the dependencies, unless a glob names their folder.
	unnamed := slices.DeleteFunc(slices.Clone(installedFolders), func(folder string) bool {
		return strings.Contains(strings.Join(w.Meta.Protect, " "), folder)
	})
	for _, name := range list() {
		if protects(string(name)) && !below(name, unnamed) {
			s.Protected = append(s.Protected, fileSum{name, sum(ctx, tree, name)})
		}
	}
	for _, repo := range w.Meta.Repos() {
		c, _ := git.Locate(repo.From(w.Root))
		s.Rules = append(s.Rules, fileSum{Sum: git.Sum(git.ReadSmall(filepath.Join(c.CommonDir, "info", "exclude")))})
	}
	for _, name := range list("--cached") {
		if path.Base(string(name)) == ".gitignore" && !below(name, installedFolders) {
			s.Rules = append(s.Rules, fileSum{name, sum(ctx, tree, name)})
		}
	}
	return s, err
}

func below(name git.Name, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.Contains("/"+string(name), "/"+folder+"/") })
}

// newFiles names what is untracked now, and was not there before.
func (w Watch) newFiles(before, now []git.Name) (files []git.Name) {
	old := map[string]bool{}
	for _, name := range before {
		old[strings.TrimSuffix(string(name), "/")] = true
	}
	isNew := func(file string) bool {
		for at := file; at != "."; at = path.Dir(at) {
			if old[at] {
				return false
			}
		}
		return !space.IsCache(git.Name(file)) && !below(git.Name(file+"/"), slices.Concat(installedFolders, builtFolders))
	}
	for _, name := range now {
		entry, isFolder := strings.CutSuffix(string(name), "/")
		if !isFolder && isNew(entry) {
			files = append(files, name)
		}
		if !isFolder {
			continue
		}
		limit := len(files) + maxHidden
		_ = fs.WalkDir(os.DirFS(w.Root), entry, func(file string, d fs.DirEntry, err error) error {
			switch {
			case err != nil || len(files) >= limit:
				return fs.SkipAll
			case d.IsDir() && (!isNew(file) || d.Name() == ".git"):
				return fs.SkipDir
			case !d.IsDir() && isNew(file):
				files = append(files, git.Name(file))
			}
			return nil
		})
	}
	return files
}

// unseen joins what this run and the earlier ones did.
func (w Watch) unseen(ctx context.Context, earlier []string) (all unseen, err error) {
	if !w.protects() && !w.seeksHooks() {
		return all, nil
	}
	err = w.End(ctx)
	for _, folder := range append(slices.Clone(earlier), string(w.Folder)) {
		// That run may have had nothing to watch.
		if some, err := journal.ReadJSON[unseen](journal.Folder(folder).Path(unseenFile)); err == nil {
			all.Broken, all.Added = append(all.Broken, some.Broken...), append(all.Added, some.Added...)
		}
	}
	return all, err
}

// broken names the protected files that are not yet put back.
func (u unseen) broken(ctx context.Context, w Watch) (names []git.Name) {
	protects := glob.Anywhere(w.Meta.Protect)
	for _, m := range changed(ctx, w.Root, u.Broken) {
		if protects(string(m.Path)) {
			names = append(names, m.Path)
		}
	}
	return names
}

// added returns the new files that are still there, and that the measured set lacks.
func (u unseen) added(ctx context.Context, root string, measured change.Set) (files []change.File) {
	tree := change.NewTree(root)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(u.Added))) {
		info, _ := tree.Lstat(name)
		if _, seen := measured.Find(name); seen || change.ModeOf(info) == 0 || info.Size() > maxRead {
			continue
		}
		if now, err := tree.Read(ctx, name); err == nil {
			files = append(files, change.File{Path: name, After: now})
		}
	}
	return files
}

// changed goes by the first sum of each path.
func changed(ctx context.Context, root string, sums []fileSum) (changed []fileSum) {
	first := map[git.Name]fileSum{}
	for _, m := range slices.Backward(sums) {
		first[m.Path] = m
	}
	tree := change.NewTree(root)
	for _, name := range slices.Sorted(maps.Keys(first)) {
		if sum(ctx, tree, name) != first[name].Sum {
			changed = append(changed, first[name])
		}
	}
	return changed
}

// sum goes by the size and time of a file that is large or cannot be read.
func sum(ctx context.Context, tree *change.Tree, name git.Name) string {
	info, _ := tree.Lstat(name)
	if change.ModeOf(info) == 0 {
		return ""
	}
	if info.Size() <= maxRead {
		if v, err := tree.Read(ctx, name); err == nil {
			return fmt.Sprint(v.Mode, v.Sum)
		}
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}
