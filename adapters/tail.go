package adapters

import (
	"fmt"
	"unicode/utf8"
)

// tailBytes bounds an answer that arrives in pieces. The end is the part kept,
// because the result block is there.
const tailBytes = 4 << 20

// A tail keeps the last tailBytes written to it.
type tail struct {
	// Ring grows to tailBytes and then wraps at Total % tailBytes.
	Ring  []byte
	Total int64
}

func (t *tail) reset() { t.Ring, t.Total = t.Ring[:0], 0 }

func (t *tail) write(b []byte) {
	size := min(len(t.Ring)+len(b), tailBytes)
	if size > cap(t.Ring) {
		// append's small steps would leave five times the ring as garbage.
		t.Ring = append(make([]byte, 0, min(8*size, tailBytes)), t.Ring...)
	}
	t.Ring = t.Ring[:size]
	for len(b) > 0 {
		n := copy(t.Ring[t.Total%tailBytes:], b)
		t.Total += int64(n)
		b = b[n:]
	}
}

func (t *tail) String() string {
	if t.Total <= tailBytes {
		return string(t.Ring)
	}
	at := t.Total % tailBytes
	s := string(t.Ring[at:]) + string(t.Ring[:at])
	for i := 1; i < utf8.UTFMax && !utf8.RuneStart(s[0]); i++ {
		s = s[1:]
	}
	return s
}

// AnswerCut begins the note on an answer whose start was dropped.
const AnswerCut = "the answer is the last"

// notes says that the start was dropped, if it was.
func (t *tail) notes() []string {
	if t.Total <= tailBytes {
		return nil
	}
	return []string{fmt.Sprintf("%s %d MiB of %d bytes", AnswerCut, tailBytes>>20, t.Total)}
}

// A reply gathers the pieces of the agent's latest message.
type reply struct {
	Text tail
	// Closed means that the next piece starts a new message.
	Closed bool
}

// add appends a piece, after sep unless it is the first.
func (r *reply) add(text, sep string) {
	if text == "" {
		return
	}
	if r.Closed {
		r.Text.reset()
		r.Closed = false
	}
	if r.Text.Total > 0 {
		r.Text.write([]byte(sep))
	}
	r.Text.write([]byte(text))
}
