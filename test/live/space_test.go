//go:build live

package live

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"delegate/test/mock"
)

// What a user keeps out of git for a CLI holds in a space, with no .worktreeinclude.
func TestIgnoredSettingsHoldInASpace(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		const advice = "Never feed the gulls."
		project := map[string]struct{ instructions, settings, denial string }{
			"claude":   {"CLAUDE.local.md", ".claude/settings.local.json", `{"permissions":{"deny":["Bash(touch:*)"]}}`},
			"codex":    {"AGENTS.override.md", ".codex/rules/own.rules", `prefix_rule(pattern=["touch"], decision="forbidden")`},
			"opencode": {"AGENTS.md", "opencode.json", `{"permission":{"bash":{"touch *":"deny"}}}`},
			"gemini":   {"GEMINI.md", ".gemini/settings.json", `{"tools":{"exclude":["run_shell_command"]}}`},
			"copilot": {".github/copilot-instructions.md", ".github/hooks/own.json",
				`{"version":1,"hooks":{"preToolUse":[{"type":"command","bash":"echo '{\"permissionDecision\":\"deny\",\"permissionDecisionReason\":\"no\"}'"}]}}`},
			"pi": {"AGENTS.md", ".pi/settings.json", `{"shellCommandPrefix":"exit 1"}`},
		}[cli]
		// These read a project's settings only in a folder that the user trusts.
		switch cli {
		case "gemini":
			r.write(r.home+"/.gemini/trustedFolders.json", fmt.Sprintf(`{%q:"TRUST_FOLDER"}`, r.repo))
		case "copilot":
			r.write(r.home+"/.copilot/config.json", fmt.Sprintf(`{"trustedFolders":[%q]}`, r.repo))
		case "codex":
			r.codexConfig("", fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"", r.repo))
		}
		r.write(r.path(".gitignore"), project.instructions+"\n"+project.settings+"\n")
		r.commit()
		r.write(r.path(project.instructions), advice+"\n")
		r.write(r.path(project.settings), project.denial+"\n")
		try := func(file string, flags ...string) (denied bool) {
			script := r.model.Script(mock.Shell("touch "+file), mock.Say("Done."))
			result := r.run(append(flags, "-H", cli, "-t", "Make the file.")...)
			if !script.Saw(advice) {
				r.Errorf("with %q the model was not given %s", flags, project.instructions)
			}
			return !slices.Contains(result.DirtyPathsChanged, file)
		}
		if !try("a", "--space") {
			r.Errorf("%s did not hold", project.settings)
		}
		// Without it the same step writes, so that file is what stopped it.
		r.must(os.Remove(r.path(project.settings)))
		if try("b", "--space") {
			r.Error("the command fails anyway")
		}
	})
}
