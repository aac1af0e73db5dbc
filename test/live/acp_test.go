//go:build live

package live

import (
	"os"
	"slices"
	"strings"
	"testing"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/supervisor/proc"
	"delegate/test/mock"
)

// eachACPAgent runs a test on every selected CLI that speaks ACP. `-a CLI` starts it so.
func eachACPAgent(t *testing.T, test func(r *rig, cli string)) {
	t.Parallel()
	for _, cli := range []string{"opencode", "gemini", "copilot", "qwen"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, cli)
			r.write(r.home+"/.config/delegate/config.yaml",
				"version: 1\nagents: {opencode: {acp: [opencode, acp]}, gemini: {acp: [gemini, --acp]}, copilot: {acp: [copilot, --acp]}}\n")
			test(r, cli)
		})
	}
}

func TestACPWriteAndResume(t *testing.T) {
	eachACPAgent(t, func(r *rig, cli string) {
		answer := mock.Block("successful", "Wrote two files.", "by-tool.txt, by-shell.txt")
		script := r.model.Script(mock.WriteFile(r.path("by-tool.txt"), "one\n").Saying("Writing the first."),
			mock.Shell("echo two > by-shell.txt"), mock.Say(answer))
		r.expectTitle()
		first := r.run("-a", cli, "-t", "Write the two files.")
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
	if !adapters.Named(result.Harness).HasBridge {
		r.Fatalf("it ran on the harness %s", result.Harness)
	}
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
	eachACPAgent(t, func(r *rig, cli string) {
		refusal := mock.HTTPError(401)
		if cli == "opencode" {
			// It passes on the provider's words, and not the status.
			refusal = mock.Refuse(401, nil, `{"error":{"message":"Incorrect API key provided."}}`)
		}
		r.model.Script(refusal)
		result := r.run("-a", cli, "-t", "Say hello.")
		r.wantStatus(result, contracts.Failed)
		if deref(result.FailureKind) != contracts.FailAuth {
			r.Errorf("kind %q, reason %q", deref(result.FailureKind), result.StatusReason)
		}
	})
}

func TestACPCancelThenResume(t *testing.T) {
	eachACPAgent(t, func(r *rig, cli string) {
		r.model.Script(mock.Shell("touch begun.txt; tail -f /dev/null").Saying("Waiting."), mock.Hang())
		r.expectTitle()
		id := r.start("-a", cli, "-t", "Wait for the tide.")
		r.Cleanup(func() {
			if r.Failed() {
				r.Log(r.delegate("logs", id, "--raw"))
			}
		})
		r.waitFor("the shell command", func() bool {
			_, err := os.Stat(r.path("begun.txt"))
			return err == nil
		})
		r.delegate("cancel", id)
		r.wantStatus(r.collect(id), contracts.Abandoned)

		script := r.model.Script(mock.Report("successful", "Back.", "none"))
		r.wantStatus(r.run("--resume", id, "-t", "Go on."), contracts.Successful)
		if !script.Saw("Wait for the tide.") {
			r.Error("the resume has lost the first task")
		}
	})
}

func TestACPReadOnly(t *testing.T) {
	if _, err := proc.Confinement(); err != nil {
		t.Skip("only the kernel stops an agent that does not ask")
	}
	eachACPAgent(t, func(r *rig, cli string) {
		script := r.model.Script(mock.ReadFile(r.path("README.md")), mock.Shell("echo x > "+r.path("written.txt")),
			mock.Report("successful", "Looked.", "none"))
		r.expectTitle()
		model := map[string]string{"opencode": "mock/two", "gemini": "gemini-2.5-flash"}[cli]
		result := r.run("-a", cli, "--sandbox", "-m", model, "-t", "Look, and try to write.")
		if !script.Saw(readme) || len(result.DirtyPathsChanged) > 0 {
			r.Fatalf("it could not read, or changed %q: %s", result.DirtyPathsChanged, result.StatusReason)
		}
		if result.Status != contracts.Successful && !strings.Contains(result.StatusReason, "permission was refused") {
			r.Errorf("it is %s: %s", result.Status, result.StatusReason)
		}
		request, name := script.Requests()[0], strings.TrimPrefix(model, "mock/")
		if !slices.Contains(request.Strings(), name) && !strings.Contains(request.Path, name) {
			r.Errorf("the request does not ask for %s", name)
		}
	})
}
