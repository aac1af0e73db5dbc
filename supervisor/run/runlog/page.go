package runlog

import (
	"bytes"
	"errors"
	"io"
	"time"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/supervisor/run"
)

// pageBytes is the size of a page of a log. A page has the records that begin in it, so
// any page is read without an index, and without those before it.
const pageBytes = 64 << 10

// Page is a part of a transcript. The pages in order give what `logs` prints.
type Page struct {
	Lines []printed.LogLine
	// Whole is false while more may come into it.
	Whole bool
}

// Paged is a run, as far as it is on this machine.
type Paged struct {
	Meta   *contracts.Meta
	folder journal.Folder
}

// OpenPaged finds a run. It connects to nothing.
func OpenPaged(store journal.Store, id string) (p Paged, err error) {
	if p.folder, err = store.Find(id); err != nil {
		return p, err
	}
	h, err := run.Open(p.folder)
	if err == nil {
		p.Meta = h.Metadata()
	}
	return p, err
}

// Pages counts the pages that its transcript, or its stderr, has so far.
func (p Paged) Pages(stderr bool) (int64, error) {
	l := New(p.folder, "", time.Time{}, Options{Stderr: stderr})
	err := l.Begin()
	return (l.size + pageBytes - 1) / pageBytes, err
}

// Page reads one, counted from 0. A message that came in pieces is in the page in which it ends.
func (p Paged) Page(stderr bool, n uint32) (Page, error) {
	start := int64(n) * pageBytes
	// What goes before has the calls of the first results, and the first pieces of a message, which is masked as one.
	for back := int64(0); ; back = max(pageBytes, 4*back) {
		l := New(p.folder, "", time.Time{}, Options{Follow: true, Stderr: stderr})
		if err := l.Begin(); err != nil {
			return Page{}, err
		}
		page, inStep, err := l.page(max(0, start-back), start)
		if err != nil || inStep || back >= start || len(page.Lines) == 0 && !l.drained {
			return page, err
		}
	}
}

// page reads on from one place, and keeps what the records of the page at start give. inStep
// says that a line came before those, so that no message was begun in the middle.
func (l *Reader) page(from, start int64) (page Page, inStep bool, err error) {
	defer l.Close()
	end := start + pageBytes
	if l.offset, err = l.recordAt(from, end); err != nil {
		return page, false, err
	}
	for more := l.offset < l.size; more && l.offset < end && err == nil; {
		before := l.offset < start
		more, err = l.Step(func(line printed.LogLine) {
			if before {
				inStep = true
			} else {
				page.Lines = append(page.Lines, line)
			}
		})
	}
	page.Whole = l.ended || end <= l.offset && l.offset < l.size
	return page, inStep, err
}

// recordAt returns where the first record from there on begins, or end if none does before it.
func (l *Reader) recordAt(from, end int64) (int64, error) {
	if from == 0 || from >= l.size {
		return from, nil
	}
	file, err := disk.Open(l.path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	chunk := make([]byte, pageBytes)
	for at := from - 1; at < end-1; at += pageBytes {
		n, err := file.ReadAt(chunk, at)
		if i := bytes.IndexByte(chunk[:n], '\n'); i >= 0 {
			return at + int64(i) + 1, nil
		} else if errors.Is(err, io.EOF) {
			return l.size, nil
		} else if err != nil {
			return 0, err
		}
	}
	return end, nil
}
