package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"delegate/contracts"
)

// scratch is an empty bare repository in which none of the user's settings apply.
type scratch string

func NewScratch(sha256 bool) (scratch, error) {
	_ = os.MkdirAll(os.TempDir(), 0o700) // A finished run's TMPDIR is gone.
	dir, err := os.MkdirTemp("", "delegate-git-")
	if err != nil {
		return "", fmt.Errorf("%w; set TMPDIR to a folder that can be written", err)
	}
	config := "[core]\nbare = true\ncompression = 1\nfsync = none\nquotePath = false\nattributesFile = " + os.DevNull + "\n[fastimport]\nunpackLimit = 0\n"
	if sha256 {
		config += "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
	}
	err = errors.Join(
		os.Mkdir(filepath.Join(dir, "objects"), 0o700),
		os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600))
	if err != nil {
		os.RemoveAll(dir)
	}
	return scratch(dir), err
}

func (s scratch) Remove() { os.RemoveAll(string(s)) }

func (s scratch) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := command(ctx, string(s), args...)
	cmd.Env = append(slices.DeleteFunc(cmd.Env, func(v string) bool { return strings.HasPrefix(v, "GIT_CONFIG_") }),
		"GIT_DIR="+string(s), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_ATTR_NOSYSTEM=1",
		"HOME="+string(s), "XDG_CONFIG_HOME="+string(s)) // A git before 2.32 has no GIT_CONFIG_GLOBAL.
	return cmd
}

func NeedsGit(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return contracts.Refusef("patches and spaces need git, which is not on PATH; install it")
	}
	return err
}
