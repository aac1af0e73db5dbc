//go:build kube && linux

package main

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"runtime"
	"strings"
)

// There is no registry. A tag other than "latest" keeps the kubelet from asking for one.
const (
	agentImage = "localhost/agents:test"
	pauseImage = "localhost/pause:test"
)

func (n node) importImages() error {
	busybox := cache("debian/bin/busybox")
	pause := newArchive()
	pause.copy("/bin/sleep", busybox)

	agents := newArchive()
	agents.header(&tar.Header{Typeflag: tar.TypeDir, Name: "/tmp", Mode: 0o1777})
	agents.header(&tar.Header{Typeflag: tar.TypeDir, Name: "/usr/share/git-core/templates", Mode: 0o755})
	agents.file("/etc/passwd", []byte("agent:x:1000:1000::/home/agent:/bin/sh\n"))
	agents.copy("/bin/busybox", busybox)
	for _, applet := range strings.Fields(agents.ask(busybox, "--list")) {
		if applet != "busybox" {
			agents.link("/bin/"+applet, "busybox")
		}
	}
	agents.program("git")
	agents.program("git-lfs")
	agents.link("/usr/bin/git-upload-pack", "git")
	agents.link("/usr/bin/git-receive-pack", "git")
	self, err := os.Executable()
	agents.note(err)
	agents.copy("/usr/bin/delegate", path.Join(path.Dir(self), "delegate"))
	agents.copy("/usr/bin/claude", path.Join(path.Dir(self), "fakecli"))
	agents.link("/usr/bin/codex", "claude")
	return errors.Join(importImage(pauseImage, pause, `"/bin/sleep", "100000d"`), importImage(agentImage, agents, `"/bin/sh"`))
}

// importImage gives containerd an image of one layer, in the form of `docker save`.
func importImage(name string, files *archive, command string) error {
	layer, err := files.finish()
	if err != nil {
		return err
	}
	image := newArchive()
	image.file("files.tar", layer)
	image.file("image.json", fmt.Appendf(nil, `{"os": "linux", "architecture": %q, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]},
		"config": {"User": "1000:1000", "Env": ["PATH=/usr/bin:/bin"], "Cmd": [%s]}}`, runtime.GOARCH, sha256.Sum256(layer), command))
	image.file("manifest.json", fmt.Appendf(nil, `[{"RepoTags": [%q], "Config": "image.json", "Layers": ["files.tar"]}]`, name))
	saved, err := image.finish()
	if err != nil {
		return err
	}
	cmd := exec.Command("ctr", "--namespace=k8s.io", "images", "import", "-")
	cmd.Stdin = bytes.NewReader(saved)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("importing %s: %w\n%s", name, err, out)
	}
	return nil
}

// archive is a tar in memory, which keeps its errors until it is finished.
type archive struct {
	data   bytes.Buffer
	writer *tar.Writer
	names  map[string]bool
	err    error
}

func newArchive() *archive {
	a := &archive{names: map[string]bool{".": true, "/": true}}
	a.writer = tar.NewWriter(&a.data)
	return a
}

func (a *archive) note(err error) { a.err = errors.Join(a.err, err) }

func (a *archive) header(h *tar.Header) {
	if folder := path.Dir(h.Name); !a.names[folder] {
		a.header(&tar.Header{Typeflag: tar.TypeDir, Name: folder, Mode: 0o755})
	}
	a.names[h.Name] = true
	h.Name = strings.TrimPrefix(h.Name, "/")
	a.note(a.writer.WriteHeader(h))
}

func (a *archive) file(name string, data []byte) {
	a.header(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(data))})
	_, err := a.writer.Write(data)
	a.note(err)
}

func (a *archive) link(name, target string) {
	a.header(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777})
}

func (a *archive) copy(name, source string) {
	if !a.names[name] {
		data, err := os.ReadFile(source)
		a.note(err)
		a.file(name, data)
	}
}

// program adds one of this machine's, with its libraries.
func (a *archive) program(name string) {
	source, err := exec.LookPath(name)
	a.note(err)
	a.copy("/usr/bin/"+name, source)
	libraries, _ := output("", "ldd", source) // It fails for a static program.
	for _, word := range strings.Fields(libraries) {
		if path.IsAbs(word) {
			a.copy(word, word)
		}
	}
}

func (a *archive) ask(program string, args ...string) string {
	out, err := output("", program, args...)
	a.note(err)
	return out
}

func (a *archive) finish() ([]byte, error) {
	a.note(a.writer.Close())
	return a.data.Bytes(), a.err
}
