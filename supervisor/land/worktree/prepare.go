package worktree

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
)

// prepared says what the untracked files were made from: the ignored files that come along, and the setup.
type prepared struct {
	// Key is empty if they must be made again. Tree is what the setup saw.
	Key   string `json:"key"`
	Tree  string `json:"tree"`
	Files int    `json:"files"`
}

// keptFile lists those files, with a stamp that leaves out the ctime, which a new hard link moves.
const keptFile = "kept.json"

type kept map[git.Name][2]int64

// prepare leaves the tree, whose index is that of the given tree, with the untracked files that a new space would have.
func (t *Tree) prepare(ctx context.Context, tree string, c Checks) error {
	if err := t.sweep(ctx); err != nil {
		return err
	}
	key, err := t.preparedKey(ctx, c)
	if err != nil || t.notes.Prepared.Key == key && t.setupHolds(ctx, c.Setup, tree) {
		return err
	}
	t.tearDown(ctx)
	t.notes.Prepared, t.swept = prepared{}, false
	if err := errors.Join(t.save(), t.sweep(ctx)); err != nil {
		return err
	}
	included, err := t.readIncluded(ctx, c)
	if err != nil {
		return err
	}
	if err := included.Copy(ctx, t.Checkout, false); err != nil {
		return err
	}
	t.Warnings = append(t.Warnings, included.Warnings...)
	if err := t.setUp(ctx, tree, c); err != nil {
		t.unsettle()
		return err
	}
	failpoint.At("land_set_up")
	files := kept{}
	if c.Setup != "" || len(included.Copied) > 0 {
		err = t.walkUntracked(ctx, func(name git.Name, stamp [2]int64) bool { files[name] = stamp; return true })
	}
	if err := errors.Join(err, journal.Replace(t.note(keptFile), files)); err != nil {
		return err
	}
	t.notes.Prepared, t.swept = prepared{key, tree, len(files)}, true
	return nil
}

func (t *Tree) preparedKey(ctx context.Context, c Checks) (string, error) {
	if t.included == "" || t.includedFor != c.Dir {
		included, err := t.readIncluded(ctx, c)
		if err != nil {
			return "", err
		}
		t.included, t.includedFor = included.Digest(), c.Dir
	}
	return git.Sum(c.Setting() + t.included), nil
}

func (t *Tree) setUp(ctx context.Context, tree string, c Checks) error {
	if c.Setup+c.Teardown == "" {
		return nil
	}
	t.record.Setup, t.record.Teardown, t.record.SetupDir = c.Setup, c.Teardown, git.Name(c.Dir)
	t.record.Runs = []string{string(t.store().Folder(t.notes.RunID))}
	if err := errors.Join(t.reservePorts(), t.record.Save()); err != nil || c.Setup == "" {
		return err
	}
	// As in any space, the setup has the run's timeout, and is not confined.
	c.Verify, c.VerifyTimeout, c.Confine, c.AllowWrite, c.VerifyOverlap = []string{c.Setup}, c.Timeout, nil, nil, new(true)
	checks, err := t.run(ctx, c, "setup")
	if err != nil {
		return err
	} else if failed := failure(checks, contracts.LandSetup, "the setup"); failed != nil {
		return failed
	}
	// What it wrote to tracked files is no part of the commit.
	return t.restore(ctx, tree)
}

func (t *Tree) tearDown(ctx context.Context) {
	if t.record.Teardown == "" {
		return
	}
	t.notes.Prepared = prepared{}
	if err := errors.Join(t.save(), t.record.TearDown(ctx)); err != nil {
		t.Warnings = append(t.Warnings, err.Error())
		t.record.Teardown = ""
		_ = t.record.Save() // It is then tried once more.
	}
	t.unsettle()
}

// installers are the setups that read only a project's manifests and lock files.
var installers = []string{
	"go mod download", "cargo fetch", "npm ci", "npm install", "pnpm install", "yarn install", "bun install",
	"uv sync", "poetry install", "bundle install", "composer install",
}

// setupHolds reports whether the last setup is good for this tree too. Any but an installer may have read any file.
func (t *Tree) setupHolds(ctx context.Context, setup, tree string) bool {
	if setup == "" || tree == t.notes.Prepared.Tree {
		return true
	}
	words := slices.DeleteFunc(strings.Fields(setup), func(word string) bool { return strings.HasPrefix(word, "-") })
	if !slices.Contains(installers, strings.Join(words, " ")) {
		return false
	}
	edits, err := gitstate.Edits(ctx, t.Checkout, t.notes.Prepared.Tree, tree)
	return err == nil && !slices.ContainsFunc(edits, func(e gitstate.Edit) bool { return !isSource(e.Path) })
}

// isSource picks the files that no installer reads.
func isSource(name git.Name) bool {
	base := path.Base(string(name))
	sources := strings.Fields(".go .rs .js .jsx .ts .tsx .vue .svelte .py .rb .php .md .rst .html .css .scss")
	return slices.Contains(sources, path.Ext(base)) && base != "setup.py" && base[0] != '.'
}

// sweep removes the untracked files that hooks and checks have left. If they
// have changed one of those that were prepared, all must be made again.
func (t *Tree) sweep(ctx context.Context) error {
	if t.swept {
		return nil
	}
	var files kept
	if t.notes.Prepared.Key != "" {
		files, _ = journal.ReadJSON[kept](t.note(keptFile))
	}
	var unremoved error
	intact := 0
	err := t.walkUntracked(ctx, func(name git.Name, stamp [2]int64) bool {
		was, known := files[name]
		if known && was == stamp {
			intact++
			return true
		}
		unremoved = errors.Join(unremoved, journal.RemoveTree(filepath.Join(t.Root, string(name))))
		return false
	})
	if files == nil || intact != len(files) {
		t.notes.Prepared = prepared{}
	}
	err = errors.Join(err, unremoved, cleanSubmodules(ctx, t.Checkout))
	t.swept = err == nil
	return err
}

// walkUntracked visits the files and folders that git does not track, ignored or not. It enters a folder if visit says so.
func (t *Tree) walkUntracked(ctx context.Context, visit func(git.Name, [2]int64) bool) error {
	out, err := t.Git(ctx, "ls-files", "-z", "--others", "--directory")
	for _, top := range git.SplitNames(out) {
		err = errors.Join(err, filepath.Walk(filepath.Join(t.Root, string(top)), func(path string, info fs.FileInfo, _ error) error {
			if info == nil {
				return nil
			}
			stamp := [2]int64{-1}
			if !info.IsDir() {
				stamp = [2]int64{info.Size(), info.ModTime().UnixNano()}
			}
			if !visit(git.Name(path[len(t.Root)+1:]), stamp) && info.IsDir() {
				return fs.SkipDir
			}
			return ctx.Err()
		}))
	}
	return err
}

func cleanSubmodules(ctx context.Context, c git.Checkout) error {
	commits, err := gitstate.Submodules(ctx, c)
	for name, commit := range commits {
		// One that leads anywhere but to its own git folder is not ours to clean.
		if inner, ok := c.Inner(name); ok && git.Name(inner.GitDir).Under(git.Name(c.GitDir)) {
			steps := [][]string{{"checkout", "--quiet", "--force", "--detach", commit}, {"clean", "-qffdx"}}
			err = errors.Join(err, inner.Pinned().Steps(ctx, steps...), cleanSubmodules(ctx, inner))
		}
	}
	return err
}
