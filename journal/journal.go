// Package journal keeps runs on disk: it appends to and replays journals, takes
// locks, and writes files so that a crash leaves them whole or absent.
package journal

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"

	"delegate/journal/disk"
)

// Append adds entries to a journal in one write, so that writers do not mix. It
// does not survive a power cut until a later Commit.
func Append[T any](path string, entries ...T) error { return add(path, entries, false) }

// Commit is Append, and durable when it returns.
func Commit[T any](path string, entries ...T) error { return add(path, entries, true) }

func add[T any](path string, entries []T, durable bool) error {
	f, err := disk.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, FileMode)
	if err != nil {
		return err
	}
	var lines bytes.Buffer
	lines.WriteByte('\n') // Only for a journal that ends torn.
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, entry := range entries {
		err = errors.Join(err, encoder.Encode(entry))
	}
	if err == nil {
		err = disk.Appending(f, func() error {
			if !endsTorn(f) {
				lines.Next(1)
			}
			_, err := f.Write(lines.Bytes())
			return err
		})
	}
	if err == nil && durable {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// endsTorn reports whether a write was cut short, which must not swallow the next.
func endsTorn(f *os.File) bool {
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil || size == 0 {
		return false
	}
	var last [1]byte
	_, err = f.ReadAt(last[:], size-1)
	return err == nil && last[0] != '\n'
}

// Replay returns a journal's entries. A missing journal is empty.
func Replay[T any](path string) ([]T, error) {
	f, err := disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	return decode[T](f)
}

// decode skips lines that are not whole entries. The last needs no newline.
func decode[T any](r io.Reader) (entries []T, err error) {
	last, err := new(Tail[T]).scan(r, func(entry T) { entries = append(entries, entry) })
	if entry, whole := parseEntry[T](last); whole {
		entries = append(entries, entry)
	}
	return entries, err
}

func parseEntry[T any](line []byte) (entry T, whole bool) {
	// A power cut can leave a block of zeroes where a line was to go.
	line = bytes.TrimLeft(line, "\x00")
	whole = bytes.HasPrefix(line, []byte("{")) && json.Unmarshal(line, &entry) == nil
	return entry, whole
}
