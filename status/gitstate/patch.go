package gitstate

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"delegate/contracts"
)

// WritePatch writes the patch that `git apply` takes. It leaves out Omitted.
func (s ChangeSet) WritePatch(ctx context.Context, w io.Writer) error {
	return s.diff(ctx, w, "--patch", "--binary")
}

// WriteStat writes what `git diff --stat --summary` would say of the patch.
func (s ChangeSet) WriteStat(ctx context.Context, w io.Writer) error {
	return s.diff(ctx, w, "--stat=100", "--summary")
}

// Lines counts the lines that the patch adds and removes. Binary files have none.
func (s ChangeSet) Lines(ctx context.Context) (added, removed int, err error) {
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
func (s ChangeSet) diff(ctx context.Context, w io.Writer, format ...string) error {
	changes := slices.DeleteFunc(slices.Clone(s.Changes), func(c Change) bool { return c.Undone() || c.Omitted() })
	if len(changes) == 0 {
		return nil
	}
	if err := s.CheckPaths(); err != nil {
		return err
	}
	dir, err := newScratch(s.sha256)
	if err != nil {
		return err
	}
	defer dir.remove()
	reader, writer := io.Pipe()
	fed := make(chan error, 1)
	go func() {
		err := writeCommits(writer, changes)
		writer.Close()
		fed <- err
	}()
	load := dir.command(ctx, "fast-import", "--quiet", "--done", "--depth=0")
	load.Stdin = reader
	_, _, err = output(ctx, load)
	reader.Close()
	if feedErr := <-fed; !errors.Is(feedErr, io.ErrClosedPipe) {
		err = cmp.Or(feedErr, err)
	}
	if err != nil {
		return needsGit(err)
	}
	cmd := dir.command(ctx, slices.Concat([]string{"diff-tree", "-r", renames(changes)}, format, []string{"before", "after", "--"})...)
	cmd.Stdout = w
	_, _, err = output(ctx, cmd)
	return err
}

// renames turns detection off where a file and a folder swap places, because
// `git apply` mishandles a rename into or out of such a swap.
func renames(changes []Change) string {
	paths := map[Name]bool{}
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
func (s ChangeSet) CheckPaths() error {
	for _, c := range s.Changes {
		if !c.Path.Safe() {
			return contracts.Errorf[contracts.Rejected]("the change writes to %s, which is outside the work tree or inside .git; nothing was changed", porcelain(c.Path))
		}
	}
	return nil
}

// writeCommits writes a fast-import stream. The buffer remembers a failed write.
func writeCommits(w io.Writer, changes []Change) error {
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
			fmt.Fprintf(out, "M %o inline %s\ndata %d\n", v.Mode, quote(string(c.Path)), v.Size)
			if err := v.Copy(out); err != nil {
				return fmt.Errorf("%s: %w", porcelain(c.Path), err)
			}
			fmt.Fprintln(out)
		}
	}
	fmt.Fprintln(out, "done")
	return out.Flush()
}

// scratch is an empty bare repository in which none of the user's settings apply.
type scratch string

func newScratch(sha256 bool) (scratch, error) {
	_ = os.MkdirAll(os.TempDir(), 0o700) // A finished run's TMPDIR is gone.
	dir, err := os.MkdirTemp("", "delegate-git-")
	if err != nil {
		return "", fmt.Errorf("%w; set TMPDIR to a folder that can be written", err)
	}
	config := "[core]\nbare = true\ncompression = 1\nfsync = none\nquotePath = false\nattributesFile = " + os.DevNull + "\n[fastimport]\nunpackLimit = 0\n"
	if sha256 {
		config += "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
	}
	err = errors.Join(
		os.Mkdir(filepath.Join(dir, "objects"), 0o700),
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600))
	if err != nil {
		os.RemoveAll(dir)
	}
	return scratch(dir), err
}

func (s scratch) remove() { os.RemoveAll(string(s)) }

func (s scratch) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := command(ctx, string(s), args...)
	cmd.Env = append(slices.DeleteFunc(cmd.Env, func(v string) bool { return strings.HasPrefix(v, "GIT_CONFIG_") }),
		"GIT_DIR="+string(s), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ATTR_NOSYSTEM=1",
		"HOME="+string(s), "XDG_CONFIG_HOME="+string(s)) // A git before 2.32 has no GIT_CONFIG_GLOBAL.
	return cmd
}

func needsGit(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return contracts.Refusef("patches and spaces need git, which is not on PATH; install it")
	}
	return err
}
