package wire

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
)

// The names of files that travel, beside those of any run.
const (
	PackFile     = "commit.pack"
	FlowMetaFile = "flow.json"
	// ExtrasFile is an archive of the workspace files above the repositories, and of ignored files.
	ExtrasFile = "extras.tar"
	// StartDir holds the uncommitted work that a run starts from.
	StartDir = "start"
	// CumulativeDir holds the patch of the run's whole space, and EarlierFile lists the other runs in that.
	CumulativeDir = "cumulative"
	EarlierFile   = "earlier.json"
	OutboxFile    = journal.OutboxDir + "/mail.jsonl"
	// AppendLock is held, at either end, by whoever adds to the copy of a growing file.
	AppendLock = "tails.lock"
)

// SetDir holds one of the changes that go on top of the starting tree.
func SetDir(i int) string { return "set" + strconv.Itoa(i) }

// LargeFile is where the content of a file that is too large for a patch goes.
func LargeFile(sum string) (name string, ok bool) {
	return "large/" + sum, len(sum) == 64 && git.IsObjectID(sum)
}

// IsRunFile reports whether a finished run's file travels as it is.
func IsRunFile(name string) bool {
	if number, ok := strings.CutPrefix(name, "verify-"); ok {
		number, ok = strings.CutSuffix(number, ".log")
		return ok && len(number) < 8 && strings.Trim(number, "0123456789") == ""
	}
	return slices.Contains([]string{
		journal.ResultFile, journal.PromptFile, journal.JournalFile, journal.StdoutLog, journal.StderrLog,
		journal.AnswerFile, journal.OutputFile, journal.SetupLog, journal.CrashLog, OutboxFile,
	}, name)
}

// IsProofLog reports whether a run's file is the log of a check or a setup in a scratch space.
func IsProofLog(name string) bool {
	return strings.HasPrefix(name, "proof-") && strings.HasSuffix(name, ".log") && len(name) < 64 && plaintext.Alphanumeric(name, "._-")
}

// IsFetched reports whether the reply to a fetch may hold the file.
func IsFetched(name string) bool {
	large, ok := LargeFile(filepath.Base(name))
	return ok && name == large || IsRunFile(name) || IsProofLog(name) ||
		name == EarlierFile || name == StoreName(journal.GitDir) || name == StoreName(CumulativeDir)
}

// StoreName is the name under which a store of changes travels.
func StoreName(store string) string { return filepath.ToSlash(change.StoreFile(store)) }

// File is a named run of bytes. Its sender has them in data, or else at path from offset on.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	data   []byte
	path   string
	offset int64
}

// FileOf offers bytes.
func FileOf(name string, data []byte) File {
	return File{Name: name, Size: int64(len(data)), data: data}
}

// FileAt offers a file from an offset on, under a name that travels with slashes. What is not a plain file does not exist.
func FileAt(name, path string, offset int64) (f File, ok bool) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() || offset < 0 || offset > info.Size() {
		return f, false
	}
	return File{Name: filepath.ToSlash(name), Size: info.Size() - offset, path: path, offset: offset}, true
}

func (f File) writeTo(w io.Writer) error {
	if f.path == "" {
		_, err := w.Write(f.data)
		return err
	}
	in, err := disk.OpenPlain(f.path)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.CopyN(w, io.NewSectionReader(in, f.offset, f.Size), f.Size)
	return err
}

// Unwanted is the error for a file that the other end had no business sending.
func (f File) Unwanted() error {
	return fmt.Errorf("%w: it offers the file %q", ErrGarbled, plaintext.Cut(f.Name, 80))
}

// CopyFile passes on the bytes of the frame's next file.
func (c *Conn) CopyFile(to io.Writer, f File) error {
	_, err := io.CopyN(to, &c.unread, f.Size)
	return err
}

// SkipFiles drops what is unread of the frame's files.
func (c *Conn) SkipFiles() { _, _ = io.Copy(io.Discard, &c.unread) }

// SaveFiles writes a frame's files into dir. No name is a path until allowed has
// passed it, and nothing is read unless all of it fits on the disk.
func (c *Conn) SaveFiles(dir string, files []File, allowed func(name string) bool) error {
	free, err := disk.FreeSpace(dir)
	if err != nil {
		return err
	}
	for _, f := range files {
		if !allowed(f.Name) {
			return f.Unwanted()
		} else if uint64(f.Size) > free {
			return fmt.Errorf("%s has no room for the %d bytes of %s", dir, f.Size, f.Name)
		}
		free -= uint64(f.Size)
	}
	for _, f := range files {
		path := filepath.Join(dir, f.Name)
		if err := disk.MakePrivate(filepath.Dir(path)); err != nil {
			return err
		}
		out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, journal.FileMode)
		if err != nil {
			return err
		}
		if err := errors.Join(c.CopyFile(out, f), out.Close()); err != nil {
			return err
		}
	}
	return nil
}
