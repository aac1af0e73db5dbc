package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
)

// Verdict is a run's status, the rule that gave it, and why in a sentence.
type Verdict struct {
	Status  contracts.Status
	Primary contracts.Primary
	Reason  string
}

// rule gives its verdict's status and reason, or nil if it does not hold.
type rule struct {
	primary contracts.Primary
	holds   func(*Facts) *Verdict
}

// rules is the table in contracts/status.md. The first that holds decides.
var rules []rule

// The table is filled here because one of its rules consults the others.
func init() {
	rules = []rule{
		{contracts.BySteer, steered},
		{contracts.ByRelayAborted, cancelled},
		stopped(contracts.ByTimeout, contracts.Abandoned),
		stopped(contracts.ByStartupTimeout, contracts.Abandoned),
		stopped(contracts.ByIdleTimeout, contracts.Abandoned),
		stopped(contracts.ByProviderWait, contracts.Abandoned),
		stopped(contracts.ByOutputOverflow, contracts.Failed),
		{contracts.BySupervisorLost, supervisorLost},
		{contracts.BySetupFailed, func(f *Facts) *Verdict { return recorded(f.SetupFailed, contracts.Failed) }},
		{contracts.BySpawnError, func(f *Facts) *Verdict { return recorded(f.SpawnFailed, contracts.Failed) }},
		{contracts.BySignal, diedOfSignal},
		{contracts.ByExitCode, exitedNonZero},
		{contracts.ByParseError, unreadable},
		{contracts.ByTelemetryIncomplete, noTerminalEvent},
		{contracts.ByHarnessTelemetry, streamSaysNo},
		{contracts.BySelfReport, agentSaysNo},
		{contracts.ByOutputInvalid, outputInvalid},
		{contracts.ByHeadMoved, headMoved},
		{contracts.ByIndexMoved, indexMoved},
		{contracts.ByMergeOpen, mergeOpen},
		{contracts.ByProtectedPath, changedProtected},
		{contracts.ByVerifyFailed, checkFailed},
		{contracts.ByTestsNotRun, testsNotRun},
		// It is last, so that a run which fails by it has failed by nothing else.
		{contracts.ByOriginalTests, originalTestsFailed},
	}
}

// Decide applies the status rules.
func Decide(f *Facts) Verdict {
	for _, r := range rules {
		if v := r.holds(f); v != nil {
			v.Primary = r.primary
			return cutOff(f, *v)
		}
	}
	if !f.harness().HasEvents {
		return Verdict{Status: contracts.Successful, Primary: contracts.ByExitCode}
	}
	return Verdict{Status: contracts.Successful, Primary: contracts.ByHarnessTelemetry}
}

func when(holds bool, status contracts.Status, reason ...string) *Verdict {
	if !holds {
		return nil
	}
	parts := slices.DeleteFunc(reason, func(part string) bool { return part == "" })
	return &Verdict{Status: status, Reason: strings.Join(parts, ": ")}
}

func recorded(e *contracts.Entry, status contracts.Status) *Verdict {
	return when(e != nil, status, contracts.Value(e).Detail)
}

func cancelled(f *Facts) *Verdict {
	return when(f.Cancel != nil && f.SteeredTo == "", contracts.Abandoned, contracts.Value(f.Cancel).Detail)
}

func stopped(reason contracts.Primary, status contracts.Status) rule {
	return rule{reason, func(f *Facts) *Verdict {
		// What the CLI last complained of is often why it got nowhere.
		return when(f.stoppedFor(reason), status, contracts.Value(f.Stop).Detail, f.output().Telemetry.Message)
	}}
}

func supervisorLost(f *Facts) *Verdict {
	missing := ""
	switch {
	case f.SetupFailed != nil || f.SpawnFailed != nil:
	case f.Child == nil:
		missing = "the CLI had started"
	case f.Exited == nil:
		missing = "it had recorded the CLI's exit"
	case !f.witnessed():
		missing = "it had measured what changed"
	case f.ChecksDue() || f.Checking:
		missing = "every check had finished"
	case f.Proving && f.Passed():
		missing = "the proof had finished"
	}
	return when(missing != "", contracts.Abandoned, "the supervisor died before "+missing)
}

func (f *Facts) name() string {
	if f.harness().TakesCommand {
		return "the command"
	}
	return cmp.Or(f.Meta.HarnessLabel, f.Meta.Harness)
}

func diedOfSignal(f *Facts) *Verdict {
	signal := f.exit().Signal
	return when(signal != "" && !f.stoppedFor(contracts.Lingered), contracts.Failed,
		fmt.Sprintf("%s died of %s, which delegate did not send", f.name(), signal), f.output().Telemetry.Message)
}

func exitedNonZero(f *Facts) *Verdict {
	code := contracts.Value(f.exit().Code)
	return when(code != 0 && !f.stoppedFor(contracts.Lingered) && !f.output().Telemetry.ExitExcused, contracts.Failed,
		fmt.Sprintf("%s exited %d", f.name(), code), cmp.Or(f.output().Telemetry.Message, "it printed no error message"))
}

func unreadable(f *Facts) *Verdict {
	return when(f.Output == nil || f.Output.Unreadable != "", contracts.Failed, "the output could not be read", f.output().Unreadable)
}

func noTerminalEvent(f *Facts) *Verdict {
	t := f.output().Telemetry
	reason := f.name() + " never said that it had finished, so the work may be unfinished"
	if t.Events == 0 {
		reason = fmt.Sprintf("nothing in the output of %s was recognised (installed: %s; tested: %s), so its format may have changed",
			f.name(), cmp.Or(f.Version, "unknown"), f.harness().Tested)
	}
	return when(f.harness().HasEvents && (t.Outcome == "" || t.Events == 0), contracts.Abandoned, reason, t.Message)
}

func (f *Facts) harness() *adapters.Harness { return adapters.Named(f.Meta.Harness) }

func streamSaysNo(f *Facts) *Verdict {
	t := f.output().Telemetry
	return when(t.Outcome != "" && t.Outcome != contracts.Successful, t.Outcome,
		cmp.Or(t.Message, f.name()+" reported that it did not finish"))
}

func agentSaysNo(f *Facts) *Verdict {
	report := contracts.Value(f.output().Report)
	if report.Status == contracts.Failed || report.Status == contracts.Abandoned {
		return when(true, report.Status, "the agent reported "+string(report.Status),
			plaintext.OneLine(cmp.Or(report.Remark, report.Summary), 500))
	}
	typed := f.output().Typed
	said := cmp.Or(gjson.GetBytes(typed, "error").Str, gjson.GetBytes(typed, "summary").Str)
	return when(gjson.GetBytes(typed, "passed").Type == gjson.False, contracts.Failed,
		`the output says "passed": false`, plaintext.OneLine(said, 500))
}

func outputInvalid(f *Facts) *Verdict {
	return when(len(f.Meta.OutputSchema) > 0 && len(f.output().Typed) == 0, contracts.Failed,
		"no valid typed output", f.output().TypedError)
}

func headMoved(f *Facts) *Verdict {
	return when(contracts.Value(f.changes().HeadChanged) && !f.Meta.AllowCommit, contracts.Failed,
		"HEAD moved (a commit, a reset or a switch of branch) without --allow-commit; nothing was undone")
}

func indexMoved(f *Facts) *Verdict {
	return when(contracts.Value(f.changes().IndexChanged) && !f.Meta.AllowCommit, contracts.Failed,
		"what is staged in git changed without --allow-commit; nothing was undone")
}

func mergeOpen(f *Facts) *Verdict {
	open := f.changes().OpenMerge
	return when(open != "", contracts.Failed, "it left "+open+"; nothing was undone")
}

func checkFailed(f *Facts) *Verdict {
	check := FirstFailed(f.Checks)
	if check == nil {
		return nil
	}
	return when(true, contracts.Failed, f.Round, failedBefore(f.Proof),
		fmt.Sprintf("check `%s` %s", plaintext.OneLine(check.Command, 200), *check.Failure))
}

// FirstFailed returns the first check that failed, or nil.
func FirstFailed(checks []contracts.Check) *contracts.Check {
	for i := range checks {
		if checks[i].Failure != nil {
			return &checks[i]
		}
	}
	return nil
}

func changedProtected(f *Facts) *Verdict {
	if len(f.Meta.Protect) > 0 && f.After != nil && !f.changes().Complete {
		return when(true, contracts.Failed, "git could not measure all that it changed, so a protected path may be among that")
	}
	paths := contracts.Value(f.Description).Protected
	return when(len(paths) > 0, contracts.Failed, "it changed "+plaintext.Some(paths)+", which --protect forbids; nothing was undone")
}

func testsNotRun(f *Facts) *Verdict {
	why := contracts.Value(f.Proof).TestsNotRun
	return when(why != nil, contracts.Failed, contracts.Value(why))
}

func originalTestsFailed(f *Facts) *Verdict {
	how := contracts.Value(f.Proof).OriginalFailure
	return when(how != nil && !contracts.Value(f.Meta.AllowTestChanges), contracts.Failed,
		"the checks pass only with its changes to the tests; with the original tests, "+contracts.Value(how))
}

// failedBefore keeps a check that was red already from being blamed on the work.
func failedBefore(proof *contracts.Proof) string {
	switch contracts.Value(contracts.Value(proof).CheckFault) {
	case contracts.CheckCannotRun:
		return "the check cannot run, with or without the work"
	case contracts.CheckFailsBefore:
		return "the check fails in the same way without the work"
	}
	if contracts.Value(contracts.Value(proof).Before) == contracts.TreeFailed {
		return "the checks failed before the work too"
	}
	return ""
}
