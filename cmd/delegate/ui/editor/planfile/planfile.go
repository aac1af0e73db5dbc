// Package planfile reads and writes the plans of one repository, and no other file.
package planfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"delegate/contracts"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/options/config"
	"delegate/supervisor/options/document"
)

// Repo is the root of a repository. Names start from there.
type Repo string

// File is a plan as the planner reads it. Version differs after any change to its bytes.
type File struct {
	Path    string `json:"path"`
	Text    string `json:"text"`
	Version string `json:"version"`
}

func checkName(name string) error {
	lower := strings.ToLower(filepath.ToSlash(name))
	switch {
	case !filepath.IsLocal(name):
		return errors.New("is outside the repository; give a path from its root")
	case slices.Contains(strings.Split(lower, "/"), ".git"):
		return errors.New("is among git's own files; choose another folder")
	case filepath.Base(lower) == config.FileName:
		return errors.New("is the repository's config, and no plan; choose another name")
	case !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(lower)):
		return errors.New("has the wrong kind of name; end it in .yaml, .yml or .json")
	case !git.Name(slashed(name)).Safe():
		return errors.New("can lead among git's own files, or to a device, on some systems; choose another name")
	}
	return nil
}

// slashed is a name as the page has it.
func slashed(name string) string { return filepath.ToSlash(filepath.Clean(name)) }

// resolve checks a name, and that of the file to which its links lead, which it returns.
func (r Repo) resolve(name string) (string, error) {
	if err := checkName(name); err != nil {
		return "", contracts.Refusef("%q %v", name, err)
	}
	target, _ := filepath.Rel(disk.RealPath(string(r)), disk.RealPath(filepath.Join(string(r), name))) // Both are absolute.
	if err := checkName(target); err != nil {
		return "", contracts.Refusef("%q is reached by a link, and what that leads to %v", name, err)
	}
	// Making the folders that such a link names would go round the checks above.
	for at := target; at != "."; at = filepath.Dir(at) {
		if _, err := os.Readlink(filepath.Join(string(r), at)); err == nil {
			return "", contracts.Refusef("%q is reached by a link that leads nowhere; mend the link, or choose another path", name)
		}
	}
	return target, nil
}

// load reads a plain file, up to one byte more than a plan may have.
func load(root *os.Root, name string) ([]byte, fs.FileMode, error) {
	// Opening a FIFO would wait for its writer.
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, 0, err
	} else if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is no plain file")
	}
	raw, err := io.ReadAll(io.LimitReader(f, document.MaxBytes+1))
	return raw, info.Mode().Perm(), err
}

// cause is an error without the path, which the caller has named.
func cause(err error) error {
	if inner := errors.Unwrap(err); inner != nil {
		return inner
	}
	return err
}

// Read reads a plan.
func (r Repo) Read(name string) (File, error) {
	target, err := r.resolve(name)
	if err != nil {
		return File{}, err
	}
	root, err := os.OpenRoot(string(r))
	if err != nil {
		return File{}, err
	}
	defer root.Close()
	raw, _, err := load(root, target)
	if err != nil {
		return File{}, contracts.Refusef("%q cannot be read: %v; check the path", name, cause(err))
	}
	text, err := plaintext.ReadText(bytes.NewReader(raw), document.MaxBytes, name)
	return File{Path: slashed(name), Text: text, Version: git.Sum(raw)}, err
}

// Beside gives the files that a plan may name, by the same rules. A plan with no name lies at the root.
func (r Repo) Beside(name string) (*contracts.PlanFiles, error) {
	if name != "" {
		if _, err := r.resolve(name); err != nil {
			return nil, err
		}
	}
	read := func(path, what string) (string, error) {
		named, _ := filepath.Rel(string(r), path) // Both are absolute.
		file, err := r.Read(named)
		if err != nil {
			return "", contracts.Refusef("the %s %v, or write it inline", what, err)
		}
		return file.Text, nil
	}
	return &contracts.PlanFiles{Dir: filepath.Join(string(r), filepath.Dir(name)), Read: read}, nil
}
