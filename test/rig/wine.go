//go:build wine && linux

package rig

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// NewUnderWine is New for a test on Linux of the Windows build. Its world is on the drive C: that test/wine/enter
// has made, and its repository is set up as Git for Windows would.
func NewUnderWine(t testing.TB) *Rig {
	t.Helper()
	root, err := os.MkdirTemp(os.Getenv("WINEPREFIX")+"/drive_c/tmp", "a world ")
	if err != nil {
		t.Fatalf("%v; `make test-windows` runs this test", err)
	}
	r := newIn(t, root)
	for _, pair := range os.Environ() {
		if strings.HasPrefix(pair, "WINE") {
			r.Env = append(r.Env, pair)
		}
	}
	r.Setenv("TMPDIR", "")
	r.Env = r.Env[:len(r.Env)-1] // Wine crashes on it.
	r.Setenv("DELEGATE_RUNS_DIR", OnDriveC(r.Runs))
	r.Setenv("DELEGATE_BIN_CLAUDE", `C:\delegate\fakecli.exe`)
	// Both gits work here, and they have no path to a config in common.
	settings := []string{"user.name=Test", "user.email=test@example.invalid", "core.autocrlf=true", "core.filemode=false"}
	r.Setenv("GIT_CONFIG_PARAMETERS", "'"+strings.Join(settings, "' '")+"'")
	r.Git("rm", "-q", "README.md")
	r.Git("reset", "-q", "--hard")
	// Each process of Wine's keeps the stderr of the first, so a detached one would hold a pipe open.
	r.delegate = r.Script(filepath.Join(root, "delegate"), `#!/bin/sh
wine64 delegate "$@" 2>"$0.$$"
code=$?
cat "$0.$$" >&2
exit $code
`)
	return r
}

// OnDriveC is a path of such a world as Windows programs know it.
func OnDriveC(path string) string {
	_, below, _ := strings.Cut(path, "/drive_c")
	return "C:" + strings.ReplaceAll(below, "/", `\`)
}
