package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/land/branch"
)

// A commit is made on a detached HEAD, since its branch may move only after the checks. But hooks guard a branch by its name, or take
// a ticket from it. So those that run before the commit get a view: a git folder, laid out as in gitrepository-layout(5), that links
// to the real one but has refs of its own. There HEAD is on the branch, and nothing that a hook does can move the user's.

const viewFolder = "delegate-view"

var (
	hooksOnBranch = []string{"pre-commit", "prepare-commit-msg", "commit-msg"}
	// A post-commit that saw the branch might push or deploy a commit that has passed no check.
	hooksDetached = []string{"post-commit", "post-index-change", "post-rewrite", "reference-transaction"}
)

// runHook goes through an alias, so that the hook's own git commands find the user's hooks again.
const runHook = `exec git -c core.hooksPath="$DELEGATE_HOOKS" -c 'alias.delegate-hook=!:; exec' ` +
	`delegate-hook "$DELEGATE_HOOKS/${0##*/}" "$@"` + "\n"

// withHooks returns run with the user's hooks, which see the draft's branch if they can. The caller removes r.view().
func (r *Repo) withHooks(ctx context.Context, run git.Runner, d Draft, parent string) (git.Runner, error) {
	run = run.With("-c", "core.hooksPath="+d.User.hooks(r.Root))
	// Windows seldom allows links.
	if runtime.GOOS == "windows" || !d.User.mayHaveHooks() {
		return run, nil
	}
	hooks, err := run.Git(ctx, "rev-parse", "--git-path", "hooks")
	runnable := func(name string) bool { return isRunnable(filepath.Join(hooks, name)) }
	if err != nil || !slices.ContainsFunc(hooksOnBranch, runnable) {
		return run, err
	}
	if err := r.makeView(ctx, d.Branch, parent); err != nil {
		return run, err
	}
	for _, name := range slices.Concat(hooksOnBranch, hooksDetached) {
		script := "#!/bin/sh\n"
		if !runnable(name) {
			continue
		} else if slices.Contains(hooksOnBranch, name) {
			script += `export GIT_DIR="${0%/*/*}/worktree"` + "\n"
		}
		if err := os.WriteFile(r.view("hooks", name), []byte(script+runHook), 0o700); err != nil {
			return run, err
		} else if !isRunnable(r.view("hooks", name)) {
			// Git would skip it, and so the user's.
			return run, fmt.Errorf("nothing can be run from %s", r.GitDir)
		}
	}
	return run.WithEnv("DELEGATE_HOOKS="+hooks).With("-c", "core.hooksPath="+r.view("hooks")), nil
}

func isRunnable(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

// view lies in the worktree's own git folder, where an includeIf on the repository's path still matches.
func (r *Repo) view(names ...string) string {
	return filepath.Join(r.GitDir, viewFolder, filepath.Join(names...))
}

func (r *Repo) makeView(ctx context.Context, name, parent string) error {
	files := map[string]string{"worktree/HEAD": "ref: " + branch.Ref(name) + "\n", "worktree/commondir": "../common\n"}
	refs, err := r.Git(ctx, "for-each-ref", "--format=%(objectname) %(refname) %(symref)")
	if err != nil {
		return err
	}
	var packed strings.Builder
	for line := range strings.Lines(refs) {
		if fields := strings.Fields(line); len(fields) == 3 {
			files["common/"+fields[1]] = "ref: " + fields[2] + "\n"
		} else if len(fields) == 2 {
			packed.WriteString(fields[0] + " " + fields[1] + "\n")
		}
	}
	files["common/packed-refs"], files["common/"+branch.Ref(name)] = packed.String(), parent+"\n"
	if files["common/config"], err = r.viewConfig(ctx); err != nil {
		return err
	}
	err = errors.Join(disk.RemoveAll(r.view()), disk.MakePrivate(r.view("hooks")))
	for file, text := range files {
		err = errors.Join(err, disk.MakePrivate(filepath.Dir(r.view(file))), os.WriteFile(r.view(file), []byte(text), 0o600))
	}
	// Git writes the message's file only after pre-commit.
	return errors.Join(err, linkEntries(r.CommonDir, r.view("common")), linkEntries(r.GitDir, r.view("worktree"), "COMMIT_EDITMSG"))
}

// linkEntries has to link to all in from that holds no refs or settings, and to some names that are yet to come.
func linkEntries(from, to string, names ...string) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	own := []string{"HEAD", "refs", "packed-refs", "packed-refs.lock", "reftable", "logs", "worktrees", "commondir", "config", viewFolder}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if !slices.Contains(own, name) {
			err = errors.Join(err, os.Symlink(filepath.Join(from, name), filepath.Join(to, name)))
		}
	}
	return err
}

// viewConfig is the repository's config with its includes read in, since a relative one would lead nowhere from the view.
func (r *Repo) viewConfig(ctx context.Context) (string, error) {
	settings, err := git.AsUser(r.Root).Settings(ctx, "--local")
	// The view lacks the reflogs and the other worktrees, so it must never prune.
	settings = append(settings, git.Setting{Key: "extensions.preciousObjects", Value: "true"})
	// A shared index that was written there would go with it.
	settings = append(settings, git.Setting{Key: "core.splitIndex", Value: "false"})
	var config strings.Builder
	for _, s := range settings {
		section, rest, _ := strings.Cut(s.Key, ".")
		if section == "include" || section == "includeif" || s.Key == "extensions.refstorage" {
			continue
		}
		if last := strings.LastIndexByte(rest, '.'); last >= 0 {
			section, rest = section+" "+git.ConfigValue(rest[:last]), rest[last+1:]
		}
		fmt.Fprintf(&config, "[%s]\n%s = %s\n", section, rest, git.ConfigValue(s.Value))
	}
	return config.String(), err
}
