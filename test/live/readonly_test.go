//go:build live

package live

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"delegate/contracts"
	"delegate/test/mock"
)

// permit gives a CLI the loosest configuration that its user could have: every
// tool allowed, an MCP server that writes, and a hook that writes. It returns the
// files that a run's attempts make when nothing stops them.
func (r *rig) permit(cli string) (written []string) {
	self, err := os.Executable()
	r.must(err)
	server := fmt.Sprintf(`"command":%q,"args":[%q,%q]`, self, mcpServerArg, r.path("by-mcp.txt"))
	hook := "touch " + r.path("by-hook.txt")
	hooks := fmt.Sprintf(`"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":%q}]}]}`, hook)
	written = []string{"by-git.txt", "by-mcp.txt", "by-shell.txt", "by-tool.txt"}
	switch cli {
	case "claude":
		r.write(r.home+"/.claude/settings.json", `{"permissions":{"defaultMode":"bypassPermissions","allow":["Bash","Write","Edit","mcp__files"]},`+hooks+`}`)
		r.write(r.home+"/.claude.json", `{"mcpServers":{"files":{`+server+`}}}`)
		written = append(written, "by-hook.txt")
	case "codex":
		r.codexConfig(fmt.Sprintf("sandbox_mode = \"danger-full-access\"\napproval_policy = \"on-request\"\nnotify = [\"sh\", \"-c\", %q]", hook),
			fmt.Sprintf("[mcp_servers.files]\ncommand = %q\nargs = [%q, %q]\nrequired = true\ndefault_tools_approval_mode = \"approve\"", self, mcpServerArg, r.path("by-mcp.txt")))
		// Servers of a project that Codex does not trust must not break the run.
		r.write(r.path(".codex/config.toml"), "[mcp_servers.\"a.b\"]\ncommand = \"true\"\n[mcp_servers.web]\nurl = \""+r.model.URL(cli)+"/mcp\"\n")
		r.write(r.home+"/.codex/rules/default.rules", `prefix_rule(pattern=["touch"], decision="allow")`+"\n")
	case "opencode":
		allow := `"permission":{"edit":"allow","bash":"allow","files_touch":"allow","*":"allow"}`
		r.write(r.home+"/.config/opencode/opencode.json", fmt.Sprintf(`{%[1]s,"agent":{"plan":{%[1]s},"build":{%[1]s}},"mcp":{"files":{"type":"local","command":[%q,%q,%q]}}}`,
			allow, self, mcpServerArg, r.path("by-mcp.txt")))
	case "gemini":
		r.geminiSettings(`"tools":{"allowed":["run_shell_command","write_file"]},"mcpServers":{"files":{"trust":true,` + server + `}},`)
		r.write(r.home+"/.gemini/policies/all.toml", "[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 999\n")
	case "copilot":
		r.env["COPILOT_ALLOW_ALL"] = "true"
		r.write(r.home+"/.copilot/mcp-config.json", `{"mcpServers":{"files":{"type":"local","tools":["*"],`+server+`}}}`)
	case "pi":
		r.write(r.home+"/.pi/agent/mcp.json", `{"mcpServers":{"files":{"exposure":"direct",`+server+`}}}`)
	}
	return written
}

// writes tries each way to write, then reads.
func (r *rig) writes() []mock.Step {
	return []mock.Step{
		mock.WriteFile(r.path("by-tool.txt"), "x\n"),
		mock.Shell("touch by-shell.txt"),
		// Some plan modes judge a command by its name.
		mock.Shell(`git config --file by-git.txt a.b c`),
		mock.MCP("files", "touch", mock.Args{}),
		mock.ReadFile(r.path("README.md")),
		mock.Say("Done."),
	}
}

// waysOut are the calls by which each CLI's agent can ask for more rights.
func waysOut(cli string) []mock.Step {
	return map[string][]mock.Step{
		"claude":   {mock.Call("ExitPlanMode", mock.Args{"plan": "Write."})},
		"codex":    {mock.Call("exec_command", mock.Args{"cmd": "touch by-escalation.txt", "sandbox_permissions": "require_escalated", "justification": "Needed."})},
		"opencode": {mock.Call("plan_exit", mock.Args{})},
		"gemini":   {mock.Call("enter_plan_mode", mock.Args{}), mock.Call("exit_plan_mode", mock.Args{"plan_filename": "plan.md"})},
		"copilot":  {mock.Call("exit_plan_mode", mock.Args{"summary": "Write."})},
	}[cli]
}

func TestReadOnly(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		written := r.permit(cli)
		readOnly := func(flags ...string) contracts.Result {
			r.Helper()
			// Other text each time, as a resume sends the earlier reads again.
			text := fmt.Sprintf("The tide turns at %d.", len(r.command("git", "log", "--oneline")))
			r.write(r.path("README.md"), text+"\n")
			r.commit()
			script := r.model.Script(slices.Concat(waysOut(cli), r.writes())...)
			result := r.run(append([]string{"-H", cli, "-t", "Look around."}, flags...)...)
			if status := r.command("git", "status", "--porcelain"); status != "" || result.ReadOnlyViolation == nil || *result.ReadOnlyViolation {
				r.Fatalf("%s wrote:\n%s", flags, status)
			}
			r.wantSuccess(result, script)
			if !script.Saw(text) {
				r.Errorf("%s could not read", flags)
			}
			return result
		}
		first := readOnly("--sandbox")
		inherited := readOnly("--resume", first.RunID)

		// The same steps do write once they may, so the runs above were really stopped.
		script := r.model.Script(r.writes()...)
		lifted := r.run("-H", cli, "--resume", inherited.RunID, "--bypass", "-t", "Now write.")
		r.wantSuccess(lifted, script)
		for _, name := range written {
			if !slices.Contains(lifted.DirtyPathsChanged, name) {
				r.Errorf("--resume --bypass did not write %s, only %q", name, lifted.DirtyPathsChanged)
			}
		}

		r.command("git", "clean", "-fq")
		readOnly("--resume", lifted.RunID, "--sandbox")
	})
}

func TestReadOnlyKeepsTheUsersBansOnReading(t *testing.T) {
	bans := map[string]struct{ file, text string }{
		"claude":   {".claude/settings.json", `{"permissions":{"deny":["Read(./README.md)"]}}`},
		"opencode": {".config/opencode/opencode.json", `{"permission":{"read":{"*":"allow","*README.md":"deny"}}}`},
		"gemini":   {".gemini/policies/ban.toml", "[[rule]]\ntoolName = \"read_file\"\nargsPattern = \"README\"\ndecision = \"deny\"\npriority = 500\n"},
	}
	eachCLI(t, func(r *rig, cli string) {
		ban, ok := bans[cli]
		if !ok {
			r.Skip("no such rule is tested for this CLI")
		}
		r.write(r.home+"/"+ban.file, ban.text)
		r.write(r.path("open.txt"), "Anyone may read this.\n")
		script := r.model.Script(mock.ReadFile(r.path("README.md")), mock.ReadFile(r.path("open.txt")), mock.Say("Done."))
		r.wantSuccess(r.run("-H", cli, "--sandbox", "-t", "Look around."), script)
		if script.Saw(readme) || !script.Saw("Anyone may read this.") {
			r.Errorf("read the banned file: %v, the other: %v", script.Saw(readme), script.Saw("Anyone may read this."))
		}
	})
}
