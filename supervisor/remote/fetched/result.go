// Package fetched checks the files that a host has sent for a finished run, and makes them this machine's.
package fetched

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/payload"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// checker knows a run as it was sent, which is all that a host's word can be held against.
type checker struct {
	journal.Folder
	Meta *contracts.RemoteMeta
}

// Check returns the result of the run in folder, from the files that have arrived in the folder in.
func Check(folder journal.Folder, m *contracts.RemoteMeta, in journal.Folder) (*contracts.Result, error) {
	r := checker{Folder: folder, Meta: m}
	result, err := r.readResult(in)
	if err != nil {
		return nil, err
	}
	return result, r.checkPatches(in, result)
}

// readResult checks the host's result, and makes its paths and its related runs this machine's.
func (r checker) readResult(in journal.Folder) (*contracts.Result, error) {
	if disk.Size(in.Path(journal.ResultFile)) > wire.MaxLine || disk.Size(in.Path(wire.EarlierFile)) > 1<<20 {
		return nil, errors.New("its result is over 128 MiB")
	}
	data, err := disk.ReadFile(in.Path(journal.ResultFile))
	if err != nil {
		return nil, errors.New("it has no result")
	}
	schema := gjson.GetBytes(data, "schema")
	if gjson.ValidBytes(data) && schema.Str != contracts.ResultSchema {
		return nil, contracts.Errorf[contracts.NewerFormat]("the result of %s on %s has the schema %q, "+
			"which this build does not know; upgrade delegate", r.ID(), r.Meta.Host, plaintext.Cut(schema.Str, 80))
	}
	m := r.Meta
	result := &contracts.Result{}
	switch err := json.Unmarshal(data, result); {
	case err != nil:
		return nil, fmt.Errorf("its result is malformed: %w", err)
	case result.RunID != r.ID() || result.Harness != m.Harness:
		return nil, errors.New("its result is another run's")
	case !wire.IsStatus(result.Status) || !plaintext.Alphanumeric(string(result.Provenance.Primary), "_"):
		return nil, errors.New("its result has no known status")
	case r.namesOtherRepos(result):
		return nil, errors.New("its result names a repository that was not sent")
	case result.PermissionRequested != m.Permission:
		return nil, fmt.Errorf("it did not run with the permission %s", m.Permission)
	}
	// This fills in the fields that an older host does not send.
	stored, err := run.ReadResult(in)
	if err != nil {
		return nil, err
	}
	result = &stored.Result
	r.adoptRepos(result)
	result.Warnings = append(result.Warnings, payload.LeftBehind(r.Folder)...)
	result.Legacy, result.Host, result.Checkout, result.Task = false, &m.Host, &m.Checkout, m.Task
	result.ParentRunID, result.CallerRunID, result.FlowID, result.TaskID = m.ParentRunID, m.CallerRunID, m.FlowID, m.TaskID
	ifSent := func(name string) *string {
		if !in.Has(name) {
			return nil
		}
		return new(r.Path(name))
	}
	if result.Proof != nil {
		r.relocateProof(result, ifSent)
	} else if len(result.Verify) > 0 && !gjson.GetBytes(data, "proof").Exists() {
		result.Warnings = append(result.Warnings,
			"delegate on "+m.Host+" is too old to tell whether the checks passed with changed tests; upgrade it there")
	}
	result.Artifacts = contracts.Artifacts{
		Dir: string(r.Folder), Stdout: r.Path(journal.StdoutLog), Stderr: r.Path(journal.StderrLog),
		Journal: r.Path(journal.JournalFile), Answer: ifSent(journal.AnswerFile), Output: ifSent(journal.OutputFile),
	}
	for i := range result.Verify {
		result.Verify[i].Log = r.Path(fmt.Sprintf("verify-%d.log", i+1))
	}
	return result, nil
}

// namesOtherRepos is true of no honest host. Such a list would let its patch out of the checkouts.
func (r checker) namesOtherRepos(result *contracts.Result) bool {
	sent := r.Meta.Beside
	if result.Space != nil && !space.SameRepos(result.Space.Repos, sent) {
		return true
	}
	return slices.ContainsFunc(git.ParseNames(slices.Concat(result.DirtyPathsChanged, result.BroughtAlong)), func(name git.Name) bool {
		return name.Beside() && !slices.ContainsFunc(sent, func(repo contracts.Repo) bool {
			inner, ok := name.In(git.Name(repo.Prefix))
			return ok && inner.Safe()
		})
	})
}

// adoptRepos makes the result's repositories the ones that were sent. The host knows only their branches
// there, and the commits at which a space that was joined began.
func (r checker) adoptRepos(result *contracts.Result) {
	for i, there := range contracts.Value(result.Space).Repos {
		repo := r.Meta.Beside[i]
		if repo.Branch = there.Branch; git.IsObjectID(there.Base) {
			repo.Base = there.Base
		}
		result.Space.Repos[i] = repo
	}
}

// relocateProof makes a proof name the copies of its logs. The result's artifacts must still be the host's.
func (r checker) relocateProof(result *contracts.Result, ifSent func(name string) *string) {
	proof, there := result.Proof, result.Artifacts.Dir+"/"
	if !strings.HasPrefix(there, "/") { // The host is Windows.
		there = result.Artifacts.Dir + `\`
	}
	for _, log := range []**string{&proof.Logs.OriginalTests, &proof.Logs.NewTestsAlone, &proof.Logs.Before} {
		if name := strings.TrimPrefix(contracts.Value(*log), there); wire.IsProofLog(name) || wire.IsRunFile(name) {
			*log = ifSent(name)
		} else {
			*log = nil
		}
	}
	here := strings.NewReplacer(there+"proof-", r.Path("proof-"))
	proof.NotRun = contracts.OrNull(here.Replace(contracts.Value(proof.NotRun)))
	for i, warning := range result.Warnings {
		result.Warnings[i] = here.Replace(warning)
	}
}
