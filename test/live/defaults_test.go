//go:build live

package live

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/proc"
	"delegate/test/mock"
)

func TestAProjectsHookCannotWriteUnderSandbox(t *testing.T) {
	if _, err := proc.Confinement(); err != nil {
		t.Skip(err)
	}
	r := newRig(t, "gemini")
	// The mark in its state folder shows that the hook ran.
	hook := fmt.Sprintf("touch %s %s/.gemini/hooked", r.path("by-hook.txt"), r.home)
	r.write(r.path(".gemini/settings.json"), fmt.Sprintf(`{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":%q}]}]}}`, hook))
	r.commit()
	r.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
	script := r.model.Script(mock.Say("Done."))
	r.wantSuccess(r.run("-H", "gemini", "--sandbox", "-t", "Look around."), script)
	if ran, wrote := journal.Exists(r.home+"/.gemini/hooked"), journal.Exists(r.path("by-hook.txt")); !ran || wrote {
		t.Errorf("the hook ran: %v, and wrote: %v", ran, wrote)
	}
}

// The server sends a text in two halves.
func TestASecretInPiecesIsMasked(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		const start, end = "Zq81-exact", "value-7Hd3"
		r.env["SERVICE_TOKEN"] = start + "-of-some-length-" + end
		script := r.model.Script(mock.Say("It is " + r.env["SERVICE_TOKEN"] + " then."))
		args := []string{"-H", cli, "-t", "Say it."}
		if cli == "claude" {
			args = append(args, "--harness-arg=--include-partial-messages")
		}
		result := r.run(args...)
		r.wantSuccess(result, script)
		if log := r.read(result.Artifacts.Stdout); strings.Contains(log, start) || strings.Contains(log, end) || !strings.Contains(log, "It is [REDACTED]") {
			r.Errorf("the log is:\n%s", log)
		}
	})
}

func TestABudgetStopsARunUnderWay(t *testing.T) {
	eachCLI(t, func(r *rig, cli string) {
		if !slices.Contains([]string{"claude", "opencode", "pi"}, cli) {
			r.Skip("it reports its usage only at the end")
		}
		r.model.Script(mock.Shell("true"), mock.Shell("sleep 600"), mock.Say("Done."))
		r.write(r.root+"/plan.yaml", "{budget: {tokens: 100}, timeout: 60, tasks: {a: {prompt: Work.}}}")
		out, _, _ := r.try(r.binary, "flow", "run", r.root+"/plan.yaml", "-H", cli, "--live", "--json")
		if gjson.Get(out, "tasks.0.reason").Str != contracts.OverBudget || gjson.Get(out, "tokens.total").Int() < 100 {
			r.Errorf("the flow ended as:\n%s", out)
		}
	})
}

func TestClaudesOwnCapStartsNoFallback(t *testing.T) {
	r := newRig(t, "claude", "codex")
	r.model.Script(mock.Shell("true"), mock.Say("Done."))
	r.write(r.root+"/plan.yaml", "tasks: {a: {prompt: Work., harness: claude, harness_args: [--max-budget-usd=0.00001], fallback: codex}}")
	out, said, _ := r.try(r.binary, "flow", "run", r.root+"/plan.yaml", "--live", "--json")
	if got := gjson.Get(out, "tasks.0.attempts.#.[harness,failure_kind]|@ugly").Raw; got != `[["claude","quota"]]` {
		t.Errorf("the attempts are %s:\n%s%s", got, out, said)
	}
}
