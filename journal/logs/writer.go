package logs

import (
	"bytes"
	"fmt"
	"io"
	"slices"
)

// MaxLine is the longest line, without its newline, that is handed to a parser.
const MaxLine = 16 << 20

// batchSize bounds what is gathered for one write to the log.
const batchSize = 256 << 10

// Limits are a log's cap, and how much of the end is kept past it, in bytes.
type Limits struct{ Max, Tail int64 }

// Stats says what a log lacks.
type Stats struct {
	// Truncated is true once a record did not fit under the cap.
	Truncated bool `json:"truncated"`
	// Dropped counts the records lost to the cap, and the Oversized ones.
	Dropped int64 `json:"dropped"`
	// Oversized counts the lines over MaxLine.
	Oversized int64 `json:"oversized"`
}

// Writer splits a stream into lines, hands them to a parser, and writes them
// masked and capped. The log does not depend on how the stream is cut into
// writes. A Writer is not safe for concurrent use.
type Writer struct {
	dst    io.Writer
	limits Limits
	onLine func([]byte)
	pieces Pieces
	sizes  sizes
	// mask has seen all the input before the tail, or else before held and line.
	mask  masker
	stats Stats
	err   error

	// offset is where in the input line starts, and line holds what has come
	// of an unfinished line.
	offset int64
	line   []byte
	// delivered is how far onLine had come before a resume.
	delivered int64
	long      longLine
	held      held
	tail      tail

	// written counts out, which is yet to be flushed.
	written int64
	out     []byte
	closed  bool
}

// sizes are constant outside tests.
type sizes struct{ line, piece, overlap, held int }

// NewWriter returns a Writer to dst. onLine, unless nil, gets each raw line of
// up to MaxLine without its line ending, and must not keep or change it.
func NewWriter(dst io.Writer, r *Redactor, l Limits, onLine func([]byte)) *Writer {
	return &Writer{
		dst: dst, limits: l, onLine: onLine, mask: masker{r: r},
		sizes: sizes{line: MaxLine, piece: 1 << 20, overlap: 128 << 10, held: 4 << 20},
	}
}

// Write passes on every line that p completes. A failure of dst must not stop
// the parser, so Close reports it instead.
func (w *Writer) Write(p []byte) (int, error) {
	if w.closed {
		return 0, io.ErrClosedPipe
	}
	if !w.stats.Truncated {
		w.out = slices.Grow(w.out, min(len(p), batchSize))
	}
	for rest := p; len(rest) > 0; {
		if w.tail.lone != nil {
			w.dropTail()
		}
		n := bytes.IndexByte(rest, '\n') + 1
		whole, content := n > 0, n-1
		if !whole {
			n, content = len(rest), len(rest)
		}
		switch {
		case w.long.Active || len(w.line)+content > w.sizes.line:
			w.feedLong(rest[:n], whole)
		case whole && len(w.line) == 0:
			w.record(rest[:n])
		default:
			w.hold(rest[:n])
			if whole {
				w.finishLine()
			}
		}
		rest = rest[n:]
	}
	w.trimTail()
	w.flush()
	return len(p), nil
}

// hold adds to the unfinished line. Growing step by step to MaxLine would leave
// several times as much garbage; pages that are never touched cost nothing.
func (w *Writer) hold(p []byte) {
	if need := len(w.line) + len(p); need > cap(w.line) {
		size := max(2*need, 4<<10)
		if need > 1<<20 {
			size = MaxLine + 1
		}
		w.line = append(make([]byte, 0, size), w.line...)
	}
	w.line = append(w.line, p...)
}

func (w *Writer) finishLine() {
	line := w.line
	w.line = w.line[:0]
	w.record(line)
}

// record takes one whole line, with its newline unless it is the last.
func (w *Writer) record(line []byte) {
	w.offset += int64(len(line))
	if w.onLine != nil && w.offset > w.delivered {
		n := len(line)
		if line[n-1] == '\n' {
			n--
		}
		if n > 0 && line[n-1] == '\r' {
			n--
		}
		w.onLine(line[:n:n])
	}
	w.gather(line)
}

// store logs a line, in which the given spans are known to be secret.
func (w *Writer) store(line []byte, known []span) {
	if w.tail.lone != nil {
		w.dropTail()
	}
	w.mask.known = known
	if w.stats.Truncated || !w.writeIfFits(line) {
		w.mask.known = nil
		w.stats.Truncated = true
		w.keep(line)
	}
}

func (w *Writer) writeIfFits(line []byte) bool {
	before, room := w.mask.key, w.limits.Max-w.written
	w.mask.find(line)
	size := int64(len(line))
	if len(w.mask.spans) == 0 && size <= room {
		w.emit(line)
		return true
	}
	// Masking never makes a line this much longer, so only near the cap is it measured.
	if size*int64(len(maskString)) > room {
		size = 0
		w.mask.render(line, func(part []byte) { size += int64(len(part)) })
		if size > room {
			w.mask.key = before
			return false
		}
	}
	w.mask.render(line, w.emit)
	return true
}

func (w *Writer) emit(p []byte) {
	if len(w.out)+len(p) > batchSize {
		w.flush()
	}
	w.written += int64(len(p))
	if len(p) > batchSize {
		w.send(p)
	} else {
		w.out = append(w.out, p...)
	}
}

func (w *Writer) flush() {
	w.send(w.out)
	w.out = w.out[:0]
}

func (w *Writer) send(p []byte) {
	n := 0
	if w.err == nil && len(p) > 0 {
		if n, w.err = w.dst.Write(p); w.err == nil && n < len(p) {
			w.err = io.ErrShortWrite
		}
	}
	if n < len(p) {
		// From here on the log is as good as capped, which also spares the masking.
		w.written -= int64(len(p) - n)
		w.stats.Truncated = true
	}
}

// Close passes on a last unterminated line and writes the tail. It reports the
// first failure of dst, which it leaves open.
func (w *Writer) Close() error {
	if !w.closed {
		w.closed = true
		if w.long.Active {
			w.finishLong()
		} else if len(w.line) > 0 {
			w.finishLine()
		}
		w.release(len(w.held.lines))
		w.writeTail()
		w.flush()
		w.line, w.out, w.tail = nil, nil, tail{}
	}
	if w.err != nil {
		return fmt.Errorf("writing the log: %w", w.err)
	}
	return nil
}

// Stats is cheap, and final after Close.
func (w *Writer) Stats() Stats { return w.stats }

// Checkpoint is a Writer's state. It holds none of the stream's text: what is
// still in memory is read again instead.
type Checkpoint struct {
	Version int `json:"v"`
	// Consumed is the input offset from which a resumed Writer must be fed. The
	// input before it is no longer needed.
	Consumed int64 `json:"consumed"`
	// Written is the size to which dst must be cut before resuming.
	Written int64 `json:"written"`
	// Delivered is how far onLine has come. A resumed Writer does not repeat
	// those lines, so the parser's state is to be saved at the same moment.
	Delivered int64    `json:"delivered"`
	Stats     Stats    `json:"stats"`
	Key       keyState `json:"key,omitzero"`
	Long      longLine `json:"long,omitzero"`
}

// Checkpoint returns the state between two writes.
func (w *Writer) Checkpoint() Checkpoint {
	return Checkpoint{
		Version: 1, Consumed: w.offset - int64(w.tail.size()+len(w.held.lines)), Written: w.written,
		Delivered: max(w.offset, w.delivered), Stats: w.stats, Key: w.mask.key, Long: w.long,
	}
}

// Resume continues from c. The zero Checkpoint is the start of the stream.
func Resume(dst io.Writer, r *Redactor, l Limits, onLine func([]byte), c Checkpoint) *Writer {
	w := NewWriter(dst, r, l, onLine)
	w.offset, w.written, w.delivered = c.Consumed, c.Written, c.Delivered
	w.stats, w.mask.key, w.long = c.Stats, c.Key, c.Long
	return w
}
