package environ

import (
	"os"
	"os/exec"
	"path/filepath"
)

// IsPath reports whether a program is named by its path, and so is not looked for on PATH.
func IsPath(name string) bool { return name != "" && filepath.Base(name) != name }

// Find returns the full path of a program. A relative path, and a relative folder of env's PATH such as
// node_modules/.bin, start from dir, or if that is empty from ours.
func Find(env []string, dir, name string) (string, error) {
	from := func(path string) (string, error) {
		if !filepath.IsAbs(path) {
			var err error
			if path, err = filepath.Abs(filepath.Join(dir, path)); err != nil {
				return "", err
			}
		}
		return runnable(env, path)
	}
	if IsPath(name) {
		return from(name)
	}
	for _, folder := range filepath.SplitList(Get(env, "PATH")) {
		if name == "" || !searchesDot && filepath.Clean(folder) == "." {
			continue
		}
		if path, err := from(filepath.Join(folder, name)); err == nil {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

// Installed finds a program that the user has installed: only in the absolute folders of our own PATH, so never among a project's files.
func Installed(name string) (string, error) {
	env := os.Environ()
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(folder) {
			if path, err := runnable(env, filepath.Join(folder, name)); err == nil {
				return path, nil
			}
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}
