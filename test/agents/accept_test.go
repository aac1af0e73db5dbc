package agents

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"delegate/test/rig"
)

// Each kind of result is given to every command and view, as a run of its own and as a flow's task.
func TestEveryCommandAndViewAcceptsTheSameWork(t *testing.T) {
	t.Parallel()
	for _, kind := range []struct {
		name, prompt, check, owns string
		sandbox                   bool
		// cause is in the refusal, and empty for work that is accepted.
		cause string
	}{
		{name: "clear", prompt: "fake: sh touch work"},
		{name: "no block, but a check", prompt: "fake: sh touch work\nfake: noblock", check: "true"},
		{name: "done, and a check", prompt: "fake: sh touch work\nfake: status done", check: "true", cause: "no clear status"},
		{name: "failed check", prompt: "fake: sh touch work", check: "false", cause: "failed"},
		{name: "hedged", prompt: "fake: sh touch work\nfake: status successful, but tests fail", check: "true", cause: "no clear status"},
		{name: "cut", prompt: "fake: sh touch work\nfake: noblock\nfake: output none", cause: "cut off"},
		{name: "read-only broken", prompt: "fake: sh pwd > $HOME/.claude/p; mv $HOME/.claude/p $HOME/.claude/place\nfake: await $HOME/written", sandbox: true, cause: "read-only"},
		{name: "unmeasured", prompt: "fake: sh touch work; rm README.md; mkfifo README.md", cause: "could not measure"},
		{name: "shared git", prompt: "fake: sh touch work; git config user.nick n$$", cause: "user.nick"},
		{name: "merge gate", prompt: "fake: sh touch work", owns: "other", cause: "outside what it owns"},
	} {
		for _, inFlow := range []bool{false, true} {
			if kind.owns != "" && !inFlow {
				continue
			}
			t.Run(kind.name+map[bool]string{true: " in a flow"}[inFlow], func(t *testing.T) {
				t.Parallel()
				c := connect(rig.NewOnDisk(t))
				accepted, code := kind.cause == "", min(1, len(kind.cause))
				prompt := strings.ReplaceAll(kind.prompt, "$HOME", c.Home)
				args := []string{"run", "-H", "claude", "--space", "-t", prompt}
				if inFlow {
					plan, _ := json.Marshal(struct {
						Prompt  string `json:"prompt"`
						Verify  string `json:"verify,omitempty"`
						Owns    string `json:"owns,omitempty"`
						Sandbox bool   `json:"sandbox"`
					}{prompt, kind.check, kind.owns, kind.sandbox})
					args = []string{"flow", "run", c.Write("../plan.yaml", `{"harness": "claude", "tasks": {"a": `+string(plan)+"}}"), "--live"}
				} else if kind.check != "" {
					args = append(args, "--verify", kind.check)
				} else if kind.sandbox {
					args = append(args, "--sandbox")
				}
				if kind.sandbox {
					// The kernel stops the agent, so the write comes from outside.
					go rig.Eventually(rig.Patience, func() bool {
						place, err := os.ReadFile(c.Home + "/.claude/place")
						return err == nil && os.WriteFile(strings.TrimSpace(string(place))+"/work", nil, 0o644) == nil && os.WriteFile(c.Home+"/written", nil, 0o644) == nil
					})
					c.Write(c.Home+"/.claude/keep", "")
				}
				first := c.Run(append(args, "--json")...)
				// A flow asks for typed output, which a cut answer lacks as well.
				said := strings.ReplaceAll(first.Stdout+first.Stderr, "no valid typed output", "cut off")
				if first.Code != code || !strings.Contains(said, kind.cause) {
					t.Errorf("%s: want exit %d with %q, got %v", args[0], code, kind.cause, first)
				}
				ids := []string{first.Get("run_id").Str}
				if inFlow {
					ids = []string{first.Get("flow_id").Str, first.Get("tasks.0.attempts.0.run_id").Str}
				}
				if row := c.Want(0, "watch", "--json").Get("0"); row.Get("id").Str != ids[0] || (row.Get("attention").Str == "") != accepted {
					t.Errorf("watch: got %s", row.Raw)
				}
				for _, work := range ids {
					if waited := c.Run("wait", work, "--json"); waited.Code != code || waited.Get("0.accepted").Bool() != accepted {
						t.Errorf("wait: got %v", waited)
					}
					if seen := c.Want(0, "status", work); (seen.Get("status").Str == "successful" && !seen.Get("shortfall").Exists()) != accepted {
						t.Errorf("status: got %v", seen)
					}
					c.call("collect", id(work), "accepted", map[bool]string{true: "true", false: "false"}[accepted])
					if page := c.Want(0, "collect", work).Stdout; strings.Contains(page, "delegate apply") != accepted {
						t.Errorf("the page of %s:\n%s", work, page)
					}
					if text, refused := c.try("apply", id(work, `"check":true`)); refused == accepted {
						t.Errorf("apply over MCP: got %s", text)
					}
					if out := c.Run("apply", work); out.Code != code {
						t.Errorf("apply: got %v", out)
					}
				}
				if _, err := os.Stat(c.Repo + "/work"); (err == nil) != accepted {
					t.Errorf("the work's file: %v", err)
				}
			})
		}
	}
}
