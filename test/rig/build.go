// Package rig runs the real binary for tests, each in a scratch world of its own.
//
//	func TestMain(m *testing.M) { rig.Main(m) }
//
//	r := rig.New(t)
//	id := r.Start("-H", "claude", "-t", "fake: sh echo hi > a.txt")
//	result := r.Collect(id)
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

var binDir string

// Binary is the path of delegate, built with failpoints.
func Binary() string { return filepath.Join(binDir, "delegate"+exe) }

// Fake is the path of the scripted stand-in agent, test/fakecli.
func Fake() string { return filepath.Join(binDir, "fakecli"+exe) }

// Cached is the path of something built that later runs of the tests may use again.
func Cached(name string) string { return filepath.Join(filepath.Dir(binDir), name) }

// Main builds both programs, runs the tests and exits.
func Main(m *testing.M) {
	if err := build(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// build shares bin/test among the packages. The first links the programs, and the rest find them up to date.
func build() error {
	// Under Wine there is no compiler, so they are built beforehand.
	if binDir = os.Getenv("DELEGATE_TEST_BIN"); binDir != "" {
		return nil
	}
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return err
	}
	binDir = filepath.Join(filepath.Dir(string(goMod)), "bin", "test", fmt.Sprint("race-", race, "-portable-", Portable))
	if err := os.MkdirAll(binDir, 0o755); err != nil {
		return err
	}
	lock := flock.New(binDir + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	// The Makefile names each call of go test, in which one look at the sources is enough.
	round, stamp := os.Getenv("DELEGATE_TEST_ROUND"), binDir+".round"
	if last, _ := os.ReadFile(stamp); round != "" && string(last) == round {
		return nil
	}
	tags := "-tags=failpoints"
	if Portable {
		tags += ",portable"
	}
	// The fake stays free of the race detector, which would delay its exit under --clean-env.
	for _, args := range [][]string{
		{tags, fmt.Sprint("-race=", race), "-o", Binary(), "delegate/cmd/delegate"},
		{"-race=false", "-o", Fake(), "delegate/test/fakecli"},
	} {
		args = append([]string{"build", "-buildvcs=false", "-ldflags=-s -w"}, args...)
		if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("go %q: %w\n%s", args, err, out)
		}
	}
	return os.WriteFile(stamp, []byte(round), 0o644)
}
