package flows

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"delegate/test/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// crashPlan passes through a retry, a fail-fast that a collect-all absorbs, a
// gate, mail for a task and the final checks. Each launch adds a line to a file.
const crashPlan = `
verify: echo verify >> "$HOME/launches"; test -e first -a -e again -a -e last
tasks:
  first: {argv: [sh, -c, 'echo first >> "$HOME/launches"; test -e first && touch again || { touch first; exit 1; }'], retries: 1}
  bad: {argv: [sh, -c, 'echo bad >> "$HOME/launches"; until test -e "$HOME/began"; do sleep 0.02; done; exit 1']}
  slow: {argv: [sh, -c, 'echo slow >> "$HOME/launches"; touch "$HOME/began"; exec sleep 600']}
  doomed: {argv: 'true', needs: [bad, slow]}
  last: {harness: claude, prompt: 'fake: sh echo last >> "$HOME/launches"; touch last', needs: [first, doomed], fan_in: collect-all, gate: "Go on?"}
`

// finish answers the gate and resumes a lost flow, until it has ended. It
// returns how often the flow was lost.
func finish(r *rig.Rig) (result rig.Output, lost int) {
	r.T.Helper()
	id := r.Want(0, "flow", "list", "--json").Get("0.flow_id").Str
	for range 5 {
		switch result = r.Run("collect", id, "--json", "--wait", fmt.Sprint(rig.Patience.Seconds())); result.Code {
		case 0:
			return result, lost
		case 4:
			r.Want(0, "send", "--flow", id, "--to", "last", "--type", "status", "--subject", "LETTER")
			r.Want(0, "gate", "resolve", result.Get("gates.0.gate_id").Str, "--resolution", "yes")
		case 6:
			lost++
			r.Want(0, "flow", "resume", id)
		default:
			r.T.Fatal(result)
		}
	}
	r.T.Fatalf("the flow does not end: %v", result)
	return result, lost
}

func checkFinished(r *rig.Rig, result rig.Output) {
	r.T.Helper()
	launches := strings.Fields(r.Read(r.Home + "/launches"))
	slices.Sort(launches)
	if got := strings.Join(launches, " "); got != "bad first first last slow verify" {
		r.T.Errorf("the launches were %s", got)
	}
	if result.Get("status").Str != "successful" || result.Get("tasks.#.attempts.#|@ugly").Raw != "[2,1,1,0,1]" {
		r.T.Fatal(result)
	}
	id := result.Get("flow_id").Str
	if news := strings.Count(r.Read(filepath.Join(r.Runs, "flows", id, "mail.jsonl")), `"type":"worker_done"`); news != 5 {
		r.T.Errorf("the coordinator was told of %d ends, want 5", news)
	}
	if !strings.Contains(r.Read(filepath.Join(r.Runs, result.Get("tasks.4.run_id").Str, "prompt.txt")), "LETTER") {
		r.T.Error("the task's mail was lost")
	}
	r.Want(0, "apply", id)
	if got := r.Git("status", "--porcelain"); got != "?? again\n?? first\n?? last" {
		r.T.Errorf("the tree has %q", got)
	}
	r.Want(0, "prune", "--older-than", "0", "--yes")
	if left := r.Git("worktree", "list") + r.Want(0, "list").Stdout; strings.Contains(left, "\n") {
		r.T.Errorf("prune left %s", left)
	}
}

// Each cell is a whole flow, so only the soak tries every pass of a step.
func TestCrashMatrix(t *testing.T) {
	crashMatrix(t, func(point string) bool {
		return strings.ContainsAny(point[len(point)-1:], "1*") || point == "flow_settled#6"
	})
}

// crashMatrix kills the flow's supervisor at the steps that it passes in an undisturbed flow.
func crashMatrix(t *testing.T, wanted func(point string) bool) {
	t.Parallel()
	r := rig.New(t)
	trace := r.Root + "/trace"
	r.With("DELEGATE_FAILPOINT_TRACE="+trace).Want(0, "flow", "start", r.Write(r.Root+"/plan.yaml", crashPlan), "--live")
	result, _ := finish(r)
	checkFinished(r, result)
	// The step that enters a run in the queue has the run's id in its name.
	points := []string{"flow_revealed#1", "writing_exec-*"}
	for line := range strings.Lines(r.Read(trace)) {
		if point, ok := strings.CutPrefix(strings.TrimSpace(line), "__flow "); ok && !strings.Contains(point, "-") {
			points = append(points, point)
		}
	}
	for _, step := range []string{"flow_supervisor_started", "flow_dispatched", "flow_settled", "flow_marked", "flow_stopping", "flow_gate_opened", "flow_terminal", "mail_posted", "mail_read", "drafted", "revealed"} {
		if !slices.Contains(points, step+"#1") {
			t.Errorf("the plan does not pass through %s", step)
		}
	}
	for _, point := range points {
		if !wanted(point) {
			continue
		}
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			trace := r.Root + "/trace"
			r.With("DELEGATE_FAILPOINT="+point, "DELEGATE_FAILPOINT_TRACE="+trace).Run("flow", "start", r.Write(r.Root+"/plan.yaml", crashPlan), "--live")
			result, lost := finish(r)
			checkFinished(r, result)
			// Timing may give a step to a waiter, and a flow that has ended is not lost.
			if reached := strings.Contains(r.Read(trace), "__flow "+point+"\n"); reached && lost == 0 && point != "flow_terminal#1" {
				t.Error("the supervisor was killed, and the flow never read as lost")
			}
		})
	}
}
