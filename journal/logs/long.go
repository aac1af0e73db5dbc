package logs

// longLine is the state inside a line over MaxLine. Such a line is masked in
// pieces at fixed offsets, each seen together with an overlap on either side,
// so that a secret across a seam is found from both.
type longLine struct {
	Active bool `json:"active,omitempty"`
	// Behind is how much of the Writer's line buffer has been dealt with.
	Behind int `json:"behind,omitempty"`
}

func (w *Writer) feedLong(p []byte, ends bool) {
	if !w.long.Active {
		w.release(len(w.held.lines))
		w.long.Active = true
		w.stats.Oversized++
		w.stats.Dropped++
		w.dropTail()
	}
	for len(p) > 0 {
		w.writePieces()
		n := min(len(p), w.long.Behind+w.sizes.piece+w.sizes.overlap+1-len(w.line))
		w.hold(p[:n])
		p = p[n:]
	}
	w.writePieces()
	if ends {
		w.finishLong()
	}
}

// writePieces leaves at most one window in the line buffer.
func (w *Writer) writePieces() {
	rest := w.line
	for len(rest) > w.long.Behind+w.sizes.piece+w.sizes.overlap {
		end := w.long.Behind + w.sizes.piece
		if !w.stats.Truncated {
			w.writePiece(rest[:end+w.sizes.overlap], end)
		}
		// The overlap is longer than any key, so the next window finds its own.
		w.mask.key = keyState{}
		w.long.Behind = w.sizes.overlap
		w.offset += int64(end - w.sizes.overlap)
		rest = rest[end-w.sizes.overlap:]
	}
	if len(rest) < len(w.line) {
		w.line = append(w.line[:0], rest...)
	}
}

func (w *Writer) finishLong() {
	if w.stats.Truncated {
		w.mask.key.scan(w.line, nil)
	} else {
		w.writePiece(w.line, len(w.line))
	}
	w.offset += int64(len(w.line))
	w.line, w.long = w.line[:0], longLine{}
}

// writePiece writes window up to end. At the cap it ends the line, for which
// one byte is always held back.
func (w *Writer) writePiece(window []byte, end int) {
	w.mask.find(window)
	renderRange(window, span{w.long.Behind, end}, w.mask.spans, func(part []byte) {
		room := w.limits.Max - w.written
		switch {
		case w.stats.Truncated || len(part) == 0:
		case int64(len(part)) < room, int64(len(part)) == room && part[len(part)-1] == '\n':
			w.emit(part)
		default:
			w.stats.Truncated = true
			if room > 0 {
				w.emit(part[:room-1])
				w.emit([]byte{'\n'})
			}
		}
	})
}
