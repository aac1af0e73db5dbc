package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/environ"
	"delegate/journal/failpoint"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/git"
	"delegate/supervisor/land/branch"
	"delegate/supervisor/local"
	"delegate/supervisor/proc"
	"delegate/supervisor/queue"
	"delegate/supervisor/run"
	"delegate/supervisor/space/include"
)

const (
	maxOutput = 16 << 10
	maxPassed = 64
)

// Checks is how a piece of work is checked.
type Checks struct {
	// Layer has the checks, the setup, the teardown and the options with which they run.
	contracts.Layer
	// Dir is the folder that they run in, from the root. Env has the NAME=value pairs of the work's agent.
	Dir string
	Env []string
	// Logs is the folder that gets their logs.
	Logs string `json:"-"`
}

// Setting is equal for pieces whose checks can share a tree and a run.
func (c Checks) Setting() string {
	c.Verify = nil
	data, _ := journal.Encode(c) // Nothing in it can fail to.
	return git.Sum(data)
}

// Check runs the checks on exactly those commits, and returns a *contracts.LeftOut unless all pass.
// They do not run again on trees that have passed them.
func (t *Tree) Check(ctx context.Context, commits []Commit, c Checks) (checks []contracts.Check, ran bool, err error) {
	key, err := t.preparedKey(ctx, c)
	if err != nil {
		return nil, false, err
	}
	key = git.Sum(strings.Join(slices.Concat([]string{key}, treesOf(commits), c.Verify), "\x00"))
	if i := slices.IndexFunc(t.notes.Passed, func(p pass) bool { return p.Key == key }); i >= 0 {
		return t.notes.Passed[i].Checks, false, nil
	}
	if checks, err = t.check(ctx, commits, c); err != nil {
		return checks, len(checks) > 0, err
	}
	t.notes.Passed = append(t.notes.Passed[max(0, len(t.notes.Passed)-maxPassed):], pass{key, checks})
	err = t.save()
	failpoint.At("land_checked")
	return checks, true, err
}

// pass is the checks that a tree has passed.
type pass struct {
	Key    string            `json:"key"`
	Checks []contracts.Check `json:"checks"`
}

func (t *Tree) check(ctx context.Context, commits []Commit, c Checks) ([]contracts.Check, error) {
	if err := t.Reset(ctx, commits); err != nil {
		return nil, err
	}
	for _, r := range t.Repos() {
		if err := r.checkOutRaw(ctx); err != nil {
			return nil, err
		}
		t.swept = t.swept && r.Head != ""
	}
	if err := t.prepare(ctx, treesOf(commits), c); err != nil {
		return nil, err
	}
	var indexes []disk.FileStamp
	for _, r := range t.Repos() {
		indexes = append(indexes, r.indexStamp())
	}
	t.markTouched()
	checks, err := t.run(ctx, c, "verify")
	if err != nil {
		return nil, err
	} else if failed := failure(checks, contracts.LandCheck, "the check"); failed != nil {
		return checks, failed
	}
	for i, r := range t.Repos() {
		if err := r.sawCommit(ctx, commits[i].ID); err != nil {
			return checks, branch.Within(r.prefix, err)
		}
		if indexes[i] == r.indexStamp() {
			r.markAt(commits[i].ID)
		}
	}
	return checks, t.checkoutLeak(ctx, c)
}

// checkoutLeak refuses checks that may have passed on one of the user's checkouts.
func (t *Tree) checkoutLeak(ctx context.Context, c Checks) error {
	space := include.Space{Path: t.path, Origin: t.user.Root, Repos: t.beside}
	leak := space.PythonLeak(environ.With(os.Environ(), t.env(c)...))
	if leak == "" && t.notes.Prepared.Files > 0 {
		leak = space.FolderLeak(ctx)
	}
	if leak = cmp.Or(leak, space.DependencyLeak(ctx, t.record.Above().Entries())); leak == "" {
		return nil
	}
	return &contracts.LeftOut{Reason: contracts.LandRefused, Detail: "the checks may have tested your checkout and not the commit: " + leak}
}

// sawCommit refuses checks that passed on something other than the commit.
func (r *Repo) sawCommit(ctx context.Context, commit string) error {
	out, err := r.Pinned().Git(ctx, "-c", "diff.autoRefreshIndex=true", "diff", "--name-only", "-z", "--no-renames", "--no-ext-diff",
		"--ignore-submodules=untracked", commit, "--")
	switch changed := git.SplitNames(out); {
	case err != nil:
		return err
	case len(changed) > 0:
		return &contracts.LeftOut{Reason: contracts.LandCheckWrote, Paths: git.Report(changed),
			Detail: "the checks changed " + git.Some(changed...) + ", so what passed is not what was committed"}
	}
	return nil
}

func failure(checks []contracts.Check, reason, what string) *contracts.LeftOut {
	for _, check := range checks {
		if check.Failure != nil {
			how, _, _ := strings.Cut(*check.Failure, ": ")
			return &contracts.LeftOut{Reason: reason, Output: logs.Failure(check.Log, maxOutput),
				Detail: fmt.Sprintf("%s `%s` %s", what, plaintext.OneLine(check.Command, 200), how)}
		}
	}
	return nil
}

// store is a runs folder of the tree's own, so that its runs are in none of the user's lists.
func (t *Tree) store() journal.Store { return journal.Store(t.note("runs")) }

func newRunID() string { return journal.NewID(adapters.Command.Name, time.Now()) }

// run has an ordinary run do the commands of c.Verify, which bounds them and stops what they leave, also if we are killed.
func (t *Tree) run(ctx context.Context, c Checks, kind string) (checks []contracts.Check, err error) {
	dir := filepath.Join(t.path, c.Dir)
	if err := errors.Join(os.MkdirAll(dir, 0o777), disk.MakePrivate(c.Logs), t.reservePorts()); err != nil {
		return nil, err
	}
	folder := t.store().Folder(t.notes.RunID)
	env := t.env(c)
	if !contracts.Value(c.VerifyOverlap) {
		turn, release, err := queue.TakeCheckTurn(ctx, folder, t.path, t.beside...)
		if err != nil {
			return nil, err
		}
		defer release()
		env = append(env, turn...)
	}
	// Only its checks matter. From outside any repository the run measures nothing.
	idle, err := exec.LookPath("git")
	if err != nil {
		return nil, git.ErrMissing
	}
	req := contracts.Request{Harness: adapters.Command.Name, Argv: []string{idle, "--version"}, Cwd: proc.NeutralDir(), Layer: c.Layer}
	req.Setup, req.Teardown = "", ""
	if contracts.Value(c.Confine) {
		req.AllowWrite = append(slices.Clone(c.AllowWrite), t.record.Folder())
	}
	caller, _ := run.FindCaller(t.runs) // Checks start no agent, so they may run at any depth.
	assignment := run.Assignment{
		RunID: folder.ID(), Caller: &caller, Env: c.Env, Borrowed: &run.Borrowed{Dir: dir, Env: env, Lock: t.lock},
	}
	defer func() { err = errors.Join(err, t.removeRun(context.WithoutCancel(ctx))) }()
	if _, err := local.Start(ctx, t.store(), req, assignment); err != nil {
		return nil, err
	}
	failpoint.At("land_run_started")
	r, err := local.Open(folder)
	if err != nil {
		return nil, err
	}
	result, err := r.Collect(ctx, true)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	checks = result.Verify
	for i := range checks {
		log := filepath.Join(c.Logs, fmt.Sprintf("%s-%d.log", kind, i+1))
		os.Remove(log)
		if err := disk.CloneFile(checks[i].Log, log, journal.FileMode); err != nil {
			return nil, err
		}
		checks[i].Log = log
	}
	if failure(checks, "", "") == nil && (result.Status != contracts.Successful || len(checks) != len(c.Verify)) {
		return nil, &contracts.LeftOut{Reason: contracts.LandRefused, Detail: "its checks did not run to their end: " + result.StatusReason}
	}
	return checks, nil
}

// env is what a command has in any space.
func (t *Tree) env(c Checks) []string {
	env := t.record.Env(environ.With(os.Environ(), c.Env...), filepath.Join(t.path, c.Dir))
	return append(env, "DELEGATE_CHECKOUT="+t.user.Root, "DELEGATE_PORT="+strconv.Itoa(t.record.Port))
}

// reservePorts holds the same ports for the setup and for every check.
func (t *Tree) reservePorts() (err error) {
	if t.releasePorts == nil {
		t.port, t.releasePorts, err = queue.ReservePorts(t.record.Port)
	}
	if err != nil || t.port == t.record.Port {
		return err
	}
	t.record.Port = t.port
	return t.record.Save()
}

// removeRun stops the tree's run if it is still going, and frees its id.
func (t *Tree) removeRun(ctx context.Context) error {
	t.store().Tidy()
	folder, err := t.store().Find(t.notes.RunID)
	if err != nil {
		return journal.RemoveTree(t.store().Work("new")) // It may have been half made.
	}
	if r, err := local.Open(folder); err == nil && !run.Finished(folder) {
		_ = r.Cancel(ctx) // Remove stops what a lost one has left.
	}
	return local.Remove(ctx, folder)
}
