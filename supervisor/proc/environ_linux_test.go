//go:build !portable

package proc

import (
	"os/exec"
	"strings"
	"testing"
)

func TestATagIsReadWholeWhileItsProcessExecs(t *testing.T) {
	const again = `exec sh -c "$0" "$0"`
	cmd := exec.Command("/bin/sh", "-c", again, again)
	cmd.Env = []string{"PATH=/usr/bin:/bin", RunIDVar + "=run"}
	for _, name := range "ABCDEFGH" {
		cmd.Env = append(cmd.Env, string(name)+"="+strings.Repeat("x", 2000))
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()
	for range 600 {
		if env := environ(cmd.Process.Pid); len(env) > 0 && tagIn(env).RunID != "run" {
			t.Fatalf("the tag is missing from %d bytes of variables", len(env))
		}
	}
}
