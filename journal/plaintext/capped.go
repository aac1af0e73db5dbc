package plaintext

import "io"

// Head is a writer that keeps the first Limit bytes.
type Head struct {
	Limit int
	// Drain accepts and drops the rest. Otherwise a write past the limit fails, which stops its source.
	Drain bool
	// Full says that something was left out.
	Full bool
	text []byte
}

func (h *Head) Write(p []byte) (int, error) {
	n := min(len(p), h.Limit-len(h.text))
	h.text = append(h.text, p[:n]...)
	h.Full = h.Full || n < len(p)
	if h.Full && !h.Drain {
		return n, io.ErrShortWrite
	}
	return len(p), nil
}

func (h *Head) String() string { return string(h.text) }

// Tail is a writer that keeps the last 64 KiB: more than is ever shown, so that a secret is masked whole.
type Tail []byte

func (t *Tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-64<<10):]
	return len(p), nil
}
