package change

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"delegate/contracts"
	"delegate/status/gitstate/git"
)

// WritePatch writes the patch that `git apply` takes, with --unsafe-paths if it spans repositories. It leaves out Omitted.
func (s Set) WritePatch(ctx context.Context, w io.Writer) error {
	return s.diff(ctx, w, "--patch", "--binary")
}

// WriteReadable is WritePatch without the content of binary files.
func (s Set) WriteReadable(ctx context.Context, w io.Writer) error { return s.diff(ctx, w, "--patch") }

// WriteStat writes what `git diff --stat --summary` would say of the patch.
func (s Set) WriteStat(ctx context.Context, w io.Writer) error {
	return s.diff(ctx, w, "--stat=100", "--summary")
}

// Files describes each changed path, as git would.
func (s Set) Files(ctx context.Context) ([]contracts.FileChange, error) {
	var out strings.Builder
	if err := s.diff(ctx, &out, "--numstat", "-z"); err != nil {
		return nil, err
	}
	counted, renamed := map[git.Name]contracts.FileChange{}, map[git.Name]bool{}
	for fields := git.SplitNames(out.String()); len(fields) > 0; fields = fields[1:] {
		added, rest, _ := strings.Cut(string(fields[0]), "\t")
		removed, name, _ := strings.Cut(rest, "\t")
		file := contracts.FileChange{Added: count(added), Removed: count(removed)}
		// A rename has its two paths in the next fields.
		if name == "" && len(fields) > 2 {
			renamed[fields[1]], file.From = true, fields[1].Reported()
			name, fields = string(fields[2]), fields[2:]
		}
		counted[git.Name(name)] = file
	}
	files := []contracts.FileChange{}
	for _, c := range s.Only(func(c File) bool { return !c.Undone() && !renamed[c.Path] }).Changes {
		file := counted[c.Path]
		file.Path, file.Change = c.Path.Reported(), contracts.Modified
		switch {
		case file.From != "":
			file.Change = contracts.Renamed
		case !c.Before.Exists():
			file.Change = contracts.Added
		case !c.After.Exists():
			file.Change = contracts.Deleted
		}
		files = append(files, file)
	}
	return files, nil
}

// count is nil for the dash that stands for a binary file.
func count(field string) *int {
	n, err := strconv.Atoi(field)
	if err != nil {
		return nil
	}
	return &n
}

// Lines counts the lines that the patch adds and removes. Binary files have none.
func (s Set) Lines(ctx context.Context) (added, removed int, err error) {
	files, err := s.Files(ctx)
	for _, file := range files {
		added += contracts.Value(file.Added)
		removed += contracts.Value(file.Removed)
	}
	return added, removed, err
}

// diff takes the repositories in turn, since each has its own hash and no rename leaves one.
func (s Set) diff(ctx context.Context, w io.Writer, format ...string) error {
	s = s.Only(func(c File) bool { return !c.Undone() && !c.Omitted() })
	if err := s.CheckPaths(); err != nil {
		return err
	}
	for _, prefix := range s.Prefixes() {
		if err := s.In(prefix).diffAt(ctx, w, prefix, format); err != nil {
			return err
		}
	}
	return nil
}

// diffAt has git compare the two sides of one repository's change as trees of a scratch repository.
func (s Set) diffAt(ctx context.Context, w io.Writer, prefix git.Name, format []string) error {
	changes := s.Changes
	if len(changes) == 0 {
		return nil
	}
	dir, remove, err := git.TempDir()
	if err != nil {
		return err
	}
	defer remove()
	run, err := git.Scratch(dir, s.sha256)
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	var feeding errgroup.Group
	feeding.Go(func() error {
		defer writer.Close()
		return writeCommits(writer, changes)
	})
	_, err = run.Pipe(ctx, reader, nil, "fast-import", "--quiet", "--done", "--depth=0")
	reader.Close()
	if feedErr := feeding.Wait(); feedErr != nil && !errors.Is(feedErr, io.ErrClosedPipe) {
		return feedErr
	} else if err != nil {
		return err
	}
	before, beforeErr := treeAt(ctx, run, "before", prefix)
	after, afterErr := treeAt(ctx, run, "after", prefix)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return err
	}
	_, err = run.With("diff-tree", "-r", renames(changes)).With(format...).Pipe(ctx, nil, w, before, after, "--")
	return err
}

// treeAt puts a commit's tree below prefix, so that git prints whole names. Fast-import takes no folder named "..".
func treeAt(ctx context.Context, run git.Runner, commit string, prefix git.Name) (string, error) {
	if prefix == "" {
		return commit, nil
	}
	var tree strings.Builder
	_, err := run.Pipe(ctx, nil, &tree, "rev-parse", commit+"^{tree}")
	for _, folder := range slices.Backward(strings.Split(string(prefix), "/")) {
		if err != nil {
			break
		}
		entry := fmt.Sprintf("40000 tree %s\t%s\x00", strings.TrimSpace(tree.String()), folder)
		tree.Reset()
		_, err = run.Pipe(ctx, strings.NewReader(entry), &tree, "mktree", "-z")
	}
	return strings.TrimSpace(tree.String()), err
}

// renames turns detection off where a file and a folder swap places, because
// `git apply` mishandles a rename into or out of such a swap.
func renames(changes []File) string {
	paths := map[git.Name]bool{}
	for _, c := range changes {
		paths[c.Path] = true
		for parent := range c.Path.Parents() {
			if paths[parent] {
				return "--no-renames"
			}
		}
	}
	return "--find-renames"
}

// CheckPaths refuses a set with a path outside its repositories or inside a .git.
func (s Set) CheckPaths() error {
	for _, c := range s.Changes {
		if !s.holds(c.Path) {
			return contracts.Errorf[contracts.Rejected]("the change writes to %s, which is outside the work tree or inside .git; "+
				"nothing was changed", git.Quoted(c.Path))
		}
	}
	return nil
}

// writeCommits writes a fast-import stream. The buffer remembers a failed write.
func writeCommits(w io.Writer, changes []File) error {
	out := bufio.NewWriterSize(w, 64<<10)
	for _, side := range []string{"before", "after"} {
		fmt.Fprintf(out, "commit refs/heads/%s\ncommitter delegate <> 0 +0000\ndata 0\n", side)
		for _, c := range changes {
			v := c.Before
			if side == "after" {
				v = c.shown()
			}
			if !v.Exists() {
				continue
			}
			fmt.Fprintf(out, "M %o inline %s\ndata %d\n", v.Mode, git.QuoteC(string(c.Path)), v.Size)
			if err := v.Copy(out); err != nil {
				return fmt.Errorf("%s: %w", git.Quoted(c.Path), err)
			}
			fmt.Fprintln(out)
		}
	}
	fmt.Fprintln(out, "done")
	return out.Flush()
}
