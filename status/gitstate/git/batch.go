package git

import (
	"bufio"
	"bytes"
	"io"
)

// BatchBody reads one content of `git cat-file --batch`, up to the line that answers the next request.
type BatchBody struct {
	in                 *bufio.Reader
	separator, missing []byte
	ended              bool
}

// NewBatchBody begins a content. Each answer starts with separator, unless next, the object that was asked for next, is missing.
func NewBatchBody(in *bufio.Reader, separator, next string) *BatchBody {
	b := &BatchBody{in: in, separator: []byte("\n" + separator)}
	if next != "" {
		b.missing = []byte("\n" + next + " missing\n")
	}
	return b
}

func (b *BatchBody) Read(p []byte) (int, error) {
	if b.ended {
		return 0, io.EOF
	}
	overlap := max(len(b.separator), len(b.missing))
	_, err := b.in.Peek(2 * overlap)
	window, _ := b.in.Peek(b.in.Buffered())
	end := bytes.Index(window, b.separator)
	if end >= 0 {
		window = window[:end+1]
	}
	if at := bytes.Index(window, b.missing); b.missing != nil && at >= 0 {
		end = at
	}
	switch {
	case end < 0 && err == io.EOF && len(window) > 0:
		end = len(window) - 1
	case end < 0 && err == io.EOF:
		return 0, io.ErrUnexpectedEOF
	case end < 0 && err != nil:
		return 0, err
	case end < 0:
		return b.in.Read(p[:min(len(p), len(window)-overlap)])
	}
	n := copy(p, window[:end])
	b.ended = n == end
	used := n
	if b.ended {
		used++ // the newline that git adds
	}
	_, err = b.in.Discard(used)
	return n, err
}
