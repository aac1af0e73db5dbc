package logs

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
)

// Piece is what a line adds to a text that a CLI streams in several events.
type Piece struct {
	// Speaker tells a subagent from the main agent, and Part one of a speaker's
	// texts from another.
	Speaker, Part string
	// Start and End bound the piece in the line, inside a JSON string. They are
	// equal in a line that has none.
	Start, End int
	// Ends is true for a line after which the speaker's texts do not go on.
	Ends bool
}

// Pieces reads one line of a CLI's stream. It keeps no state.
type Pieces func(line []byte) Piece

// held is the lines since an unfinished text began. They wait for its end, as
// its last piece may make a secret of the others.
type held struct {
	lines    []byte
	speakers []string
}

// secretGap is more lines than come between two pieces of one secret, or its name and it.
const secretGap = 32

// JoinPieces has the Writer mask secrets that span several pieces. It must come
// before the first Write.
func (w *Writer) JoinPieces(pieces Pieces) { w.pieces = pieces }

// gather takes a line that is to be logged.
func (w *Writer) gather(line []byte) {
	h := &w.held
	if w.pieces != nil && !w.stats.Truncated {
		if p := w.pieces(line); p.Ends {
			h.speakers = slices.DeleteFunc(h.speakers, func(s string) bool { return s == p.Speaker })
		} else if p.End > p.Start && !slices.Contains(h.speakers, p.Speaker) {
			h.speakers = append(h.speakers, p.Speaker)
		}
	}
	if len(h.speakers) == 0 {
		w.release(len(h.lines))
		w.store(line, nil)
		return
	}
	h.lines = append(h.lines, line...)
	if len(h.lines) > w.sizes.held {
		w.release(len(h.lines) / 2)
	}
}

// release logs at least so many of the held bytes, and more until it is well clear
// of any secret. The rest are taken in afresh, just as after a resume.
func (w *Writer) release(least int) {
	if len(w.held.lines) == 0 {
		return
	}
	lines := slices.Collect(bytes.Lines(w.held.lines))
	found := w.joined(lines, false)
	// The tail may borrow the line buffer, which is in use.
	inUse := w.line
	w.held = held{}
	w.line = nil
	secret := func(spans []span) bool { return len(spans) > 0 }
	n := 0
	for ; n < len(lines) && (least > 0 || slices.ContainsFunc(found[max(0, n-secretGap):min(n+secretGap, len(lines))], secret)); n++ {
		w.store(lines[n], found[n])
		least -= len(lines[n])
	}
	for _, line := range lines[n:] {
		w.gather(line)
	}
	w.line = inUse
}

// text is the pieces of one text, joined.
type text struct {
	joined []byte
	pieces []placed
	cut    bool
}

// placed is a piece, with its line's number and its place in the text.
type placed struct {
	Piece
	line, at int
}

// joined finds the secrets of the texts in lines. It returns their spans in each
// line. With cut, a speaker's first texts may have lost their
// start, and with it the start of a secret, so their first words count as one.
func (w *Writer) joined(lines [][]byte, cut bool) [][]span {
	found := make([][]span, len(lines))
	if w.pieces == nil {
		return found
	}
	var texts []*text
	open := map[string]map[string]*text{}
	ended := map[string]bool{}
	for i, line := range lines {
		if p := w.pieces(line); p.Ends {
			open[p.Speaker] = nil
			ended[p.Speaker] = true
		} else if p.End > p.Start {
			if open[p.Speaker] == nil {
				open[p.Speaker] = map[string]*text{}
			}
			t := open[p.Speaker][p.Part]
			if t == nil {
				t = &text{joined: []byte{'"'}, cut: cut && !ended[p.Speaker]}
				open[p.Speaker][p.Part] = t
				texts = append(texts, t)
			}
			t.pieces = append(t.pieces, placed{p, i, len(t.joined)})
			t.joined = append(t.joined, line[p.Start:p.End]...)
		}
	}
	for _, t := range texts {
		m := masker{r: w.mask.r}
		if t.cut {
			// A private key's marker has five words at most, and its body no space.
			words := bytes.SplitAfterN(t.joined, []byte(" "), 7)
			m.known = []span{{1, len(bytes.Join(words[:min(6, len(words))], nil))}}
		}
		m.find(append(t.joined, '"'))
		t.place(m.spans, found)
	}
	return found
}

// place shares out the text's secrets among its pieces.
func (t *text) place(secrets []span, found [][]span) {
	rest := t.pieces
	for _, s := range secrets {
		for len(rest) > 1 && rest[1].at <= s.start {
			rest = rest[1:]
		}
		for _, p := range rest {
			if p.at >= s.end {
				break
			}
			found[p.line] = append(found[p.line], span{p.Start + max(0, s.start-p.at), min(p.End, p.Start+s.end-p.at)})
		}
	}
}

// FindInPieces is Find for the secrets that raw holds only in pieces.
func (f Fingerprints) FindInPieces(raw io.Reader, pieces Pieces) ([]string, error) {
	if len(f.Prints) == 0 || pieces == nil {
		return nil, nil
	}
	texts := map[[2]string][]byte{}
	var err error
	for lines := bufio.NewReaderSize(raw, MaxLine+1); err == nil || errors.Is(err, bufio.ErrBufferFull); {
		var line []byte
		line, err = lines.ReadSlice('\n')
		if p := pieces(line); p.End > p.Start {
			key := [2]string{p.Speaker, p.Part}
			texts[key] = append(texts[key], line[p.Start:p.End]...)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	var all []io.Reader
	for _, text := range texts {
		all = append(all, bytes.NewReader(append(text, '\n')))
	}
	return f.Find(io.MultiReader(all...))
}
