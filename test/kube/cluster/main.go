//go:build kube && linux

// Command cluster runs a command beside a real Kubernetes of one node, which lasts only as long.
//
//	cluster [-logs FOLDER] COMMAND [ARG...]
//
// Its image takes the static delegate and fakecli that are beside this program.
// The cluster has its own network (loopback only), mounts, pids and cgroups. The command runs among them, with kubectl
// on PATH, an administrator's KUBECONFIG, the only image in KUBE_TEST_IMAGE, and a folder for volumes in
// KUBE_TEST_VOLUMES. The exit code is the command's, or 125 if the cluster failed or left a trace on the machine.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
)

const exitBroken = 125

// stateVar names the cluster's folder to the copy of this program that is its pid 1.
const stateVar = "KUBE_TEST_STATE"

var keepLogs = flag.String("logs", "", "a `folder` that gets the daemons' logs")

// A namespace that is entered later belongs to one thread, and so does the signal at a parent's death.
func init() { runtime.LockOSThread() }

func main() {
	flag.Parse()
	role := host
	switch {
	case filepath.Base(os.Args[0]) == pluginName:
		role = plugin
	case os.Getpid() == 1 && os.Getenv(stateVar) != "":
		role = node(os.Getenv(stateVar)).run
	}
	code, err := role()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cluster:", err)
		code = exitBroken
	}
	os.Exit(code)
}

// host is the part that stays on the machine, so that it can clear up however the cluster ends.
func host() (code int, err error) {
	if flag.NArg() == 0 {
		return 0, errors.New("usage: cluster [-logs FOLDER] COMMAND [ARG...]")
	}
	if err := checkMachine(); err != nil {
		return 0, err
	}
	if err := install(); err != nil {
		return 0, err
	}
	if err := removeAbandoned(); err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	before := survey()
	n := nodeOf(os.Getpid())
	defer func() { err = errors.Join(err, n.saveLogs(), n.remove(), before.compare(survey())) }()
	if err := os.Mkdir(string(n), 0o700); err != nil {
		return 0, err
	}

	first := exec.Command("/proc/self/exe", os.Args[1:]...)
	first.Env = append(os.Environ(), stateVar+"="+string(n))
	first.Stdin, first.Stdout, first.Stderr = os.Stdin, os.Stdout, os.Stderr
	first.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		Pdeathsig:  syscall.SIGKILL,
	}
	if err := first.Start(); err != nil {
		return 0, fmt.Errorf("cannot make namespaces, which in a container takes CAP_SYS_ADMIN: %w", err)
	}
	go func() {
		<-signals
		_ = first.Process.Kill() // The kernel ends all that is in its namespaces.
	}()
	_ = first.Wait() // The state says how it ended.
	if !first.ProcessState.Exited() {
		return 0, errors.New("stopped by a signal")
	}
	return first.ProcessState.ExitCode(), nil
}
