package status

import (
	"testing"

	"delegate/contracts"
)

func TestHeadline(t *testing.T) {
	passed := contracts.Check{Command: "make test"}
	failed := contracts.Check{Command: "make test", Failure: new("exited 2: FAIL auth")}
	run := func(status contracts.Status, rule contracts.Primary, reason string, checks ...contracts.Check) *contracts.Result {
		return &contracts.Result{
			HarnessLabel: "Codex", Status: status, StatusReason: reason, Verify: checks, Provenance: contracts.Provenance{Primary: rule},
		}
	}
	flow := func(status contracts.Status, reason string, second contracts.TaskState, checks ...contracts.Check) *contracts.Flow {
		tasks := []contracts.TaskReport{{State: contracts.TaskCompleted}, {State: second}}
		return &contracts.Flow{State: contracts.Running, Status: contracts.OrNull(status), StatusReason: reason, Tasks: tasks, Verify: checks}
	}
	good := run(contracts.Successful, contracts.ByHarnessTelemetry, "", passed)
	wrote := run(contracts.Successful, contracts.ByHarnessTelemetry, "", passed)
	wrote.PermissionRequested, wrote.ReadOnlyViolation = contracts.Sandbox, new(true)
	for want, work := range map[string]Work{
		"Codex finished, and `make test` passed (harness_telemetry)": {Run: good},
		"Codex finished, and all 2 checks passed (harness_telemetry)": {
			Run: run(contracts.Successful, contracts.ByHarnessTelemetry, "", passed, passed),
		},
		"Codex finished, but the work is not accepted: its flow refused it":                                       {Run: good, Shortfall: "its flow refused it"},
		"Codex finished, but the work is not accepted: it was read-only, yet the tree changed (read_only_broken)": {Run: wrote},
		"Codex finished, but the work is not accepted: `make test` exited 2 (verify_failed)": {
			Run: run(contracts.Failed, contracts.ByVerifyFailed, "long", passed, failed),
		},
		"Codex failed, so the work is not accepted: it exited 1: no login (exit_code)": {
			Run: run(contracts.Failed, contracts.ByExitCode, "Codex exited 1:\n\x1b[31mno login"),
		},
		"Codex was cancelled, so the work is not accepted (relay_aborted)": {
			Run: run(contracts.Abandoned, contracts.ByRelayAborted, "cancelled"),
		},
		"The flow is running, with 1 of its 2 tasks done":            {Flow: flow("", "", contracts.TaskDispatched)},
		"The flow finished 2 of its 2 tasks, and `make test` passed": {Flow: flow(contracts.Successful, "", contracts.TaskCompleted, passed)},
		"The flow finished 1 of its 2 tasks, so the work is not accepted: b failed": {
			Flow: flow(contracts.Failed, "b failed", contracts.TaskFailed),
		},
	} {
		if got := Headline(work); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
