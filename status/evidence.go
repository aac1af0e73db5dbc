package status

import (
	"cmp"
	"fmt"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

const repositoryLost = "the repository could be read before the run, and not after it"

// evidence lists every observation that was true, whichever rule won.
func evidence(f *Facts) []string {
	lines := []string{}
	add := func(holds bool, format string, args ...any) {
		if holds {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	for _, e := range []*contracts.Entry{f.CutOff, f.Cancel, f.Stop} {
		add(e != nil, "%s: %s", contracts.Value(e).Primary, contracts.Value(e).Detail)
	}
	// A run that we stopped before its launch lacks the same steps as a lost one.
	lost := supervisorLost(f)
	if lost != nil && (f.Launched() && !f.witnessed() || !f.Interrupted()) {
		add(true, "supervisor_lost: %s", lost.Reason)
	}
	add(contracts.Value(f.Space).Detail != "", "space: %s", contracts.Value(f.Space).Detail)
	add(f.SetupFailed != nil, "setup_failed: %s", contracts.Value(f.SetupFailed).Detail)
	add(f.SpawnFailed != nil, "spawn_error: %s", contracts.Value(f.SpawnFailed).Detail)
	if f.Launched() {
		streamEvidence(f, add)
		gitEvidence(f, add)
	}
	add(f.Round != "", "verify: %s", f.Round)
	// A command is quoted only from the journal, where its secrets are masked.
	for _, check := range f.Checks {
		outcome, _, _ := strings.Cut(cmp.Or(contracts.Value(check.Failure), "passed"), ":")
		add(true, "verify: `%s` %s", plaintext.OneLine(check.Command, 200), outcome)
	}
	for i := len(f.Checks); i < len(f.Meta.Verify); i++ {
		add(true, "verify: check %d of %d was not run to its end", i+1, len(f.Meta.Verify))
	}
	sweepEvidence(f, add)
	return lines
}

type observe func(holds bool, format string, args ...any)

func streamEvidence(f *Facts, add observe) {
	out, exit := f.output(), f.exit()
	t := out.Telemetry
	if f.harness().HasEvents {
		add(t.Outcome == "", "telemetry: the CLI never said that it had finished")
		add(t.Outcome == contracts.Successful, "harness telemetry: successful")
		add(streamSaysNo(f) != nil, "harness telemetry: %s (%s)", t.Outcome, plaintext.OneLine(t.Message, 200))
	}
	add(exit.Code == nil, "exit_code: null")
	add(exit.Code != nil, "exit_code: %d", contracts.Value(exit.Code))
	add(f.Exited != nil, "signal: %s", cmp.Or(exit.Signal, "none"))
	add(out.Unreadable != "", "parse_error: %s", out.Unreadable)
	add(out.Report == nil && !f.Meta.Taskless(), "self_report: absent")
	if out.Report != nil {
		add(true, "self_report: %s", cmp.Or(string(out.Report.Status), "unreadable"))
		add(out.Report.Status == "" && out.Report.Remark != "", "self_report remark: %s", out.Report.Remark)
	}
	add(len(out.Typed) > 0, "output: valid")
	add(outputInvalid(f) != nil, "output: invalid (%s)", out.TypedError)
	add(out.Truncated, "logs: capped, %d record(s) dropped", out.Dropped)
	add(out.Oversized > 0, "logs: %d line(s) over 16 MiB were not parsed", out.Oversized)
	for _, note := range t.Notes {
		add(true, "%s", note)
	}
}

func gitEvidence(f *Facts, add observe) {
	if contracts.Value(f.Baseline).Root == "" {
		add(true, "git: not a repository, so no change was measured")
		return
	}
	changes := f.changes()
	allowed := ""
	if f.Meta.AllowCommit {
		allowed = " (allowed)"
	}
	add(contracts.Value(changes.HeadChanged), "git: HEAD moved%s", allowed)
	add(contracts.Value(changes.IndexChanged), "git: what is staged changed%s", allowed)
	add(contracts.Value(f.After).Late && changes.Paths != nil,
		"git: the tree was measured late, so it may hold edits that are not this run's")
	add(changes.Lost, "git: %s", repositoryLost)
	add(changes.OpenMerge != "", "git: it left %s", changes.OpenMerge)
	for _, c := range changes.Shared {
		add(true, "git: it %s; to get the old value back: %s", c.What, c.Restore)
	}
	for _, gap := range changes.Gaps {
		add(true, "git: %s", gap)
	}
	add(len(changes.Omitted) > 0, "git: measured but left out of the patch: %s", strings.Join(changes.Omitted, ", "))
	add(len(f.Overlaps) > 0, "git: %d other run(s) shared the checkout, so the changes may include theirs", len(f.Overlaps))
}

func sweepEvidence(f *Facts, add observe) {
	all := f.sweep()
	add(all.Stopped > 0, "processes: stopped %d that were still running", all.Stopped)
	add(len(all.Survivors) > 0, "processes: could not stop %s", strings.Join(all.Survivors, ", "))
	add(len(all.Kept) > 0, "processes: --keep-background left %s", strings.Join(all.Kept, ", "))
	add(len(all.Spared) > 0, "nested runs left running: %s", strings.Join(all.Spared, ", "))
	add(len(all.Cancelled) > 0, "nested runs cancelled: %s", strings.Join(all.Cancelled, ", "))
}

// sweep sums up the sweeps. What is left running is what the last one found.
func (f *Facts) sweep() (all contracts.Sweep) {
	for _, s := range f.Sweeps {
		all.Stopped += s.Stopped
		all.Cancelled = append(all.Cancelled, s.Cancelled...)
		all.Survivors, all.Kept, all.Spared = s.Survivors, s.Kept, s.Spared
	}
	return all
}
