package branch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// lockMark is the text of the index.lock that we make. That appears whole, as a second name of a finished file,
// so after a kill our lock can always be told from that of a git.
const lockMark = "held by delegate land; if that was killed, run it again"

// lockPatience is how long another git may hold the index.
const lockPatience = 5 * time.Second

// lockIndex keeps every git from staging, committing or switching in c. It needs the landing lock.
func lockIndex(ctx context.Context, c git.Checkout) (unlock func(), err error) {
	path, ready := filepath.Join(c.GitDir, "index.lock"), filepath.Join(c.GitDir, "index.delegate-lock")
	_ = disk.Remove(ready)
	defer os.Remove(ready)
	if err := createLock(ready); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(lockPatience); ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		err := os.Link(ready, path)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			err = createLock(path)
		}
		if err == nil || isOurLock(path) {
			return func() { _ = disk.Remove(path) }, nil
		} else if !errors.Is(err, fs.ErrExist) && !disk.InUse(err) {
			return nil, err
		} else if time.Now().After(deadline) {
			return nil, contracts.Refusef("another git is at work in %s; let it finish, or if there is none remove %s, then land again",
				git.Printable(c.Root), git.Printable(path))
		}
	}
	return nil, ctx.Err()
}

// createLock serves by itself on a file system that has no hard links.
func createLock(path string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, _ = f.WriteString(lockMark) // It locks all the same.
	return f.Close()
}

func isOurLock(path string) bool { return git.ReadSmall(path) == lockMark }

// index is what a checkout has staged.
type index struct {
	git.Checkout
	entries map[git.Name]gitstate.Entry
	// unwatched has the tag of each entry that is skip-worktree or assume-unchanged.
	unwatched map[git.Name]byte
	unmerged  []git.Name
}

// readIndex keeps the entries that are at the edits' paths, above them or below them.
func readIndex(ctx context.Context, c git.Checkout, edits []gitstate.Edit) (*index, error) {
	edited, above := map[git.Name]bool{}, map[git.Name]bool{}
	for _, e := range edits {
		edited[e.Path] = true
		for parent := range e.Path.Parents() {
			above[parent] = true
		}
	}
	list := git.In(c.Root).With("--literal-pathspecs", "ls-files", "-z", "-v", "--stage", "--")
	out, err := list.Git(ctx, near(edits)...)
	x := &index{Checkout: c, entries: map[git.Name]gitstate.Entry{}, unwatched: map[git.Name]byte{}}
	for record := range strings.SplitSeq(strings.TrimSuffix(out, "\x00"), "\x00") {
		info, name, _ := strings.Cut(record, "\t")
		path := git.Name(name)
		related := edited[path] || above[path]
		for parent := range path.Parents() {
			related = related || edited[parent]
		}
		if !related {
			continue
		}
		if fields := strings.Fields(info); len(fields) == 4 && fields[3] != "0" {
			x.unmerged = append(x.unmerged, path)
		} else if len(fields) == 4 {
			mode, _ := strconv.ParseUint(fields[1], 8, 32)
			x.entries[path] = gitstate.Entry{Mode: change.Mode(mode), ID: fields[2]}
			if info[0] != 'H' {
				x.unwatched[path] = info[0]
			}
		}
	}
	return x, err
}

// near returns pathspecs that cover all that the edits could meet, or none for everything.
func near(edits []gitstate.Edit) (paths []string) {
	for _, e := range edits {
		path := string(e.Path)
		if e.Before.Mode == 0 { // A file may be staged in the place of any of its folders.
			path, _, _ = strings.Cut(path, "/")
		}
		paths = append(paths, path)
	}
	if !git.FitsCommand(paths) {
		return nil
	}
	return paths
}

// skips reports whether a sparse checkout leaves the file out.
func (x *index) skips(path git.Name) bool {
	_, err := os.Lstat(filepath.Join(x.Root, string(path)))
	return err != nil && strings.ContainsRune("Ss", rune(x.unwatched[path]))
}

// merge returns the edits that carry those of a commit over to what is staged.
func (x *index) merge(ctx context.Context, committed []gitstate.Edit) (edits []gitstate.Edit, conflicts []git.Name, err error) {
	stays := map[git.Name]bool{}
	for path := range x.entries {
		stays[path] = true
	}
	for _, e := range committed {
		staged, after := x.entries[e.Path], e.After
		if staged != e.Before && staged != e.After {
			var clean bool
			if after, clean, err = x.mergeEntry(ctx, e, staged); err != nil {
				return nil, nil, err
			} else if !clean {
				conflicts = append(conflicts, e.Path)
				continue
			}
		}
		stays[e.Path] = after.Mode != 0
		if after != staged {
			edits = append(edits, gitstate.Edit{Path: e.Path, Before: staged, After: after})
		}
	}
	// Git would drop a staged file that is in the place of a new folder, or the reverse.
	for path, kept := range stays {
		for parent := range path.Parents() {
			if kept && stays[parent] {
				conflicts = append(conflicts, parent, path)
			}
		}
	}
	return edits, conflicts, nil
}

func (x *index) mergeEntry(ctx context.Context, e gitstate.Edit, staged gitstate.Entry) (merged gitstate.Entry, clean bool, err error) {
	var versions [3]change.Version
	for i, entry := range []gitstate.Entry{e.Before, staged, e.After} {
		if !entry.Mode.IsFile() && entry.Mode != 0 {
			return merged, false, nil
		} else if entry.Mode != 0 {
			var content strings.Builder
			if _, err := git.In(x.Root).Pipe(ctx, nil, &content, "cat-file", "blob", entry.ID); err != nil {
				return merged, false, err
			}
			versions[i] = change.Content(entry.Mode, []byte(content.String()))
		}
	}
	// `git add --intent-to-add` has staged no content.
	if e.Before.Mode == 0 && versions[1].Size == 0 {
		return e.After, true, nil
	}
	result, clean, err := change.Merge(ctx, versions[0], versions[1], versions[2])
	if err != nil || !clean {
		return merged, false, err
	}
	id, err := git.In(x.Root).Feed(ctx, string(result.Data()), "hash-object", "-w", "--no-filters", "--stdin")
	return gitstate.Entry{Mode: result.Mode, ID: id}, true, err
}

// write replaces the index in one step, and leaves it locked.
func (x *index) write(ctx context.Context, edits []gitstate.Edit) error {
	if len(edits) == 0 {
		return nil
	}
	real, next := filepath.Join(x.GitDir, "index"), filepath.Join(x.GitDir, "index.delegate")
	os.Remove(next)
	os.Remove(next + ".lock")
	defer os.Remove(next)
	if info, err := os.Stat(real); err == nil {
		if err := disk.CloneFile(real, next, info.Mode().Perm()); err != nil {
			return err
		}
		// By the index's own time git knows which entries' times it cannot trust.
		if err := os.Chtimes(next, info.ModTime(), info.ModTime()); err != nil {
			return err
		}
	}
	var removed, added, skipped, assumed strings.Builder
	for _, e := range edits {
		if e.After.Mode == 0 {
			fmt.Fprintf(&removed, "0 %s\t%s\x00", e.Before.ID, e.Path)
			continue
		}
		fmt.Fprintf(&added, "%o %s\t%s\x00", e.After.Mode, e.After.ID, e.Path)
		tag := x.unwatched[e.Path]
		if tag == 'S' || tag == 's' {
			skipped.WriteString(string(e.Path) + "\x00")
		}
		if tag >= 'a' {
			assumed.WriteString(string(e.Path) + "\x00")
		}
	}
	update := git.In(x.Root).WithEnv("GIT_INDEX_FILE="+next).With("update-index", "-z")
	for _, step := range [][]string{
		{removed.String() + added.String(), "--index-info"},
		{skipped.String(), "--skip-worktree", "--stdin"},
		{assumed.String(), "--assume-unchanged", "--stdin"},
	} {
		if step[0] == "" {
			continue
		}
		if _, err := update.Feed(ctx, step[0], step[1:]...); err != nil {
			return err
		}
	}
	return disk.Rename(next, real)
}

// takeBack undoes those of the edits that are still there.
func takeBack(ctx context.Context, c git.Checkout, edits []gitstate.Edit) error {
	x, err := readIndex(ctx, c, edits)
	if err != nil {
		return err
	}
	var back []gitstate.Edit
	for _, e := range slices.Backward(edits) {
		if x.entries[e.Path] == e.After {
			back = append(back, gitstate.Edit{Path: e.Path, Before: e.After, After: e.Before})
		}
	}
	return x.write(ctx, back)
}

// Refresh lets git see, after a move, that the files match their new entries, as `git status` would do anyway.
func (m *Move) Refresh(ctx context.Context) {
	var paths strings.Builder
	for _, e := range m.Staged {
		if e.After.Mode != 0 {
			paths.WriteString(string(e.Path) + "\x00")
		}
	}
	if paths.Len() > 0 {
		add := git.In(string(m.Holder)).With("--literal-pathspecs", "add", "--refresh")
		_, _ = add.Feed(ctx, paths.String(), "--pathspec-from-file=-", "--pathspec-file-nul")
	}
}
