//go:build live

package live

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/test/mock"
)

func TestClaudeDelegatesToCodexThroughMCP(t *testing.T) {
	t.Parallel()
	r := newRig(t, "claude", "codex")
	r.write(r.home+"/.claude.json", fmt.Sprintf(`{"mcpServers":{"delegate":{"command":%q,"args":["mcp"]}}}`, r.binary))
	var inner string
	type collect struct {
		ID   string `json:"id"`
		Wait int    `json:"wait"`
	}
	worker := r.model.Script(mock.WriteFile(r.path("greeting.txt"), "hello\n"), mock.Report("successful", "Wrote the harbour greeting.", "greeting.txt"))
	caller := r.model.ScriptFor("Have the greeting written",
		mock.MCP("delegate", "start", mock.Args{"harness": "codex", "task": "Write the greeting."}),
		mock.Decide(func(req mock.Request) mock.Step {
			// The id can only have come from the tool's reply. The last one in the request is the newest.
			if ids := regexp.MustCompile(`"run_id":"(codex-\d{14}-[0-9a-f]{6})"`).FindAllStringSubmatch(strings.Join(req.Strings(), " "), -1); ids != nil {
				inner = ids[len(ids)-1][1]
			}
			return mock.MCP("delegate", "collect", collect{inner, 120})
		}),
		mock.Report("successful", "Codex did it.", "greeting.txt"))

	outer := r.run("-H", "claude", "-t", "Have the greeting written.")
	r.wantSuccess(outer, caller)
	result := r.collect(inner)
	r.wantSuccess(result, worker)
	if !slices.Equal(result.DirtyPathsChanged, []string{"greeting.txt"}) || contracts.Value(result.CallerRunID) != outer.RunID {
		t.Errorf("the inner run changed %q and was called by %v", result.DirtyPathsChanged, contracts.Value(result.CallerRunID))
	}
	if !caller.Saw("Wrote the harbour greeting.") || !caller.Saw(`"dirty_paths_changed":["greeting.txt"]`) {
		t.Error("Claude Code was not given the collected result")
	}
}
