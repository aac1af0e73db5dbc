package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"unicode/utf8"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/status/gitstate"
	"delegate/status/gitstate/git"
	"delegate/status/schema"
	"delegate/supervisor/local"
	"delegate/supervisor/options"
	"delegate/supervisor/queue"
	"delegate/supervisor/run"
	"delegate/supervisor/run/program"
)

// Wanted reports whether a request is for another host, by --on or by its parent.
func Wanted(store journal.Store, req *contracts.Request) bool {
	parent, err := store.Find(req.Resume)
	return req.On != "" || err == nil && Open(parent) != nil
}

// Start begins a run on its host. With an error and no run, nothing was started
// and nothing is stored. A run that may have started comes with an error too.
func Start(ctx context.Context, store journal.Store, req contracts.Request) (*contracts.Started, error) {
	r, done, err := create(ctx, store, req, run.Assignment{})
	if err != nil {
		return nil, err
	}
	defer done()
	started, err := r.launch(ctx)
	if started == nil && !r.Has(sentFile) {
		queue.Of(r.Store()).Leave(r.ID())
		if isUnreachable(err) {
			err = fmt.Errorf("nothing was started, for %w", err)
		}
		return nil, errors.Join(err, store.Remove(r.Folder))
	}
	return started, err
}

// Create stores a run without connecting. Whoever next asks after it sends it.
func Create(ctx context.Context, store journal.Store, req contracts.Request, a run.Assignment) (*contracts.Started, error) {
	r, done, err := create(ctx, store, req, a)
	if err != nil {
		return nil, err
	}
	done()
	return r.started(contracts.Starting), nil
}

// Send is Start for a run that Create has stored. If it cannot begin, it is published as failed.
func (r *Run) Send(ctx context.Context) (*contracts.Started, error) {
	started := r.started(contracts.Running)
	err := r.sending(func() (err error) {
		if started, err = r.launch(ctx); started == nil && !r.Has(sentFile) {
			err = fmt.Errorf("%s is published as failed, for %w", r.ID(), errors.Join(err, r.conclude(contracts.Entry{Step: contracts.SpawnFailed, Detail: err.Error()}, false)))
		}
		return err
	})
	// Somebody who waits on its flow is sending it.
	if contracts.Is[contracts.Publishing](err) {
		err = nil
	}
	return started, err
}

// create makes the folder durable, with its start lock held until done is called.
func create(ctx context.Context, store journal.Store, req contracts.Request, a run.Assignment) (r *Run, done func(), err error) {
	meta, order, err := prepare(ctx, store, req, a)
	if err == nil {
		err = run.PrepareStore(ctx, store)
	}
	if err == nil {
		err = program.CheckGit(ctx, store)
	}
	if err == nil && a.Announce != nil {
		err = a.Announce()
	}
	if err != nil {
		return nil, nil, err
	}
	r = &Run{Folder: store.Folder(meta.RunID), Meta: meta}
	draft, err := store.NewDraft(meta.RunID)
	if err != nil {
		return nil, nil, err
	}
	var start gitstate.Start
	if order.Tree != nil && order.Start == "" && req.Base == "" {
		order.Start = r.Path(startDir)
		start, err = gitstate.Capture(ctx, meta.Checkout, order.Tree.Commit, draft.Path(startDir), []string{string(store)})
	} else if order.Tree != nil && order.Start != "" {
		start, err = gitstate.LoadStart(order.Start)
	}
	if err == nil && order.Tree != nil {
		err = start.SaveListing(draft.Path(journal.StartFile))
	}
	if err == nil {
		err = errors.Join(journal.WriteJSON(draft.Path(journal.MetaFile), meta), journal.WriteJSON(draft.Path(orderFile), order),
			draft.Write(journal.StdoutLog, nil), draft.Write(journal.StderrLog, nil))
	}
	if err == nil && a.FlowID != "" {
		err = os.Mkdir(draft.Path(journal.OutboxDir), journal.DirMode)
	}
	if err == nil {
		err = queue.Of(store).EnterElsewhere(&meta.Meta, meta.Host)
	}
	if err == nil {
		err = cmp.Or(draft.Reveal(), journal.Sync(string(store)))
	}
	if err != nil {
		draft.Close()
		return nil, nil, fmt.Errorf("cannot create a run in %s: %w", store, err)
	}
	failpoint.At("remote_created")
	return r, draft.Close, nil
}

// prepare checks what only home can. The host checks the rest as its own `start` would.
func prepare(ctx context.Context, store journal.Store, req contracts.Request, a run.Assignment) (m *contracts.RemoteMeta, order *contracts.RemoteUnsent, err error) {
	m = &contracts.RemoteMeta{Meta: contracts.Meta{Format: contracts.RemoteFormat, StartedAt: contracts.Now()}, Host: req.On}
	order = &contracts.RemoteUnsent{Start: a.Start, Sets: a.Sets}
	if req.Resume != "" {
		err = inherit(ctx, store, &req, m)
	} else if err = CheckHost(req.On); err == nil {
		order.Tree, err = place(ctx, &req, m, a.Below)
	}
	if err = cmp.Or(err, checkText(&req)); err != nil {
		return nil, nil, err
	}
	h, err := local.FindHarness(cmp.Or(req.Harness, m.Harness))
	if err != nil {
		return nil, nil, err
	}
	caller := contracts.Value(a.Caller)
	if a.Caller == nil {
		if caller, err = run.FindCaller(store); err != nil {
			return nil, nil, err
		}
	}
	m.RunID, m.Harness, m.HarnessLabel, m.Tier = cmp.Or(a.RunID, journal.NewID(h.Name, m.StartedAt.Time)), h.Name, h.Label, h.Tier
	m.CallerRunID, m.Depth, m.FlowID, m.TaskID = contracts.OrNull(caller.RunID), caller.Depth+1, contracts.OrNull(a.FlowID), contracts.OrNull(a.Task)
	m.Binary, m.Model, m.TimeoutMS = addressOf(m.Host, m.Binary).binary, cmp.Or(req.Model, m.Model), int64(contracts.Value(req.Timeout)*1000)
	if req.Sandbox != nil || m.Permission == "" {
		m.Permission = map[bool]string{false: contracts.Bypass, true: contracts.Sandbox}[contracts.Value(req.Sandbox)]
	}
	redactor := logs.NewRedactor(logs.Secrets(os.Environ()))
	m.Task, m.Launched = redactor.Answer(contracts.Value(req.Task)), &contracts.Launched{}
	for _, word := range req.Argv {
		m.Launched.Argv = append(m.Launched.Argv, redactor.Answer(word))
	}

	req.Harness, req.On, req.Cwd, req.Flow, req.TaskID, req.RetryOf = h.Name, "", "", "", "", ""
	order.Request, order.DropSchema = req, req.OutputSchema != nil && len(req.OutputSchema) == 0
	order.CallerRunID, order.CallerDepth, order.FlowID, order.TaskID, order.Coordination = caller.RunID, caller.Depth, a.FlowID, a.Task, a.Coordination
	if limit, err := options.Setting(maxDepthVar, -1, 0); err == nil && limit >= 0 {
		order.MaxDepth = strconv.Itoa(int(limit))
	}
	return m, order, nil
}

// maxDepthVar travels with an order, or the limit could be shed by changing hosts.
const maxDepthVar = "DELEGATE_MAX_DEPTH"

// checkText refuses what JSON would alter, or could not carry.
func checkText(req *contracts.Request) error {
	texts := slices.Concat(req.Argv, req.HarnessArg, req.Constraint, req.Verify, req.KeepEnv, req.AllowWrite,
		[]string{req.Setup, req.Teardown, req.Branch, contracts.Value(req.Model), contracts.Value(req.Effort), contracts.Value(req.Deliverable)})
	if i := slices.IndexFunc(texts, func(text string) bool { return !utf8.ValidString(text) }); i >= 0 {
		return contracts.Refusef("%q is not UTF-8, so it cannot travel to another host; give plain text", plaintext.Cut(texts[i], 60))
	}
	if _, err := json.Marshal([]*contracts.Seconds{req.Timeout, req.StartupTimeout, req.IdleTimeout, req.NoOutputAfter, req.VerifyTimeout}); err != nil {
		return contracts.Refusef("a time limit is not a number; give seconds, such as 90 or 0.5")
	}
	if len(req.OutputSchema) > 0 {
		return schema.Check(req.OutputSchema)
	}
	return nil
}

// place settles the commit that a new run starts from.
func place(ctx context.Context, req *contracts.Request, m *contracts.RemoteMeta, below string) (_ *contracts.RemoteTree, err error) {
	if m.Cwd, err = local.RealDir("--cwd", cmp.Or(req.Cwd, ".")); err != nil {
		return nil, err
	}
	c, ok := git.Locate(m.Cwd)
	if !ok {
		return nil, contracts.Refusef("--on sends a git repository, and %q is in none; run inside one", m.Cwd)
	}
	commits, err := c.Resolve(ctx, cmp.Or(req.Base, "HEAD"))
	switch {
	case err != nil:
		return nil, err
	case commits[0] == "" && req.Base == "":
		return nil, contracts.Refusef("--on starts from a commit, and %q has none yet; commit first", c.Root)
	case commits[0] == "":
		return nil, contracts.Refusef("--base %q names no commit; give a branch, tag or commit of %q", req.Base, c.Root)
	case req.Base != "":
		req.Base = commits[0]
	}
	m.Checkout, m.Cwd, req.Space = c.Root, filepath.Join(m.Cwd, below), true
	return describeTree(ctx, c, commits[0], m.Cwd, req.SpaceName != "")
}

// inherit sends a resume to its parent's host, which has the session and the options.
func inherit(ctx context.Context, store journal.Store, req *contracts.Request, m *contracts.RemoteMeta) error {
	folder, err := store.Find(req.Resume)
	if err != nil {
		return err
	}
	parent := Open(folder)
	refuse := func(format string, args ...any) error {
		return contracts.Refusef("cannot resume %s: %s", req.Resume, fmt.Sprintf(format, args...))
	}
	switch {
	case parent == nil:
		return refuse("its session is on this machine; drop --on, or start a new run")
	case req.On != "" && req.On != parent.Meta.Host:
		return refuse("its session is on %s; drop --on, or start a new run", parent.Meta.Host)
	case req.Cwd != "":
		if dir, err := local.RealDir("--cwd", req.Cwd); err != nil || dir != parent.Meta.Cwd {
			return refuse("it was started in %s; drop --cwd, or start a new run", parent.Meta.Cwd)
		}
	}
	if _, err := parent.Collect(ctx, false); contracts.Is[contracts.Pending](err) {
		return refuse("it has not finished; `delegate wait %s` waits for it", req.Resume)
	} else if err != nil {
		return err
	}
	p := parent.Meta
	m.Host, m.Binary, m.Cwd, m.Checkout, m.ParentRunID = p.Host, p.Binary, p.Cwd, p.Checkout, &p.RunID
	m.Harness, m.Model, m.Permission = p.Harness, p.Model, p.Permission
	return nil
}
