// Package program finds the programs that runs need, and asks them their versions.
package program

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/environ"
)

// BinVar names the variable that overrides a harness's executable.
func BinVar(h *adapters.Harness) string { return "DELEGATE_BIN_" + strings.ToUpper(h.Name) }

// Executable returns the words that start a harness's CLI.
func Executable(h *adapters.Harness) ([]string, error) {
	override := os.Getenv(BinVar(h))
	if override == "" {
		path, err := lookPath(h.Binary)
		if err != nil {
			how := ""
			if h.Install != "" {
				how = " with `" + h.Install + "`"
			}
			return nil, contracts.Refusef("%s is not installed: `%s` was not found on PATH; install it%s, or set %s",
				h.Label, h.Binary, how, BinVar(h))
		}
		return []string{path}, nil
	}
	script := slices.Contains([]string{".js", ".mjs", ".cjs"}, filepath.Ext(override))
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
func lookPath(name string) (string, error) { return environ.Find(os.Environ(), "", name) }

func whyNotRunnable(err error) string {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, exec.ErrNotFound) {
		return "was not found"
	}
	return "is not an executable file"
}

// Command finds the program of an exec run. A relative path is relative to dir.
// A searchPath that is not empty stands in for our PATH.
func Command(name, dir, searchPath string) (string, error) {
	env, from := os.Environ(), ""
	if searchPath != "" {
		env = environ.With(env, "PATH="+searchPath)
	}
	if searchPath != "" || IsRelative(name) {
		from = dir
	}
	path, err := environ.Find(env, from, name)
	if err != nil {
		return "", contracts.Refusef("the command %q %s; exec uses no shell, so give the program and each argument as separate words",
			name, whyNotRunnable(err))
	}
	return path, nil
}

// IsRelative reports whether a program is named by a relative path.
func IsRelative(name string) bool { return environ.IsPath(name) && !filepath.IsAbs(name) }

// Search looks in a PATH other than ours, up to its first relative folder.
func Search(searchPath, name string) string {
	for _, dir := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(dir) {
			break
		}
		if path, err := lookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}
