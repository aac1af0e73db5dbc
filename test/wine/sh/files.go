//go:build windows

package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// eachPath gives a tool its options and each of its files in turn.
func (c call) eachPath(known string, do func(path string, set map[rune]string) error) error {
	set, err := c.flags(known)
	if err != nil {
		return err
	}
	return each(c.args, func(name string) error { return do(c.path(name), set) })
}

func touch(c call) error {
	return c.eachPath("", func(path string, _ map[rune]string) error {
		if os.Chtimes(path, time.Now(), time.Now()) == nil {
			return nil
		}
		return os.WriteFile(path, nil, 0o644)
	})
}

func mkdir(c call) error {
	return c.eachPath("p", func(path string, set map[rune]string) error {
		if set['p'] != "" {
			return os.MkdirAll(path, 0o755)
		}
		return os.Mkdir(path, 0o755)
	})
}

func rmdir(c call) error {
	return c.eachPath("", func(path string, _ map[rune]string) error { return os.Remove(path) })
}

func rm(c call) error {
	return c.eachPath("rf", func(path string, set map[rune]string) error {
		info, err := os.Lstat(path)
		switch {
		case err != nil && set['f'] != "":
			return nil
		case err != nil:
			return err
		case info.IsDir() && set['r'] == "":
			return errors.New(path + " is a directory")
		}
		return os.RemoveAll(path)
	})
}

// transfer gives mv or cp each source with its destination.
func (c call) transfer(known string, do func(from, to string) error) error {
	last := len(c.args) - 1
	to := c.path(c.args[last])
	c.args = c.args[:last]
	return c.eachPath(known, func(from string, _ map[rune]string) error {
		if info, err := os.Stat(to); err == nil && info.IsDir() {
			return do(from, filepath.Join(to, filepath.Base(from)))
		}
		return do(from, to)
	})
}

func mv(c call) error { return c.transfer("f", os.Rename) }

func cp(c call) error {
	return c.transfer("aRr", func(from, to string) error {
		if info, err := os.Stat(from); err == nil && info.IsDir() {
			return os.CopyFS(to, os.DirFS(from))
		}
		data, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return os.WriteFile(to, data, 0o644)
	})
}

func ls(c call) error {
	set, err := c.flags("A")
	if err != nil {
		return err
	}
	if len(c.args) == 0 {
		c.args = []string{"."}
	}
	return each(c.args, func(name string) error {
		if info, err := os.Stat(c.path(name)); err == nil && !info.IsDir() {
			return c.print([]string{name})
		}
		entries, err := os.ReadDir(c.path(name))
		var names []string
		for _, entry := range entries {
			if set['A'] != "" || !strings.HasPrefix(entry.Name(), ".") {
				names = append(names, entry.Name())
			}
		}
		return errors.Join(err, c.print(names))
	})
}

// chmod changes nothing, as +x changes nothing in Git for Windows.
func chmod(c call) error {
	if c.args[0] != "+x" && c.args[0] != "755" {
		return errors.New("there is no mode " + c.args[0] + " on Windows")
	}
	return each(c.args[1:], func(name string) error {
		_, err := os.Stat(c.path(name))
		return err
	})
}

// filesBelow lists the files in a folder and its subfolders, or the file itself.
func (c call) filesBelow(name string) (files []string, _ error) {
	root := filepath.Clean(c.path(name))
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name+filepath.ToSlash(strings.TrimPrefix(path, root)))
		}
		return err
	})
	return files, err
}
