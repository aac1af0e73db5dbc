package change

import (
	"cmp"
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
	return t.spelling(git.Name(dir), git.Name(base)) == git.Name(base)
}

// spelling returns the entry of dir that is base, in that case or else in another, or "".
func (t *Tree) spelling(dir, base git.Name) git.Name {
	names, known := t.listings[dir]
	if !known {
		names = map[git.Name]git.Name{"..": ".."}
		entries, _ := os.ReadDir(t.Abs(dir))
		for _, entry := range entries {
			name := git.Name(entry.Name())
			names[name.Folded()], names[name] = cmp.Or(names[name.Folded()], name), name
		}
		t.listings[dir] = names
	}
	if name, exact := names[base]; exact {
		return name
	}
	return names[base.Folded()]
}

// Respelled maps those of an index's files that have been renamed by case alone, which git does not see, to their new names.
func (t *Tree) Respelled(tracked []git.Name) map[git.Name]git.Name {
	renamed, inIndex := map[git.Name]git.Name{}, map[git.Name]bool{}
	for _, n := range tracked {
		for part := range (n + "/").Parents() {
			inIndex[part] = true
		}
	}
	for _, n := range tracked {
		var now git.Name
		for part := range (n + "/").Parents() {
			dir, base := path.Split(string(part))
			spelled := t.spelling(now, git.Name(base))
			// Of two spellings that the repository has, a checkout can keep only one.
			if spelled == "" || inIndex[git.Name(dir)+spelled] {
				spelled = git.Name(base)
			}
			now = spelled.At(now)
		}
		if now != n {
			if info, _ := t.Lstat(n); ModeOf(info) != 0 {
				renamed[n] = now
			}
		}
	}
	return renamed
}

// Hide has nothing be at a name that only leads to another's file.
func (t *Tree) Hide(n git.Name) { t.hidden[n] = true }

// Spelled reports whether the disk spells every part of n so.
func (t *Tree) Spelled(n git.Name) bool {
	for part := range (n + "/").Parents() {
		if !t.listed(part) {
			return false
		}
	}
	return true
}

// HideAliases finds the files to which two of the names lead. Nothing is then at the one that loser picks, if it picks any.
func (t *Tree) HideAliases(names []git.Name, loser func(first, second git.Name) git.Name) {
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
				t.Hide(lost)
			}
		}
		if !t.hidden[n] {
			owners[stamp] = n
		}
	}
}

// Hides reports whether HideAliases has given the file at n to another name.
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
	t.HideAliases(s.Names(), func(first, second git.Name) git.Name {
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
	return len(stem) <= 8 && strings.Contains(stem, "~")
}
