package change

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
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate/git"
)

// A pack is one file: a header, contents end to end, a JSON manifest, and the
// manifest's offset. One file costs one sync and appears all at once.
const (
	packHeader  = "delegate-git-pack 1\n"
	packTrailer = len("\n") + 16 + len("\n")
)

// Pack builds a pack beside its final name. A failed write is remembered
// and reported by Finish, so callers see only the errors of what they read.
// One with no file only hashes. Only Add may be called side by side.
type Pack struct {
	path   string
	file   *os.File
	temp   *os.File // file again, if NewTempPack made it
	out    *bufio.Writer
	at     int64
	sent   int64 // how much is on its way to the disk
	adding sync.Mutex
}

// NewPack begins the pack that Finish puts at path.
func NewPack(path string) (*Pack, error) {
	if err := disk.MakePrivate(filepath.Dir(path)); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.tmp")
	if err != nil {
		return nil, err
	}
	return begin(path, file), nil
}

func begin(path string, file *os.File) *Pack {
	p := &Pack{path: path, file: file, out: bufio.NewWriterSize(file, 64<<10)}
	_, _ = p.Write([]byte(packHeader))
	return p
}

const writeBackEvery = 512 << 10

func (p *Pack) Write(data []byte) (int, error) {
	_, _ = p.out.Write(data)
	p.at += int64(len(data))
	// Finish would else wait for all of it.
	if unsent := p.at - int64(p.out.Buffered()) - p.sent; unsent >= writeBackEvery && p.temp == nil {
		disk.WriteBack(p.file, p.sent, unsent)
		p.sent += unsent
	}
	return len(data), nil
}

type chunk [64 << 10]byte

var chunks sync.Pool

// Add hashes r and, if keep, stores it. The pack is busy only from the end of the first read, which for most files is the only one.
func (p *Pack) Add(ctx context.Context, mode Mode, r io.Reader, keep bool) (Version, error) {
	v, hash := Version{Mode: mode}, sha256.New()
	keep = keep && p.file != nil
	scratch, reused := chunks.Get().(*chunk)
	if !reused {
		scratch = new(chunk)
	}
	defer chunks.Put(scratch)
	for ctx.Err() == nil {
		n, err := r.Read(scratch[:])
		hash.Write(scratch[:n])
		v.CRLF = v.CRLF || v.Size == 0 && bytes.Contains(scratch[:n], []byte("\r\n"))
		v.Size += int64(n)
		if keep && v.At == 0 {
			p.adding.Lock()
			defer p.adding.Unlock()
			v.At, v.pack, v.temp = p.at, p.path, p.temp
		}
		if keep {
			_, _ = p.Write(scratch[:n])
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

// Adopt copies content that is kept elsewhere into this pack.
func (p *Pack) Adopt(v Version) (Version, error) {
	if p.file == nil || !v.Exists() {
		return v, nil
	}
	at := p.at
	err := v.Copy(p)
	return Version{Mode: v.Mode, Size: v.Size, Sum: v.Sum, CRLF: v.CRLF, Perm: v.Perm, At: at, pack: p.path}, err
}

// Finish adds the manifest and puts the pack in place, durably.
func (p *Pack) Finish(manifest any) error {
	data, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	_, _ = p.Write(fmt.Appendf(data, "\n%016x\n", p.at))
	if err := p.out.Flush(); err != nil {
		return err
	}
	if err := errors.Join(p.file.Sync(), p.file.Close()); err != nil {
		return err
	}
	if err := disk.Rename(p.file.Name(), p.path); err != nil {
		return err
	}
	return journal.Sync(filepath.Dir(p.path))
}

// Discard is harmless after Finish.
func (p *Pack) Discard() {
	p.file.Close()
	os.Remove(p.file.Name())
}

// ErrDamaged follows the name of a file that cannot be decoded.
var ErrDamaged = errors.New("is damaged, or was written by a newer delegate")

// ReadManifest decodes the manifest of the pack at path.
func ReadManifest[T any](path string, manifest *T) error {
	data, err := ManifestText(path)
	if err == nil && json.Unmarshal(data, manifest) != nil {
		return fmt.Errorf("%s %w", path, ErrDamaged)
	}
	return err
}

// ManifestText is that manifest's JSON.
func ManifestText(path string) ([]byte, error) {
	f, err := git.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	end, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	end -= int64(packTrailer)
	header, trailer := make([]byte, len(packHeader)), make([]byte, packTrailer)
	_, headerErr := f.ReadAt(header, 0)
	_, trailerErr := f.ReadAt(trailer, end)
	at, err := strconv.ParseInt(string(trailer[1:packTrailer-1]), 16, 64)
	if errors.Join(headerErr, trailerErr, err) == nil && string(header) == packHeader && 0 <= at && at <= end && end-at <= maxManifest {
		data := make([]byte, end-at)
		if _, err := f.ReadAt(data, at); err == nil {
			return data, nil
		}
	}
	return nil, fmt.Errorf("%s %w", path, ErrDamaged)
}

// maxManifest keeps a damaged offset from costing all the memory.
const maxManifest = 1 << 30

// Now returns the time by the file system's clock, which is coarser than that of time.Now.
func (p *Pack) Now() (int64, error) {
	if err := p.out.Flush(); err != nil {
		return 0, err
	}
	info, err := disk.Fstat(p.file)
	if err != nil {
		return 0, err
	}
	return disk.StampOf(info).Changed, nil
}

// NewTempPack returns a pack whose file has no name, and so goes with the last Version that refers to it.
// Those can be read after Flush.
func NewTempPack() (*Pack, error) {
	file, err := git.TempFile()
	if err != nil {
		return nil, err
	}
	p := begin(file.Name(), file)
	p.temp = file
	return p, nil
}

// Flush writes out what has been added.
func (p *Pack) Flush() error { return p.out.Flush() }
