package tree

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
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
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/space"
	"delegate/supervisor/space/between"
	"delegate/supervisor/space/include"
)

// extras is an archive of what a space has from the user and git has not. Its names start above all the repositories.
type extras struct {
	out      *tar.Writer
	tree     *contracts.RemoteTree
	roots    include.Roots
	warnings []string
}

// WriteExtras archives the workspace files above the repositories, and the ignored files that are to travel.
// root is the first repository's. The absolute folders in exclude are left out.
func WriteExtras(ctx context.Context, root string, t *contracts.RemoteTree, exclude []string, to io.Writer) (warnings []string, _ error) {
	repos, buffer := wire.Repos(t), bufio.NewWriterSize(to, 64<<10)
	x := &extras{out: tar.NewWriter(buffer), tree: t, roots: include.Roots{root}}
	for _, repo := range repos {
		x.roots = append(x.roots, repo.From(root))
	}
	above := between.Space{Path: root, Origin: root, Folder: space.FolderAbove(root, root, repos), Repos: repos}
	for _, name := range above.Portable() {
		if err := x.add(name, disk.RealPath(name.From(root))); err != nil {
			return nil, err
		}
	}
	for i, repo := range (contracts.Space{Repos: repos}).All() {
		if c, ok := git.At(x.roots[i]); ok && t.Ignored {
			if err := x.addIgnored(ctx, c, git.Name(repo.Prefix), exclude); err != nil {
				return nil, err
			}
		}
	}
	return x.warnings, errors.Join(x.out.Close(), buffer.Flush())
}

// addIgnored also adds rules by which git on the host ignores just these, and so a space there takes them as one here does.
func (x *extras) addIgnored(ctx context.Context, c git.Checkout, prefix git.Name, exclude []string) error {
	picked, err := include.Pick(ctx, c, exclude)
	if err != nil || len(picked) == 0 {
		return err
	}
	travels := map[git.Name]bool{}
	_ = wire.Walk(x.tree, func(_ *contracts.RemoteTree, path git.Name, _ func(string) string) error {
		travels[path] = true
		return nil
	})
	rules := map[git.Name][]string{} // by repository
	for _, p := range picked {
		owner := ownerOf(c, p.Top)
		top, _ := p.Top.In(owner)
		if !travels[owner.At(prefix)] || top == ".gitignore" || top == ".gitmodules" || p.Top == include.File {
			continue
		}
		rules[owner] = append(rules[owner], "/"+literal.Replace(string(top))+"\n")
		if err := errors.Join(ctx.Err(), x.add(p.Name.At(prefix), p.Name.From(c.Root))); err != nil {
			return err
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(rules)) {
		header := &tar.Header{Name: x.nameOf(git.Name(".gitignore").At(owner).At(prefix)), Mode: 0o644}
		if err := x.addText(header, strings.Join(slices.Compact(rules[owner]), "")); err != nil {
			return err
		}
	}
	return x.add(git.Name(include.File).At(prefix), git.Real(c.Root, include.File))
}

// literal makes a pattern of a name.
var literal = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")

// ownerOf returns the innermost repository in c that holds a name, or "" for c itself.
func ownerOf(c git.Checkout, name git.Name) (owner git.Name) {
	for parent := range name.Parents() {
		if len(parent) > len(owner) && journal.Exists(filepath.Join(parent.From(c.Root), ".git")) {
			owner = parent
		}
	}
	return owner
}

func (x *extras) nameOf(name git.Name) string { return path.Join(x.tree.Path, string(name)) }

// add archives what is at file. What has gone is left out, and so with a warning is what cannot be read.
func (x *extras) add(name git.Name, file string) error {
	err := x.addEntry(name, file)
	if errors.Is(err, fs.ErrPermission) {
		if len(x.warnings) < 10 {
			x.warnings = append(x.warnings, git.Quoted(name)+" could not be read, so the space lacks it")
		}
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("packing %s: %w", git.Quoted(name), err)
	}
	return nil
}

func (x *extras) addEntry(name git.Name, file string) error {
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	header := &tar.Header{Name: x.nameOf(name), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch {
	case info.IsDir():
		header.Typeflag = tar.TypeDir
		return x.out.WriteHeader(header)
	case info.Name() == ".git": // It leads to a folder on this machine.
		return nil
	case disk.IsLink(info.Mode()):
		target, err := os.Readlink(file)
		if err != nil {
			return err
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, filepath.ToSlash(x.roots.MarkLink(target))
		return x.out.WriteHeader(header)
	case !info.Mode().IsRegular():
		return nil
	case include.HoldsPaths(name, info.Size()):
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		return x.addText(header, x.roots.MarkText(string(data)))
	}
	in, err := git.OpenRegular(file)
	if err != nil {
		return err
	}
	defer in.Close()
	header.Size = info.Size()
	if err := x.out.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(x.out, in, header.Size)
	return err
}

func (x *extras) addText(header *tar.Header, text string) error {
	header.Size = int64(len(text))
	if err := x.out.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.WriteString(x.out, text)
	return err
}
