//go:build install && unix

package install

import (
	"crypto/sha256"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func run(t *testing.T, cmd *exec.Cmd, dir string) string {
	t.Helper()
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// clone makes a tagged clone of the committed tree, in a folder that any user can enter.
func clone(t *testing.T) (root, checkout, version string) {
	root, err := os.MkdirTemp("", "delegate-install-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	must(t, os.Chmod(root, 0o755))
	checkout = filepath.Join(root, "clone")
	run(t, exec.Command("git", "clone", "-q", "file://"+run(t, exec.Command("git", "rev-parse", "--show-toplevel"), "."), checkout), root)
	run(t, exec.Command("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "tag", "-am", "test", "v9.9.9"), checkout)
	return root, checkout, "delegate v9.9.9 (commit " + run(t, exec.Command("git", "rev-parse", "--short", "HEAD"), checkout) + ")"
}

// delegateWith hands work to a script in a space and applies it, and runs the demo, as an ordinary
// user with nothing but what was installed. ui is how that command must begin.
func delegateWith(t *testing.T, root, bin, version, ui string) {
	home := filepath.Join(root, "home")
	must(t, os.Mkdir(home, 0o755))
	cmd := exec.Command("sh", "-euc", `
		test "$(id -u)" != 0
		delegate version
		git init -q project && cd project
		git -c user.name=test -c user.email=test@example.invalid commit -q --allow-empty -m first
		delegate run -H exec --space -t "Greet." --verify "test -s greeting.txt" -- sh -c '
			grep -q Greet. && echo hello > greeting.txt
			printf "<<<DELEGATION_RESULT>>>\nstatus: successful\nsummary: Done.\nfiles_changed: greeting.txt\n<<<END_DELEGATION_RESULT>>>\n"' >/dev/null 2>&1
		delegate apply "$(delegate list | cut -d" " -f1)" >/dev/null
		cat greeting.txt
		delegate-demo >../demo.txt 2>&1 || { cat ../demo.txt; exit 1; }
		grep -c "^landed " ../demo.txt
		mkfifo said
		delegate ui --no-open --port 0 >said 2>&1 &
		read -r first <said
		kill $! 2>/dev/null || true
		wait
		echo "$first"`)
	git, err := exec.LookPath("git")
	must(t, err)
	cmd.Env = []string{"HOME=" + home, "PATH=" + bin + ":" + filepath.Dir(git) + ":/usr/bin:/bin"}
	if os.Geteuid() == 0 {
		const nobody = 65534
		must(t, os.Chown(home, nobody, nobody))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if got := run(t, cmd, home); !strings.HasPrefix(got, version+"\nhello\n3\n"+ui) {
		t.Errorf("got %q, want the version %q, the greeting, the demo's 3 commits, and from ui %q", got, version, ui)
	}
}

// It stands for a machine without npm.
func TestFromAClone(t *testing.T) {
	root, checkout, version := clone(t)
	prefix := filepath.Join(root, "a prefix")
	run(t, exec.Command("make", "install", "NPM=no-such-npm", "PREFIX="+prefix), checkout)
	for _, file := range []string{"bash-completion/completions/delegate", "zsh/site-functions/_delegate", "fish/vendor_completions.d/delegate.fish"} {
		if info, err := os.Stat(filepath.Join(prefix, "share", file)); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty", file)
		}
	}
	must(t, os.Chmod(checkout, 0o700))
	delegateWith(t, root, filepath.Join(prefix, "bin"), version, "delegate: this delegate was built without its page; install")
	run(t, exec.Command("make", "uninstall", "PREFIX="+prefix), checkout)
	if left := run(t, exec.Command("find", prefix, "-type", "f"), root); left != "" {
		t.Errorf("uninstall left %s", left)
	}
}

func TestFromAnArchive(t *testing.T) {
	root, checkout, version := clone(t)
	dist := filepath.Join(root, "dist")
	run(t, exec.Command("make", "dist", "DIST="+dist), checkout)
	must(t, os.RemoveAll(checkout))
	sums, err := os.ReadFile(filepath.Join(dist, "SHA256SUMS"))
	must(t, err)
	for platform, machine := range map[string]string{
		"linux/amd64": "EM_X86_64", "linux/arm64": "EM_AARCH64", "darwin/amd64": "CpuAmd64", "darwin/arm64": "CpuArm64",
		"windows/amd64": "PE 0x8664", "windows/arm64": "PE 0xaa64",
	} {
		if chosen := os.Getenv("PLATFORMS"); chosen != "" && !strings.Contains(chosen, platform) {
			continue
		}
		name := "delegate_v9.9.9_" + strings.ReplaceAll(platform, "/", "_")
		file, program, unpack := name+".tar.gz", "delegate", []string{"tar", "-xzf"}
		if strings.HasPrefix(platform, "windows/") {
			file, program, unpack = name+".zip", "delegate.exe", []string{"unzip", "-q"}
		}
		archive, err := os.ReadFile(filepath.Join(dist, file))
		must(t, err)
		if !strings.Contains(string(sums), fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), file)) {
			t.Errorf("SHA256SUMS lacks the sum of %s", name)
		}
		run(t, exec.Command(unpack[0], unpack[1], file), dist)
		if got := run(t, exec.Command("ls", filepath.Join(dist, name, "completions")), root); len(strings.Fields(got)) != 4 {
			t.Errorf("%s has the completions %q", name, got)
		}
		if got := describe(t, filepath.Join(dist, name, program)); got != machine {
			t.Errorf("%s holds a binary for %s", name, got)
		}
	}
	delegateWith(t, root, filepath.Join(dist, "delegate_v9.9.9_"+runtime.GOOS+"_"+runtime.GOARCH), version, "http://127.0.0.1:")
}

// describe names a binary's processor, and on Linux says so if it is not static.
func describe(t *testing.T, path string) string {
	if binary, err := macho.Open(path); err == nil {
		defer binary.Close()
		return binary.Cpu.String()
	}
	if binary, err := pe.Open(path); err == nil {
		defer binary.Close()
		return fmt.Sprintf("PE %#x", binary.Machine)
	}
	binary, err := elf.Open(path)
	must(t, err)
	defer binary.Close()
	if binary.Section(".interp") != nil {
		return "a dynamic loader"
	}
	return binary.Machine.String()
}
