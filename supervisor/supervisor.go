// Package supervisor has the Service, which finds what is behind an id. It is what
// the commands, the dashboard and the MCP server call.
package supervisor

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/status/gitstate/git"
	"delegate/supervisor/flow"
	"delegate/supervisor/land"
	"delegate/supervisor/local"
	"delegate/supervisor/local/bridge"
	"delegate/supervisor/local/output"
	"delegate/supervisor/proc"
	"delegate/supervisor/remote"
	"delegate/supervisor/remote/pod"
	"delegate/supervisor/remote/pod/layout"
	"delegate/supervisor/remote/serve"
	"delegate/supervisor/remote/wire"
	"delegate/supervisor/run"
	"delegate/supervisor/todo"
)

// Service is an open runs folder.
type Service struct {
	store journal.Store
	// offline is set by Offline.
	offline bool
	// memory spares a process that lives on from reading again what has finished. It may be nil.
	memory *todo.Memory
}

// Open finds the runs folder. It creates nothing.
func Open() (*Service, error) {
	store, err := journal.OpenStore()
	return &Service{store: store, memory: &todo.Memory{}}, err
}

// Offline returns a Service through which a look connects to no other host. A run
// there is as it was last heard of.
func (d *Service) Offline() *Service {
	return &Service{store: d.store, offline: true, memory: d.memory}
}

// Hidden returns the entry point of a process that delegate starts for itself,
// or nil if command names none.
func Hidden(command string) func() error {
	switch command {
	case local.SuperviseCommand:
		return func() error { return local.Supervise(flow.Accompany) }
	case local.GuardCommand:
		return func() error { return local.Guard(flow.Accompany) }
	case flow.SuperviseCommand:
		return func() error { return flow.Supervise(landItem) }
	case land.GuardCommand:
		return func() error {
			return land.Guard(func(store journal.Store) land.Works { return works{&Service{store: store}} })
		}
	case remote.SendCommand:
		return remoteBackend.Send
	case wire.ServeCommand:
		return serve.Serve
	case layout.Command:
		return func() error { return pod.Main(os.Args[2:]) }
	case bridge.Command:
		return bridge.Run
	case proc.LauncherCommand:
		return proc.RunLauncher
	}
	return nil
}

// Leave ends what was started ahead for a command that did not need it.
func Leave() { proc.DismissSpare() }

// Start begins a run and returns at once. A run on another host that may or may
// not have begun is returned as unreachable, with an error.
func (d *Service) Start(ctx context.Context, req contracts.Request) (*contracts.Started, error) {
	if journal.IsFlow(req.Resume) {
		return nil, contracts.Refusef("%s is no run; send it back with `delegate work --resume %[1]s TEXT`", plaintext.Cut(req.Resume, 80))
	}
	f, err := d.flowFor(&req)
	if err != nil {
		return nil, err
	} else if f != nil {
		return f.Dispatch(ctx, req)
	}
	return d.startAlone(ctx, req, false)
}

func (d *Service) open(id string) (run.Handle, error) {
	folder, err := d.store.Find(id)
	if err != nil {
		return nil, err
	}
	h, err := run.Open(folder)
	if err == nil && d.offline {
		h = h.Offline()
	}
	return h, err
}

// Standing is how a run or a flow stands. One of its fields is set.
type Standing struct {
	Run  *contracts.Report
	Flow *contracts.Flow
}

// MarshalJSON prints whichever it is.
func (s Standing) MarshalJSON() ([]byte, error) {
	if s.Flow != nil {
		return journal.Encode(s.Flow)
	}
	return journal.Encode(s.Run)
}

// State is the state of whichever it is.
func (s Standing) State() contracts.State {
	return cmp.Or(contracts.Value(s.Run).State, contracts.Value(s.Flow).State)
}

// Status reports on a run or a flow.
func (d *Service) Status(ctx context.Context, id string) (s Standing, err error) {
	if journal.IsFlow(id) {
		f, err := d.Flow(d.continuedAs(id))
		if err == nil {
			s.Flow, err = f.Status(ctx)
		}
		return s, err
	}
	h, err := d.open(id)
	if err != nil {
		return s, err
	}
	if s.Run, err = h.Status(ctx); err != nil {
		return s, err
	}
	if flowID := h.Metadata().FlowID; flowID != nil && s.Run.State.Live() {
		if f, missing := d.Flow(*flowID); missing == nil {
			s.Run.Questions, err = f.Questions(id)
		}
	}
	if contracts.Value(s.Run.Status) == contracts.Successful {
		if stored, unread := run.ReadResult(d.store.Folder(id)); unread == nil {
			s.Run.Shortfall = d.shortfall(ctx, &stored.Result)
		}
	}
	return s, err
}

// Outcome is the result of a run or of a flow, ready to be shown.
type Outcome struct {
	Run  *contracts.Result
	Flow *contracts.Flow
	JSON []byte
	// Shortfall says why it is not accepted, or is empty.
	Shortfall string
}

// Headline says in a sentence what came of the work.
func (o *Outcome) Headline() string { return status.Headline(o.work()) }

func (o *Outcome) work() status.Work {
	return status.Work{Run: o.Run, Flow: o.Flow, Shortfall: o.Shortfall}
}

// Forever is the wait that has no bound.
const Forever = time.Duration(-1)

// bounded ends ctx after wait.
func bounded(ctx context.Context, wait time.Duration) (context.Context, context.CancelFunc) {
	if wait <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, wait)
}

// Collect returns a result, after waiting for it for up to wait. A flow that
// waits for an answer gives both its JSON and an error. With a wait it follows steers.
func (d *Service) Collect(ctx context.Context, id string, wait time.Duration) (*Outcome, error) {
	if journal.IsFlow(id) || wait != 0 {
		return d.CollectLatest(ctx, id, wait)
	}
	return d.collectRun(ctx, id, false)
}

func (d *Service) collectRun(ctx context.Context, id string, wait bool) (*Outcome, error) {
	r, err := d.open(id)
	if err != nil {
		return nil, err
	}
	stored, err := r.Collect(ctx, wait)
	if err != nil {
		return nil, err
	}
	return &Outcome{Run: &stored.Result, JSON: stored.JSON, Shortfall: d.shortfall(ctx, &stored.Result)}, nil
}

// shortfall says why a run is not accepted, by its own result or by the flow that threw its work out.
func (d *Service) shortfall(ctx context.Context, r *contracts.Result) string {
	if no := status.Accept(r); no != nil {
		return no.Reason
	}
	if r.FlowID == nil && d.store.Folder(r.RunID).Has(continuedFile) && d.Latest(r.RunID) != r.RunID {
		return "it is not the latest version of " + d.Latest(r.RunID)
	}
	// A run may outlast its flow, or be on another host than it.
	if r.FlowID == nil || !journal.Exists(string(d.store.Folder(*r.FlowID))) {
		return ""
	}
	// The caller's wait was for the run, and may be over.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	f, err := d.Offline().Flow(*r.FlowID)
	if err == nil {
		err = f.Sync(ctx)
	}
	if err != nil {
		return "its flow cannot say whether it passed the merge gate: " + err.Error()
	}
	return f.Rejection(r.RunID)
}

// Answer returns the whole final answer of a run that has a result. An item's is that of its latest version.
func (d *Service) Answer(ctx context.Context, id string) (string, error) {
	if journal.IsFlow(id) {
		item, err := d.Item(ctx, id)
		if err != nil {
			return "", err
		} else if item != nil && item.RunID != nil {
			id = *item.RunID
		}
	}
	if journal.IsFlow(id) {
		return "", contracts.Refusef("a flow has no answer of its own; give the id of one of its runs, which `delegate task list %s` shows",
			id)
	}
	folder, err := d.store.Find(id)
	if err != nil {
		return "", err
	}
	return output.Answer(folder)
}

// List describes the runs, oldest first. With here, only this repository's.
func (d *Service) List(here bool) ([]contracts.Listed, error) {
	rows, err := d.pieces().Runs()
	if here {
		isHere := Here()
		rows = slices.DeleteFunc(rows, func(row contracts.Listed) bool { return !isHere(row.Checkout, row.Cwd, row.Repos) })
	}
	return rows, err
}

// Here returns a test of whether a run or a flow belongs to the repository that
// we are in, from any of its work trees; outside a repository, to this directory.
// Work belongs to each of its repositories that it may change.
func Here() run.Filter {
	repositories := map[string]string{}
	repository := func(dir string) string {
		if _, known := repositories[dir]; !known {
			repositories[dir] = disk.RealPath(dir)
			if checkout, ok := git.Locate(dir); ok && journal.Exists(dir) {
				repositories[dir] = checkout.CommonDir
			}
		}
		return repositories[dir]
	}
	here := repository(disk.RealPath("."))
	return func(checkout *string, cwd string, repos []contracts.Repo) bool {
		dir := cmp.Or(contracts.Value(checkout), cwd)
		changesHere := func(repo contracts.Repo) bool { return !repo.ReadOnly && repository(repo.From(dir)) == here }
		return dir != "" && (repository(dir) == here || slices.ContainsFunc(repos, changesHere))
	}
}
