package change

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"delegate/status/gitstate/git"
)

// Mode is a git file mode. Zero is a path with nothing at it.
type Mode uint32

// The modes of a change set.
const (
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	Gitlink    Mode = 0o160000
)

// IsFile reports whether m is a regular file, executable or not.
func (m Mode) IsFile() bool { return m == Regular || m == Executable }

// Version is what a path held at one moment. The zero value is "nothing there".
type Version struct {
	Mode Mode  `json:"mode,omitempty"`
	Size int64 `json:"size,omitempty"`
	// Sum is the content's SHA-256, and empty when it could not be read.
	Sum string `json:"sum,omitempty"`
	// CRLF is true if a line near the start ends so.
	CRLF bool `json:"crlf,omitempty"`
	// At is the content's offset in its pack, and 0 when it was not kept.
	At int64 `json:"at,omitempty"`
	// From is the file that held content that was not kept.
	From git.Name `json:"from,omitempty"`
	// Perm is the file's exact permissions. Only Tree.Read sets it.
	Perm fs.FileMode `json:"perm,omitempty"`

	pack string
	temp *os.File // in place of pack, one that has no name
	data []byte   // content that is in no pack
}

// Content makes a Version that holds data.
func Content(mode Mode, data []byte) Version {
	return Version{Mode: mode, Size: int64(len(data)), Sum: git.Sum(data), data: append([]byte{}, data...)}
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
	f := v.temp
	if f == nil {
		var err error
		if f, err = git.OpenRegular(path); err != nil {
			return fmt.Errorf("%w: %w", ErrContentGone, err)
		}
		defer f.Close()
	}
	hash := sha256.New()
	buf := make([]byte, min(v.Size+1, 256<<10))
	if _, err := io.CopyBuffer(io.MultiWriter(w, hash), io.NewSectionReader(f, v.At, v.Size), buf); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != v.Sum {
		return fmt.Errorf("%w: %s has changed", ErrContentGone, git.Printable(path))
	}
	return nil
}

// Bytes returns the whole content.
func (v Version) Bytes() ([]byte, error) {
	buf := bytes.NewBuffer(make([]byte, 0, max(0, min(v.Size, MaxPatched))))
	err := v.Copy(buf)
	return buf.Bytes(), err
}

// InPack returns v as it was read from the manifest of the pack at path.
func (v Version) InPack(path string) Version {
	v.pack = path
	return v
}

// Data returns the content of a Version that Content made, and otherwise nil.
func (v Version) Data() []byte { return v.data }
