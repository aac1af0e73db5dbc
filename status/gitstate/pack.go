package gitstate

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"delegate/journal"
)

// A pack is one file: a header, contents end to end, a JSON manifest, and the
// manifest's offset. One file costs one sync and appears all at once.
const (
	packHeader  = "delegate-git-pack 1\n"
	packTrailer = len("\n") + 16 + len("\n")
)

// Version is what a path held at one moment. The zero value is "nothing there".
type Version struct {
	Mode Mode  `json:"mode,omitempty"`
	Size int64 `json:"size,omitempty"`
	// Sum is the content's SHA-256, and empty when it could not be read.
	Sum string `json:"sum,omitempty"`
	// At is the content's offset in its pack, and 0 when it was not kept.
	At int64 `json:"at,omitempty"`
	// From is the file that held content that was not kept.
	From Name `json:"from,omitempty"`
	// Perm is the file's exact permissions. Only Tree.Read sets it.
	Perm fs.FileMode `json:"perm,omitempty"`

	pack string
	data []byte // content that is in no pack
}

// Content makes a Version that holds data.
func Content(mode Mode, data []byte) Version {
	return Version{Mode: mode, Size: int64(len(data)), Sum: Sum(data), data: append([]byte{}, data...)}
}

// Sum returns the SHA-256 of data in hexadecimal.
func Sum[T ~string | ~[]byte](data T) string {
	sum := sha256.Sum256([]byte(data))
	return hex.EncodeToString(sum[:])
}

// Exists reports whether there was anything at the path.
func (v Version) Exists() bool { return v.Mode != 0 }

// Same reports whether both are known to hold the same content with the same mode.
func (v Version) Same(w Version) bool {
	return v.Mode == w.Mode && (!v.Exists() || v.Sum != "" && v.Sum == w.Sum)
}

// Kept reports whether the content can be had without the work tree.
func (v Version) Kept() bool { return !v.Exists() || v.At > 0 || v.data != nil }

// ErrContentGone means that content is no longer what was measured.
var ErrContentGone = errors.New("its measured content is gone")

// Copy streams the content to w, from the work tree if it was not kept, and
// then fails with ErrContentGone unless that was the measured content.
func (v Version) Copy(w io.Writer) error {
	if v.data != nil || !v.Exists() {
		_, err := w.Write(v.data)
		return err
	}
	path := v.pack
	if v.At == 0 {
		path = string(v.From)
	}
	f, err := openRegular(path)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrContentGone, err)
	}
	defer f.Close()
	hash := sha256.New()
	buf := make([]byte, min(v.Size+1, 256<<10))
	if _, err := io.CopyBuffer(io.MultiWriter(w, hash), io.NewSectionReader(f, v.At, v.Size), buf); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != v.Sum {
		return fmt.Errorf("%w: %s has changed", ErrContentGone, printable(path))
	}
	return nil
}

// Bytes returns the whole content.
func (v Version) Bytes() ([]byte, error) {
	var buf bytes.Buffer
	err := v.Copy(&buf)
	return buf.Bytes(), err
}

// packWriter builds a pack beside its final name. A failed write is remembered
// and reported by finish, so callers see only the errors of what they read.
// One with no file only hashes.
type packWriter struct {
	path    string
	file    *os.File
	out     *bufio.Writer
	at      int64
	scratch []byte
}

func newPack(path string) (*packWriter, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.tmp")
	if err != nil {
		return nil, err
	}
	p := &packWriter{path: path, file: file, out: bufio.NewWriterSize(file, 64<<10)}
	_, _ = p.Write([]byte(packHeader))
	return p, nil
}

func (p *packWriter) Write(data []byte) (int, error) {
	_, _ = p.out.Write(data)
	p.at += int64(len(data))
	return len(data), nil
}

// add hashes r and, if keep, stores it.
func (p *packWriter) add(ctx context.Context, mode Mode, r io.Reader, keep bool) (Version, error) {
	v, hash := Version{Mode: mode}, sha256.New()
	if keep = keep && p.file != nil; keep {
		v.At, v.pack = p.at, p.path
	}
	if p.scratch == nil {
		p.scratch = make([]byte, 64<<10)
	}
	for ctx.Err() == nil {
		n, err := r.Read(p.scratch)
		hash.Write(p.scratch[:n])
		if v.Size += int64(n); keep {
			_, _ = p.Write(p.scratch[:n])
		}
		if err == io.EOF {
			v.Sum = hex.EncodeToString(hash.Sum(nil))
			return v, nil
		} else if err != nil {
			return Version{Mode: mode}, err
		}
	}
	return Version{Mode: mode}, ctx.Err()
}

// adopt copies content that is kept elsewhere into this pack.
func (p *packWriter) adopt(v Version) (Version, error) {
	if p.file == nil || !v.Exists() {
		return v, nil
	}
	at := p.at
	err := v.Copy(p)
	return Version{Mode: v.Mode, Size: v.Size, Sum: v.Sum, Perm: v.Perm, At: at, pack: p.path}, err
}

func (p *packWriter) finish(manifest any) error {
	data, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	_, _ = p.Write(fmt.Appendf(data, "\n%016x\n", p.at))
	if err := p.out.Flush(); err != nil {
		return err
	}
	return publish(p.file, p.path)
}

// discard is harmless after finish.
func (p *packWriter) discard() {
	p.file.Close()
	os.Remove(p.file.Name())
}

func publish(f *os.File, path string) error {
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return journal.Sync(filepath.Dir(path))
}

var errDamaged = errors.New("is damaged, or was written by a newer delegate")

func readManifest(path string, manifest any) error {
	f, err := openRegular(path)
	if err != nil {
		return err
	}
	defer f.Close()
	end, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	end -= int64(packTrailer)
	header, trailer := make([]byte, len(packHeader)), make([]byte, packTrailer)
	_, headerErr := f.ReadAt(header, 0)
	_, trailerErr := f.ReadAt(trailer, end)
	at, err := strconv.ParseInt(string(trailer[1:packTrailer-1]), 16, 64)
	if errors.Join(headerErr, trailerErr, err) != nil || string(header) != packHeader || at < 0 || at > end ||
		json.NewDecoder(io.NewSectionReader(f, at, end-at)).Decode(manifest) != nil {
		return fmt.Errorf("%s %w", path, errDamaged)
	}
	return nil
}
