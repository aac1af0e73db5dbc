package local

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/supervisor/proc"
)

// BinVar names the variable that overrides a harness's executable.
func BinVar(h *adapters.Harness) string { return "DELEGATE_BIN_" + strings.ToUpper(h.Name) }

// Executable returns the words that start a harness's CLI.
func Executable(h *adapters.Harness) ([]string, error) {
	override := os.Getenv(BinVar(h))
	if override == "" {
		path, err := lookPath(h.Binary)
		if err != nil {
			return nil, contracts.Refusef("%s is not installed: `%s` was not found on PATH; install it with `%s`, or set %s", h.Label, h.Binary, h.Install, BinVar(h))
		}
		return []string{path}, nil
	}
	script := strings.HasSuffix(override, ".js") || strings.HasSuffix(override, ".mjs")
	path := override
	var err error
	if script {
		_, err = os.Stat(override)
	} else {
		path, err = lookPath(override)
	}
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, contracts.Refusef("%s is %q, which %s; correct it or unset it", BinVar(h), override, whyNotRunnable(err))
	}
	if !script {
		return []string{path}, nil
	}
	node, err := lookPath("node")
	if err != nil {
		return nil, contracts.Refusef("%s names a script, and `node` was not found on PATH; install Node.js", BinVar(h))
	}
	return []string{node, path}, nil
}

// lookPath finds what the user's shell would, also through a relative entry of
// PATH such as node_modules/.bin.
func lookPath(name string) (string, error) {
	path, err := exec.LookPath(name)
	if errors.Is(err, exec.ErrDot) {
		return filepath.Abs(path)
	}
	return path, err
}

func whyNotRunnable(err error) string {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
		return "was not found"
	}
	return "is not an executable file"
}

// commandPath finds the program of an exec run. A relative path is relative to
// the run's directory; a space has none yet, so there it is taken on trust.
func commandPath(name string, m *contracts.Meta) (string, error) {
	lookup := name
	relative := strings.Contains(name, "/") && !filepath.IsAbs(name)
	if relative && m.Space != nil {
		return name, nil
	} else if relative {
		lookup = filepath.Join(m.Cwd, name)
	}
	path, err := lookPath(lookup)
	if err != nil {
		return "", contracts.Refusef("the command %q %s; exec uses no shell, so give the program and each argument as separate words", name, whyNotRunnable(err))
	}
	return path, nil
}

// probeBound is how long a CLI may take to answer a question about itself.
const probeBound = 10 * time.Second

// askVersion runs `--version`.
func askVersion(ctx context.Context, executable, env []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, probeBound)
	defer cancel()
	code, stdout, stderr, err := proc.Probe(ctx, append(executable[:len(executable):len(executable)], "--version"), env)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "", fmt.Errorf("--version gave no answer in %v", probeBound)
	case err != nil:
		return "", err
	case code != 0:
		return "", fmt.Errorf("--version exited %d: %s", code, plaintext.OneLine(stderr+" "+stdout, 200))
	}
	// A banner may come first, and some CLIs answer on stderr.
	for line := range strings.Lines(stdout + "\n" + stderr) {
		if line = plaintext.OneLine(line, 120); strings.ContainsAny(line, "0123456789") {
			return line, nil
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

// cachedVersion returns a remembered answer, which is empty if there was none.
func cachedVersion(cache string) (version string, ok bool) {
	info, err := os.Stat(cache)
	if err != nil {
		return "", false
	}
	// A version manager's shim stays the same when the CLI behind it changes.
	fresh := 24 * time.Hour
	if info.Size() == 0 {
		fresh = 10 * time.Minute
	}
	text, err := os.ReadFile(cache)
	if err != nil || time.Since(info.ModTime()) > fresh {
		return "", false
	}
	return string(text), true
}

func rememberVersion(cache, version string) {
	if os.MkdirAll(filepath.Dir(cache), journal.DirMode) == nil {
		_ = journal.WriteDurably(cache, []byte(version)) // It can be asked for again.
	}
}
