package proof

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

const (
	// maxRead is more than any script or settings file has.
	maxRead  = 1 << 20
	maxLinks = 8
)

// view is the tree on one side of the work. It reads a changed file from the set, and any other from the disk.
type view struct {
	*Work
	version func(change.File) change.Version
}

// resolve follows the symbolic links in a path that stay inside the tree.
func (v view) resolve(file string) string {
	done, rest := ".", file
	for links := 0; rest != "" && links < maxLinks; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		// A path may leave the first repository and come back.
		done = string(git.NameOf(v.root, filepath.Join(v.root, done, name)))
		if target := v.link(done); target != "" && !git.IsRooted(target) {
			done, rest = path.Dir(done), path.Join(target, rest)
			links++
		}
	}
	return path.Join(done, rest)
}

// link is empty unless the file is one.
func (v view) link(file string) (target string) {
	c, changed := v.set.Find(git.Name(file))
	if !changed {
		target, _ = os.Readlink(filepath.Join(v.root, file))
		target = filepath.ToSlash(target)
	} else if v.version(c).Mode == change.Symlink {
		target = string(contentOf(v.version(c)))
	}
	return target
}

func (v view) read(file string) []byte {
	file = v.resolve(file)
	if c, changed := v.set.Find(git.Name(file)); changed {
		return contentOf(v.version(c))
	}
	if !filepath.IsLocal(file) && !slices.ContainsFunc(v.meta.Repos()[1:], func(repo contracts.Repo) bool {
		return git.Name(file).Under(git.Name(repo.Prefix))
	}) {
		return nil
	}
	f, err := disk.OpenPlain(filepath.Join(v.root, file))
	if err != nil {
		return nil
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxRead))
	if err != nil {
		return nil // A folder.
	}
	return content
}

func contentOf(v change.Version) []byte {
	if !v.Exists() {
		return nil
	}
	var content []byte
	if v.Size <= maxRead {
		content, _ = v.Bytes() // What cannot be read runs nothing that we could follow.
	}
	return append([]byte{}, content...)
}
