package journal

import (
	"bytes"
	"errors"
	"io/fs"
	"syscall"

	"delegate/journal/disk"
)

// Backward passes on a journal's entries, newest first, until each returns false. It reads no more
// than it must, and decodes only the lines that hold the text within. A missing journal is empty.
func Backward[T any](path, within string, each func(T) bool) error {
	f, err := disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	} else if info.IsDir() { // On some systems it would pass for empty.
		return &fs.PathError{Op: "read", Path: path, Err: syscall.EISDIR}
	}
	end := info.Size()
	wanted := []byte(within)
	for buffer := make([]byte, 32<<10); end > 0; {
		start := max(0, end-int64(len(buffer)))
		block := buffer[:end-start]
		if _, err := f.ReadAt(block, start); err != nil {
			return err
		}
		for end > start {
			newline := bytes.LastIndexByte(block, '\n')
			if newline < 0 && start > 0 {
				break // The line begins in an earlier block.
			}
			if line := block[newline+1:]; bytes.Contains(line, wanted) {
				if entry, whole := parseEntry[T](line); whole && !each(entry) {
					return nil
				}
			}
			block = block[:max(0, newline)]
			end = start + int64(len(block))
		}
		if len(block) == len(buffer) {
			buffer = make([]byte, 2*len(buffer))
		}
	}
	return nil
}
