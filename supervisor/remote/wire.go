// Package remote puts runs on another host, through the user's ssh.
//
// Home makes a folder for the run (start.go), sends its order (deliver.go), asks
// after it (follow.go) and brings its files back (fetch.go). The host's side is
// Serve. contracts/remote.md is the specification.
package remote

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
)

// protocol changes only when an older side would misread a frame. What is merely
// new is a feature.
const protocol = 1

// frameMark begins each frame's line, to tell it from what a login shell prints.
const frameMark = "delegate-remote "

// The bounds on what either side accepts. Escaping can make a task six times as long.
const (
	maxLine  = 128 << 20
	maxNoise = 1 << 20
	maxFiles = 10_000
)

// The operations.
const (
	opDoctor  = "doctor"
	opTips    = "tips"
	opStart   = "start"
	opFollow  = "follow"
	opFetch   = "fetch"
	opFetched = "fetched"
	opRelease = "release"
)

// features lists what this build can do as a host.
func features() []string {
	all := []string{opDoctor, opTips, opStart, opFollow, opFetch, opFetched, opRelease, featureMail}
	for _, key := range contracts.Keys[contracts.Request]() {
		all = append(all, featureOption+key)
	}
	for _, h := range adapters.All() {
		all = append(all, featureHarness+h.Name)
	}
	return all
}

const (
	featureMail    = "mail"
	featureOption  = "option:"
	featureHarness = "harness:"
)

// hello is the host's first frame.
type hello struct {
	Protocol int      `json:"protocol"`
	Version  string   `json:"version"`
	Features []string `json:"features"`
}

// request is a frame from home. Each operation fills only its own fields.
type request struct {
	Protocol int    `json:"protocol"`
	Op       string `json:"op"`
	RunID    string `json:"run_id,omitempty"`

	Tree  *contracts.RemoteTree  `json:"tree,omitempty"`
	Order *contracts.RemoteOrder `json:"order,omitempty"`
	// Sets counts the changes among a start's files.
	Sets int `json:"sets,omitempty"`

	// A follow cancels the run, or waits for it, and with Settle publishes a lost one.
	Cancel bool  `json:"cancel,omitempty"`
	WaitMS int64 `json:"wait_ms,omitempty"`
	Settle bool  `json:"settle,omitempty"`
	// Tails says how much home has of each growing file that it wants more of.
	Tails map[string]int64 `json:"tails,omitempty"`
	// Post adds to the journals that a flow's worker reads, by their names.
	Post map[string]stretch `json:"post,omitempty"`

	Release *terms `json:"release,omitempty"`
}

// stretch is the lines of a journal from the line From on.
type stretch struct {
	From  int               `json:"from"`
	Lines []json.RawMessage `json:"lines"`
}

// reply is a frame from the host. While it works it sends beats.
type reply struct {
	Hello *hello `json:"hello,omitempty"`
	Beat  bool   `json:"beat,omitempty"`
	// Code and Error are those of a command that failed.
	Code  int    `json:"code,omitempty"`
	Error string `json:"error,omitempty"`
	// Unknown says that the host does not have the run.
	Unknown bool `json:"unknown,omitempty"`

	Doctor  *contracts.Doctor  `json:"doctor,omitempty"`
	Tips    []string           `json:"tips,omitempty"`
	Started *contracts.Started `json:"started,omitempty"`
	Report  *contracts.Report  `json:"report,omitempty"`
	// Posted counts the lines that the host has of each journal.
	Posted   map[string]int `json:"posted,omitempty"`
	Released *released      `json:"released,omitempty"`
}

// frame is one line of JSON, followed by the bytes of its files.
type frame[T any] struct {
	Body  T      `json:"body"`
	Files []file `json:"files,omitempty"`
}

// file is a named run of bytes. Only its sender has write.
type file struct {
	Name  string `json:"name"`
	Size  int64  `json:"size"`
	write func(io.Writer) error
}

func fileOf(name string, data []byte) file {
	return file{name, int64(len(data)), func(w io.Writer) error { _, err := w.Write(data); return err }}
}

// fileAt offers a file from an offset on. What is not a plain file does not exist.
func fileAt(name, path string, offset int64) (f file, ok bool) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || offset < 0 || offset > info.Size() {
		return f, false
	}
	return fileAtMost(name, path, offset, info.Size()-offset), true
}

func fileAtMost(name, path string, offset, size int64) file {
	return file{name, size, func(w io.Writer) error {
		f, err := disk.OpenPlain(path)
		if err != nil {
			return err
		}
		defer f.Close()
		_, err = io.CopyN(w, io.NewSectionReader(f, offset, size), size)
		return err
	}}
}

// wire is one end of a connection.
type wire struct {
	in *bufio.Reader
	// mu guards out, which beats share with replies.
	mu  sync.Mutex
	out *bufio.Writer
}

func newWire(in io.Reader, out io.Writer) *wire {
	return &wire{in: bufio.NewReaderSize(in, 64<<10), out: bufio.NewWriterSize(out, 64<<10)}
}

func send[T any](w *wire, body T, files ...file) error {
	line, err := json.Marshal(frame[T]{body, files})
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// The first newline ends whatever a shell has left unfinished.
	_, _ = fmt.Fprintf(w.out, "\n%s%s\n", frameMark, line) // The buffer remembers a failure.
	for _, f := range files {
		if err := f.write(w.out); err != nil {
			return err
		}
	}
	return w.out.Flush()
}

// errGarbled means that what came is not the protocol.
var errGarbled = errors.New("what it sent is not delegate's protocol")

// receive reads the next frame. Its files must be read before the one after.
func receive[T any](w *wire) (f frame[T], err error) {
	for noise, lineStart := 0, true; noise <= maxNoise; {
		part, err := w.in.ReadSlice('\n')
		if text, marked := bytes.CutPrefix(part, []byte(frameMark)); marked && lineStart {
			return finishFrame[T](w, slices.Clone(text), err)
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return f, err
		}
		noise, lineStart = noise+len(part), err == nil
	}
	return f, fmt.Errorf("%w: over 1 MiB of other output", errGarbled)
}

func finishFrame[T any](w *wire, line []byte, err error) (f frame[T], _ error) {
	for errors.Is(err, bufio.ErrBufferFull) {
		if len(line) > maxLine {
			return f, fmt.Errorf("%w: a line of over 128 MiB", errGarbled)
		}
		var part []byte
		part, err = w.in.ReadSlice('\n')
		line = append(line, part...)
	}
	if err != nil {
		return f, err
	}
	if err := json.Unmarshal(line, &f); err != nil {
		return f, fmt.Errorf("%w: %w", errGarbled, err)
	}
	if len(f.Files) > maxFiles || slices.ContainsFunc(f.Files, func(f file) bool { return f.Size < 0 }) {
		return f, fmt.Errorf("%w: a list of files that cannot be right", errGarbled)
	}
	return f, nil
}

// cutOff is a failure to read from the wire, as against one to write to the disk.
type cutOff struct{ error }

func (c cutOff) Unwrap() error { return c.error }

// copyFile passes on the bytes of the next file.
func (w *wire) copyFile(to io.Writer, f file) error {
	for left := f.Size; left > 0; {
		if _, err := w.in.Peek(1); err != nil {
			return cutOff{err}
		}
		part, _ := w.in.Peek(int(min(left, int64(w.in.Buffered()))))
		if _, err := to.Write(part); err != nil {
			return err
		}
		_, _ = w.in.Discard(len(part))
		left -= int64(len(part))
	}
	return nil
}

// saveFiles writes a frame's files into dir. No name is a path until allowed has
// passed it, and nothing is read unless all of it fits on the disk.
func (w *wire) saveFiles(dir string, files []file, allowed func(name string) bool) error {
	free, err := disk.FreeSpace(dir)
	if err != nil {
		return err
	}
	for _, f := range files {
		if !allowed(f.Name) {
			return fmt.Errorf("%w: it offers the file %q", errGarbled, plaintext.Cut(f.Name, 80))
		} else if uint64(f.Size) > free {
			return fmt.Errorf("%s has no room for the %d bytes of %s", dir, f.Size, f.Name)
		}
		free -= uint64(f.Size)
	}
	for _, f := range files {
		path := filepath.Join(dir, f.Name)
		if err := os.MkdirAll(filepath.Dir(path), journal.DirMode); err != nil {
			return err
		}
		out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, journal.FileMode)
		if err != nil {
			return err
		}
		if err := errors.Join(w.copyFile(out, f), out.Close()); err != nil {
			return err
		}
	}
	return nil
}
