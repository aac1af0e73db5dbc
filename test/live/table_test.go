//go:build live

package live

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/test/mock"
)

// The tests here and in readonly_test.go are the table that a CLI must pass for
// the tier "verified".

func harness(r *rig, cli string) *adapters.Harness {
	h, ok := adapters.Lookup(cli)
	if !ok {
		r.Fatalf("no adapter for %s", cli)
	}
	return h
}

func succeeded(script *mock.Script, answer string) recording {
	return recording{Outcome: contracts.Successful, Answer: answer, Served: new(tokensOf(script.Served()))}
}

func TestDoctorFindsTheTestedVersion(t *testing.T) {
	t.Parallel()
	r := newRig(t, selectedCLIs()...)
	var doctor printed.Doctor
	r.must(json.Unmarshal([]byte(r.delegate("doctor", "--json")), &doctor))
	for _, cli := range selectedCLIs() {
		i := slices.IndexFunc(doctor.Harnesses, func(h printed.CLIHealth) bool { return h.Harness == cli })
		if i < 0 {
			t.Fatalf("doctor leaves out %s", cli)
		}
		h := doctor.Harnesses[i]
		if !strings.Contains(deref(h.Version), harness(r, cli).Tested) {
			t.Errorf("%s is %s at version %q (%s), but the adapter names %s", cli, h.Condition, deref(h.Version), deref(h.Problem), h.Tested)
		}
		if cli == "claude" && !deref(h.LoggedIn) {
			t.Error("claude has a key, but is not shown as logged in")
		}
	}
}

func TestSuccess(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		model := map[string]string{
			"claude": "claude-sonnet-4-6", "codex": "gpt-5.5", "opencode": "mock/two", "gemini": "gemini-2.5-flash", "copilot": "two", "pi": "mock/two",
		}[cli]
		flags := []string{"-H", cli, "-t", "Say hello.", "-m", model}
		if cli != "gemini" {
			flags = append(flags, "--effort", "low")
		}
		answer := "Hello, 안녕 👋\n\n" + mock.Block("successful", "Said hello.", "none")
		script := r.model.Script(mock.Say(answer))
		result := r.run(flags...)
		r.wantSuccess(result, script)
		if got := r.answer(result); got != answer || result.Summary != "Said hello." || deref(result.SessionID) == "" {
			r.Errorf("answer %q, summary %q, session %q", got, result.Summary, deref(result.SessionID))
		}
		request, name := script.Requests()[0], strings.TrimPrefix(model, "mock/")
		if !slices.Contains(request.Strings(), name) && !strings.Contains(request.Path, name) {
			r.Errorf("the request does not ask for %s", name)
		}
		if cli != "gemini" && !strings.Contains(string(request.Body), `effort":"low"`) {
			r.Error("the request does not ask for low effort")
		}
		h := harness(r, cli)
		if got := deref(result.ActualModel); h.ModelReported != (got != "") || h.ModelReported && got != name {
			r.Errorf("the model is given as %q", got)
		}
		if h.CostReported != (deref(result.CostUSD) > 0) {
			r.Errorf("the cost is given as %v", deref(result.CostUSD))
		}
		r.record("success", result, succeeded(script, answer))
	})
}

func TestWriteAndResume(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		answer := mock.Block("successful", "Wrote two files.", "by-tool.txt, by-shell.txt")
		script := r.model.Script(mock.WriteFile(r.path("by-tool.txt"), "one\n").Saying("Writing the first."),
			mock.Shell("echo two > by-shell.txt"), mock.Say(answer))
		first := r.run("-H", cli, "-t", "Write the two files.")
		r.wantSuccess(first, script)
		if !slices.Equal(first.DirtyPathsChanged, []string{"by-shell.txt", "by-tool.txt"}) || first.FilesMismatch == nil || *first.FilesMismatch {
			r.Fatalf("measured %q against the claim %q", first.DirtyPathsChanged, deref(first.FilesClaimed))
		}
		if got := r.read(r.path("by-tool.txt")) + r.read(r.path("by-shell.txt")); got != "one\ntwo\n" || r.answer(first) != answer {
			r.Errorf("the files hold %q and the answer is %q", got, r.answer(first))
		}
		r.record("write", first, succeeded(script, answer))

		// The second resume shows that the subtraction carries on down a chain.
		parent := first
		for i, text := range []string{"There were two.", "Still two."} {
			script = r.model.Script(mock.Say(text))
			next := r.run("-H", cli, "--resume", parent.RunID, "-t", "How many were there?")
			r.wantSuccess(next, script)
			if deref(next.SessionID) != deref(first.SessionID) || !script.Saw("Writing the first.") || r.answer(next) != text {
				r.Errorf("the resume is in session %s, not %s, or has lost its history", deref(next.SessionID), deref(first.SessionID))
			}
			// The first run's three calls were charged 1, 2 and 3 units, and this one 1.
			if got, want := deref(next.CostUSD), deref(first.CostUSD)/6; math.Abs(got-want) > 1e-8 {
				r.Errorf("the resume cost %v, want %v", got, want)
			}
			if i == 0 {
				rec := succeeded(script, text)
				rec.Resumes = "write"
				r.record("resume", next, rec)
			}
			parent = next
		}
	})
}

func TestUnauthorized(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		r.model.Script(mock.HTTPError(401))
		result := r.run("-H", cli, "-t", "Say hello.")
		r.wantStatus(result, contracts.Failed)
		if deref(result.FailureKind) != contracts.FailAuth || !strings.Contains(strings.ToLower(result.StatusReason), "authentication") {
			r.Errorf("kind %q, reason %q", deref(result.FailureKind), result.StatusReason)
		}
		r.record("unauthorized", result, recording{Outcome: contracts.Failed, Kind: contracts.FailAuth})
	})
}

func TestLengthStop(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		r.model.Script(mock.CutOff("This stops in the mid"))
		result := r.run("-H", cli, "-t", "Write at length.")
		if cli == "gemini" {
			// It hides the stop; the missing block is the only sign.
			if _, _, code := r.try(r.binary, "wait", result.RunID); result.SelfReport != nil || code != contracts.ExitNegative {
				r.Errorf("wait exited %d on a cut-off answer", code)
			}
			return
		}
		if result.Status == contracts.Successful {
			r.Errorf("a cut-off answer was successful: %s", result.StatusReason)
		}
		r.record("length", result, recording{Outcome: contracts.Abandoned, Kind: contracts.FailOther})
	})
}

func TestCancelThenResume(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		pidFile := r.root + "/pid"
		r.model.Script(mock.Shell("echo $$ > "+pidFile+"; exec sleep 600").Saying("Waiting."), mock.Hang())
		id := r.start("-H", cli, "-t", "Wait for the tide.")
		pid := 0
		r.waitFor("the shell command", func() bool {
			b, _ := os.ReadFile(pidFile)
			pid, _ = strconv.Atoi(strings.TrimSpace(string(b)))
			return pid != 0
		})
		r.delegate("cancel", id)
		result := r.collect(id)
		r.wantStatus(result, contracts.Abandoned)
		if result.Provenance.Primary != "relay_aborted" {
			r.Errorf("primary is %s", result.Provenance.Primary)
		}
		if state, _, _ := r.try("ps", "-o", "stat=", "-p", strconv.Itoa(pid)); state != "" && state[0] != 'Z' {
			r.Errorf("the shell command, pid %d, outlived the run", pid)
		}
		r.record("cancel", result, recording{})

		script := r.model.Script(mock.Say("Back."))
		next := r.run("-H", cli, "--resume", id, "-t", "Go on.")
		r.wantStatus(next, contracts.Successful)
		if !script.Saw("Wait for the tide.") {
			r.Error("the resume has lost the first task")
		}
		if next.Tokens.Fidelity == contracts.Exact {
			r.wantSuccess(next, script)
		}
	})
}

func TestLargePromptAndAnswer(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		// Lines that differ, or Gemini would take the answer for a loop.
		lines := func(label string) string {
			var b strings.Builder
			for i := uint64(1); b.Len() < 300<<10; i++ {
				fmt.Fprintf(&b, "%s %d \"%x\" 한 %d\n", label, i, i*0x9e3779b97f4a7c15, i*i)
			}
			return b.String() + "End."
		}
		task, answer := lines("in"), lines("out")+"\n\n"+mock.Block("successful", "Long.", "none")
		r.write(r.root+"/task.txt", task)
		script := r.model.Script(mock.Say(answer))
		result := r.run("-H", cli, "--task-file", r.root+"/task.txt")
		r.wantSuccess(result, script)
		if !script.Saw(task) {
			r.Error("the task did not reach the model whole")
		}
		if got := r.answer(result); got != answer || result.Summary != "Long." {
			r.Errorf("the answer has %d bytes of %d, and the summary is %.80q", len(got), len(answer), result.Summary)
		}
	})
}

func TestPromptsStayText(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		// A command that each CLI really has, where it has any.
		command := map[string]string{"claude": "/clear", "gemini": "/init", "pi": "/mcp", "opencode": "/init", "codex": "/compact", "copilot": "/compact"}[cli]
		tasks := []string{"--help me with $(touch by-expansion.txt)", command + " the cache folder", "@README.md came from a@example.invalid"}
		for _, flags := range [][]string{nil, {"--raw"}} {
			for _, task := range tasks {
				script := r.model.Script(mock.Say("Read it."))
				result := r.run(append([]string{"-H", cli, "--task=" + task}, flags...)...)
				r.wantSuccess(result, script)
				if !script.Saw(task) || len(result.DirtyPathsChanged) > 0 {
					r.Errorf("%q %s did not reach the model as text; changed %q", task, flags, result.DirtyPathsChanged)
				}
			}
		}
	})
}

func TestClaudeRefusesBypassAsRoot(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("not root")
	}
	r := newRig(t, "claude")
	delete(r.env, "IS_SANDBOX")
	result := r.run("-H", "claude", "-t", "Say hello.")
	r.wantStatus(result, contracts.Failed)
	if !strings.Contains(result.StatusReason, "as root") || !strings.Contains(result.StatusReason, "ordinary user") {
		t.Errorf("the reason gives no cause and remedy: %s", result.StatusReason)
	}
	r.record("root", result, recording{Kind: contracts.FailUsage})
}
