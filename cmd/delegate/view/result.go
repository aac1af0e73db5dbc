package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/adapters/envelope"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status"
)

// Result draws a run's result. shortfall says why it is not accepted, or is empty.
// What is empty or as usual is left to --json.
func Result(style Style, r *contracts.Result, shortfall string) string {
	p := &page{Style: style}
	p.headline(status.Headline(status.Work{Run: r, Shortfall: shortfall}), shortfall == "")
	p.add("Changed", changes(style, r)...)
	p.add("Checks", checks(style, r.Verify)...)
	p.add("Proof", proof(style, r.Proof)...)
	if r.Score != nil {
		p.add("Score", fmt.Sprint(*r.Score))
	}
	if r.ResetsAt != nil {
		p.add("Limit", "resets on "+moment(*r.ResetsAt))
	}
	p.warnings(r.Warnings)
	p.add("Next", nextSteps(r, shortfall == "")...)
	p.gap()
	p.reason(r.StatusReason, r.Verify)
	if r.Summary != envelope.Summary("") {
		p.add("Summary", prose(r.Summary))
	}
	p.add("Lessons", prose(strings.Join(r.Lessons, "\n")))
	if missing := status.MissingReport(r); missing != "" && shortfall == "" {
		p.add("Report", p.Warn("The agent left "+missing+"."))
	}
	if r.HasOutput() {
		p.add("Output", plaintext.OneLine(string(r.Output), 600))
	}
	p.add("Also", remarks(style, r)...)
	p.add("Host", line(contracts.Value(r.Host)))
	if r.Space != nil {
		name := line(fmt.Sprintf("%s, on the branch %s", r.Space.Name, r.Space.Branch))
		p.add("Space", commas(name, beside(r.Space.Repos)), p.Dim(line(r.Space.Path)))
	}
	p.add("Permission", permission(style, r)...)
	p.add("Tokens", tokens(r.Tokens, r.CostUSD))
	took := ""
	if r.DurationMS != nil {
		took = Seconds(float64(*r.DurationMS) / 1000)
	}
	p.add("Run", line(r.RunID)+"  "+commas(p.Standing(contracts.Done, &r.Status), line(contracts.Value(r.Model)), took))
	return p.text.String()
}

// reason gives in full what the headline had to put on one line. A failed check has shown its own.
func (p *page) reason(text string, checks []contracts.Check) {
	if whole := prose(text); status.FirstFailed(checks) == nil && plaintext.OneLine(whole, 400) != whole {
		p.add("Reason", whole)
	}
}

func (p *page) warnings(all []string) {
	var lines []string
	for _, warning := range all {
		lines = append(lines, p.Warn(line(warning)))
	}
	p.add("Warnings", lines...)
}

// routine is how the evidence begins that every run has, or that the page gives elsewhere.
var routine = []string{
	"harness telemetry: ", "telemetry: incomplete", "exit_code: 0", "exit_code: null", "signal: ", "self_report: successful",
	"self_report: absent", "self_report: unreadable", "self_report remark: ", "output: valid", "verify: `", "git: not a repository",
}

// remarks is the evidence that is out of the ordinary.
func remarks(style Style, r *contracts.Result) (lines []string) {
	said := append([]string{string(r.Provenance.Primary) + ": "}, routine...)
	for _, seen := range r.Provenance.Evidence {
		if !slices.ContainsFunc(said, func(start string) bool { return strings.HasPrefix(seen, start) }) {
			lines = append(lines, style.Dim(plaintext.OneLine(seen, 400)))
		}
	}
	return lines
}

func changes(style Style, r *contracts.Result) []string {
	measured := cmp.Or(names(r.DirtyPathsChanged), "nothing")
	switch {
	case r.DirtyPathsChanged == nil && r.RepoRoot == nil && status.Launched(r):
		measured = "unknown (not a git repository)"
	case r.DirtyPathsChanged == nil:
		measured = "unknown"
	case !r.CoverageComplete:
		measured += style.Warn(" (incomplete: this is not an all-clear)")
	}
	lines := []string{measured}
	// A claim is news where it differs from what git measured, or git could not check it.
	claimed := line(contracts.Value(r.FilesClaimed))
	if contracts.Value(r.FilesMismatch) {
		lines = append(lines, style.Warn("but the agent says that it changed "+cmp.Or(claimed, "nothing")))
	} else if r.FilesMismatch == nil && claimed != "" {
		lines = append(lines, "the agent says that it changed "+claimed)
	}
	if len(r.ConcurrentRuns) > 0 {
		lines = append(lines, style.Warn("shared the checkout with "+names(r.ConcurrentRuns)))
	}
	return lines
}

func checks(style Style, all []contracts.Check) (lines []string) {
	for _, check := range all {
		took := Seconds(float64(check.DurationMS) / 1000)
		about := plaintext.OneLine(check.Command, 200) + "  " + style.Dim(commas(counted(check.Tests), took))
		if check.Failure == nil {
			lines = append(lines, style.Good("passed")+"  "+about)
		} else {
			lines = append(lines, style.Bad("failed")+"  "+about, prose(*check.Failure))
		}
	}
	return lines
}

// permission says how a run was held in. It is empty for one that could write anywhere.
func permission(style Style, r *contracts.Result) []string {
	evidence := line(r.ContainmentEvidence)
	switch {
	case evidence == status.CouldWrite || evidence == status.NeverLaunched:
		return nil
	case contracts.Value(r.ReadOnlyViolation):
		evidence = style.Bad("read-only was violated: " + evidence)
	}
	mode := style.Dim(line(contracts.Value(r.PermissionModeApplied)))
	return []string{strings.TrimSpace(line(r.PermissionRequested) + "  " + mode), evidence}
}

// tokens is empty where nothing was counted.
func tokens(t contracts.Tokens, cost *float64) string {
	var parts []string
	if t.Total > 0 {
		parts = append(parts, fmt.Sprintf("%s (%s in, %s of them cached; %s out)",
			Count(t.Total), Count(t.InputTotal), Count(t.CacheRead), Count(t.OutputTotal)))
	}
	if t.Fidelity == contracts.Partial {
		parts = append(parts, "partial")
	}
	if contracts.Value(cost) > 0 {
		parts = append(parts, dollars(*cost))
	}
	return commas(parts...)
}

// nextSteps says what the caller can do now.
func nextSteps(r *contracts.Result, accepted bool) []string {
	id := line(r.RunID)
	changed := len(r.DirtyPathsChanged)+len(r.BroughtAlong) > 0
	switch {
	// A resume that changed nothing more still has its parent's work to bring in.
	case accepted && r.Space != nil && (changed || r.ParentRunID != nil):
		return []string{"review it with `delegate diff " + id + " --cumulative`", "bring it in with `delegate apply " + id + "`"}
	case r.Provenance.Primary == contracts.BySteer:
		return []string{"wait for the rest with `delegate wait " + id + "`", "see its own part with `delegate diff " + id + " --attempt`"}
	case accepted && changed:
		return []string{"review it with `delegate diff " + id + "`"}
	case accepted:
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
	launched := status.Launched(r)
	if r.Provenance.Primary == contracts.ByOriginalTests {
		steps = append(steps, "read its changes to the tests with `delegate diff "+id+" --cumulative --tests`")
		if r.Space != nil && r.FlowID == nil {
			steps = append(steps, "if they are right, bring it in with `delegate apply "+id+" --allow-test-changes`")
		}
	} else if launched && remedy == "" {
		steps = append(steps, "see what it did with `delegate logs "+id+"`")
	}
	if launched && r.CleanEnv && kind != contracts.FailQuota && kind != contracts.FailRateLimit {
		steps = append(steps, "if it lacked a key or another variable under --clean-env, pass that on with --keep-env NAME")
	}
	if launched && r.FlowID == nil && r.SessionID != nil && kind != contracts.FailContext && kind != contracts.FailUsage {
		steps = append(steps, "resume with `delegate run --resume "+id+` --task "Continue"`+"`")
	}
	return steps
}
