package program

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/supervisor/proc"
)

// ProbeTimeout is how long a CLI may take to answer a question about itself.
const ProbeTimeout = 10 * time.Second

// AskVersion runs `--version`.
func AskVersion(ctx context.Context, executable, env []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	code, stdout, stderr, err := proc.Probe(ctx, append(slices.Clone(executable), "--version"), env)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "", fmt.Errorf("--version gave no answer in %v", ProbeTimeout)
	case err != nil:
		return "", err
	case code != 0:
		return "", fmt.Errorf("--version exited %d: %s", code, plaintext.OneLine(stderr+" "+stdout, 200))
	}
	// A banner may come first, and some CLIs answer on stderr.
	for line := range strings.Lines(stdout + "\n" + stderr) {
		if strings.ContainsAny(plaintext.OneLine(line, 120), "0123456789") {
			return plaintext.OneLine(line, 120), nil
		}
	}
	if line := plaintext.OneLine(stdout, 120); line != "" {
		return line, nil
	}
	return "", errors.New("--version printed nothing")
}

// versionCache is where the version of this very file is remembered.
func versionCache(store journal.Store, executable []string) string {
	path := executable[len(executable)-1]
	key := path
	if info, err := os.Stat(path); err == nil {
		key = fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())
	}
	return store.Work("versions", fmt.Sprintf("%.12x", sha256.Sum256([]byte(key))))
}

// CachedVersion returns a remembered answer, which is empty if the program gave none.
func CachedVersion(store journal.Store, executable []string) (version string, ok bool) {
	cache := versionCache(store, executable)
	info, err := os.Stat(cache)
	if err != nil {
		return "", false
	}
	// A version manager's shim stays the same when the CLI behind it changes.
	fresh := 24 * time.Hour
	if info.Size() == 0 {
		fresh = 10 * time.Minute
	}
	text, err := disk.ReadFile(cache)
	if err != nil || time.Since(info.ModTime()) > fresh {
		return "", false
	}
	return string(text), true
}

// RememberVersion stores an answer for CachedVersion.
func RememberVersion(store journal.Store, executable []string, version string) {
	cache := versionCache(store, executable)
	if disk.MakePrivate(filepath.Dir(cache)) == nil {
		_ = journal.WriteDurably(cache, []byte(version)) // It can be asked for again.
	}
}
