package include

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
)

// Copy carries out the plans for the repositories of one space, whose files may point at each other's.
// With otherRules the space may ignore other files than the checkouts do.
func Copy(ctx context.Context, otherRules bool, plans ...*Plan) error {
	for _, in := range plans {
		in.all = plans
		if err := in.begin(); err != nil {
			return err
		}
	}
	if err := copyWanted(ctx, plans); err != nil {
		return err
	}
	for _, in := range plans {
		slices.Sort(in.Copied)
		if in.Copied = slices.Compact(in.Copied); len(in.Copied) == 0 || !otherRules {
			continue
		}
		made, _ := git.At(in.space)
		ignored, err := gitstate.Ignored(ctx, made, nil)
		if err != nil {
			return err
		}
		// A folder that existed holds the project's own files.
		in.Exposed = slices.DeleteFunc(slices.Clone(in.Copied), func(n git.Name) bool {
			return in.existed[n] || slices.ContainsFunc(ignored, n.Under)
		})
	}
	return nil
}

// begin fits the plan to the space as it has been made.
func (in *Plan) begin() error {
	in.noteTops()
	if in.hooks == "" || git.Name(in.hooks).Safe() {
		return nil
	}
	made, _ := git.At(in.space)
	return redirectHooks(made, filepath.Join(in.from.Root, in.hooks))
}

// noteTops drops the ignored names that have no place in the space, and notes those that it has already.
func (in *Plan) noteTops() {
	skipped := map[git.Name]bool{}
	in.existed = map[git.Name]bool{}
	for _, top := range in.ignored {
		in.existed[top] = journal.Exists(top.From(in.space))
		skipped[top] = inEmptySubmodule(in.from.Root, in.space, top)
	}
	in.ignored = slices.DeleteFunc(in.ignored, func(top git.Name) bool { return skipped[top] })
	in.wanted = slices.DeleteFunc(in.wanted, func(e entry) bool { return skipped[e.top] })
}

// copyWanted copies what is wanted, and then the ignored files that those copies point at.
func copyWanted(ctx context.Context, plans []*Plan) error {
	for slices.ContainsFunc(plans, func(in *Plan) bool { return len(in.wanted) > 0 }) {
		for _, in := range plans {
			if err := in.copy(ctx, in.wanted); err != nil {
				return err
			}
		}
		for _, in := range plans {
			if err := in.wantTargets(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// wantTargets makes what the copies point at, and the space lacks, the next to be copied.
func (in *Plan) wantTargets(ctx context.Context) (err error) {
	var missing []git.Name
	for _, target := range in.targets {
		// A program needs the rest of its installation.
		prefix, _, _ := strings.Cut(string(target), "/"+programs+"/")
		if !in.followed[target] && !journal.Exists(target.From(in.space)) {
			missing = append(missing, git.Name(prefix))
		}
		in.followed[target] = true
	}
	// A repository that wants nothing of its own has not been listed yet.
	if len(missing) > 0 && in.ignored == nil {
		if in.ignored, err = gitstate.Ignored(ctx, in.from, in.exclude); err != nil {
			return err
		}
		in.noteTops()
	}
	in.wanted, err = in.list(ctx, missing)
	return err
}

// copy never replaces what the space holds, and never writes through a link in it.
func (in *Plan) copy(ctx context.Context, entries []entry) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1 + 2*runtime.GOMAXPROCS(0))
	group.Go(func() error {
		folders := map[git.Name]bool{}
		for _, e := range entries {
			if err := errors.Join(ctx.Err(), in.warn(e.name, e.unreadable)); err != nil {
				return err
			}
			if ok, err := MakeParents(in.space, e.path(), folders); err != nil {
				return err
			} else if !ok {
				continue
			}
			if len(in.Copied) == 0 || in.Copied[len(in.Copied)-1] != e.top {
				in.Copied = append(in.Copied, e.top)
			}
			if !e.mode.IsDir() {
				group.Go(func() error { return in.warn(e.name, in.copyEntry(ctx, e)) })
			}
		}
		return nil
	})
	return group.Wait()
}

func (in *Plan) copyEntry(ctx context.Context, e entry) error {
	from, to := filepath.Join(in.from.Root, string(e.name)), filepath.Join(in.space, string(e.name))
	info, err := os.Lstat(from)
	switch {
	case err != nil:
		return err
	case info.Name() == ".git":
		return in.detachRepository(ctx, e)
	case disk.IsLink(info.Mode()):
		return in.copyLink(e.name)
	case !info.Mode().IsRegular():
		return nil
	case namesPaths(e.name) && info.Size() <= maxRelocated:
		err = in.copyRelocated(e.name, info.Mode().Perm())
	default:
		// The kernel cannot be interrupted while it copies a huge file, so a cancel leaves that copy behind to finish.
		done := make(chan error, 1)
		go func() { done <- disk.CloneFile(from, to, info.Mode().Perm()) }()
		select {
		case err = <-done:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if err != nil {
		return err
	}
	// Build tools compare the times of what they cached.
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}

// detachRepository gives a folder whose .git points elsewhere a repository of its own.
func (in *Plan) detachRepository(ctx context.Context, e entry) error {
	dir := path.Dir(string(e.name))
	source, ok := in.from.Inner(git.Name(dir))
	c := git.Checkout{Root: filepath.Join(in.space, dir)}
	if !ok || journal.Exists(filepath.Join(c.Root, ".git")) {
		return nil
	}
	err := git.In(c.Root).Steps(ctx, git.CloneMirror(source.CommonDir, ".git"),
		[]string{"--git-dir=.git", "config", "core.bare", "false"},
		[]string{"--git-dir=.git", "config", "--remove-section", "remote.origin"})
	if err != nil {
		in.note(fmt.Sprintf("%q came without its repository (%v)", dir, err))
		return errors.Join(ctx.Err(), journal.RemoveTree(filepath.Join(c.Root, ".git")))
	}
	// With its HEAD and index it shows the same changes.
	shared, _ := fs.Glob(os.DirFS(source.GitDir), "sharedindex.*")
	for _, name := range append(shared, "HEAD", "index") {
		to := filepath.Join(c.Root, ".git", name)
		os.Remove(to)
		if err := disk.CloneFile(filepath.Join(source.GitDir, name), to, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// MakeParents makes the folders above n, and notes them in folders. It reports false when something other than a folder is in the way.
func MakeParents(root string, n git.Name, folders map[git.Name]bool) (bool, error) {
	for parent := range n.Parents() {
		if _, known := folders[parent]; !known {
			path := filepath.Join(root, string(parent))
			if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
				return false, err
			}
			info, err := os.Lstat(path)
			folders[parent] = err == nil && info.IsDir()
		}
		if !folders[parent] {
			return false, nil
		}
	}
	return true, nil
}

// inEmptySubmodule reports whether a path of the user's lies in a submodule that the
// space lacks. A file there would stop git from checking it out.
func inEmptySubmodule(from, into string, n git.Name) bool {
	for parent := range n.Parents() {
		if journal.Exists(filepath.Join(from, string(parent), ".git")) && !journal.Exists(filepath.Join(into, string(parent), ".git")) {
			return true
		}
	}
	return false
}
