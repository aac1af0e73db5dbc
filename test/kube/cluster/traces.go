//go:build kube && linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// facts are what a cluster could change on the machine, each as a line.
type facts map[string]bool

// restless are the settings that change by themselves, or by being read.
var restless = []string{"ns_last_pid", "perf_event_max_sample_rate", "stat_refresh"}

func survey() facts {
	found := facts{}
	for _, top := range []string{"fs", "kernel", "vm", "net/core", "net/ipv4/ip_forward"} {
		_ = filepath.WalkDir("/proc/sys/"+top, func(path string, entry fs.DirEntry, err error) error { // What cannot be read is no fact.
			if err != nil || entry.IsDir() || slices.Contains(restless, entry.Name()) {
				return nil
			}
			if info, err := entry.Info(); err == nil && info.Mode()&0o200 != 0 {
				value, _ := os.ReadFile(path)
				found[fmt.Sprintf("the setting %s = %q", path, value)] = true
			}
			return nil
		})
	}
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(mounts)) {
		found["the mount "+strings.TrimSpace(line)] = true
	}
	interfaces, _ := net.Interfaces()
	for _, i := range interfaces {
		addresses, _ := i.Addrs()
		found[fmt.Sprint("the interface ", i.Name, addresses)] = true
	}
	n := nodeOf(os.Getpid())
	paths := []string{string(n), "/etc/cni", "/etc/kubernetes", "/opt/cni", "/opt/containerd", "/run/containerd", "/run/netns",
		"/usr/libexec/kubernetes", "/var/lib/cni", "/var/lib/containerd", "/var/lib/kubelet", "/var/log/pods"}
	for _, h := range hierarchies() {
		paths = append(paths, h.below(n.name()), h.below("kubepods"), filepath.Join(h.mountPoint(), "kubepods"))
	}
	for _, path := range paths {
		if exists(path) {
			found["the folder "+path] = true
		}
	}
	return found
}

func (before facts) compare(after facts) error {
	changes := append(before.without(after, "gone: "), after.without(before, "new: ")...)
	if changes != nil {
		return errors.New("the machine is not as it was:\n  " + strings.Join(changes, "\n  "))
	}
	fmt.Fprintf(os.Stderr, "cluster: removed; the machine's %d settings, mounts, interfaces and folders are as they were\n", len(after))
	return nil
}

func (f facts) without(others facts, label string) (lines []string) {
	for _, fact := range slices.Sorted(maps.Keys(f)) {
		if !others[fact] {
			lines = append(lines, label+fact)
		}
	}
	return lines
}
