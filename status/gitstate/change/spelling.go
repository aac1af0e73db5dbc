package change

import (
	"context"
	"os"
	"path"
	"strings"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// A disk may find a file by other names than its own: in another case, or by the short name that Windows gives it.

// listed reports whether the folder of n has an entry that is spelled as its last part.
func (t *Tree) listed(n git.Name) bool {
	dir, base := path.Split(string(n))
	names, known := t.listings[git.Name(dir)]
	if !known {
		names = map[string]bool{"..": true}
		entries, _ := os.ReadDir(t.Abs(git.Name(dir)))
		for _, entry := range entries {
			names[entry.Name()] = true
		}
		t.listings[git.Name(dir)] = names
	}
	return names[base]
}

// Spelled reports whether the disk spells every part of n so.
func (t *Tree) Spelled(n git.Name) bool {
	for part := range (n + "/").Parents() {
		if !t.listed(part) {
			return false
		}
	}
	return true
}

// Settle finds the files to which two of the names lead. Nothing is then at the one that loser picks, if it picks any.
func (t *Tree) Settle(names []git.Name, loser func(first, second git.Name) git.Name) {
	if len(names) < 2 || !git.FoldsCase(t.root) {
		return
	}
	owners := map[disk.FileStamp]git.Name{}
	for _, n := range names {
		info, _ := t.Lstat(n)
		if ModeOf(info) == 0 {
			continue
		}
		stamp := disk.StampOf(info)
		// Hard links are two files.
		if other, taken := owners[stamp]; taken && (!t.Spelled(other) || !t.Spelled(n)) {
			if lost := loser(other, n); lost != "" {
				t.hidden[lost] = true
			}
		}
		if !t.hidden[n] {
			owners[stamp] = n
		}
	}
}

// Hides reports whether Settle has given the file at n to another name.
func (t *Tree) Hides(n git.Name) bool { return t.hidden[n] }

// Tree starts a pass over the tree at root, in which a file that the set renames by case is under one of its names only.
func (s Set) Tree(ctx context.Context, root string) *Tree {
	t := NewTree(root)
	renamed := func(from, to File) bool {
		if to.Before.Exists() {
			return true
		} else if path.Base(string(from.Path)) != path.Base(string(to.Path)) {
			return t.listed(to.Path)
		}
		// A folder that holds other files keeps its spelling.
		if now, _ := t.Read(ctx, to.Path); (now.Sum == to.After.Sum) != (now.Sum == from.Before.Sum) {
			return now.Sum == to.After.Sum
		}
		return t.Spelled(to.Path)
	}
	t.Settle(s.Names(), func(first, second git.Name) git.Name {
		from, _ := s.Find(first)
		to, _ := s.Find(second)
		if from.After.Exists() {
			from, to = to, from
		}
		if from.After.Exists() { // Clashes names them.
			return ""
		} else if to.After.Exists() && renamed(from, to) {
			return from.Path
		}
		return to.Path
	})
	return t
}

// Clashes names the files that the set leaves, and that the disk at root cannot keep apart.
func (s Set) Clashes(root string) []git.Name {
	if !git.FoldsCase(root) {
		return nil
	}
	left := s.Only(func(c File) bool { return c.After.Exists() }).Names()
	return git.Clashes(left, left)
}

// CheckNames refuses a change to a file that this system cannot have, or that is named by another's short name, as .git may be.
func (t *Tree) CheckNames(changes []File) error {
	for _, c := range changes {
		why := c.Path.Unfit()
		for part := range (c.Path + "/").Parents() {
			if why != "" || !looksShort(path.Base(string(part))) {
				continue
			}
			if info, _ := t.Lstat(part); info != nil && !t.listed(part) {
				why = "Windows keeps " + git.Some(part) + " as the short name of something else"
			}
		}
		if why != "" && !c.Undone() {
			return contracts.Errorf[contracts.Rejected]("the change has %s, and %s; have the work rename that file, "+
				"or take it on another system. Nothing was changed", git.Some(c.Path), why)
		}
	}
	return nil
}

// looksShort picks the likes of PROGRA~1.
func looksShort(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	rest := strings.TrimRight(stem, "0123456789")
	return rest != stem && strings.HasSuffix(rest, "~")
}
