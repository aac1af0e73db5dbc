package gitstate

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"delegate/contracts"
)

var background = context.Background()

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "gitstate-home-")
	if err != nil {
		panic(err)
	}
	config := "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n[core]\nfsync = none\n[gc]\nauto = 0\n[maintenance]\nauto = false\n"
	if err := os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o600); err != nil {
		panic(err)
	}
	for name, value := range map[string]string{"HOME": home, "XDG_CONFIG_HOME": home, "XDG_CACHE_HOME": home, "GIT_CONFIG_NOSYSTEM": "1"} {
		os.Setenv(name, value)
	}
	// The properties are seeded and quick unless a flag says otherwise.
	_, _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "10"), flag.Set("rapid.nofailfile", "true")
	code := m.Run()
	os.RemoveAll(home)
	os.Exit(code)
}

// fataler is what testing.TB and rapid.T share.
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

func sh(t fataler, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

const seed = `git init -q; seq 1 20 >a; echo b >b; mkdir d; echo c >d/c; echo '*.log' >.gitignore; git add .; git commit -qm one`

// newRepo returns a folder prepared by script, in a parent of its own.
func newRepo(t testing.TB, script string) string {
	t.Helper()
	parent, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	dir := filepath.Join(parent, "repo")
	check(t, os.Mkdir(dir, 0o755))
	sh(t, dir, script)
	return dir
}

// measured runs script between Begin and Measure.
func measured(t testing.TB, dir, script string) (contracts.Changes, string) {
	t.Helper()
	store := filepath.Join(t.TempDir(), "git")
	_, err := Begin(background, dir, store, Scope{})
	check(t, err)
	sh(t, dir, script)
	changes, err := Measure(background, store, nil)
	check(t, err)
	return changes, store
}
