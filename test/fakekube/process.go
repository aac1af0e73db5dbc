//go:build unix

package fakekube

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Spec is what a manifest says of a container.
type Spec struct {
	// Root is the name for a folder of its own.
	Root                string
	Command, Probe, Env []string
	// Mounts has the claim's folder for each path, or nothing for an empty folder.
	Mounts map[string]string
}

// Runtime starts a container. It and a Container's Terminate and Kill are called under the cluster's lock.
type Runtime func(Spec) (Container, error)

// Container is one that has started.
type Container interface {
	// Wait tells what the probe finds until the container has ended, and returns its exit code.
	Wait(ready func(bool)) int
	Exec(command []string, stdin io.Reader, stdout, stderr io.Writer) int
	Terminate(grace time.Duration)
	Kill()
}

// probeEvery is far shorter than a manifest can ask for, since tests wait on it.
const probeEvery = 200 * time.Millisecond

// Processes runs each container as plain processes, which are told apart by their environment and so need /proc.
// The image is the programs in bin, and the variables in env. Those of the manifest that name a mount are pointed at its folder.
func Processes(bin string, env ...string) Runtime {
	return func(spec Spec) (Container, error) {
		p := &processes{Spec: spec, bin: bin}
		if err := p.mount(); err != nil {
			return nil, err
		}
		p.Env = append([]string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + p.Root + "/home", "TMPDIR=" + p.Root + "/tmp"}, env...)
		for _, pair := range spec.Env {
			if name, value, _ := strings.Cut(pair, "="); p.mounted(value) {
				pair = name + "=" + p.Root + value
			}
			p.Env = append(p.Env, pair)
		}
		p.first = p.command(spec.Command)
		return p, p.first.Start()
	}
}

type processes struct {
	Spec
	bin   string
	first *exec.Cmd
	// mu keeps a process from starting while they are all killed.
	mu   sync.Mutex
	dead bool
}

func (p *processes) mount() error {
	errs := []error{os.MkdirAll(p.Root+"/home", 0o755), os.MkdirAll(p.Root+"/tmp", 0o755)}
	for _, path := range slices.Sorted(maps.Keys(p.Mounts)) {
		if source := p.Mounts[path]; source == "" {
			errs = append(errs, os.MkdirAll(p.Root+path, 0o755))
		} else {
			errs = append(errs, os.MkdirAll(source, 0o755), os.MkdirAll(filepath.Dir(p.Root+path), 0o755), os.Symlink(source, p.Root+path))
		}
	}
	return errors.Join(errs...)
}

// mounted reports whether a path is in a mount, or has one in it.
func (p *processes) mounted(path string) bool {
	for mount := range p.Mounts {
		if path != "" && (strings.HasPrefix(path+"/", mount+"/") || strings.HasPrefix(mount, path+"/")) {
			return true
		}
	}
	return false
}

func (p *processes) command(argv []string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, argv[0]), argv[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.Root, p.Env, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (p *processes) Wait(ready func(bool)) int {
	ended := make(chan int)
	go func() {
		code := exitCode(p.first)
		p.Kill()
		ended <- code
	}()
	for {
		select {
		case code := <-ended:
			return code
		case <-time.After(probeEvery):
			ready(len(p.Probe) == 0 || p.Exec(p.Probe, strings.NewReader(""), io.Discard, io.Discard) == 0)
		}
	}
}

func exitCode(cmd *exec.Cmd) int {
	_ = cmd.Wait() // The status says it all.
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}

func (p *processes) Exec(command []string, stdin io.Reader, stdout, stderr io.Writer) int {
	cmd := p.command(command)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	p.mu.Lock()
	var feed io.WriteCloser
	err := errors.New("cannot exec in a stopped container")
	if !p.dead {
		if feed, err = cmd.StdinPipe(); err == nil {
			err = cmd.Start()
		}
	}
	p.mu.Unlock()
	if err != nil {
		fmt.Fprintln(stderr, "error: Internal error occurred: error executing command in container:", err)
		return 1
	}
	// Wait would wait for this copy, and so for input that the process no longer wants.
	go func() {
		_, _ = io.Copy(feed, stdin)
		feed.Close()
	}()
	return exitCode(cmd)
}

func (p *processes) Terminate(grace time.Duration) {
	_ = p.first.Process.Signal(syscall.SIGTERM) // It may have just ended.
	time.AfterFunc(grace, p.Kill)
}

// Kill stops them all before it kills any, so that none sees another die.
func (p *processes) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dead {
		return
	}
	p.dead = true
	for pids := p.list(); len(pids) > 0; pids = p.list() {
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for _, pid := range pids {
				_ = syscall.Kill(pid, signal) // It may have just ended.
			}
		}
	}
	_ = p.first.Process.Kill()
}

// list finds the processes whose environment names a path under the container's root, as TMPDIR does even under --clean-env.
func (p *processes) list() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if env, _ := os.ReadFile("/proc/" + entry.Name() + "/environ"); bytes.Contains(env, []byte("="+p.Root+"/")) {
			pids = append(pids, pid)
		}
	}
	return pids
}
