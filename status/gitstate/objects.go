package gitstate

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/status/gitstate/gitindex"
)

// maxMatched is the largest file whose line endings are matched to its known size.
const maxMatched = 4 << 20

// fetch copies tracked files out of git's object store, as they would stand in
// the work tree. A file that git cannot produce has a mode and no Sum.
func (d *delta) fetch(ctx context.Context, parts []git.Part, files []tracked) map[git.Name]change.Version {
	ctx, cancel := context.WithTimeout(ctx, git.ProbeLimit)
	defer cancel()
	versions, byPart := map[git.Name]change.Version{}, make([][]tracked, len(parts))
	for _, file := range files {
		versions[file.Path] = change.Version{Mode: file.Mode}
		for i := len(parts) - 1; i >= 0; i-- {
			if file.Path != parts[i].Path && file.Path.Under(parts[i].Path) {
				byPart[i] = append(byPart[i], file)
				break
			}
		}
	}
	for i, files := range byPart {
		// Links are never filtered, and a filter that fails leaves the stored form.
		var err error
		for _, filtered := range []bool{true, false} {
			wanted := slices.DeleteFunc(slices.Clone(files), func(file tracked) bool {
				return versions[file.Path].Sum != "" || filtered && file.Mode == change.Symlink
			})
			if len(wanted) > 0 {
				err = d.catFile(ctx, parts[i], wanted, filtered, versions)
			}
		}
		for _, file := range files {
			if versions[file.Path].Sum == "" {
				d.gaps = append(d.gaps, "git's copy of "+unreadable(file.Path, cmp.Or(err, change.ErrContentGone)))
			}
		}
	}
	return versions
}

// catFile reads all files through one process. Under --filters git announces
// the size before filtering, so each content ends at a random separator instead.
func (d *delta) catFile(ctx context.Context, p git.Part, files []tracked, filtered bool, versions map[git.Name]change.Version) error {
	separator := rand.Text()
	args := []string{"cat-file", "--buffer", "--batch=" + separator + " %(objectsize)"}
	var request bytes.Buffer
	for _, file := range files {
		request.WriteString(file.ID)
		if filtered { // the path only selects attributes
			path := git.Printable(strings.TrimPrefix(string(file.Path[len(p.Path):]), "/"))
			if path[0] == ' ' {
				path = "_" + path
			}
			request.WriteString(" " + path)
		}
		request.WriteByte('\n')
	}
	if filtered {
		args = append(args, "--filters")
	}
	run, err := p.Open(ctx, string(d.base.Root), true)
	if err != nil {
		return err
	}
	reader, writer := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		_, err := run.Pipe(ctx, &request, writer, args...)
		writer.CloseWithError(err)
	})
	defer running.Wait()
	defer reader.Close()
	return d.readBatch(ctx, bufio.NewReaderSize(reader, 64<<10), separator, files, versions)
}

func (d *delta) readBatch(
	ctx context.Context, in *bufio.Reader, separator string, files []tracked, versions map[git.Name]change.Version,
) error {
	for i, file := range files {
		header, err := in.ReadString('\n')
		if err != nil {
			return err
		}
		announced, ok := strings.CutPrefix(strings.TrimSpace(header), separator+" ")
		if !ok {
			continue // missing
		}
		size, _ := strconv.ParseInt(announced, 10, 64)
		var next string
		if i+1 < len(files) {
			next = files[i+1].ID
		}
		body := git.NewBatchBody(in, separator, next)
		var content io.Reader = body
		if file.Size > 0 && file.Size <= maxMatched && file.Mode != change.Symlink {
			start, err := io.ReadAll(io.LimitReader(body, 2*maxMatched+1))
			if err != nil {
				return err
			}
			if len(start) <= 2*maxMatched {
				start = change.MatchEndings(start, int(file.Size))
			}
			content = io.MultiReader(bytes.NewReader(start), body)
		}
		v, err := d.pack.Add(ctx, file.Mode, content, max(size, int64(file.Size)) <= d.limit)
		if err != nil {
			return err
		}
		versions[file.Path] = v
	}
	return nil
}

// matchesObject compares a file with the id that it had at the baseline, for
// when git cannot produce that content.
func (d *delta) matchesObject(path git.Name, info fs.FileInfo) bool {
	file, _ := gitindex.Find(d.base.tracked, path)
	hash := git.BlobHash(file.ID, info.Size())
	if target, err := os.Readlink(d.tree.Abs(path)); err == nil {
		hash.Write([]byte(filepath.ToSlash(target)))
	} else if f, err := git.OpenRegular(d.tree.Abs(path)); err == nil {
		defer f.Close()
		_, _ = io.Copy(hash, io.LimitReader(f, info.Size())) // a short read fails the comparison
	}
	return hex.EncodeToString(hash.Sum(nil)) == file.ID
}

// hashesTo reports whether v is exactly the object of that id.
func hashesTo(v change.Version, id string) bool {
	hash := git.BlobHash(id, v.Size)
	return v.Exists() && v.Copy(hash) == nil && hex.EncodeToString(hash.Sum(nil)) == id
}
