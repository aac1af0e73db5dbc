package status

import (
	"strings"
	"testing"

	"delegate/contracts"
)

// Each case is a successful result with these fields, read as a stored one is.
func TestAccept(t *testing.T) {
	const (
		sandbox = `"permission_requested": "sandbox", `
		checked = `"verify": [{"command": "true"}], `
		raw     = `"envelope": "raw", `
		hedged  = `"result_block": "hedged", `
	)
	earlier := func(remark string) string {
		return `"status_provenance": {"evidence": ["self_report: unreadable", "self_report remark: ` + remark + `"]}`
	}
	for _, c := range []struct{ name, fields, code, reason string }{
		{"clear", `"result_block": "clear"`, "", ""},
		{"no task", `"result_block": null`, "", ""},
		{"failed", `"status": "failed", "status_provenance": {"primary": "exit_code"}`, "exit_code", "failed"},
		{"read-only kept", sandbox + `"repo_root": "/r", "read_only_violation": false`, "", ""},
		{"read-only broken", sandbox + `"read_only_violation": true`, "read_only_broken", "tree changed"},
		{"read-only unmeasured", sandbox + `"repo_root": "/r"`, "unmeasured", "could not confirm"},
		{"read-only outside git", sandbox + `"repo_root": null`, "", ""},
		{"repository lost", `"result_block": "clear", "repository_lost": true`, "repository_lost", "not after"},
		{"space measured", `"space": {}, "coverage_complete": true`, "", ""},
		{"space unmeasured", `"space": {}`, "unmeasured", "its space"},
		{"shared git", `"shared_git_changes": [{"what": "dropped a stash", "restore": "git x"}]`, "shared_git_changed", "`git x`"},
		{"no block", `"result_block": "missing"`, "no_clear_report", "cut off"},
		{"no block, checked", checked + `"result_block": "missing"`, "", ""},
		{"no block, checked, gemini", checked + `"harness": "gemini", "result_block": "missing"`, "no_clear_report", "cut off"},
		{"no block, checked, copilot", checked + `"harness": "copilot", "result_block": "missing"`, "no_clear_report", "cut off"},
		{"no block, checked, codex", checked + `"harness": "codex", "result_block": "missing"`, "", ""},
		{"no block, typed output", `"result_block": "missing", "artifacts": {"output": "/o"}`, "", ""},
		{"no block, raw", raw + `"result_block": "missing"`, "", ""},
		{"another status, checked", checked + hedged + `"unclear_status": "done"`, "no_clear_report", "status: done"},
		{"another status, raw", raw + hedged + `"unclear_status": "stuck"`, "no_clear_report", "status: stuck"},
		{"evidence is not read", hedged + `"unclear_status": null, ` + earlier("stuck"), "no_clear_report", "no readable"},

		{"earlier done, checked", checked + earlier("Done."), "", ""},
		{"earlier done", earlier("done"), "no_clear_report", "status: done"},
		{"earlier loose, checked", checked + `"result_block": "loose", ` + earlier("done"), "", ""},
		{"earlier hedge, checked", checked + hedged + earlier("yes, but"), "no_clear_report", "status: yes, but"},
		{"earlier hedge, raw", raw + hedged + earlier("yes, but"), "", ""},
		{"earlier lost repository", `"status_provenance": {"evidence": ["git: ` + repositoryLost + `"]}`, "repository_lost", ""},
	} {
		stored, err := decode(`{"schema": "delegate-task.result.v2", "status": "successful", ` + c.fields + `}`)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		got := contracts.Value(Accept(&stored.Result))
		if got.Code != c.code || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: got %+v, want %q with %q", c.name, got, c.code, c.reason)
		}
	}
}
