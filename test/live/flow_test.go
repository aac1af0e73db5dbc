//go:build live

package live

import (
	"os"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"delegate/test/mock"
)

func handoff(summary, files string) mock.Step {
	return mock.Say("<<<DELEGATION_OUTPUT>>>\n{\"passed\": true, \"findings\": [], \"summary\": \"" + summary + "\"}\n<<<END_DELEGATION_OUTPUT>>>\n\n" + mock.Block("successful", "Done.", files))
}

// runFlow runs a blueprint on both CLIs, holds its tokens against those served, and applies it.
func (r *rig) runFlow(scripts []*mock.Script, flags ...string) gjson.Result {
	r.Helper()
	r.Cleanup(func() {
		flows, _ := os.ReadDir(r.env["DELEGATE_RUNS_DIR"] + "/flows")
		for _, flow := range flows {
			r.try(r.binary, "cancel", flow.Name())
		}
	})
	flow := gjson.Parse(r.delegate(slices.Concat([]string{"flow", "run", "--live", "--json", "-H", "claude", "-H", "codex"}, flags)...))
	var served int64
	for _, script := range scripts {
		served += script.Served().Total()
	}
	if got := flow.Get("tokens.total").Int(); got != served || served == 0 {
		r.Errorf("the flow counts %d tokens, and %d were served", got, served)
	}
	if dirt := r.command("git", "status", "--porcelain"); dirt != "" {
		r.Errorf("before apply the tree has %s", dirt)
	}
	r.delegate("apply", flow.Get("flow_id").Str)
	return flow
}

func TestFlowFeature(t *testing.T) {
	t.Parallel()
	r := newRig(t, "claude", "codex")
	plan := r.model.ScriptFor("Your task: plan", handoff("Put it in lamp.txt.", "none"))
	// The first handoff is missing, so the real session is resumed for it.
	implement := r.model.ScriptFor("Your task: implement", mock.Shell("echo amber > lamp.txt"), mock.Report("successful", "Done.", "lamp.txt"), handoff("Made it.", "none"))
	review := r.model.ScriptFor("Your task: review", handoff("Sound.", "none"))
	security := r.model.ScriptFor("Your task: security", handoff("Safe.", "none"))
	flow := r.runFlow([]*mock.Script{plan, implement, review, security}, "--blueprint", "feature", "-t", "Add a lamp.", "--verify", "grep amber lamp.txt")
	if got := flow.Get("tasks.#.attempts.#.harness|@ugly").Raw; got != `[["claude"],["codex","codex"],["claude"],["codex"]]` || !flow.Get("tasks.1.attempts.1.resumed").Bool() {
		t.Errorf("the attempts ran on %s", got)
	}
	if !implement.Saw("Put it in lamp.txt.") || !review.Saw("+amber") || !security.Saw("+amber") || review.Saw("Put it in lamp.txt.") {
		t.Error("a handoff or the patch did not reach the models that it was meant for, and only those")
	}
	if got := r.read(r.path("lamp.txt")); got != "amber\n" {
		t.Errorf("lamp.txt holds %q", got)
	}
}

func TestFlowBestOf(t *testing.T) {
	t.Parallel()
	r := newRig(t, "claude", "codex")
	// The candidates share a prompt, so each call is answered by what it holds.
	step := mock.Decide(func(call mock.Request) mock.Step {
		switch {
		case call.Holds("| tee lamp.txt"):
			return handoff("Lit.", "lamp.txt")
		case call.CLI == "codex":
			return mock.Shell("printf 'amber\\nlight\\n' | tee lamp.txt")
		}
		return mock.Shell("echo red | tee lamp.txt")
	})
	script := r.model.Script(slices.Repeat([]mock.Step{step}, 6)...)
	flow := r.runFlow([]*mock.Script{script}, "--blueprint", "best-of", "-t", "Light the lamp.", "--verify", "grep amber lamp.txt")
	if got := flow.Get("tasks.0.attempts.#.[harness,primary,won]|@ugly").Raw; got != `[["claude","verify_failed",false],["codex","harness_telemetry",true],["claude","verify_failed",false]]` {
		t.Errorf("the candidates came to %s", got)
	}
	if got := r.read(r.path("lamp.txt")); got != "amber\nlight\n" {
		t.Errorf("lamp.txt holds %q", got)
	}
}
