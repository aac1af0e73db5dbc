//go:build kube && linux

package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const cgroupRoot = "/sys/fs/cgroup"

// hierarchy is one of cgroup v1, and our place in it.
type hierarchy struct{ controllers, place string }

func hierarchies() (all []hierarchy) {
	text, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(text)) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 && fields[1] != "" {
			all = append(all, hierarchy{fields[1], fields[2]})
		}
	}
	return all
}

func (h hierarchy) mountPoint() string {
	return filepath.Join(cgroupRoot, strings.TrimPrefix(h.controllers, "name="))
}

// below is a cgroup under ours, and so within the limits that we have.
func (h hierarchy) below(name string) string { return filepath.Join(h.mountPoint(), h.place, name) }

// join moves this process into a new cgroup.
func (h hierarchy) join(name string) error {
	if err := os.Mkdir(h.below(name), 0o755); err != nil {
		return err
	}
	// A cpuset takes no process until it has cores and memory.
	for _, setting := range []string{"cpuset.cpus", "cpuset.mems"} {
		if value, err := os.ReadFile(h.below(setting)); err == nil {
			if err := os.WriteFile(filepath.Join(h.below(name), setting), value, 0); err != nil {
				return err
			}
		}
	}
	return os.WriteFile(filepath.Join(h.below(name), "cgroup.procs"), []byte("0"), 0)
}

// enterCgroups makes new cgroups the only ones that this thread and its children can see.
func enterCgroups(name string) error {
	all := hierarchies()
	for _, h := range all {
		if err := h.join(name); err != nil {
			return err
		}
	}
	if err := unix.Unshare(unix.CLONE_NEWCGROUP); err != nil {
		return os.NewSyscallError("unshare", err)
	}
	if err := mount("tmpfs", cgroupRoot, "tmpfs", 0, "mode=755"); err != nil {
		return err
	}
	for _, h := range all {
		options := h.controllers
		if strings.HasPrefix(options, "name=") {
			options += ",none"
		}
		if err := errors.Join(os.Mkdir(h.mountPoint(), 0o755), mount("cgroup", h.mountPoint(), "cgroup", 0, options)); err != nil {
			return err
		}
	}
	return nil
}

// removeCgroup removes a tree of cgroups. One stays busy for a moment after its last process.
func removeCgroup(top string) error {
	var groups []string
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error { // There may be none.
		if err == nil && entry.IsDir() {
			groups = append(groups, path)
		}
		return nil
	})
	deadline := time.Now().Add(20 * time.Second)
	for _, group := range slices.Backward(groups) {
		for err := unix.Rmdir(group); err != nil && !errors.Is(err, unix.ENOENT); err = unix.Rmdir(group) {
			if time.Now().After(deadline) {
				return &fs.PathError{Op: "remove the cgroup", Path: group, Err: err}
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	return nil
}
