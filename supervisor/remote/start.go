package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/failpoint"
	"delegate/journal/logs"
	"delegate/supervisor/memory"
	"delegate/supervisor/options"
	"delegate/supervisor/queue"
	"delegate/supervisor/remote/conn"
	"delegate/supervisor/remote/kube"
	"delegate/supervisor/remote/payload"
	"delegate/supervisor/remote/ssh"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
	"delegate/supervisor/run/program"
	"delegate/supervisor/space"
)

// Start makes the run's folder and, unless the run is a flow's attempt, sends it. With an error
// and no run, nothing was started and nothing is stored. A run that may have started comes
// with an error too.
func (Backend) Start(ctx context.Context, store journal.Store, req contracts.Request, a run.Assignment) (*contracts.Started, error) {
	meta, order, err := prepare(ctx, store, req, a)
	if err == nil && contracts.Value(meta.Via).Kubernetes != nil {
		err = prepareCluster(ctx, store, meta, order)
	}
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
		return nil, err
	}
	r := &Run{Folder: store.Folder(meta.RunID), Meta: meta}
	draft, err := store.NewDraft(r.ID())
	if err != nil {
		return nil, err
	}
	defer draft.Close() // Until then it holds the start lock.
	if err := r.create(ctx, draft, order); err != nil {
		return nil, fmt.Errorf("cannot create a run in %s: %w", store, err)
	}
	failpoint.At("remote_created")
	if a.FlowID != "" {
		return r.started(contracts.Starting), nil
	}
	started, err := r.link().launch(ctx, r)
	if started != nil || r.Has(sentFile) {
		return started, err
	}
	if l, ok := r.link().(podLink); ok {
		_ = l.dropJob(ctx, r) // A pod that gets no order ends by itself.
	}
	queue.Of(store).Leave(r.ID())
	if conn.IsUnreachable(err) {
		err = fmt.Errorf("nothing was started, for %w", err)
	}
	// With its order gone nobody can send it once the lock is let go, as it must be for the removal.
	unsent := disk.RemoveAll(r.Path(orderFile))
	draft.Close()
	return nil, errors.Join(err, unsent, store.Remove(r.Folder))
}

// prepareCluster ties a run to kubectl's context as it is now, and checks that a pod can start there.
func prepareCluster(ctx context.Context, store journal.Store, m *contracts.RemoteMeta, order *contracts.RemoteUnsent) error {
	pinned, err := kube.Pin(ctx, m.Host, *m.Via.Kubernetes)
	if err != nil {
		return err
	}
	m.Via, m.Home = new(*m.Via), cmp.Or(m.Home, m.RunID)
	m.Via.Kubernetes = &pinned
	if m.FlowID != nil {
		return nil // Its flow's lock is held, so the check comes with its Job.
	}
	if name := order.Request.SpaceName; name != "" && m.ParentRunID == nil && pinned.Claim != "" {
		ids, _ := store.Runs()
		for _, id := range slices.Backward(ids) {
			if r := Open(store.Folder(id)); r != nil && r.Meta.Host == m.Host && r.Meta.Checkout == m.Checkout &&
				r.Space().Name == name && !r.Has(freedFile) {
				return contracts.Refusef("the space %q on %s is that of %s, and a new pod would not see it; "+
					"go on there with --resume %[3]s, or choose another name", name, m.Host, id)
			}
		}
	}
	return kube.Open(m.Host, pinned).Check(ctx)
}

// create fills the run's folder, and makes it visible and durable.
func (r *Run) create(ctx context.Context, draft *journal.Draft, order *contracts.RemoteUnsent) (err error) {
	err = payload.SaveStart(ctx, r.Folder, r.Meta, draft, order)
	if err == nil {
		err = errors.Join(journal.WriteJSON(draft.Path(journal.MetaFile), r.Meta), journal.WriteJSON(draft.Path(orderFile), order),
			draft.Write(journal.StdoutLog, nil), draft.Write(journal.StderrLog, nil))
	}
	if err == nil && order.FlowID != "" {
		err = os.Mkdir(draft.Path(journal.OutboxDir), journal.DirMode)
	}
	if err == nil {
		err = queue.Of(r.Store()).EnterElsewhere(&r.Meta.Meta, r.Meta.Host)
	}
	if err == nil {
		err = draft.Reveal()
	}
	if err != nil {
		return err
	}
	return journal.Sync(string(r.Store()))
}

// prepare checks what only this machine can. The host checks the rest as its own `start` would.
func prepare(ctx context.Context, store journal.Store, req contracts.Request, a run.Assignment,
) (m *contracts.RemoteMeta, order *contracts.RemoteUnsent, err error) {
	m = &contracts.RemoteMeta{Meta: contracts.Meta{Format: contracts.RemoteFormat, StartedAt: contracts.Now()}, Host: req.On, Via: a.Host}
	order = &contracts.RemoteUnsent{Start: a.Start, Sets: a.Sets}
	if a.Remake {
		return nil, nil, contracts.Refusef("a space on another host cannot be made anew for its session; start a new run")
	}
	if a.Rewind != "" {
		return nil, nil, contracts.Refusef("work on another host cannot be rewound; drop --rewind")
	}
	if a.Host != nil {
		m.Format = contracts.RemoteFormat2
	}
	var parent *contracts.Meta
	if req.Resume != "" {
		parent, err = resume(ctx, store, &req, m)
	} else if err = options.CheckHost(req.On); err == nil {
		err = payload.Place(ctx, &req, m, order, a)
	}
	if err != nil {
		return nil, nil, err
	}
	req.Repo = nil // The tree has them. A host with an earlier release refuses even an empty list.
	if len(a.Env) > 0 {
		return nil, nil, contracts.Refusef("the agent %s has `env`, whose values stay on this machine; "+
			"set them on %s, and use an agent without them", req.Agent, m.Host)
	}
	if err := options.CheckPortable(req); err != nil {
		return nil, nil, err
	}
	// The host keeps the options. These few show the run here, bound the wait for it, and check its work when that lands.
	settings, err := options.Resolve(parent, req)
	if err != nil {
		return nil, nil, err
	}
	m.Model, m.Permission, m.TimeoutMS = settings.Model, settings.Permission, settings.TimeoutMS
	m.Verify, m.Shell, m.VerifyTimeoutMS, m.Confine = settings.Verify, settings.Shell, settings.VerifyTimeoutMS, settings.Confine
	m.CleanEnv, m.KeepEnv, m.Memory = settings.CleanEnv, settings.KeepEnv, settings.Memory
	if m.Via != nil {
		m.Settings = settings // Its work may have to go on when the host has forgotten it.
	}
	h, err := options.FindHarness(cmp.Or(req.Harness, m.Harness))
	if err != nil {
		return nil, nil, err
	}
	caller := contracts.Value(a.Caller)
	if a.Caller == nil {
		if caller, err = run.FindCaller(store); err != nil {
			return nil, nil, err
		}
	}
	m.RunID = cmp.Or(a.RunID, journal.NewID(h.Name, m.StartedAt.Time))
	m.Harness, m.HarnessLabel, m.Tier = h.Name, h.Label, h.Tier
	m.Agent = contracts.OrNull(req.Agent)
	m.CallerRunID, m.Depth = contracts.OrNull(caller.RunID), caller.Depth+1
	m.FlowID, m.TaskID, m.Movable = contracts.OrNull(a.FlowID), contracts.OrNull(a.Task), a.Movable
	m.Binary = ssh.AddressOf(m.Host, m.Binary).Binary
	redactor := logs.OwnRedactor()
	m.Task = redactor.Answer(contracts.Value(req.Task))
	m.Launched = &contracts.Launched{}
	for _, word := range req.Argv {
		m.Launched.Argv = append(m.Launched.Argv, redactor.Answer(word))
	}

	req.Harness = h.Name
	req.On, req.Cwd, req.Flow, req.TaskID, req.RetryOf = "", "", "", "", "" // They mean nothing on the host.
	order.Request, order.DropSchema = req, req.OutputSchema != nil && len(req.OutputSchema) == 0
	order.CallerRunID, order.CallerDepth, order.FlowID, order.TaskID = caller.RunID, caller.Depth, a.FlowID, a.Task
	order.Coordination, order.ProveSets = a.Coordination, len(a.ProveSets)
	if order.Memory, err = memory.Recall(&m.Meta, true); err != nil {
		return nil, nil, err
	}
	if !slices.Equal(a.ProveSets, a.Sets[max(0, len(a.Sets)-len(a.ProveSets)):]) {
		return nil, nil, contracts.Refusef("these checks judge work that is only on this machine; run them here, with no host")
	}
	if limit, err := options.Setting(wire.MaxDepthVar, -1, 0); err == nil && limit >= 0 {
		order.MaxDepth = strconv.Itoa(int(limit))
	}
	return m, order, nil
}

// resume sends a resume to its parent's host, which has the session and the options.
func resume(ctx context.Context, store journal.Store, req *contracts.Request, m *contracts.RemoteMeta) (*contracts.Meta, error) {
	folder, err := store.Find(req.Resume)
	if err != nil {
		return nil, err
	}
	parent := Open(folder)
	refuse := func(format string, args ...any) (*contracts.Meta, error) {
		return nil, contracts.Refusef("cannot resume %s: %s", req.Resume, fmt.Sprintf(format, args...))
	}
	switch {
	case parent == nil:
		return refuse("its session is on this machine; drop --on, or start a new run")
	case req.On != "" && req.On != parent.Meta.Host:
		return refuse("its session is on %s; drop --on, or start a new run", parent.Meta.Host)
	case contracts.Value(parent.Meta.Via).Ephemeral():
		return refuse("its session went with its pod, since %s has no `claim`; apply its work and start a new run", parent.Meta.Host)
	case parent.Has(freedFile):
		return refuse("its space on %s has been released; start a new run", parent.Meta.Host)
	case req.Cwd != "":
		if dir, err := options.RealDir("--cwd", req.Cwd); err != nil || dir != parent.Meta.Cwd {
			return refuse("it was started in %s; drop --cwd, or start a new run", parent.Meta.Cwd)
		}
	}
	if _, err := parent.Collect(ctx, false); contracts.Is[contracts.Pending](err) {
		return refuse("it has not finished; `delegate wait %s` waits for it", req.Resume)
	} else if err != nil {
		return nil, err
	}
	p := parent.Meta
	m.Host, m.Binary, m.Cwd, m.Checkout, m.Harness = p.Host, p.Binary, p.Cwd, p.Checkout, p.Harness
	m.Format, m.Via, m.CheckoutBranch = p.Format, p.Via, p.CheckoutBranch
	m.ParentRunID, m.Home = &p.RunID, p.Home
	return &p.Meta, keepRepos(ctx, req, m, p)
}

// keepRepos gives a resume its parent's further repositories, and refuses any others.
func keepRepos(ctx context.Context, req *contracts.Request, m, parent *contracts.RemoteMeta) error {
	m.Beside, m.Repo = parent.Beside, parent.Repo
	given, err := space.Repos(ctx, m.Checkout, req.Repo)
	if err == nil && len(given) > 0 && !space.SameRepos(given, m.Beside) {
		return contracts.Refusef("a resume keeps its parent's repositories; drop --repo, or start a new run")
	}
	return err
}
