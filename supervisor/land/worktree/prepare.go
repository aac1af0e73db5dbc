package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/include"
)

// prepared says what the untracked files were made from: the ignored files that come along, and the setup.
type prepared struct {
	// Key is empty if they must be made again. Trees are what the setup saw.
	Key   string   `json:"key"`
	Trees []string `json:"trees"`
	Files int      `json:"files"`
}

// keptFile lists those files, with a stamp that leaves out the ctime, which a new hard link moves.
const keptFile = "kept.json"

type kept map[git.Name][2]int64

// prepare leaves the tree, whose indexes are those of the given trees, with the untracked files that a new space would have.
func (t *Tree) prepare(ctx context.Context, trees []string, c Checks) error {
	if err := t.sweep(ctx); err != nil {
		return err
	}
	key, err := t.preparedKey(ctx, c)
	if err != nil || t.notes.Prepared.Key == key && t.setupHolds(ctx, c.Setup, trees) {
		return err
	}
	t.tearDown(ctx)
	t.notes.Prepared, t.swept = prepared{}, false
	if err := errors.Join(t.save(), t.sweep(ctx)); err != nil {
		return err
	}
	copied, err := t.copyIncluded(ctx, c)
	if err != nil {
		return err
	}
	if err := t.setUp(ctx, trees, c); err != nil {
		t.markTouched()
		return err
	}
	failpoint.At("land_set_up")
	files := kept{}
	if c.Setup != "" || copied {
		err = t.walkUntracked(ctx, func(name git.Name, stamp [2]int64) bool { files[name] = stamp; return true })
	}
	if err := errors.Join(err, journal.Replace(t.note(keptFile), files)); err != nil {
		return err
	}
	t.notes.Prepared, t.swept = prepared{key, trees, len(files)}, true
	return nil
}

func (t *Tree) preparedKey(ctx context.Context, c Checks) (string, error) {
	if t.included == "" || t.includedFor != c.Dir {
		digest := t.record.Above().Digest()
		for _, r := range t.Repos() {
			included, err := t.readIncluded(ctx, r, c)
			if err != nil {
				return "", err
			}
			digest += included.Digest()
		}
		t.included, t.includedFor = digest, c.Dir
	}
	return git.Sum(c.Setting() + t.included), nil
}

func (t *Tree) readIncluded(ctx context.Context, r *Repo, c Checks) (*include.Plan, error) {
	from, there := git.At(r.origin)
	if !there {
		return nil, contracts.Refusef("%q is no longer a git repository", r.origin)
	}
	dir := r.origin
	if r.prefix == "" {
		dir = filepath.Join(dir, c.Dir)
	}
	defer os.RemoveAll(t.note("match"))
	return include.Read(ctx, from, r.Root, dir, os.Getenv("PATH"), t.note("match"), []string{string(t.runs)})
}

// copyIncluded brings the files that are in no commit: the ignored ones that come along, and those of a workspace.
func (t *Tree) copyIncluded(ctx context.Context, c Checks) (copied bool, err error) {
	var plans []*include.Plan
	for _, r := range t.Repos() {
		included, err := t.readIncluded(ctx, r, c)
		if err != nil {
			return false, err
		}
		plans = append(plans, included)
	}
	if err := include.Copy(ctx, false, plans...); err != nil {
		return false, err
	}
	for i, r := range t.Repos() {
		t.Warnings = append(t.Warnings, git.SaidOf(r.prefix, plans[i].Warnings)...)
		copied = copied || len(plans[i].Copied) > 0
	}
	err = t.record.Above().Copy()
	return copied || len(t.record.Above().Entries()) > 0, err
}

func (t *Tree) setUp(ctx context.Context, trees []string, c Checks) error {
	if c.Setup+c.Teardown == "" {
		return nil
	}
	t.record.Setup, t.record.Teardown, t.record.SetupDir = c.Setup, c.Teardown, git.Name(c.Dir)
	t.record.Shell = contracts.Value(c.Shell)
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
	for i, r := range t.Repos() {
		err = errors.Join(err, r.restore(ctx, trees[i]))
	}
	return err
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
	t.markTouched()
}

// installers are the setups that read only a project's manifests and lock files.
var installers = []string{
	"go mod download", "cargo fetch", "npm ci", "npm install", "pnpm install", "yarn install", "bun install",
	"uv sync", "poetry install", "bundle install", "composer install",
}

// setupHolds reports whether the last setup is good for these trees too. Any but an installer may have read any file,
// and an installer may have copied another repository's.
func (t *Tree) setupHolds(ctx context.Context, setup string, trees []string) bool {
	saw := t.notes.Prepared.Trees
	if setup == "" || slices.Equal(trees, saw) {
		return true
	}
	words := slices.DeleteFunc(strings.Fields(setup), func(word string) bool { return strings.HasPrefix(word, "-") })
	if !slices.Contains(installers, strings.Join(words, " ")) || len(saw) == 0 || !slices.Equal(trees[1:], saw[1:]) {
		return false
	}
	edits, err := gitstate.Edits(ctx, t.Repos()[0].Checkout, saw[0], trees[0])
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
		unremoved = errors.Join(unremoved, journal.RemoveTree(name.From(t.path)))
		return false
	})
	if files == nil || intact != len(files) {
		t.notes.Prepared = prepared{}
	}
	err = errors.Join(err, unremoved)
	for _, r := range t.Repos() {
		err = errors.Join(err, cleanSubmodules(ctx, r.Checkout))
	}
	t.swept = err == nil
	return err
}

// walkUntracked visits the files and folders that git does not track, ignored or not. It enters a folder if visit says so.
func (t *Tree) walkUntracked(ctx context.Context, visit func(git.Name, [2]int64) bool) (err error) {
	tops := t.record.Above().Entries()
	for _, r := range t.Repos() {
		out, unlisted := r.Git(ctx, "ls-files", "-z", "--others", "--directory")
		tops, err = append(tops, git.NamesAt(r.prefix, git.SplitNames(out))...), errors.Join(err, unlisted)
	}
	for _, top := range tops {
		err = errors.Join(err, filepath.Walk(top.From(t.path), func(path string, info fs.FileInfo, _ error) error {
			if info == nil {
				return nil
			}
			stamp := [2]int64{-1}
			if !info.IsDir() {
				stamp = [2]int64{info.Size(), info.ModTime().UnixNano()}
			}
			if !visit(git.NameOf(t.path, path), stamp) && info.IsDir() {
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
