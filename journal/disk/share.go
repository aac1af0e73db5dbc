package disk

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"time"

	"delegate/journal/failpoint"
)

// patience is how long a file that is in use is waited for. Virus scanners and indexers look at each new one.
const patience = 2 * time.Second

// Retry calls do, and again for a short while as long as it fails with InUse.
func Retry(do func() error) error { return retry(patience, do) }

func retry(patience time.Duration, do func() error) error {
	var waited time.Duration
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if err := do(); !InUse(err) || waited >= patience {
			return err
		}
		time.Sleep(pause)
		waited += pause
	}
}

// Open is OpenFile for reading.
func Open(path string) (*os.File, error) { return OpenFile(path, os.O_RDONLY, 0) }

// OpenFile is os.OpenFile for a file that may be removed, renamed or replaced while it is open.
// Its folder still cannot be renamed meanwhile on Windows.
func OpenFile(path string, flag int, perm fs.FileMode) (*os.File, error) {
	return openShared(path, flag|failpoint.Shared, perm)
}

// ReadFile is os.ReadFile by way of Open.
func ReadFile(path string) ([]byte, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var text bytes.Buffer
	if info, err := f.Stat(); err == nil {
		text.Grow(int(info.Size()) + bytes.MinRead)
	}
	_, err = text.ReadFrom(f)
	return text.Bytes(), err
}

// Rename is os.Rename with Retry. Nothing beneath a folder may be open, nor be a process's working folder.
func Rename(from, to string) error {
	failpoint.Moving(from, to)
	return explain(Retry(func() error { return rename(from, to) }))
}

// Remove is os.Remove with Retry.
func Remove(path string) error {
	failpoint.Removing(path)
	return explain(Retry(func() error { return os.Remove(path) }))
}

// RemoveAll is os.RemoveAll with Retry.
func RemoveAll(path string) error {
	failpoint.Removing(path)
	return explain(Retry(func() error { return os.RemoveAll(path) }))
}

func explain(err error) error {
	if InUse(err) {
		return fmt.Errorf("%w (a program may have a file there open, or a terminal stand there: close it and try again)", err)
	}
	return err
}
