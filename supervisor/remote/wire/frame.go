// Package wire is what the two ends of a connection say to each other: the client,
// where a run is started, and the host, where it executes. contracts/remote.md is
// the specification.
package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
)

// framePrefix begins each frame's line, to tell it from what a login shell prints.
const framePrefix = "delegate-remote "

// The bounds on what either end accepts.
const (
	// MaxLine allows for escaping, which can make a task six times as long.
	MaxLine  = 128 << 20
	MaxFiles = 10_000
	// MaxTail bounds what one reply carries of a growing file.
	MaxTail  = 8 << 20
	maxNoise = 1 << 20
	// maxSize keeps the sum of a frame's files from overflowing.
	maxSize = math.MaxInt64 / MaxFiles
)

// ErrGarbled means that what came is not the protocol.
var ErrGarbled = errors.New("what it sent is not delegate's protocol")

// Broken is a failure of the connection, as against one of the disk.
type Broken struct{ error }

func (b Broken) Unwrap() error { return b.error }

// brokenOnError makes each failure of a connection a Broken.
type brokenOnError struct {
	in  io.Reader
	out io.Writer
}

func (b brokenOnError) Read(p []byte) (int, error)  { return broken(b.in.Read(p)) }
func (b brokenOnError) Write(p []byte) (int, error) { return broken(b.out.Write(p)) }

func broken(n int, err error) (int, error) {
	if err != nil {
		return n, Broken{err}
	}
	return n, nil
}

// Frame is one line of JSON, followed by the bytes of its files.
type Frame[T any] struct {
	Body  T      `json:"body"`
	Files []File `json:"files,omitempty"`
}

// Conn is one end of a connection.
type Conn struct {
	in *bufio.Reader
	// unread is what is left of the last frame's files.
	unread io.LimitedReader
	// mu guards out, which heartbeats share with replies.
	mu  sync.Mutex
	out *bufio.Writer
}

// NewConn speaks the protocol on a byte stream.
func NewConn(in io.Reader, out io.Writer) *Conn {
	stream := brokenOnError{in, out}
	return &Conn{in: bufio.NewReaderSize(stream, 64<<10), out: bufio.NewWriterSize(stream, 64<<10)}
}

// Send writes one frame.
func Send[T any](c *Conn, body T, files ...File) error {
	line, err := json.Marshal(Frame[T]{body, files})
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// The first newline ends whatever a shell has left unfinished.
	_, _ = fmt.Fprintf(c.out, "\n%s%s\n", framePrefix, line) // The buffer remembers a failure.
	for _, f := range files {
		if err := f.writeTo(c.out); err != nil {
			return err
		}
	}
	return c.out.Flush()
}

// Receive reads the next frame. Its files must be read or skipped before the one after.
func Receive[T any](c *Conn) (f Frame[T], _ error) {
	line, err := c.nextFrameLine()
	if err != nil {
		return f, err
	}
	if err := json.Unmarshal(line, &f); err != nil {
		return f, fmt.Errorf("%w: %w", ErrGarbled, err)
	}
	if len(f.Files) > MaxFiles || slices.ContainsFunc(f.Files, func(f File) bool { return f.Size < 0 || f.Size > maxSize }) {
		return f, fmt.Errorf("%w: a list of files that cannot be right", ErrGarbled)
	}
	c.unread = io.LimitedReader{R: c.in}
	for _, file := range f.Files {
		c.unread.N += file.Size
	}
	return f, nil
}

func (c *Conn) nextFrameLine() ([]byte, error) {
	var line []byte
	for noise := 0; ; {
		part, err := c.in.ReadSlice('\n')
		unfinished := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !unfinished {
			return nil, err
		}
		line = append(line, part...)
		text, isFrame := bytes.CutPrefix(line, []byte(framePrefix))
		switch {
		case !isFrame && noise+len(line) > maxNoise:
			return nil, fmt.Errorf("%w: over 1 MiB of other output", ErrGarbled)
		case len(text) > MaxLine:
			return nil, fmt.Errorf("%w: a line of over 128 MiB", ErrGarbled)
		case unfinished:
		case isFrame:
			return text, nil
		default:
			noise += len(line)
			line = line[:0]
		}
	}
}
