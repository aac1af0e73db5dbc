//go:build live

package live

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"delegate/test/mock"
)

func typed(output string) mock.Step {
	return mock.Say("<<<DELEGATION_OUTPUT>>>\n" + output + "\n<<<END_DELEGATION_OUTPUT>>>\n\n" + mock.Block("successful", "Done.", "none"))
}

// One item goes through every loop in one session: a steer, a failed check, a usage
// limit, the other CLI's findings, and a resume in a space that is made anew.
func TestWork(t *testing.T) {
	t.Parallel()
	for builder, reviewer := range map[string]string{"claude": "codex", "codex": "claude"} {
		t.Run(builder, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, builder, reviewer)
			r.subscribe(builder)
			r.workThroughEveryLoop(builder, reviewer)
		})
	}
}

func (r *rig) workThroughEveryLoop(builder, reviewer string) {
	const task, steered, finding, resumed = "Light the lamp.", "Not red.", "It has no shade.", "Add a wick."
	began, done := filepath.Join(r.root, "began"), typed(`{"passed": true, "summary": "Lit."}`)
	var resets, cameBack atomic.Int64
	build := r.model.Script(
		mock.Shell("echo red > lamp.txt; touch "+began+"; sleep 600"),
		mock.Shell("echo blue > lamp.txt"), done,
		mock.Decide(func(mock.Request) mock.Step {
			resets.Store(time.Now().Unix() + 3)
			// Codex tells only the minute, whose end would be long to wait for. With no time the item backs off.
			if builder == "codex" {
				return mock.Refuse(429, nil, `{"error":{"type":"usage_limit_reached","plan_type":"plus"}}`)
			}
			return limitReached(builder, 0, time.Unix(resets.Load(), 0))
		}),
		mock.Decide(func(mock.Request) mock.Step {
			cameBack.Store(time.Now().Unix())
			return mock.Shell("echo amber > lamp.txt")
		}), done,
		mock.Shell("touch shade"), done,
		mock.Shell("cp lamp.txt wick"), done)
	clean := typed(`{"findings": []}`)
	review := r.model.ScriptFor("### How to review",
		typed(`{"findings": [{"severity": "high", "file": "lamp.txt", "line": 1, "problem": "`+finding+`", "fix": "Add one."}]}`), clean, clean)

	id := gjson.Get(r.delegate("work", task, "-a", builder, "--review", reviewer, "--detach",
		"--verify", `grep -q amber lamp.txt || { echo "the lamp is $(cat lamp.txt)"; false; }`), "flow_id").Str
	r.Cleanup(func() {
		if r.Failed() {
			logs, _, _ := r.try(r.binary, "logs", id)
			r.Log(logs)
		}
		r.try(r.binary, "cancel", id)
	})
	r.waitFor("the first tool call", r.exists(began))
	r.delegate("steer", id, steered)
	r.delegate("wait", id, "--timeout", patience.String())
	if late := cameBack.Load() - resets.Load(); late < 0 || late > 20 {
		r.Errorf("it called again %d s after the limit's reset", late)
	}
	first := r.collectRun(gjson.Get(r.delegate("status", id), "items.0.run_id").Str)
	r.waitFor("the space's release", func() bool { return !r.exists(first.Get("cwd").Str)() })

	item := gjson.Get(r.delegate("work", "--resume", id, resumed, "--json"), "items.0")
	last := r.collectRun(item.Get("run_id").Str)
	if !item.Get("reviewed").Bool() || item.Get("attempts").Int() != 6 || item.Get("rounds").Int() != 3 {
		r.Errorf("the item is %s", item.Raw)
	}
	for _, field := range []string{"session_id", "cwd"} {
		if last.Get(field).Str != first.Get(field).Str {
			r.Errorf("the resume has the %s %s, and not %s", field, last.Get(field), first.Get(field))
		}
	}
	calls := build.Requests()
	for _, text := range []string{task, "echo red", steered, "the lamp is blue", finding, resumed} {
		if call := calls[len(calls)-1]; call.CLI != builder || !call.Holds(text) {
			r.Errorf("the builder's session lacks %q", text)
		}
	}
	if review.Requests()[0].CLI != reviewer || !review.Saw("+amber") {
		r.Error("the reviewer did not see the patch")
	}
	r.delegate("apply", id)
	if got := r.read(r.path("wick")); strings.TrimSpace(got) != "amber" || !r.exists(r.path("shade"))() {
		r.Errorf("the work is not whole: the wick is %q", got)
	}
}

func (r *rig) collectRun(id string) gjson.Result {
	text, err := os.ReadFile(filepath.Join(r.env["DELEGATE_RUNS_DIR"], id, "result.json"))
	r.must(err)
	return gjson.ParseBytes(text)
}
