package proof

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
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

// The files of a Guard, in the run's folder.
const (
	guardedFile = "protected-before.json"
	brokenFile  = "protected-changed.json"
)

// Guard watches the protected files that git does not track. It keeps only hashes, since such a file may be a secret.
type Guard struct {
	Meta   *contracts.Meta
	Folder journal.Folder
	Root   string
}

// mark is what a path held before a run. Sum is empty for nothing.
type mark struct {
	Path git.Name `json:"path"`
	Sum  string   `json:"sum"`
}

func (g Guard) idle() bool { return len(g.Meta.Protect) == 0 || g.Root == "" }

// Begin records those files before the agent starts.
func (g Guard) Begin(ctx context.Context) error {
	if g.idle() {
		return nil
	}
	names, err := g.untracked(ctx)
	if err != nil {
		return err
	}
	tree := change.NewTree(g.Root)
	var marks []mark
	for _, name := range names {
		marks = append(marks, mark{name, sum(ctx, tree, name)})
	}
	return journal.WriteJSON(g.Folder.Path(guardedFile), marks)
}

// End records which of them have changed. Only the first call counts, so that the checks' writes are not the agent's.
func (g Guard) End(ctx context.Context) error {
	if g.idle() {
		return nil
	}
	if _, err := journal.ReadJSON[[]mark](g.Folder.Path(brokenFile)); err == nil {
		return nil
	}
	marks, err := journal.ReadJSON[[]mark](g.Folder.Path(guardedFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // The run never began.
	} else if err != nil {
		return err
	}
	names, err := g.untracked(ctx)
	if err != nil {
		return err
	}
	protects := glob.Anywhere(g.Meta.Protect)
	for _, name := range names {
		// A build may leave new files in a protected folder.
		if !protects(path.Dir(string(name))) {
			marks = append(marks, mark{Path: name})
		}
	}
	return journal.WriteJSON(g.Folder.Path(brokenFile), g.changed(ctx, marks))
}

// Broken names what this run has changed, and what the earlier runs changed that is not yet put back.
func (g Guard) Broken(ctx context.Context, earlier []string) (names []git.Name, err error) {
	if err := g.End(ctx); err != nil || g.idle() {
		return nil, err
	}
	var marks []mark
	for _, folder := range append(slices.Clone(earlier), string(g.Folder)) {
		some, _ := journal.ReadJSON[[]mark](journal.Folder(folder).Path(brokenFile)) // That run may have protected nothing.
		marks = append(marks, some...)
	}
	protects := glob.Anywhere(g.Meta.Protect)
	for _, m := range g.changed(ctx, marks) {
		if protects(string(m.Path)) {
			names = append(names, m.Path)
		}
	}
	return names, nil
}

// changed goes by the first mark of each path.
func (g Guard) changed(ctx context.Context, marks []mark) (changed []mark) {
	first := map[git.Name]mark{}
	for _, m := range slices.Backward(marks) {
		first[m.Path] = m
	}
	tree := change.NewTree(g.Root)
	for _, name := range slices.Sorted(maps.Keys(first)) {
		if sum(ctx, tree, name) != first[name].Sum {
			changed = append(changed, first[name])
		}
	}
	return changed
}

func (g Guard) untracked(ctx context.Context) ([]git.Name, error) {
	listing, err := git.In(g.Root).Git(ctx, "ls-files", "-z", "--others")
	if err != nil {
		return nil, fmt.Errorf("listing the ignored files for --protect: %w", err)
	}
	protects := glob.Anywhere(g.Meta.Protect)
	store := disk.RealPath(string(g.Folder.Store())) + "/"
	return slices.DeleteFunc(git.SplitNames(listing), func(name git.Name) bool {
		file := string(name)
		return !protects(file) || space.IsCache(name) || g.installed(file) || strings.HasPrefix(filepath.Join(g.Root, file), store)
	}), nil
}

// installed reports whether a file lies among dependencies that no glob names. *.lock is not meant for those.
func (g Guard) installed(file string) bool {
	return slices.ContainsFunc([]string{"node_modules", ".venv", "venv", ".tox", "target"}, func(folder string) bool {
		return strings.Contains("/"+file, "/"+folder+"/") && !strings.Contains(strings.Join(g.Meta.Protect, " "), folder)
	})
}

// sum goes by the stamp of a file that is large or cannot be read.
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
