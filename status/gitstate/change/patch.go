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

	"delegate/contracts"
	"delegate/status/gitstate/git"
)

// WritePatch writes the patch that `git apply` takes. It leaves out Omitted.
func (s Set) WritePatch(ctx context.Context, w io.Writer) error {
	return s.diff(ctx, w, "--patch", "--binary")
}

// WriteStat writes what `git diff --stat --summary` would say of the patch.
func (s Set) WriteStat(ctx context.Context, w io.Writer) error {
	return s.diff(ctx, w, "--stat=100", "--summary")
}

// Lines counts the lines that the patch adds and removes. Binary files have none.
func (s Set) Lines(ctx context.Context) (added, removed int, err error) {
	var out strings.Builder
	err = s.diff(ctx, &out, "--numstat")
	for line := range strings.Lines(out.String()) {
		if f := strings.SplitN(line, "\t", 3); len(f) == 3 {
			plus, _ := strconv.Atoi(f[0])
			minus, _ := strconv.Atoi(f[1])
			added, removed = added+plus, removed+minus
		}
	}
	return added, removed, err
}

// diff has git compare the two sides as commits of a scratch repository.
func (s Set) diff(ctx context.Context, w io.Writer, format ...string) error {
	changes := slices.DeleteFunc(slices.Clone(s.Changes), func(c File) bool { return c.Undone() || c.Omitted() })
	if len(changes) == 0 {
		return nil
	}
	if err := s.CheckPaths(); err != nil {
		return err
	}
	dir, err := git.NewScratch(s.sha256)
	if err != nil {
		return err
	}
	defer dir.Remove()
	reader, writer := io.Pipe()
	fed := make(chan error, 1)
	go func() {
		err := writeCommits(writer, changes)
		writer.Close()
		fed <- err
	}()
	load := dir.Command(ctx, "fast-import", "--quiet", "--done", "--depth=0")
	load.Stdin = reader
	_, _, err = git.Output(ctx, load)
	reader.Close()
	if feedErr := <-fed; !errors.Is(feedErr, io.ErrClosedPipe) {
		err = cmp.Or(feedErr, err)
	}
	if err != nil {
		return git.NeedsGit(err)
	}
	cmd := dir.Command(ctx, slices.Concat([]string{"diff-tree", "-r", renames(changes)}, format, []string{"before", "after", "--"})...)
	cmd.Stdout = w
	_, _, err = git.Output(ctx, cmd)
	return err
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

// CheckPaths refuses a set with a path outside the work tree or inside a .git.
func (s Set) CheckPaths() error {
	for _, c := range s.Changes {
		if !c.Path.Safe() {
			return contracts.Errorf[contracts.Rejected]("the change writes to %s, which is outside the work tree or inside .git; nothing was changed", git.Quoted(c.Path))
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
				v = c.After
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
