package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
)

// Work is what a headline describes: a finished run, or a flow in any state.
type Work struct {
	Run  *contracts.Result
	Flow *contracts.Flow
	// Shortfall says why it is not accepted, or is empty. For a run it may come from its flow.
	Shortfall string
}

// sentence is a headline in parts. The reason is shown only for work that is not accepted.
type sentence struct {
	happened, reason, rule string
	// finished is true when the agents came to their end, whatever became of the work.
	finished, refused bool
	checks            []contracts.Check
	proof             *contracts.Proof
	// aside is what a flow's tasks did to the tests, where its own checks say nothing of that.
	aside string
}

// Headline says what came of some work, as a person would, with the deciding
// rule in brackets. Every view opens with it. It is one line, safe for a terminal.
func Headline(w Work) string {
	var s sentence
	switch {
	case w.Flow == nil:
		s = runSentence(w.Run, w.Shortfall)
	case len(w.Flow.Items) > 0:
		s = itemsSentence(w.Flow)
	default:
		s = flowSentence(w.Flow)
	}
	text := s.happened
	switch {
	case s.refused && s.finished:
		text += ", but the work is not accepted"
	case s.refused:
		text += ", so the work is not accepted"
	case len(s.checks) == 1:
		text += ", and " + quoteCommand(s.checks[0]) + " passed" + testsClause(s.proof)
	case len(s.checks) > 1:
		text += fmt.Sprintf(", and all %d checks passed", len(s.checks)) + testsClause(s.proof)
	}
	if s.aside != "" {
		text += "; " + s.aside
	}
	reasons := []string{plaintext.OneLine(s.reason, 400), ProofNote(s.proof, s.checks)}
	if reason := strings.Trim(strings.Join(reasons, "; "), "; "); s.refused && reason != "" {
		text += ": " + reason
	}
	if s.rule != "" {
		text += " (" + s.rule + ")"
	}
	return plaintext.OneLine(text, 800)
}

// endings says what became of a CLI, for the rules by which it did not finish.
var endings = map[contracts.Primary]string{
	contracts.ByRelayAborted:        "was cancelled",
	contracts.ByEvicted:             "was evicted",
	contracts.ByOutOfMemory:         "ran out of memory",
	contracts.ByPodDeleted:          "lost its pod",
	contracts.ByTimeout:             "ran out of time",
	contracts.ByStartupTimeout:      "never got going",
	contracts.ByIdleTimeout:         "fell silent",
	contracts.ByProviderWait:        "was held up by its provider",
	contracts.ByOutputOverflow:      "printed too much",
	contracts.BySupervisorLost:      "lost its supervisor",
	contracts.BySetupFailed:         "was not started",
	contracts.BySpawnError:          "could not start",
	contracts.BySignal:              "was killed",
	contracts.ByExitCode:            "failed",
	contracts.ByParseError:          "could not be understood",
	contracts.ByTelemetryIncomplete: "broke off",
	contracts.ByHarnessTelemetry:    "did not finish",
	contracts.ByLegacy:              "did not finish",
}

func runSentence(r *contracts.Result, shortfall string) sentence {
	name := cmp.Or(r.HarnessLabel, r.Harness)
	if h, known := adapters.Lookup(r.Harness); known && h.TakesCommand {
		name = "The command"
	}
	rule := r.Provenance.Primary
	s := sentence{happened: name + " finished", finished: true, rule: string(rule), checks: r.Verify, proof: r.Proof}
	no := Accept(r)
	s.refused = no != nil || shortfall != ""
	switch {
	case no == nil && shortfall != "":
		s.reason, s.rule = shortfall, ""
	case no == nil:
	case r.Status == contracts.Successful:
		s.reason, s.rule = no.Reason, no.Code
	case rule == contracts.BySteer:
		return sentence{happened: name + " was steered, and " + r.StatusReason, rule: s.rule}
	case rule == contracts.ByOriginalTests:
	case rule == contracts.ByVerifyFailed && failedBefore(r.Proof) != "":
		s.reason = failedCheck(r.Verify) + ", and " + failedBefore(r.Proof)
	case endings[rule] == "":
		s.reason = cmp.Or(failedCheck(r.Verify), r.StatusReason)
	default:
		s.happened, s.finished = name+" "+endings[rule], false
		s.reason = withoutRepetition(r.StatusReason, name)
	}
	return s
}

// withoutRepetition drops from a reason what the start of the sentence has said.
func withoutRepetition(reason, name string) string {
	reason = strings.TrimPrefix(strings.TrimPrefix(reason, "cancelled"), ": ")
	reason = strings.Replace(reason, " (--timeout)", "", 1)
	if len(reason) > len(name) && strings.EqualFold(reason[:len(name)+1], name+" ") {
		return "it" + reason[len(name):]
	}
	return reason
}

func flowSentence(f *contracts.Flow) sentence {
	completed := Completed(f)
	tasks := fmt.Sprintf("%d of its %d tasks", completed, len(f.Tasks))
	if len(f.Tasks) == 1 {
		tasks = fmt.Sprintf("%d of 1 task", completed)
	}
	switch {
	case f.Status == nil:
		return sentence{happened: fmt.Sprintf("The flow is %s, with %s done", f.State, tasks) + limitNote(f)}
	case *f.Status == contracts.Successful:
		return sentence{happened: "The flow finished " + tasks, checks: f.Verify, proof: f.Proof, aside: tasksNote(f)}
	case *f.Status == contracts.Abandoned:
		return sentence{happened: "The flow was cancelled after " + tasks, refused: true}
	}
	s := sentence{happened: "The flow finished " + tasks, finished: completed == len(f.Tasks), refused: true, reason: f.StatusReason}
	if check := failedCheck(f.Verify); check != "" && s.finished {
		s.reason, s.rule = "on the merged result, "+check, string(contracts.ByVerifyFailed)
		if before := failedBefore(f.Proof); before != "" {
			s.reason += ", and " + before
		}
	}
	s.checks, s.proof = f.Verify, f.Proof
	switch {
	case contracts.Value(f.Proof).TestsNotRun != nil:
		s.rule = string(contracts.ByTestsNotRun)
	case FailedOriginalTests(f):
		s.reason, s.rule = "", string(contracts.ByOriginalTests)
	}
	return s
}

// FailedOriginalTests reports whether a flow ended on the failure of the original tests on its merged result.
func FailedOriginalTests(f *contracts.Flow) bool {
	how := contracts.Value(f.Proof).OriginalFailure
	return how != nil && strings.HasSuffix(f.StatusReason, *how)
}

// ProofNote says that checks passed with changed or deleted tests, or is empty.
func ProofNote(proof *contracts.Proof, checks []contracts.Check) string {
	if clause := testsClause(proof); clause != "" && failedCheck(checks) == "" {
		return "its checks passed" + clause
	}
	return ""
}

// TestsNote is ProofNote for a run or a flow.
func TestsNote(w Work) string {
	if w.Flow == nil {
		return ProofNote(w.Run.Proof, w.Run.Verify)
	}
	return cmp.Or(ProofNote(w.Flow.Proof, w.Flow.Verify), tasksNote(w.Flow))
}

// tasksNote is ProofNote for a flow's completed tasks together, unless the flow's own proof has said as much.
func tasksNote(f *contracts.Flow) string {
	var names []string
	var all contracts.Proof
	for _, t := range f.Tasks {
		proof := contracts.Value(t.WinnersProof())
		if !proof.Weakens() {
			continue
		}
		names = append(names, t.Name)
		all.ChangedTests = append(all.ChangedTests, proof.ChangedTests...)
		all.DeletedTests = append(all.DeletedTests, proof.DeletedTests...)
		all.NotRun = cmp.Or(all.NotRun, proof.NotRun)
		if contracts.Value(all.OriginalTests) != contracts.TreeFailed {
			all.OriginalTests = cmp.Or(proof.OriginalTests, all.OriginalTests)
		}
	}
	if len(names) == 0 || testsClause(f.Proof) != "" {
		return ""
	}
	all.ChangedTests = slices.Compact(slices.Sorted(slices.Values(all.ChangedTests)))
	return "the checks of " + plaintext.Some(names) + " passed" + testsClause(&all)
}

// failedCheck names the first check that failed, without its output, or is empty.
func failedCheck(checks []contracts.Check) string {
	failed := FirstFailed(checks)
	if failed == nil {
		return ""
	}
	how, _, _ := strings.Cut(*failed.Failure, ":")
	return quoteCommand(*failed) + " " + how
}

func quoteCommand(c contracts.Check) string { return "`" + plaintext.OneLine(c.Command, 100) + "`" }
