package disk

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func written(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestOpenFileFollowsItsFlags(t *testing.T) {
	path := written(t, "one")
	for _, step := range []struct {
		flag int
		want string
	}{{os.O_WRONLY | os.O_APPEND, "one+"}, {os.O_RDWR | os.O_CREATE, "+ne+"}, {os.O_WRONLY | os.O_TRUNC, "+"}} {
		f, err := OpenFile(path, step.flag, 0o600)
		must(t, err)
		_, err = f.WriteString("+")
		must(t, errors.Join(err, f.Sync(), f.Close()))
		if got, err := ReadFile(path); string(got) != step.want {
			t.Errorf("flags %#x leave %q (%v), want %q", step.flag, got, err, step.want)
		}
	}
	if _, err := OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating it again gives %v", err)
	}
	if _, err := Open(path + ".missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestAnOpenFileCanBeMovedAndRemoved(t *testing.T) {
	path := written(t, "one")
	f, err := Open(path)
	must(t, err)
	must(t, errors.Join(Rename(path, path+".moved"), Remove(path+".moved"), f.Close()))
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestARenameOutlastsAnotherProgramsReader(t *testing.T) {
	path, next := written(t, "one"), written(t, "two")
	reader, err := os.Open(path)
	must(t, err)
	defer time.AfterFunc(20*time.Millisecond, func() { reader.Close() }).Stop()
	defer reader.Close()
	must(t, Rename(next, path))
	if got, _ := ReadFile(path); string(got) != "two" {
		t.Errorf("it holds %q", got)
	}
	if err := Rename(t.TempDir(), filepath.Dir(path)); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a rename onto a folder gives %v", err)
	}
}

func TestSyncTakesFoldersAndReadOnlyFiles(t *testing.T) {
	path := written(t, "one")
	must(t, errors.Join(os.Chmod(path, 0o400), Sync(path), Sync(filepath.Dir(path))))
	if info, err := os.Stat(path); err != nil || info.Mode()&0o200 != 0 {
		t.Errorf("it is no longer read-only (%v)", err)
	}
	if err := Sync(path + ".missing"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestAStampTellsAFileFromItsTwin(t *testing.T) {
	path, twin := written(t, "one"), written(t, "two")
	stamp := func() FileStamp {
		info, err := Lstat(path)
		must(t, err)
		return StampOf(info)
	}
	long := time.Unix(1e9, 0)
	must(t, errors.Join(os.Chtimes(path, long, long), os.Chtimes(twin, long, long)))
	before := stamp()
	if again := stamp(); again != before {
		t.Errorf("looking changed %+v to %+v", before, again)
	}
	if must(t, Rename(twin, path)); stamp() == before {
		t.Errorf("another file of that size and time has the same stamp, %+v", before)
	}
}

func TestFreeKeepsWhatFollows(t *testing.T) {
	const size = 1 << 18
	path := written(t, string(bytes.Repeat([]byte("x"), size))+"rest")
	f, err := OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	defer f.Close()
	Free(f, size)
	if got, _ := ReadFile(path); len(got) != size+4 || string(got[size:]) != "rest" {
		t.Errorf("%d bytes are left", len(got))
	}
}
