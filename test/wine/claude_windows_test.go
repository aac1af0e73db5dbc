package wine

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/test/mock"
	"delegate/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestClaudeCodeAnswersThroughNpmsShim(t *testing.T) {
	shims := os.Getenv("CLAUDE_SHIMS")
	if shims == "" {
		t.Skip("test/wine/run installs Claude Code and starts this test")
	}
	// Wine cannot list the interfaces, so Linux is asked.
	if all, err := os.ReadFile(`Z:\proc\net\dev`); bytes.Count(all, []byte(":")) != 1 || !bytes.Contains(all, []byte(" lo:")) {
		t.Fatalf("there must be no network but loopback: %v\n%s", err, all)
	}
	model := mock.Start()
	defer model.Close()
	r := rig.New(t).With("DELEGATE_BIN_CLAUDE=", "PATH="+shims+";"+os.Getenv("PATH"), "ANTHROPIC_BASE_URL="+model.URL("claude"),
		"ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_MAX_RETRIES=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	script := model.Script(mock.WriteFile(filepath.Join(r.Repo, "a.txt"), "green\n"), mock.Report("successful", "Made a.txt.", "a.txt"))
	result := r.Collect(r.Start("-H", "claude", "-t", "Make a.txt."))
	if result.Status != contracts.Successful || result.Tokens.Total != script.Served().Total() {
		t.Fatalf("%+v\n%v", result, r.Run("logs", result.RunID))
	}
	if changed := strings.Join(result.DirtyPathsChanged, " "); changed != "a.txt" || r.Read("a.txt") != "green\n" {
		t.Errorf("it changed %q", changed)
	}
}
