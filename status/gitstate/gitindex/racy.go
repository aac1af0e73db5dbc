package gitindex

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"delegate/journal/disk"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

const (
	// tick is longer than any step of a file system's clock that has fractions of a second.
	tick = 20 * time.Millisecond
	// Git reads this much in about the time that a copy of the index takes, with perFile for opening each file.
	worthSparing, perFile = 2 << 20, 8 << 10
)

// SpareReading returns a Runner whose `git status` does not read a fresh checkout at root again. Call done after it.
//
// Git compares whole seconds, so it reads each file of the second in which the index was written, every time, until the
// index is written again, which measuring never does. The index has the nanoseconds, though. A copy of it marks
// as unchanged the files that those vouch for, and leaves all others to git.
func (x Index) SpareReading(run git.Runner, root string) (_ git.Runner, done func()) {
	var racy []int
	var cost int64
	for i, file := range x.files {
		// A size of zero is also how git notes that it must read a file.
		if int64(file.Modified) >= x.written.Unix() && file.Tag == 'H' && file.Mode.IsFile() && file.Size > 0 {
			racy, cost = append(racy, i), cost+perFile+int64(file.Size)
		}
	}
	if cost < worthSparing {
		return run, func() {}
	}
	data, tree := slices.Clone(x.data[:len(x.data)-x.idSize]), change.NewTree(root)
	for _, i := range racy {
		if entry := data[x.starts[i]:]; x.vouches(entry, tree, x.files[i].Path) {
			entry[atID+x.idSize] |= assumeValid >> 8
		}
	}
	checksum := git.NewHash(x.files[0].ID)
	checksum.Write(data)
	// Without a copy, git only takes longer.
	dir, remove, err := git.TempDir()
	if err != nil {
		return run, func() {}
	}
	path := filepath.Join(dir, "index")
	if errors.Join(os.WriteFile(path, checksum.Sum(data), 0o600), os.Chtimes(path, x.written, x.written)) == nil {
		run = run.WithEnv("GIT_INDEX_FILE=" + path)
	}
	return run, remove
}

// vouches reports whether the file is as its entry has it, and any write since the index would have given it another time.
func (x Index) vouches(entry []byte, tree *change.Tree, path git.Name) bool {
	nanos := func(at int) int64 { return int64(word(entry, at))*int64(time.Second) + int64(word(entry, at+4)) }
	changed := nanos(atChanged)
	if changed%int64(time.Second) == 0 || changed >= x.written.Add(-tick).UnixNano() {
		return false
	}
	info, _ := tree.Lstat(path)
	if info == nil {
		return false
	}
	now := disk.StampOf(info)
	return now.Changed == changed && now.Modified == nanos(atModified) &&
		uint32(now.Size) == word(entry, atSize) && uint32(now.Inode) == word(entry, atInode)
}
