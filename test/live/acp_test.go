//go:build live

package live

import (
	"slices"
	"strings"
	"testing"

	"delegate/contracts"
	"delegate/test/mock"
)

// eachACPAgent runs a test on every selected agent that speaks ACP, with the flags that start it so.
func eachACPAgent(t *testing.T, test func(r *rig, cli string, flags []string)) {
	t.Parallel()
	for cli, flags := range map[string][]string{
		"opencode": {"-H", "acp", "--acp=opencode", "--acp=acp"},
		"gemini":   {"-H", "acp", "--acp=gemini", "--acp=--acp"},
		"copilot":  {"-H", "acp", "--acp=copilot", "--acp=--acp"},
		"qwen":     {"-H", "qwen"},
	} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, cli), cli, flags)
		})
	}
}

func TestACPWriteAndResume(t *testing.T) {
	eachACPAgent(t, func(r *rig, cli string, flags []string) {
		answer := mock.Block("successful", "Wrote two files.", "by-tool.txt, by-shell.txt")
		script := r.model.Script(mock.WriteFile(r.path("by-tool.txt"), "one\n").Saying("Writing the first."),
			mock.Shell("echo two > by-shell.txt"), mock.Say(answer))
		r.expectTitle()
		first := r.run(append(flags, "-t", "Write the two files.")...)
		r.wantACPSuccess(cli, first, script)
		if !slices.Equal(first.DirtyPathsChanged, []string{"by-shell.txt", "by-tool.txt"}) || r.answer(first) != answer {
			r.Errorf("it changed %q and answered %q", first.DirtyPathsChanged, r.answer(first))
		}
		log := r.delegate("logs", first.RunID)
		if !strings.Contains(log, "echo two > by-shell.txt") || !strings.Contains(log, "\nedit ") {
			r.Errorf("the transcript lacks a step:\n%s", log)
		}
		if version := harness(r, cli).Tested; cli == "qwen" && !strings.Contains(deref(first.HarnessVersion), version) {
			r.Errorf("the version is %q, but the preset names %s", deref(first.HarnessVersion), version)
		}

		answer = mock.Block("successful", "There were two.", "none")
		script = r.model.Script(mock.Say(answer))
		next := r.run("--resume", first.RunID, "-t", "How many were there?")
		r.wantACPSuccess(cli, next, script)
		if deref(next.SessionID) != deref(first.SessionID) || !script.Saw("Writing the first.") || r.answer(next) != answer {
			r.Errorf("the resume has lost its history; it is in session %s, and answered %q", deref(next.SessionID), r.answer(next))
		}
		// The first run's three calls were charged 1, 2 and 3 units, and this one 1.
		if got, want := deref(next.CostUSD), deref(first.CostUSD)/6; cli == "opencode" && (got < want*0.999 || got > want*1.001 || got == 0) {
			r.Errorf("the resume cost %v, want %v", got, want)
		}
	})
}

// expectTitle answers the call in which OpenCode names a new session. It must follow the run's own script.
func (r *rig) expectTitle() { r.model.ScriptFor("You are a title generator", mock.Say("A title")) }

// wantACPSuccess wants exact tokens where the agent counts a whole turn, and else no more than were served.
func (r *rig) wantACPSuccess(cli string, result contracts.Result, script *mock.Script) {
	r.Helper()
	if cli == "gemini" || cli == "copilot" {
		r.wantSuccess(result, script)
		return
	}
	r.wantStatus(result, contracts.Successful)
	if got := result.Tokens; got.Fidelity != contracts.Partial || got.Total == 0 || got.Total > script.Served().Total() {
		r.Errorf("tokens are %+v, served %+v", got, script.Served())
	}
}

func TestACPUnauthorized(t *testing.T) {
	eachACPAgent(t, func(r *rig, _ string, flags []string) {
		r.model.Script(mock.HTTPError(401))
		result := r.run(append(flags, "-t", "Say hello.")...)
		r.wantStatus(result, contracts.Failed)
		if deref(result.FailureKind) != contracts.FailAuth {
			r.Errorf("kind %q, reason %q", deref(result.FailureKind), result.StatusReason)
		}
	})
}
