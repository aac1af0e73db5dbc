package remote

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/status/gitstate/change"
	"delegate/status/gitstate/git"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// fetch brings a finished run's files here. Nothing is in its place until all has come and
// been checked, and the result is last. It needs the publish lock.
func (r *Run) fetch(c *conn, gone bool) error {
	in := journal.Folder(r.Path(incomingDir))
	if err := disk.RemoveAll(string(in)); err != nil {
		return err
	}
	if err := os.Mkdir(string(in), journal.DirMode); err != nil {
		return err
	}
	defer disk.RemoveAll(string(in))
	var files []wire.File
	_, err := c.call(wire.Request{Op: wire.OpFetch, RunID: r.ID(), ProofLogs: true}, nil, func(offered []wire.File) error {
		files = offered
		return c.SaveFiles(string(in), files, wire.IsFetched)
	})
	if err != nil {
		return err
	}
	result, err := r.readResult(in)
	if err == nil {
		err = r.checkPatches(in, result)
	}
	if err == nil {
		err = r.nameCutOff(in, result, gone)
	}
	if contracts.Is[contracts.NewerFormat](err) {
		return err
	} else if err != nil {
		return fmt.Errorf("what %s sent for %s cannot be taken in: %v; the run stays there, "+
			"and `delegate cancel %[2]s --force` gives it up", r.Meta.Host, r.ID(), plaintext.OneLine(err.Error(), 400))
	}
	if err := r.locked(wire.AppendLock, func() error { return r.install(in, files, result) }); err != nil {
		return err
	}
	// If this fails, the host only keeps the run until `prune` asks for its removal.
	_, _ = c.call(wire.Request{Op: wire.OpFetched, RunID: r.ID()}, nil, nil)
	return nil
}

func (r *Run) install(in journal.Folder, files []wire.File, result *contracts.Result) error {
	for _, f := range files {
		if f.Name == journal.ResultFile {
			continue
		}
		if err := journal.MoveDurably(in.Path(f.Name), r.Path(f.Name)); err != nil {
			return err
		}
	}
	if err := journal.Sync(string(r.Folder)); err != nil {
		return err
	}
	return r.publish(result)
}

// readResult checks the host's result, and makes its paths and its related runs this machine's.
func (r *Run) readResult(in journal.Folder) (*contracts.Result, error) {
	if sizeOf(in.Path(journal.ResultFile)) > wire.MaxLine || sizeOf(in.Path(wire.EarlierFile)) > 1<<20 {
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
	case !isStatus(result.Status) || !plaintext.Alphanumeric(string(result.Provenance.Primary), "_"):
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
	result.Warnings = append(result.Warnings, r.leftBehind()...)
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
func (r *Run) namesOtherRepos(result *contracts.Result) bool {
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
func (r *Run) adoptRepos(result *contracts.Result) {
	for i, there := range contracts.Value(result.Space).Repos {
		repo := r.Meta.Beside[i]
		if repo.Branch = there.Branch; wire.IsObjectID(there.Base) {
			repo.Base = there.Base
		}
		result.Space.Repos[i] = repo
	}
}

// relocateProof makes a proof name the copies of its logs. The result's artifacts must still be the host's.
func (r *Run) relocateProof(result *contracts.Result, ifSent func(name string) *string) {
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

// checkPatches compares the patch with the result, since the merge gate goes by the result's paths.
func (r *Run) checkPatches(in journal.Folder, result *contracts.Result) error {
	own, err := r.rewrite(in, journal.GitDir)
	if errors.Is(err, fs.ErrNotExist) && len(result.DirtyPathsChanged)+len(result.BroughtAlong) == 0 {
		err = nil
	}
	if err != nil {
		return fmt.Errorf("its patch is not valid: %w", err)
	}
	listed := slices.Sorted(slices.Values(slices.Concat(result.DirtyPathsChanged, result.BroughtAlong)))
	for _, path := range own.Paths() {
		if _, found := slices.BinarySearch(listed, path); !found {
			return fmt.Errorf("its patch changes %q, which its result does not list", path)
		}
	}
	all, err := r.rewrite(in, wire.CumulativeDir)
	if errors.Is(err, fs.ErrNotExist) {
		all = own
	} else if err != nil {
		return fmt.Errorf("its cumulative patch is not valid: %w", err)
	}
	// Whatever the host says, work that changes a :ro repository is not accepted.
	sent := &contracts.Meta{Space: &contracts.Space{Repos: r.Meta.Beside}}
	if len(result.ReadOnlyChanged) == 0 {
		result.ReadOnlyChanged = append(result.ReadOnlyChanged, status.InReadOnly(sent, all.Paths())...)
	}
	return nil
}

// rewrite stores a change set anew, which checks each content against its sum.
// What it keeps names no file outside the run's folder.
func (r *Run) rewrite(in journal.Folder, store string) (set change.Set, err error) {
	room := sizeOf(change.StoreFile(in.Path(store)))
	if !in.Has(store) {
		return set, fs.ErrNotExist
	}
	if set, err = change.Load(in.Path(store)); err != nil {
		return set, err
	}
	for prefix := range set.Repos {
		if !slices.ContainsFunc(r.Meta.Beside, func(repo contracts.Repo) bool { return git.Name(repo.Prefix) == prefix }) {
			return set, errors.New("it names a repository that was not sent")
		}
	}
	for i := range set.Changes {
		c := &set.Changes[i]
		versions := []*change.Version{&c.Before, &c.After}
		for j := range c.Earlier {
			versions = append(versions, &c.Earlier[j])
		}
		for _, v := range versions {
			v.From, v.Perm = "", 0
			if name, ok := wire.LargeFile(v.Sum); !v.Kept() && ok && in.Has(name) {
				v.From = git.Name(r.Path(name))
			} else if v.Kept() && v.Exists() {
				room -= v.Size
			}
			if room < 0 {
				return set, errors.New("it lists more content than it holds")
			}
		}
	}
	if err := set.CheckPaths(); err != nil {
		return set, err
	}
	return set, set.Save(in.Path(store))
}
