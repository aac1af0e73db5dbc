package mirror

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"delegate/journal/disk"
	"delegate/status/gitstate/git"
	"delegate/supervisor/space/include"
)

// unpack writes the archive of a start's workspace files and ignored files into dir. It replaces nothing, and cannot leave dir.
func unpack(archive, dir string, roots include.Roots) error {
	in, err := disk.Open(archive)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer in.Close()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for entries := tar.NewReader(bufio.NewReaderSize(in, 64<<10)); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = root.MkdirAll(filepath.Dir(header.Name), 0o777)
		}
		if err == nil {
			err = unpackEntry(root, header, entries, roots)
		}
		if err != nil {
			return err
		}
	}
}

func unpackEntry(root *os.Root, header *tar.Header, content io.Reader, roots include.Roots) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(header.Name, 0o777)
	case tar.TypeSymlink:
		if err := root.Symlink(roots.Unmark(header.Linkname), header.Name); err != nil {
			return fmt.Errorf("%w; allow symbolic links on the host (on Windows, by Developer Mode), or make this one with --setup", err)
		}
		return nil
	}
	out, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm())
	if err != nil {
		return err
	}
	if include.HoldsPaths(git.Name(header.Name), header.Size) {
		var data []byte
		if data, err = io.ReadAll(content); err == nil {
			_, err = out.WriteString(roots.Unmark(string(data)))
		}
	} else {
		_, err = io.Copy(out, content)
	}
	// Build tools compare the times of what they cached.
	return errors.Join(err, out.Close(), root.Chtimes(header.Name, header.ModTime, header.ModTime))
}
