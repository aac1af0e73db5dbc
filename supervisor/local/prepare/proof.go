package prepare

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/environ"
	"delegate/journal/logs"
	"delegate/status"
	"delegate/status/gitstate/git"
	"delegate/status/glob"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
	"delegate/supervisor/run/program"
)

func checkProof(m *contracts.Meta) error {
	prove := contracts.Value(m.Prove)
	switch {
	case prove && len(m.Verify) == 0:
		return contracts.Refusef("--prove runs the checks on other trees, and there is no check; add --verify CMD, or give --prove=false")
	case prove && m.Checkout == "":
		return contracts.Refusef("--prove needs a git repository, and %q is in none; run inside one, or drop --prove", m.Cwd)
	case len(m.Protect) > 0 && m.Checkout == "":
		return contracts.Refusef("--protect needs git to see what changes, and %q is in no repository; "+
			"run inside one, or drop --protect", m.Cwd)
	}
	return nil
}

// checkGlobs refuses a guard on a repository that the run lacks.
func checkGlobs(m *contracts.Meta) error {
	var prefixes []string
	for _, repo := range m.Repos() {
		prefixes = append(prefixes, repo.Prefix)
	}
	if err := glob.CheckRepos(slices.Concat(m.Protect, m.Tests), prefixes); err != nil {
		return contracts.Refusef("--protect or --tests: %v", err)
	}
	return nil
}

// CountTests has `go test` name each test under --prove. Otherwise it says the
// same of a package whose tests never ran.
func (o *Order) CountTests(ctx context.Context, m *contracts.Meta) {
	tool := program.Search(environ.Get(o.Shell.Env, "PATH"), "go")
	if !contracts.Value(m.Prove) || tool == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	// The variable replaces what `go env -w` has stored.
	if code, flags, _, err := proc.Probe(ctx, []string{tool, "env", "GOFLAGS"}, o.Shell.Env); err == nil && code == 0 {
		o.Shell.Env = environ.With(o.Shell.Env, "GOFLAGS="+strings.TrimSpace("-test.v=true "+flags))
	}
}

// ScratchShell returns the environment and confinement of the checks in the scratch space at path.
func (o *Order) ScratchShell(m *contracts.Meta, path, id string, port int, turn []string) proc.Command {
	shell := o.Shell
	shell.Env = git.WithoutRepository(shell.Env)
	shell.Env = environ.With(shell.Env, append(slices.Clone(turn), proc.RunIDVar+"="+id, portVar+"="+strconv.Itoa(port))...)
	shell.Writable = append(slices.Clone(shell.Writable), writableIn(m, path)...)
	return shell
}

// maxFeedback bounds the output of a failed check in a prompt.
const maxFeedback = 8 << 10

// feedback says why the checks failed in the run that m resumes, or is empty. A flow writes its own.
func feedback(store journal.Store, m *contracts.Meta) string {
	if m.ParentRunID == nil || m.FlowID != nil {
		return ""
	}
	parent, err := run.ReadResult(store.Folder(*m.ParentRunID))
	if err != nil {
		return ""
	}
	proof := contracts.Value(parent.Proof)
	end := func(log string) string { return logs.Failure(log, maxFeedback) }
	switch parent.Provenance.Primary {
	case contracts.ByVerifyFailed:
		if failed := status.FirstFailed(parent.Verify); failed != nil {
			how, _, _ := strings.Cut(*failed.Failure, "\n")
			return "`" + failed.Command + "` " + how + "\n\n" + end(failed.Log)
		}
	case contracts.ByOriginalTests:
		return "The checks passed only with your changes to the tests. With the tests as they were:\n\n" +
			end(contracts.Value(proof.Logs.OriginalTests))
	case contracts.ByTestsNotRun:
		return parent.StatusReason
	}
	return ""
}
