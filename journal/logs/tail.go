package logs

import (
	"bytes"
	"fmt"
	"slices"
)

// tail holds the last records past the cap. They stay raw until Close, since
// nearly all of them will be dropped.
type tail struct {
	// buf[head:] is whole records.
	buf  []byte
	head int
	// lone is a record too large to share the tail. The next byte of input
	// drops it, so it can borrow the Writer's line buffer.
	lone []byte
}

func (t *tail) size() int { return len(t.buf) - t.head + len(t.lone) }

func (w *Writer) keep(line []byte) {
	t := &w.tail
	if int64(len(line)) > w.limits.Tail {
		w.dropTail()
		w.hold(line)
		t.lone, w.line = w.line, w.line[:0]
		return
	}
	if len(t.buf)+len(line) > cap(t.buf) {
		w.trimTail()
		kept := t.buf[t.head:]
		if need := len(kept) + len(line); need > cap(t.buf)/2 {
			t.buf = make([]byte, 0, need*5/2)
		}
		t.buf, t.head = append(t.buf[:0], kept...), 0
	}
	t.buf = append(t.buf, line...)
}

func (w *Writer) trimTail() {
	t := &w.tail
	n := excess(t.buf[t.head:], w.limits.Tail)
	w.drop(t.buf[t.head : t.head+n])
	t.head += n
}

// excess returns how many bytes of whole records must go from the front of b
// for the rest to fit in limit. The last record always stays.
func excess(b []byte, limit int64) int {
	if len(b) == 0 || int64(len(b)) <= limit {
		return 0
	}
	from := len(b) - int(max(limit, 0)) - 1
	if n := bytes.IndexByte(b[from:len(b)-1], '\n'); n >= 0 {
		return from + n + 1
	}
	return bytes.LastIndexByte(b[:from], '\n') + 1
}

func (w *Writer) dropTail() {
	t := &w.tail
	w.drop(t.buf[t.head:])
	w.drop(t.lone)
	*t = tail{buf: t.buf[:0]}
}

// drop still follows private keys: one may begin in these records and go on in
// those that are kept.
func (w *Writer) drop(records []byte) {
	w.stats.Dropped += int64(bytes.Count(records, []byte{'\n'}))
	if w.mask.key.Left == 0 && nextKey(records, 0) < 0 {
		return
	}
	for line := range bytes.Lines(records) {
		w.mask.key.scan(line, nil)
	}
}

func (w *Writer) writeTail() {
	w.trimTail()
	masked := make([]byte, 0, len(w.tail.buf)-w.tail.head)
	lines := slices.Collect(bytes.Lines(w.tail.buf[w.tail.head:]))
	found := w.joined(lines, true)
	for i, line := range lines {
		w.mask.known = found[i]
		w.mask.find(line)
		w.mask.render(line, func(part []byte) { masked = append(masked, part...) })
	}
	// A mask can be longer than its secret.
	n := excess(masked, w.limits.Tail)
	w.stats.Dropped += int64(bytes.Count(masked[:n], []byte{'\n'}))

	if w.stats.Truncated && w.stats.Dropped > 0 {
		w.emit(fmt.Appendf(nil, `{"delegate":"log_capped","records_dropped":%d}`+"\n", w.stats.Dropped))
	}
	w.emit(masked[n:])
	w.mask.find(w.tail.lone)
	w.mask.render(w.tail.lone, w.emit)
}
