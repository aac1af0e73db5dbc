package planfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options/document"
)

// saving keeps two tabs from both finding a file unchanged.
var saving sync.Mutex

// Save replaces the file that has that version, or with none makes a new one. It is Rejected if it would overwrite anything else.
func (r Repo) Save(file File) (File, error) {
	target, err := r.resolve(file.Path)
	if err != nil {
		return File{}, err
	}
	if file.Text, err = plaintext.ReadText(strings.NewReader(file.Text), document.MaxBytes, "the plan"); err != nil {
		return File{}, err
	}
	root, err := os.OpenRoot(string(r))
	if err != nil {
		return File{}, err
	}
	defer root.Close()
	saving.Lock()
	defer saving.Unlock()
	write := replace
	if file.Version == "" {
		write = create
	}
	raw, err := write(root, target, file)
	if err == nil {
		err = journal.Sync(filepath.Join(string(r), filepath.Dir(target)))
	}
	if contracts.ExitCode(err) == contracts.ExitIO {
		err = fmt.Errorf("%q cannot be written: %w; mend that, or save under another name", file.Path, cause(err))
	}
	return File{Path: slashed(file.Path), Text: file.Text, Version: git.Sum(raw)}, err
}

func create(root *os.Root, target string, file File) ([]byte, error) {
	if err := root.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return nil, err
	}
	raw := []byte(file.Text)
	err := stage(root, target, raw, 0o666, func(staged string) error {
		// The name is claimed first, so that the rename replaces nobody's file. Not every file system has hard links.
		claim, err := root.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_ = claim.Close() // Nothing was written to it.
		if err = root.Rename(staged, target); err != nil {
			_ = root.Remove(target)
		}
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		err = contracts.Errorf[contracts.Rejected]("%q exists, and was left as it is; choose another name, or open that file", file.Path)
	}
	return raw, err
}

func replace(root *os.Root, target string, file File) ([]byte, error) {
	old, mode, err := loadUnchanged(root, target, file)
	if err != nil {
		return nil, err
	} else if mode&0o200 == 0 {
		return nil, contracts.Refusef("%q is read-only; make it writable, or save under another name", file.Path)
	}
	raw, err := inFormOf(old, file.Text)
	if err != nil || bytes.Equal(raw, old) {
		return raw, err
	} else if len(raw) > document.MaxBytes {
		return nil, contracts.Refusef("in the encoding of %q the plan is over 1 MiB; shorten it, or save under another name", file.Path)
	}
	return raw, stage(root, target, raw, mode, func(staged string) error {
		// The umask has cut the mode.
		if err := root.Chmod(staged, mode); err != nil {
			return err
		}
		// Writing to the disk took time, in which another program may have saved.
		if _, _, err := loadUnchanged(root, target, file); err != nil {
			return err
		}
		return root.Rename(staged, target)
	})
}

func loadUnchanged(root *os.Root, target string, file File) ([]byte, fs.FileMode, error) {
	raw, mode, err := load(root, target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = contracts.Errorf[contracts.Rejected]("%q was moved or removed since you opened it; use Save as to write it again", file.Path)
	case err == nil && git.Sum(raw) != file.Version:
		err = contracts.Errorf[contracts.Rejected]("%q was changed outside since you opened it, so nothing was saved; "+
			"save yours under another name, or load the file", file.Path)
	}
	return raw, mode, err
}

// stage puts raw on disk beside the target, for as long as place needs it.
func stage(root *os.Root, target string, raw []byte, mode fs.FileMode, place func(staged string) error) error {
	staged := filepath.Join(filepath.Dir(target), ".plan-"+journal.RandomHex(8)+".tmp")
	f, err := root.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(staged) }() // A rename has left none.
	_, err = f.Write(raw)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return place(staged)
}
