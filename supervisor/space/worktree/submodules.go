package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"delegate/journal"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/clone"
	"delegate/supervisor/space/include"
)

// fillSubmodules checks out in into, at any depth, the submodules that the user has
// checked out in from: as store has them, or with no store at the commits that into
// names. One that fails stays empty, and gets a warning.
func fillSubmodules(ctx context.Context, from, into git.Checkout, store, common string) (warnings []string, err error) {
	paths, err := gitstate.Submodules(ctx, from)
	if err != nil {
		return nil, err
	}
	pinned, err := gitstate.Submodules(ctx, into)
	if err != nil {
		return nil, err
	}
	maps.Copy(paths, pinned)
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		s := submodule{into: into, path: path, commit: pinned[path], common: common}
		var seen bool
		s.source, seen = from.Inner(path)
		if store != "" {
			s.store = gitstate.SubmoduleStore(store, path)
			seen = journal.Exists(change.StoreFile(s.store))
		}
		if !seen || store == "" && s.commit == "" {
			continue
		}
		deeper, err := s.fill(ctx)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			warnings = append(warnings, fmt.Sprintf("the submodule %q could not be copied (%v)", path, err))
		}
		warnings = append(warnings, deeper...)
	}
	return warnings, nil
}

type submodule struct {
	source, into git.Checkout
	path         git.Name
	// commit is empty for one that the user has added and not committed.
	commit, store string
	// common is the git folder of the user's outermost checkout.
	common string
}

func (s submodule) fill(ctx context.Context) (warnings []string, err error) {
	if s.source.Root == "" {
		return nil, errors.New("it is no longer checked out")
	}
	start := gitstate.Start{Commit: s.commit}
	if s.store != "" {
		if start, err = gitstate.LoadStart(s.store); err != nil {
			return nil, err
		}
	}
	// Its git folder lies where git would put it, and so goes with the space.
	c := git.Checkout{Root: filepath.Join(s.into.Root, string(s.path)), GitDir: filepath.Join(s.into.GitDir, "modules", string(s.path))}
	folder, err := include.MakeParents(s.into.Root, s.path+"/", map[git.Name]bool{})
	if entries, _ := os.ReadDir(c.Root); !folder || len(entries) > 0 {
		return nil, errors.Join(err, errors.New("something else is in its place"))
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, journal.RemoveTree(c.Root), journal.RemoveTree(c.GitDir), os.Mkdir(c.Root, 0o777))
		}
	}()
	if err := s.clone(ctx, c, start.Commit); err != nil {
		return nil, err
	}
	if err := restore(ctx, c, start); err != nil {
		return nil, err
	}
	if warnings, err = fillSubmodules(ctx, s.source, c, s.store, s.common); err == nil && s.commit == "" {
		err = intendToAdd(ctx, s.into, []string{string(s.path)})
	}
	return warnings, err
}

// clone links the user's objects, which needs no network and outlasts their `git gc`.
// A worktree of the submodule would not do: `git submodule update` in it points the
// user's own submodule at the space. A mirror keeps their refs under the same names.
func (s submodule) clone(ctx context.Context, c git.Checkout, commit string) error {
	local, remotes, err := s.settings(ctx)
	if err != nil {
		return err
	}
	if _, err := s.into.Git(ctx, git.CloneMirror(s.source.CommonDir, c.GitDir)...); err != nil {
		return err
	}
	err = errors.Join(
		os.WriteFile(filepath.Join(c.Root, ".git"), []byte("gitdir: "+filepath.ToSlash(c.GitDir)+"\n"), 0o666),
		copyInfo(s.source.CommonDir, c.GitDir, "exclude"), copyInfo(s.source.CommonDir, c.GitDir, "attributes"),
		copyInfo(s.source.GitDir, c.GitDir, "sparse-checkout"), copyKeys(s.source, c.GitDir))
	if err != nil {
		return err
	}
	// Until the checkout is over, origin is the user's copy, where Git LFS finds its files.
	steps := slices.Concat([][]string{
		{"config", "core.bare", "false"}, {"config", "core.logAllRefUpdates", "true"},
		{"update-ref", "-d", "refs/stash"}, {"update-ref", "--no-deref", "HEAD", commit},
	}, local)
	run := git.In(c.Root).With("--git-dir=" + c.GitDir)
	if err := run.Steps(ctx, steps...); err != nil {
		return err
	}
	if err := clone.CheckOut(ctx, s.source, c); err != nil {
		return err
	}
	steps = append([][]string{{"config", "--remove-section", "remote.origin"}}, remotes...)
	if err := run.Steps(ctx, steps...); err != nil {
		return err
	}
	return c.RecordInherited(ctx)
}

// carried matches the settings of a submodule that say what its files look like, who
// commits in it, and where its remotes are.
var carried = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(core\.(autocrlf|eol|excludesfile|attributesfile|sparsecheckout|sparsecheckoutcone)|` +
		`user\.(name|email)|lfs\.skipdownloaderrors|filter\..*|branch\..*\.(remote|merge)|remote\..*\.(url|pushurl|fetch|promisor|partialclonefilter))$`)
})

// settings returns the git commands that give a clone those of the user's submodule.
func (s submodule) settings(ctx context.Context) (local, remotes [][]string, err error) {
	own, err := git.In(s.source.Root).OwnSettings(ctx)
	// A confined agent may have written the settings of a git folder in the work tree.
	foreign := !git.Name(s.source.GitDir).Under(git.Name(s.common))
	for _, setting := range own {
		key, value := setting.Key, setting.Value
		switch step := []string{"config", "--add", "--", key, value}; {
		case !carried().MatchString(key), foreign && strings.HasPrefix(key, "filter."):
		case strings.HasPrefix(key, "remote."):
			remotes = append(remotes, step)
		default:
			local = append(local, step)
		}
	}
	return local, remotes, err
}

// copyInfo copies a file in a git folder's info/, if there is one.
func copyInfo(from, to, name string) error {
	from, to = filepath.Join(from, "info", name), filepath.Join(to, "info", name)
	if info, err := os.Stat(from); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return os.WriteFile(to, data, 0o666)
}
