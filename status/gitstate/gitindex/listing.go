// Package gitindex lists the files that git tracks, from an index, a tree or a stored listing.
package gitindex

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// File is a file whose content git knows.
type File struct {
	Path git.Name
	ID   string
	Mode change.Mode
	Size uint32 // in the work tree when git last looked; 0 if unknown
	Tag  byte   // of `git ls-files -v`
	// The seconds of the file's times when git last looked.
	Changed, Modified uint32
}

// Unwatched reports whether git has been told not to look at the file.
func (f File) Unwatched() bool { return f.Sparse() || f.Tag >= 'a' }

// Sparse reports whether a sparse checkout may leave the file out.
func (f File) Sparse() bool { return f.Tag == 'S' || f.Tag == 's' }

// Sort orders files as an index does.
func Sort(files []File) {
	slices.SortStableFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
}

// Find looks for a path among sorted files.
func Find(files []File, n git.Name) (File, bool) {
	i, ok := slices.BinarySearchFunc(files, n, func(f File, n git.Name) int { return cmp.Compare(f.Path, n) })
	if !ok {
		return File{}, false
	}
	return files[i], true
}

// add keeps only the first stage of an unmerged path. Its stages follow each other, and status reports it.
func add(files []File, file File) []File {
	if n := len(files); n > 0 && files[n-1].Path == file.Path {
		return files
	}
	return append(files, file)
}

// ParseListing reads `git ls-files -z -v --stage`, with or without the indented
// lines that --debug puts after each record.
func ParseListing(out string) ([]File, error) {
	files := make([]File, 0, strings.Count(out, "\x00"))
	for out != "" {
		record, rest, ended := strings.Cut(out, "\x00")
		info, path, _ := strings.Cut(record, "\t")
		if !ended || path == "" || len(info) < 12 || info[0] <= ' ' {
			return nil, git.Malformed("ls-files", record)
		}
		file := File{Path: git.Name(path), Tag: info[0], Mode: ParseMode(info[2:8]), ID: info[9 : len(info)-2]}
		if file.Mode < leastMode || !git.IsObjectID(file.ID) {
			return nil, git.Malformed("ls-files", record)
		}
		for out = rest; strings.HasPrefix(out, "  "); {
			var line string
			line, out, _ = strings.Cut(out, "\n")
			switch key, value, _ := strings.Cut(line, ":"); key {
			case "  size":
				file.Size = leadingNumber(value)
			case "  ctime":
				file.Changed = leadingNumber(value)
			case "  mtime":
				file.Modified = leadingNumber(value)
			}
		}
		files = add(files, file)
	}
	return files, nil
}

// leastMode is below that of every file, link and submodule, and above that of a folder.
const leastMode = 0o100000

// AppendListing writes what ParseListing reads.
func AppendListing(out []byte, f File) []byte {
	out = append(out, f.Tag, ' ')
	out = strconv.AppendUint(out, uint64(f.Mode), 8)
	out = append(append(out, ' '), f.ID...)
	out = append(append(out, " 0\t"...), f.Path...)
	out = strconv.AppendUint(append(out, "\x00  size: "...), uint64(f.Size), 10)
	return append(out, '\n')
}

// ParseTree reads `git ls-tree -r -z`.
func ParseTree(out string) ([]File, error) {
	files := make([]File, 0, strings.Count(out, "\x00"))
	for out != "" {
		record, rest, ended := strings.Cut(out, "\x00")
		info, path, _ := strings.Cut(record, "\t")
		id := info[strings.LastIndexByte(info, ' ')+1:]
		if !ended || path == "" || !git.IsObjectID(id) {
			return nil, git.Malformed("ls-tree", record)
		}
		files = append(files, File{Path: git.Name(path), Tag: 'H', Mode: ParseMode(info[:6]), ID: id})
		out = rest
	}
	return files, nil
}

func leadingNumber(s string) (n uint32) {
	s = strings.TrimPrefix(s, " ")
	for i := 0; i < len(s) && '0' <= s[i] && s[i] <= '9'; i++ {
		n = 10*n + uint32(s[i]-'0')
	}
	return n
}

// ParseMode reads a mode as git prints it.
func ParseMode(s string) change.Mode {
	n, _ := strconv.ParseUint(s, 8, 32)
	return change.Mode(n)
}
