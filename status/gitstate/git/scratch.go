package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/environ"
)

// TempDir makes a folder, and the caller must call remove. After a kill, journal.TidyTemp does so.
func TempDir() (dir string, remove func(), err error) {
	dir, remove, err = journal.TempFolder()
	return dir, remove, withRemedy(err)
}

// TempFile makes a file that goes when it is closed.
func TempFile() (*os.File, error) {
	_ = os.MkdirAll(os.TempDir(), 0o700)
	f, err := disk.Nameless(journal.TempName())
	return f, withRemedy(err)
}

func withRemedy(err error) error {
	if err != nil {
		return fmt.Errorf("%w; set "+tempVar+" to a folder that can be written", err)
	}
	return nil
}

// Scratch makes dir an empty bare repository, in which none of the user's settings apply. It has no work tree to protect from a name.
func Scratch(dir string, sha256 bool) (Runner, error) {
	config := "[core]\nbare = true\ncompression = 1\nfsync = none\nquotePath = false\nlongPaths = true\nprotectNTFS = false\n" +
		"[fastimport]\nunpackLimit = 0\n"
	if sha256 {
		config += "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
	}
	env := slices.DeleteFunc(environment(), func(v string) bool { return strings.HasPrefix(environ.Name(v), "GIT_CONFIG_") })
	env = append(env, "GIT_DIR="+dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "HOME="+dir, "XDG_CONFIG_HOME="+dir)
	return Runner{dir: dir, env: env}, errors.Join(
		os.Mkdir(filepath.Join(dir, "objects"), 0o700),
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600))
}
