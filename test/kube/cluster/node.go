//go:build kube && linux

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	nodeName     = "node"
	folderPrefix = "delegate-kube-"
)

// node is the folder of a cluster. It and the cluster's cgroups are named after the pid that made them.
type node string

func nodeOf(pid int) node { return node(cache(folderPrefix + strconv.Itoa(pid))) }

func (n node) name() string { return filepath.Base(string(n)) }

func (n node) path(parts ...string) string { return filepath.Join(string(n), filepath.Join(parts...)) }

func (n node) write(name string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(n.path(name)), 0o755), os.WriteFile(n.path(name), data, 0o600))
}

// run is pid 1 of the cluster.
func (n node) run() (int, error) {
	began := time.Now()
	daemons := &daemons{node: n, names: map[int]string{}}
	if err := inOrder(n.isolate, n.setEnvironment, n.writeKeys, n.writeConfig, daemons.startAll); err != nil {
		return 0, err
	}
	fmt.Fprintf(os.Stderr, "cluster: Kubernetes %s is up after %.0f s\n", kubernetesVersion, time.Since(began).Seconds())
	command := exec.Command(flag.Arg(0), flag.Args()[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return 0, err
	}
	// Every orphan of the namespace comes here.
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, err
		case pid == command.Process.Pid && status.Signaled():
			return 128 + int(status.Signal()), nil
		case pid == command.Process.Pid:
			return status.ExitStatus(), nil
		case daemons.names[pid] != "":
			return 0, daemons.ended(pid)
		}
	}
}

func (n node) setEnvironment() error {
	folders := []string{cache("conda/bin"), cache("debian/usr/bin"), cache("debian/usr/sbin"), os.Getenv("PATH")}
	return errors.Join(
		os.Setenv("PATH", strings.Join(folders, ":")), os.Setenv("NO_PROXY", "*"), os.Setenv("no_proxy", "*"),
		os.Setenv("KUBECONFIG", n.path("config/admin.yaml")), os.Setenv("KUBECACHEDIR", n.path("kubectl")),
		os.Setenv("KUBE_TEST_IMAGE", agentImage), os.Setenv("KUBE_TEST_VOLUMES", n.path("volumes")), os.Mkdir(n.path("volumes"), 0o755),
	)
}

func (n node) saveLogs() error {
	if *keepLogs == "" || !exists(n.path("logs")) {
		return nil
	}
	return os.CopyFS(filepath.Join(*keepLogs, n.name()), os.DirFS(n.path("logs")))
}

// remove is for a cluster that has ended. Its mounts went with its namespace.
func (n node) remove() error {
	var errs []error
	for _, h := range hierarchies() {
		errs = append(errs, removeCgroup(h.below(n.name())))
	}
	return errors.Join(append(errs, os.RemoveAll(string(n)))...)
}

// removeAbandoned clears up after a SIGKILL, which ends a cluster but leaves its folder and its empty cgroups.
func removeAbandoned() error {
	var errs []error
	folders, _ := filepath.Glob(cache(folderPrefix + "*"))
	for _, folder := range folders {
		pid, err := strconv.Atoi(strings.TrimPrefix(filepath.Base(folder), folderPrefix))
		if err == nil && (pid == os.Getpid() || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)) {
			errs = append(errs, nodeOf(pid).remove())
		}
	}
	return errors.Join(errs...)
}
