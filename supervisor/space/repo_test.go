package space

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/status/gitstate"
	"delegate/status/gitstate/change"
	"delegate/supervisor/space/apply"
)

var background = context.Background()

// TestMain doubles as the process that the crash tests kill.
func TestMain(m *testing.M) {
	if job := os.Getenv("SPACE_TEST_JOB"); job != "" {
		if err := victim(job, os.Args[1], os.Args[2]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	home, err := os.MkdirTemp("", "space-home-")
	if err != nil {
		panic(err)
	}
	config := "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n[core]\nfsync = none\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
	if err := os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o600); err != nil {
		panic(err)
	}
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"} {
		os.Setenv(name, home)
	}
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	// The properties are seeded and quick unless a flag says otherwise.
	_, _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "10"), flag.Set("rapid.nofailfile", "true")
	code := m.Run()
	os.RemoveAll(home)
	os.Exit(code)
}

func victim(job, dir, arg string) error {
	if job == "apply" {
		set, err := change.Load(arg)
		if err == nil {
			_, err = apply.Apply(background, "id", set, dir, false)
		}
		return err
	}
	made, err := planAndMake(Request{Dir: dir, Name: "victim"}, MakeOptions{})
	if err != nil {
		return err
	}
	err = os.WriteFile(arg, nil, 0o600)
	time.Sleep(time.Minute) // its setup
	return errors.Join(err, made.Discard())
}

// killWhen starts a job and kills it once the file exists.
func killWhen(t *testing.T, file, job, dir, arg string, meanwhile func()) {
	t.Helper()
	cmd := exec.Command(os.Args[0], dir, arg)
	cmd.Env, cmd.Stdout = append(os.Environ(), "SPACE_TEST_JOB="+job), os.Stdout
	check(t, cmd.Start())
	defer func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }()
	for deadline := time.Now().Add(time.Minute); !journal.Exists(file); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s never appeared", file)
		}
	}
	meanwhile()
}

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func check(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal(t fataler, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got\n%s\nwant\n%s", got, want)
	}
}

func refused(t fataler, err error, code int, words string) {
	t.Helper()
	if contracts.ExitCode(err) != code || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want exit %d with %q", err, code, words)
	}
}

func sh(t fataler, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", `edit() { sed "$1" "$2" >"$2.t"; cat "$2.t" >"$2"; rm "$2.t"; }; `+script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

const seed = `git init -q; seq 1 20 >a; echo b >b; mkdir d; echo c >d/c; printf '*.log\n.env\ndeps\n' >.gitignore; git add .; git commit -qm one`

func newRepo(t testing.TB, script string) string {
	t.Helper()
	dir := filepath.Join(disk.RealPath(t.TempDir()), "repo")
	check(t, os.Mkdir(dir, 0o755))
	sh(t, dir, script)
	return dir
}

var ids atomic.Int64

func planAndMake(r Request, o MakeOptions) (made *Made, err error) {
	r.ID = fmt.Sprint("run-", ids.Add(1))
	if o.Space, _, err = Plan(background, r); err != nil {
		return nil, err
	}
	o.Dir, o.Run, o.Clean = r.Dir, filepath.Join(os.Getenv("XDG_STATE_HOME"), r.ID), r.Base != ""
	if err := os.MkdirAll(o.Run, 0o700); err != nil {
		return nil, err
	}
	return Make(background, o)
}

func ready(t testing.TB, r Request, o MakeOptions) *Made {
	t.Helper()
	made, err := planAndMake(r, o)
	check(t, err)
	check(t, made.Ready())
	return made
}

// work measures script in dir, and returns the change and its store.
func work(t testing.TB, dir, script string) (change.Set, string) {
	t.Helper()
	store := t.TempDir()
	_, err := gitstate.Begin(background, dir, store, gitstate.Scope{})
	check(t, err)
	sh(t, dir, script)
	_, err = gitstate.Measure(background, store, nil)
	check(t, err)
	set, err := change.Load(store)
	check(t, err)
	return set, store
}

// tree describes every file and link outside .git.
func tree(t fataler, root string) string {
	t.Helper()
	var all strings.Builder
	check(t, filepath.Walk(root, func(path string, info os.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case info.IsDir() && info.Name() == ".git":
			return filepath.SkipDir
		case info.IsDir() || info.Name() == ".git":
			return nil
		}
		content, err := os.Readlink(path)
		if err != nil {
			var data []byte
			data, err = os.ReadFile(path)
			content = string(data)
		}
		fmt.Fprintf(&all, "%q %v %q\n", path[len(root):], info.Mode(), content)
		return err
	}))
	return all.String()
}
