package status

import (
	"cmp"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/plaintext"
)

// Accept is the one answer to whether a run's work is good to take. It returns
// nil for yes. It reads only typed fields.
func Accept(r *contracts.Result) *contracts.Shortfall {
	no := func(code, reason string) *contracts.Shortfall {
		return &contracts.Shortfall{Code: code, Reason: reason}
	}
	readOnly := r.PermissionRequested == contracts.Sandbox
	switch {
	case r.Status != contracts.Successful:
		return no(string(r.Provenance.Primary), "it ended as "+string(r.Status))
	case len(r.ReadOnlyChanged) > 0:
		return no("read_only_broken", changedReadOnly(r))
	case readOnly && contracts.Value(r.ReadOnlyViolation):
		return no("read_only_broken", "it was read-only, yet the tree changed")
	case readOnly && cmp.Or(r.RepoRoot, r.Checkout) != nil && r.ReadOnlyViolation == nil:
		return no(contracts.Unmeasured, "it was read-only, and git could not confirm that nothing changed")
	case r.RepositoryLost:
		return no("repository_lost", repositoryLost)
	case r.Space != nil && !r.CoverageComplete:
		return no(contracts.Unmeasured, "git could not measure all that it changed in its space")
	case len(r.SharedGitChanges) > 0:
		first := r.SharedGitChanges[0]
		return no("shared_git_changed",
			"it "+first.What+", which its space shares with your checkout; get that back with `"+first.Restore+"`")
	case r.Proof != nil && r.Proof.Required && r.Proof.NotRun != nil:
		return no("not_proven", "the proof could not run: "+*r.Proof.NotRun)
	case !reportSuffices(r):
		return no("no_clear_report", "the agent left "+MissingReport(r))
	}
	return nil
}

func reportSuffices(r *contracts.Result) bool {
	if r.Envelope == "raw" {
		// No block was asked for, but an unknown status may be a report of failure.
		return r.UnclearStatus == nil
	}
	switch contracts.Value(r.ResultBlock) {
	case "", contracts.BlockClear:
		return true
	case contracts.BlockHedged:
		return false
	}
	// Checks pass on half of the work too, so they stand in only where the CLI would have told of a cut.
	mayBeCut := adapters.Named(r.Harness).HidesStops && *r.ResultBlock == contracts.BlockMissing
	return len(r.Verify) > 0 && !mayBeCut || r.Artifacts.Output != nil
}

// MissingReport says what stands in place of a clear result block, or is empty.
func MissingReport(r *contracts.Result) string {
	switch {
	case r.ResultBlock == nil || *r.ResultBlock == contracts.BlockClear:
		return ""
	case r.UnclearStatus != nil:
		return "a result block with no clear status: " + plaintext.OneLine(*r.UnclearStatus, 300)
	}
	return "no readable result block, so its answer may have been cut off"
}
