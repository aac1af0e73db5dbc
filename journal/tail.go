package journal

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"

	"delegate/journal/disk"
)

// Tail reads a journal a piece at a time, as it grows.
type Tail[T any] struct {
	Path string
	// Offset is the end of the last whole line that was read.
	Offset int64
	// MaxLine, if set, is the length past which a line is skipped without being held.
	MaxLine int
}

// Read passes on each new entry, with Offset just past it. A last line with no
// newline is left for later, and a line that is no entry is skipped.
func (t *Tail[T]) Read(each func(T)) error {
	info, err := os.Lstat(t.Path)
	// An outbox is a worker's to write, so it may be anything.
	if errors.Is(err, fs.ErrNotExist) || err == nil && (!info.Mode().IsRegular() || info.Size() <= t.Offset) {
		return nil
	} else if err != nil {
		return err
	}
	f, err := disk.OpenPlain(t.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = t.scan(io.NewSectionReader(f, t.Offset, info.Size()-t.Offset), each)
	return err
}

// scan returns what follows the last newline.
func (t *Tail[T]) scan(r io.Reader, each func(T)) (line []byte, _ error) {
	lines := bufio.NewReader(r)
	for length := 0; ; {
		piece, err := lines.ReadSlice('\n')
		length += len(piece)
		line = append(line, piece...)
		if t.MaxLine > 0 && length > t.MaxLine {
			line = line[:0]
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case errors.Is(err, io.EOF):
			return line, nil
		case err != nil:
			return nil, err
		}
		t.Offset += int64(length)
		if entry, whole := parseEntry[T](line); whole {
			each(entry)
		}
		line, length = line[:0], 0
	}
}
