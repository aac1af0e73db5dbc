package gitindex

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"path/filepath"
	"strings"
	"time"

	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// Index is an index file, as gitformat-index(5) has it. Reading one takes a tenth of what `git ls-files` needs
// to print it and we to parse that, and go-git's reader is slower still. The zero Index is one that git must list.
type Index struct {
	data    []byte
	written time.Time
	idSize  int
	files   []File
	// starts has the offset in data of each file's entry.
	starts []uint32
}

// The offsets in an entry. Each time is 32 bits of seconds and 32 of nanoseconds. The flags follow the id.
const (
	atChanged  = 0
	atModified = 8
	atInode    = 20
	atMode     = 24
	atSize     = 36
	atID       = 40
)

const (
	assumeValid  = 0x8000
	moreFlags    = 0x4000
	stageBits    = 0x3000
	lengthBits   = 0x0fff
	skipWorktree = 0x4000 // among the further flags

	headerSize = 12
	// largest bounds the file and its paths, since an agent may have written it.
	largest = 1 << 28
)

// Read reads the index in a git folder, if that one file says it all: a split or sparse index does not, nor a damaged one.
func Read(gitDir string) Index {
	f, err := git.OpenRegular(filepath.Join(gitDir, "index"))
	if err != nil {
		return Index{}
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() > largest {
		return Index{}
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(f, data); err != nil {
		return Index{}
	}
	// The file does not name its hash, but its entries and extensions fit together with only one.
	for _, idSize := range []int{sha1.Size, sha256.Size} {
		if x := (Index{data: data, written: info.ModTime(), idSize: idSize}); x.decode() {
			return x
		}
	}
	return Index{}
}

// Files lists the index, which is that of run's repository.
func (x Index) Files(ctx context.Context, run git.Runner) ([]File, error) {
	if x.data != nil {
		return x.files, nil
	}
	out, err := run.Git(ctx, "ls-files", "-z", "-v", "--stage", "--debug")
	if err != nil {
		return nil, err
	}
	return ParseListing(out)
}

func (x *Index) decode() bool {
	end := len(x.data) - x.idSize
	if end < headerSize || string(x.data[:4]) != "DIRC" {
		return false
	}
	version, count := word(x.data, 4), word(x.data, 8)
	if version < 2 || version > 4 || int64(count) > int64(end/(atID+x.idSize)) {
		return false
	}
	x.files, x.starts = make([]File, 0, count), make([]uint32, 0, count)
	// One allocation holds nearly all the ids and paths.
	var text strings.Builder
	text.Grow(max(0, end+int(count)*(x.idSize-atID)))
	var id, path []byte
	at := headerSize
	for range count {
		entry := x.data[at:end]
		var size int
		var tag byte
		if path, tag, size = x.decodeEntry(entry, path, version == 4); size == 0 || text.Len() > largest {
			return false
		}
		id = hex.AppendEncode(id[:0], entry[atID:atID+x.idSize])
		from := text.Len()
		text.Write(id)
		text.Write(path)
		both := text.String()[from:]
		file := File{
			ID: both[:len(id)], Path: git.Name(both[len(id):]), Tag: tag, Mode: change.Mode(word(entry, atMode)),
			Size: word(entry, atSize), Changed: word(entry, atChanged), Modified: word(entry, atModified),
		}
		if file.Mode < leastMode || file.Mode > change.Gitlink {
			return false
		}
		if x.files = add(x.files, file); len(x.files) > len(x.starts) {
			x.starts = append(x.starts, uint32(at))
		}
		at += size
	}
	return allOptional(x.data[at:end])
}

// decodeEntry reads the entry that data begins with, and reuses the path of the one before. A size of zero means damage.
func (x *Index) decodeEntry(data, before []byte, compressed bool) (path []byte, tag byte, size int) {
	size = atID + x.idSize + 2
	if len(data) < size+2 {
		return nil, 0, 0
	}
	flags := binary.BigEndian.Uint16(data[size-2:])
	tag = 'H'
	if flags&moreFlags != 0 {
		if binary.BigEndian.Uint16(data[size:])&skipWorktree != 0 {
			tag = 'S'
		}
		size += 2
	}
	if flags&stageBits != 0 {
		tag = 'M'
	}
	if flags&assumeValid != 0 {
		tag += 'a' - 'A'
	}
	path = before[:0]
	if compressed {
		dropped, length := varint(data[size:])
		if length == 0 || dropped > len(before) {
			return nil, 0, 0
		}
		path, size = before[:len(before)-dropped], size+length
	}
	rest, _, ended := bytes.Cut(data[size:], []byte{0})
	path, size = append(path, rest...), size+len(rest)+1
	if !compressed {
		size = (size + 7) &^ 7
	}
	if !ended || len(path) == 0 || size > len(data) || min(len(path), lengthBits) != int(flags&lengthBits) {
		return nil, 0, 0
	}
	return path, tag, size
}

// varint reads a number as a pack writes an offset. A length of zero means damage.
func varint(data []byte) (n, length int) {
	for i, b := range data[:min(len(data), 4)] {
		if n |= int(b & 0x7f); b&0x80 == 0 {
			return n, i + 1
		}
		n = (n + 1) << 7
	}
	return 0, 0
}

// allOptional reports whether data is whole extensions, each of which a reader may pass over.
func allOptional(data []byte) bool {
	for len(data) >= 8 && 'A' <= data[0] && data[0] <= 'Z' && int64(word(data, 4)) <= int64(len(data)-8) {
		data = data[8+word(data, 4):]
	}
	return len(data) == 0
}

func word(data []byte, at int) uint32 { return binary.BigEndian.Uint32(data[at:]) }
