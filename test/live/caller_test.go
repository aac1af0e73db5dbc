//go:build live

package live

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"delegate/test/mock"
)

// eachCaller runs a test on the CLIs that `mcp install` knows.
func eachCaller(t *testing.T, test func(r *rig, cli string)) {
	t.Parallel()
	for _, cli := range []string{"claude", "codex"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, cli), cli)
		})
	}
}

// session runs a CLI as its user would, outside delegate. Codex keeps its sandbox.
func (r *rig) session(cli, prompt string) {
	r.Helper()
	line := `claude -p --allowedTools Bash mcp__delegate`
	if cli == "codex" {
		line = `codex exec -s workspace-write -`
	}
	r.command("sh", "-c", `echo "$0" | `+line, prompt)
}

// toolReply is what the model was given of the newest call of a tool.
func toolReply(req mock.Request) string {
	if req.CLI == "codex" {
		return gjson.GetBytes(req.Body, `input.#(type=="custom_tool_call_output")#.output|@reverse|0.1.text`).Str
	}
	return gjson.GetBytes(req.Body, `messages.#(role=="user")#.content|@flatten|#(type=="tool_result")#.content|@reverse|0`).String()
}

func runIDIn(text string) string {
	return regexp.MustCompile(`[a-z]+-\d{14}-[0-9a-f]{6}`).FindString(text)
}

type (
	startCall struct {
		Harness string   `json:"harness"`
		Task    string   `json:"task,omitempty"`
		Verify  string   `json:"verify,omitempty"`
		Argv    []string `json:"argv,omitempty"`
	}
	collectCall struct {
		ID     string `json:"id"`
		Wait   string `json:"wait"`
		Answer bool   `json:"answer"`
	}
)

func TestCallerDelegatesWithTheInstalledEntry(t *testing.T) {
	eachCaller(t, func(r *rig, cli string) {
		install, skills := []string{"mcp", "install", cli}, ".claude/skills"
		if cli == "codex" {
			install, skills = append(install, "--approve"), ".agents/skills"
		}
		r.delegate(install...)
		if again := r.delegate(install...); !strings.Contains(again, "already") {
			r.Errorf("installing again gave %q", again)
		}
		r.delegate("skill", "install", "--dir", r.home+"/"+skills)

		// The worker needs the key and the runs folder, which Codex would hide.
		worker := r.model.Script(mock.WriteFile(r.path("greeting.txt"), "hello\n"),
			mock.Say(strings.Repeat("A \"long\" answer, 長い.\n", 3000)+mock.Block("successful", "Wrote the greeting.", "greeting.txt")))
		var id, result, answer, lasting string
		caller := r.model.ScriptFor("Have the greeting written",
			mock.MCP("delegate", "start", startCall{Harness: cli, Task: "Write the greeting.", Verify: "test -f greeting.txt"}),
			mock.Decide(func(req mock.Request) mock.Step {
				id = runIDIn(toolReply(req))
				return mock.MCP("delegate", "collect", collectCall{id, "1h", false})
			}),
			mock.Decide(func(req mock.Request) mock.Step {
				result = toolReply(req)
				return mock.MCP("delegate", "collect", collectCall{id, "0", true})
			}),
			mock.Decide(func(req mock.Request) mock.Step {
				answer = toolReply(req)
				return mock.MCP("delegate", "start", startCall{Harness: "exec", Argv: []string{"sh", "-c", "until [ -e ../go ]; do sleep 0.1; done"}})
			}),
			mock.Decide(func(req mock.Request) mock.Step {
				lasting = runIDIn(toolReply(req))
				return mock.Say("Done.")
			}))
		r.session(cli, "Have the greeting written.")

		r.wantSuccess(r.collect(id), worker)
		for _, shown := range []string{result, answer} {
			reply := shown
			if cli == "codex" {
				reply = gjson.Get(shown, "content.0.text").Str
			}
			// A reply that the client had cut would be no JSON.
			if len(shown) > 20_000 || !gjson.Valid(shown) || !strings.HasPrefix(reply, `{"headline":`) || !gjson.Get(reply, "accepted").Bool() {
				r.Errorf("the model was shown %d bytes: %.600s", len(shown), shown)
			}
		}
		if len(answer) < 5000 || !caller.Saw("\n- delegate: ") {
			r.Errorf("the model was shown %d bytes of the answer, or not the skill", len(answer))
		}
		r.write(r.root+"/go", "")
		r.delegate("wait", lasting)
	})
}

func TestCallersSandboxIsRefused(t *testing.T) {
	eachCaller(t, func(r *rig, cli string) {
		if cli == "claude" {
			for _, program := range []string{"bwrap", "socat"} {
				if _, err := exec.LookPath(program); err != nil {
					r.Skipf("Claude Code's sandbox needs %s", program)
				}
			}
			r.write(r.home+"/.claude/settings.json", `{"sandbox":{"enabled":true,"failIfUnavailable":true}}`)
		} else {
			r.command("sh", "-c", `codex mcp add delegate -- "$0" mcp && echo 'default_tools_approval_mode = "approve"' >> ~/.codex/config.toml`, r.binary)
		}
		done := r.run("-H", "exec", "--", "true").RunID
		going := r.start("-H", "exec", "--", "sleep", "600")
		var shell, tool string
		r.model.Script(
			// A runs folder that can be written is no way out. Runs that were started outside can be read.
			mock.Shell(fmt.Sprintf(`d=%s; $d start -H exec -- true; echo exit $?
				export here="DELEGATE_RUNS_DIR=$PWD/.runs"; env "$here" $d start -H exec -- true; echo exit $?
				$d wait %s; echo exit $?; $d collect %s --wait 0.1; echo exit $?
				env "$here" DELEGATE_ALLOW_SANDBOX=1 $d run -H exec -- true >/dev/null; echo exit $?`, r.binary, done, going)),
			mock.Decide(func(req mock.Request) mock.Step {
				if shell = toolReply(req); cli == "claude" {
					return mock.Say("Done.")
				}
				return mock.MCP("delegate", "start", startCall{Harness: "exec", Argv: []string{"true"}})
			}),
			mock.Decide(func(req mock.Request) mock.Step {
				tool = toolReply(req)
				return mock.Say("Done.")
			}))
		r.session(cli, "Delegate something.")
		exits := strings.Join(regexp.MustCompile(`exit \d+`).FindAllString(shell, -1), ", ")
		if exits != "exit 2, exit 2, exit 0, exit 3, exit 0" || strings.Count(shell, "inside the sandbox of "+cli) != 2 {
			r.Errorf("the shell gave %s", shell)
		}
		if cli == "codex" && !strings.Contains(tool, "delegate mcp install codex") {
			r.Errorf("a server that lacks its variables gave %s", tool)
		}
	})
}
