package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status"
)

// Result draws a run's result. shortfall says why it is not accepted, or is empty.
func Result(style Style, r *contracts.Result, shortfall string) string {
	p := &page{Style: style}
	about := []string{cmp.Or(r.HarnessLabel, r.Harness), contracts.Value(r.Model)}
	if r.DurationMS != nil {
		about = append(about, Seconds(float64(*r.DurationMS)/1000))
	}
	p.add("Run", line(r.RunID)+"  "+p.Dim(line(strings.Join(slices.DeleteFunc(about, func(s string) bool { return s == "" }), ", "))))
	standing := p.Standing(contracts.Done, &r.Status)
	if r.Status == contracts.Successful && shortfall != "" {
		standing += p.Bad(", but not accepted: " + line(shortfall))
	}
	p.add("Status", standing)
	p.add("Because", because(style, r)...)
	p.add("Summary", prose(r.Summary), p.Warn(selfReportNote(r)))
	p.add("Changes", changes(style, r)...)
	p.add("Checks", checks(style, r.Verify)...)
	p.warnings(r.Warnings)
	if r.HasOutput() {
		p.add("Output", plaintext.OneLine(string(r.Output), 600))
	}
	p.add("Host", line(contracts.Value(r.Host)))
	if r.Space != nil {
		p.add("Space", line(fmt.Sprintf("%s, on the branch %s", r.Space.Name, r.Space.Branch)), p.Dim(line(r.Space.Path)))
	}
	p.add("Permission", permission(style, r)...)
	p.add("Tokens", tokens(r.Tokens, r.CostUSD))
	p.add("Files", p.Dim(line(r.Artifacts.Dir)))
	p.add("Next", nextSteps(r, shortfall == "")...)
	return p.text.String()
}

func (p *page) warnings(all []string) {
	var lines []string
	for _, warning := range all {
		lines = append(lines, p.Warn(line(warning)))
	}
	p.add("Warnings", lines...)
}

func because(style Style, r *contracts.Result) []string {
	reason := prose(r.StatusReason)
	switch {
	case reason != "":
	case r.Provenance.Primary == contracts.ByExitCode:
		reason = "the command exited 0"
	case r.Provenance.Primary == contracts.ByHarnessTelemetry:
		reason = "the CLI reported that it finished, and no rule spoke against it"
	}
	lines := []string{strings.TrimSuffix(line(string(r.Provenance.Primary))+": "+reason, ": ")}
	for _, seen := range r.Provenance.Evidence {
		// The reason has just said it.
		if r.StatusReason == "" || !strings.HasSuffix(seen, ": "+r.StatusReason) {
			lines = append(lines, style.Dim("- "+plaintext.OneLine(seen, 400)))
		}
	}
	return lines
}

func selfReportNote(r *contracts.Result) string {
	if status.MissingReport(r) == "" {
		return ""
	}
	return "There was no self-report: the agent left " + status.MissingReport(r) + "."
}

func changes(style Style, r *contracts.Result) []string {
	measured := cmp.Or(names(r.DirtyPathsChanged), "none")
	switch {
	case r.DirtyPathsChanged == nil && r.RepoRoot == nil && r.PermissionModeApplied != nil:
		measured = "unknown (not a git repository)"
	case r.DirtyPathsChanged == nil:
		measured = "unknown"
	case !r.CoverageComplete:
		measured += style.Warn(" (incomplete: this is not an all-clear)")
	}
	claimed := line(contracts.Value(r.FilesClaimed))
	if claimed == "" && (r.SelfReport != nil || r.FilesMismatch != nil) {
		claimed = "none"
	}
	claimed = cmp.Or(claimed, "nothing stated")
	if contracts.Value(r.FilesMismatch) {
		claimed += style.Warn(" (differs from what git measured)")
	}
	lines := []string{"measured  " + measured, "claimed   " + claimed}
	if len(r.ConcurrentRuns) > 0 {
		lines = append(lines, style.Warn("shared the checkout with "+names(r.ConcurrentRuns)))
	}
	return lines
}

func checks(style Style, all []contracts.Check) (lines []string) {
	for _, check := range all {
		verdict := style.Good("passed")
		if check.Failure != nil {
			verdict = style.Bad("failed")
		}
		lines = append(lines, fmt.Sprintf("%s  %s  %s", verdict, plaintext.OneLine(check.Command, 200), style.Dim(Seconds(float64(check.DurationMS)/1000))))
	}
	return lines
}

func permission(style Style, r *contracts.Result) []string {
	requested := cmp.Or(line(r.PermissionRequested), "unknown")
	if r.PermissionModeApplied != nil {
		requested += "  " + style.Dim(line(*r.PermissionModeApplied))
	}
	evidence := line(r.ContainmentEvidence)
	if contracts.Value(r.ReadOnlyViolation) {
		evidence = style.Bad("read-only was violated: " + evidence)
	} else if evidence == status.CouldWrite {
		evidence = ""
	}
	return []string{requested, evidence}
}

func tokens(t contracts.Tokens, cost *float64) string {
	text := "unavailable"
	if t.Fidelity != contracts.Unavailable && (t.Fidelity != "" || t.Total > 0) {
		text = fmt.Sprintf("%s (%s in, %s of them cached; %s out)", Count(t.Total), Count(t.InputTotal), Count(t.CacheRead), Count(t.OutputTotal))
	}
	if t.Fidelity == contracts.Partial {
		text += ", partial"
	}
	if cost != nil {
		text += ", " + Dollars(*cost)
	}
	return text
}

// nextSteps says what the caller can do now.
func nextSteps(r *contracts.Result, accepted bool) []string {
	id := line(r.RunID)
	if accepted {
		// A resume that changed nothing more still has its parent's work to bring in.
		if r.Space != nil && (len(r.DirtyPathsChanged)+len(r.BroughtAlong) > 0 || r.ParentRunID != nil) {
			return []string{"review it with `delegate diff " + id + " --cumulative`", "bring it in with `delegate apply " + id + "`"}
		}
		return nil
	}
	h, _ := adapters.Lookup(r.Harness)
	kind := contracts.Value(r.FailureKind)
	remedy := map[contracts.FailureKind]string{
		contracts.FailAuth:      "log in: " + contracts.Value(h).LoginHint,
		contracts.FailRateLimit: "wait for the rate limit to pass",
		contracts.FailQuota:     "wait for the quota to renew, or use another --harness",
		contracts.FailContext:   "the context is full: start a new run with a smaller task",
		contracts.FailModel:     "name a model that this account can use, with --model",
		contracts.FailNetwork:   "check the network and the provider's address",
		contracts.FailServer:    "the provider is failing: wait a little",
		contracts.FailUsage:     "the CLI refused to start as asked: mend what it says, and see `delegate doctor`",
	}[kind]
	steps := []string{remedy}
	if r.FlowID == nil && r.SessionID != nil && r.PermissionModeApplied != nil && kind != contracts.FailContext && kind != contracts.FailUsage {
		steps = append(steps, "resume with `delegate run --resume "+id+` --task "Continue"`+"`")
	}
	return steps
}
