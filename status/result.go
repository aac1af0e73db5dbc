package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"delegate/adapters/envelope"
	"delegate/adapters/stream"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
)

// Result turns a finished run's facts into its result. It is the only function
// that does, so a recovered run is judged exactly as any other. realPath follows
// the links in a folder's path, to compare the files claimed with those measured.
func Result(f *Facts, folder journal.Folder, ended contracts.Time, realPath func(string) string) contracts.Result {
	m, h, out := f.Meta, f.harness(), f.output()
	t, report := out.Telemetry, contracts.Value(out.Report)
	verdict := Decide(f)
	r := contracts.Result{
		Schema: contracts.ResultSchema, RunID: m.RunID, ParentRunID: m.ParentRunID, CallerRunID: m.CallerRunID,
		Depth: contracts.OrNull(m.Depth), FlowID: m.FlowID, TaskID: m.TaskID,
		Agent: m.Agent, Harness: m.Harness, HarnessLabel: m.HarnessLabel, HarnessVersion: contracts.OrNull(f.Version), Tier: m.Tier,

		Status: verdict.Status, StatusReason: verdict.Reason,
		Provenance:  contracts.Provenance{Primary: verdict.Primary, Evidence: evidence(f)},
		FailureKind: failureKind(f, verdict), SpendingCap: t.SpendingCap,
		Summary:     cmp.Or(report.Summary, out.Summary, envelope.Summary("")),
		SelfReport:  contracts.OrNull(report.Status),
		ResultBlock: resultBlock(f), Verify: list(f.Checks), Output: out.Typed,

		ConcurrentRuns: list(slices.Sorted(slices.Values(f.Overlaps))), SparedRuns: list(f.sweep().Spared),
		PermissionRequested: m.Permission,

		Tokens: t.Usage.Tokens, UsageRaw: t.UsageRaw, CostUSD: t.Usage.CostUSD,
		CostReported: h.CostReported || t.Usage.CostUSD != nil, ModelReported: h.ModelReported || h.HasBridge && t.Model != "",
		RequestedModel: m.Model, ActualModel: contracts.OrNull(t.Model), ModelObserved: t.Model != "",
		RequestedEffort: m.Effort, HarnessArgs: maskedArgs(m),
		SessionID:      contracts.OrNull(cmp.Or(t.Session, f.Session, contracts.Value(m.ResumeSession))),
		SessionCapture: contracts.OrNull(h.SessionCapture),
		Envelope:       m.Envelope(), CleanEnv: m.CleanEnv, KeptEnvNames: m.KeptEnvNames,

		ExitCode: f.exit().Code, Signal: contracts.OrNull(f.exit().Signal),

		Task: m.Task, Cwd: m.Cwd, Model: cmp.Or(contracts.OrNull(t.Model), m.Model),
		Space: cmp.Or(contracts.Value(f.Space).Space, m.Space), Checkout: contracts.OrNull(m.Checkout),
		StartedAt: m.StartedAt, EndedAt: ended,
		Artifacts: contracts.Artifacts{
			Dir: string(folder), Stdout: folder.Path(journal.StdoutLog), Stderr: folder.Path(journal.StderrLog),
			Journal: folder.Path(journal.JournalFile),
		},
	}
	r.Tokens.Fidelity = cmp.Or(r.Tokens.Fidelity, contracts.Unavailable)
	if !m.Taskless() {
		r.Memory, r.Lessons = contracts.OrNull(contracts.Value(m.Memory)), report.Lessons
	}
	if r.FailureKind != nil {
		r.ResetsAt = t.ResetsAt
	}
	if report.Status == "" {
		r.UnclearStatus = contracts.OrNull(report.Remark)
	}
	if m.Format == "" {
		// The Node driver did not look for these.
		r.ConcurrentRuns, r.SparedRuns = nil, nil
	}
	if f.Launched() {
		r.Launched = m.Launched
		r.PermissionModeApplied = contracts.OrNull(cmp.Or(f.Child.Permission, m.PermissionMode))
		if f.Child.Argv != nil {
			r.Launched = &contracts.Launched{Argv: f.Child.Argv, Env: contracts.Value(m.Launched).Env}
		}
	}
	if f.Launched() && f.Exited != nil {
		r.DurationMS = new(max(0, f.Exited.T.Sub(f.Child.T.Time).Milliseconds()))
	}
	if f.Output != nil {
		r.TruncatedOutput, r.RecordsDropped = &out.Truncated, &out.Dropped
		r.Artifacts.Answer = new(folder.Path(journal.AnswerFile))
	}
	if len(out.Typed) > 0 {
		r.Artifacts.Output = new(folder.Path(journal.OutputFile))
	}
	addGit(&r, f, realPath)
	addProof(&r, f)
	addScore(&r, f)
	for _, warning := range []string{f.Unrewound, f.Copied} {
		if warning != "" {
			r.Warnings = append(slices.Clone(r.Warnings), warning)
		}
	}
	r.ContainmentEvidence = containment(f, &r)
	return r
}

// list returns items, or an empty list: none is known to be none.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// maskedArgs hides each --harness-arg that the recorded argv masks. meta.json
// keeps them whole, for a resume.
func maskedArgs(m *contracts.Meta) []string {
	args := list(slices.Clone(m.HarnessArgs))
	for i, arg := range args {
		if !slices.Contains(contracts.Value(m.Launched).Argv, arg) {
			args[i] = "[REDACTED]"
		}
	}
	return args
}

func failureKind(f *Facts, v Verdict) *contracts.FailureKind {
	kind := f.output().Telemetry.Kind
	switch v.Primary {
	case contracts.BySignal, contracts.ByExitCode, contracts.ByParseError, contracts.ByHarnessTelemetry, contracts.BySpawnError:
		if v.Status != contracts.Successful {
			return new(cmp.Or(kind, contracts.FailOther))
		}
	case contracts.ByTimeout, contracts.ByStartupTimeout, contracts.ByIdleTimeout, contracts.ByProviderWait,
		contracts.ByTelemetryIncomplete:
		// A CLI can spend all its time retrying a refusal.
		if kind != contracts.FailOther {
			return contracts.OrNull(kind)
		}
	case contracts.BySupervisorLost:
		// The limit holds whoever was watching.
		if kind == contracts.FailQuota || kind == contracts.FailRateLimit {
			return &kind
		}
	}
	return nil
}

func addGit(r *contracts.Result, f *Facts, realPath func(string) string) {
	baseline, changes := contracts.Value(f.Baseline), f.changes()
	r.RepoRoot, r.RepoID = contracts.OrNull(baseline.Root), contracts.OrNull(baseline.RepoID)
	r.GitVisibleAfter, r.DirtyPathsChanged = changes.Visible, changes.Paths
	r.HeadChanged, r.IndexChanged, r.CoverageComplete = changes.HeadChanged, changes.IndexChanged, changes.Complete
	r.RepositoryLost, r.SharedGitChanges = changes.Lost, list(changes.Shared)
	r.BroughtAlong, r.LeftInSpace, r.Warnings = list(changes.Brought), list(changes.Left), list(changes.Warnings)
	if len(changes.Left) > 0 {
		r.Warnings = append(slices.Clone(r.Warnings),
			"git ignores "+plaintext.Some(changes.Left)+", so what was written there stays in the space and is in no patch")
	}
	if claim := contracts.Value(f.output().Report).Files; claim != nil {
		r.FilesClaimed = contracts.OrNull(*claim)
		if changes.Complete {
			r.FilesMismatch = new(mismatch(*claim, changes.Paths, place{baseline.Root, realPath(f.Meta.Cwd), realPath}))
		}
	}
	r.ReadOnlyChanged = readOnlyChanged(f)
	moved := len(r.ReadOnlyChanged) > 0
	if r.PermissionRequested == contracts.Sandbox {
		moved = moved || len(changes.Paths) > 0 || contracts.Value(changes.HeadChanged) || contracts.Value(changes.IndexChanged)
	} else if len(f.Meta.ReadOnlyRepos()) == 0 {
		return
	}
	if moved || changes.Complete {
		r.ReadOnlyViolation = &moved
	}
}

// The containment evidence of a run whose CLI did not start, and of one that
// asked for no containment.
const (
	NeverLaunched = "the harness never launched"
	CouldWrite    = "not requested: the run could write"
)

func containment(f *Facts, r *contracts.Result) string {
	var said string
	switch {
	case !f.Launched():
		return NeverLaunched
	case len(r.ReadOnlyChanged) > 0:
		said = changedReadOnly(r)
	case r.PermissionRequested != contracts.Sandbox:
		return cmp.Or(f.Child.Detail, CouldWrite)
	case r.ReadOnlyViolation == nil:
		said = "unknown: git could not measure the whole tree, so a write cannot be ruled out"
	case *r.ReadOnlyViolation:
		said = fmt.Sprintf("the run was read-only, yet %d path(s) changed", len(r.DirtyPathsChanged))
		if contracts.Value(r.HeadChanged) || contracts.Value(r.IndexChanged) {
			said += " and HEAD or the staged set moved"
		}
		said += "; git cannot tell who wrote"
	default:
		said = "git saw no change; it cannot see ignored files, a write that was undone, or one outside the repository"
	}
	if f.Child.Detail != "" {
		return f.Child.Detail + "; " + said
	}
	if !f.harness().HasReadOnlyMode {
		return "nothing stopped the command from writing; " + said
	}
	return said
}

// resultBlock is nil for a run that was given no task, or never began.
func resultBlock(f *Facts) *contracts.Block {
	report := f.output().Report
	switch {
	case report == nil && (!f.Launched() || f.Meta.Taskless()):
		return nil
	case report == nil:
		return new(contracts.BlockMissing)
	case report.Status != "":
		return new(contracts.BlockClear)
	}
	return new(contracts.BlockHedged)
}

// AnswerCut says how much of a long answer was kept, or is empty.
func AnswerCut(r *contracts.Result) string {
	for _, seen := range r.Provenance.Evidence {
		if strings.HasPrefix(seen, stream.AnswerCut) {
			return seen
		}
	}
	return ""
}

// Conclude returns the entry that ends a run's journal, and the run's result. If a
// publisher has died after journalling that entry, its time stands.
func Conclude(f *Facts, folder journal.Folder, now contracts.Time, realPath func(string) string) (contracts.Entry, contracts.Result) {
	if f.Terminal != nil {
		now = f.Terminal.T
	}
	verdict := Decide(f)
	terminal := contracts.Entry{T: now, Step: contracts.Terminal, Status: verdict.Status, Primary: verdict.Primary}
	return terminal, Result(f, folder, now, realPath)
}
