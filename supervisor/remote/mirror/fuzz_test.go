package mirror

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"delegate/supervisor/space/include"
)

// FuzzUnpack builds the archive itself, since a changed byte would only fail its checksum.
func FuzzUnpack(f *testing.F) {
	f.Add("link", "..", "link/new", byte(tar.TypeReg), uint16(0))
	f.Add("a/b", "../kept", "a/b", byte(tar.TypeReg), uint16(0))
	f.Add("a", "b", "../new", byte(tar.TypeDir), uint16(1100))
	f.Fuzz(func(t *testing.T, link, target, name string, kind byte, cut uint16) {
		outer := t.TempDir()
		// However a name is spelled, it stays in this test's folder even if unpack follows it.
		for _, path := range []string{link, target, name} {
			if filepath.IsAbs(path) || bytes.Count([]byte(path), []byte("..")) > 1 {
				t.Skip("it could reach beyond the test's folder")
			}
		}
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		_ = w.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: link, Linkname: target})
		_ = w.WriteHeader(&tar.Header{Typeflag: kind, Name: name, Linkname: target, Size: 3, Mode: 0o644})
		_, _ = w.Write([]byte("new"))
		dir, path := filepath.Join(outer, "1", "2", "3"), filepath.Join(outer, "tar")
		kept := filepath.Join(dir, "kept")
		err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(kept, []byte("old"), 0o600),
			os.WriteFile(path, archive.Bytes()[:max(0, archive.Len()-int(cut))], 0o600))
		if err != nil {
			t.Fatal(err)
		}
		_ = unpack(path, dir, include.Roots{})
		if text, _ := os.ReadFile(kept); string(text) != "old" {
			t.Errorf("a file was replaced by %q", text)
		}
		for above, want := range map[string]int{"": 2, "1": 1, "1/2": 1} {
			if entries, _ := os.ReadDir(filepath.Join(outer, above)); len(entries) != want {
				t.Errorf("it wrote outside its folder: %v", entries)
			}
		}
	})
}
