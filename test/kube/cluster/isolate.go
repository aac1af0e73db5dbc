//go:build kube && linux

package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// kubeletSysctls are what the kubelet would set for the whole machine. With protectKernelDefaults it only insists on reading them.
var kubeletSysctls = map[string]string{
	"kernel/keys/root_maxbytes": "25000000",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
}

// isolate furnishes the new namespaces, so that whatever the daemons write stays in the node's folder.
func (n node) isolate() error {
	return inOrder(
		// Until this is done, a mount would show on the machine too.
		func() error { return mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") },
		func() error { return mount("proc", "/proc", "proc", 0, "") },
		func() error { return enterCgroups(n.name()) },
		n.coverSystemFolders,
		n.coverSysctls,
		// The kubelet hands volumes to containers by propagation.
		func() error { return mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "") },
		func() error { return unix.Sethostname([]byte(nodeName)) },
		raiseLoopback,
		addNodeAddress,
	)
}

func (n node) coverSystemFolders() error {
	for _, folder := range []string{"/run", "/var/lib", "/var/log"} {
		if err := errors.Join(os.MkdirAll(n.path("cover", folder), 0o755), bind(n.path("cover", folder), folder)); err != nil {
			return err
		}
	}
	return nil
}

func (n node) coverSysctls() error {
	if err := errors.Join(bind("/proc/sys", "/proc/sys"), mount("", "/proc/sys", "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, "")); err != nil {
		return err
	}
	for name, value := range kubeletSysctls {
		cover := filepath.Join("cover", filepath.Base(name))
		if err := errors.Join(n.write(cover, []byte(value+"\n")), bind(n.path(cover), "/proc/sys/"+name)); err != nil {
			return err
		}
	}
	return nil
}

func bind(source, target string) error { return mount(source, target, "", unix.MS_BIND, "") }

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return &fs.PathError{Op: "mount", Path: target, Err: err}
	}
	return nil
}

// inOrder stops at the first step that fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
