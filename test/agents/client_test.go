//go:build node

package agents

import (
	"context"
	"os/exec"
	"path/filepath"
	"testing"

	"delegate/test/rig"
)

// `make test-mcp` builds the script.
func TestTheOfficialTypeScriptClient(t *testing.T) {
	r := rig.New(t)
	script, err := filepath.Abs("testdata/client/build/client.js")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "node", script)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.Repo, r.Env, rig.LeakGrace
	if out := r.Exec(cmd); out.Code != 0 || out.Stdout != "called 17 tools\n" {
		t.Error(out)
	}
}
