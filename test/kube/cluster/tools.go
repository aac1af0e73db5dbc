//go:build kube && linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// The kubelet of a later Kubernetes may refuse cgroup v1. Debian drops a package's old revisions, so those are left open.
const kubernetesVersion = "1.34.3"

var (
	condaPackages  = []string{"kubernetes-server=" + kubernetesVersion, "kubernetes-client=" + kubernetesVersion, "etcd=3.4.16"}
	debianPackages = []string{"containerd=1.6.20*", "runc=1.1.5*", "busybox-static=1:1.35.0*"}
)

// cache is a path in the folder that has the programs, and the clusters that are running.
func cache(parts ...string) string {
	root, _ := os.UserCacheDir() // checkMachine has asked.
	return filepath.Join(root, "delegate", "kubernetes-"+kubernetesVersion, filepath.Join(parts...))
}

// checkMachine names all that is lacking at once.
func checkMachine() error {
	var lacks []string
	if os.Geteuid() != 0 {
		lacks = append(lacks, "root, to make namespaces and cgroups")
	}
	if !slices.ContainsFunc(hierarchies(), func(h hierarchy) bool { return h.controllers == "memory" }) {
		lacks = append(lacks, "cgroup v1: use a virtual machine that boots with systemd.unified_cgroup_hierarchy=0")
	}
	if known, _ := os.ReadFile("/proc/filesystems"); !strings.Contains(string(known), "\toverlay\n") {
		lacks = append(lacks, "overlayfs: modprobe overlay")
	}
	if _, err := os.UserCacheDir(); err != nil {
		lacks = append(lacks, "a cache folder: "+err.Error())
	}
	programs := []string{"git", "git-lfs", "ldd", "mount"}
	if !exists(cache("conda.done")) {
		programs = append(programs, "micromamba")
	}
	if !exists(cache("debian.done")) {
		programs = append(programs, "apt-get", "dpkg-deb")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			lacks = append(lacks, program+" on PATH")
		}
	}
	if lacks != nil {
		return errors.New("a real cluster needs:\n  " + strings.Join(lacks, "\n  "))
	}
	return nil
}

// install fills the cache. Debian's packages are only unpacked, so the machine gets no service.
func install() error {
	if err := os.MkdirAll(cache(), 0o755); err != nil {
		return err
	}
	lock := flock.New(cache("lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return errors.Join(once("conda", installConda), once("debian", unpackDebian))
}

// once fills a folder of the cache, from the start again if that was broken off.
func once(name string, fill func(folder string) error) error {
	if exists(cache(name + ".done")) {
		return nil
	}
	fmt.Fprintln(os.Stderr, "cluster: installing into", cache(name))
	if err := os.RemoveAll(cache(name)); err != nil {
		return err
	}
	if err := fill(cache(name)); err != nil {
		return err
	}
	return os.WriteFile(cache(name+".done"), nil, 0o644)
}

func installConda(folder string) error {
	_, err := output("", "micromamba", append([]string{"create", "-qy", "-p", folder, "-c", "conda-forge"}, condaPackages...)...)
	return err
}

func unpackDebian(folder string) error {
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	if _, err := output(folder, "apt-get", append([]string{"download"}, debianPackages...)...); err != nil {
		return fmt.Errorf("%w\nThese are the versions of Debian 12, where `apt-get update` should find them", err)
	}
	archives, _ := filepath.Glob(filepath.Join(folder, "*.deb"))
	for _, archive := range archives {
		if _, err := output(folder, "dpkg-deb", "--extract", archive, "."); err != nil {
			return err
		}
		os.Remove(archive)
	}
	return nil
}

func output(dir, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out), nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
