package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/status/gitstate/change"
	"delegate/supervisor/local"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// Backend executes runs on other hosts, over ssh.
type Backend struct {
	// Post gives what a flow's task on another host is to see of that flow.
	Post func(flow journal.Folder, task string) run.Excerpt
}

func (Backend) Takes(store journal.Store, req *contracts.Request) bool { return Wanted(store, req) }

func (Backend) Start(ctx context.Context, store journal.Store, req contracts.Request, a run.Assignment) (*contracts.Started, error) {
	if a.FlowID != "" {
		return Create(ctx, store, req, a)
	}
	return Start(ctx, store, req)
}

func (b Backend) Open(folder journal.Folder) (run.Handle, error) {
	r := Open(folder)
	if r == nil {
		return nil, nil
	}
	if r.Meta.FlowID != nil {
		r.Post = b.Post(folder.Store().Folder(*r.Meta.FlowID), contracts.Value(r.Meta.TaskID))
	}
	return handle{r}, nil
}

func (Backend) Release(ctx context.Context, folders []journal.Folder, t run.Terms) ([]space.Released, map[journal.Folder]string) {
	var runs []*Run
	for _, folder := range folders {
		if !folder.Has(sentFile) {
			continue
		}
		if r := Open(folder); r != nil {
			runs = append(runs, r)
		}
	}
	return releaseEach(ctx, runs, terms{Remove: t.Runs, Force: t.Force, DryRun: t.DryRun})
}

// handle adds to a Run what a run.Handle needs.
type handle struct{ *Run }

func (h handle) Metadata() *contracts.Meta  { return &h.Meta.Meta }
func (h handle) Offline() run.Handle        { return offline{h} }
func (h handle) Worktree() *contracts.Space { return nil }
func (h handle) Disown() error              { return h.MarkTaken(true) }

func (h handle) ReleaseSpace(context.Context, space.ReleaseOptions) (space.Released, error) {
	return space.Released{}, nil
}

func (h handle) SetApplied(_ context.Context, applied bool) error { return h.MarkTaken(applied) }

func (h handle) Launch(ctx context.Context, _ *contracts.Started) (*contracts.Started, error) {
	return h.Send(ctx)
}

func (h handle) Look() contracts.Listed {
	seen := h.Glance()
	row := run.Row(&h.Meta.Meta)
	row.State, row.Why, row.ElapsedS = seen.State, seen.Why, seen.ElapsedS
	row.Status, row.Provenance, row.Host = seen.Status, seen.Provenance, h.Meta.Host
	return row
}

func (h handle) Status(ctx context.Context) (*contracts.Report, error) {
	if _, err := h.Run.Status(ctx); err != nil && !h.Home() {
		return nil, err
	}
	return h.Offline().Status(ctx)
}

func (h handle) Keeps() string {
	switch {
	case !h.Home():
		return "its result is still on " + h.Meta.Host + "; `delegate collect " + h.ID() + "` brings it home"
	case h.Has(sentFile):
		return "" // Release judges it.
	}
	return local.Damage(h.Folder)
}

// offline is a handle that goes by the run's folder, which somebody else must fill.
type offline struct{ handle }

func (o offline) Refresh(context.Context) error { return nil }

func (o offline) Status(ctx context.Context) (*contracts.Report, error) {
	if !o.Home() {
		return o.Glance(), nil
	}
	fetched, err := local.Open(o.Folder)
	if err != nil {
		return nil, err
	}
	report, err := fetched.Status(ctx)
	if err == nil {
		report.Host = o.Meta.Host
	}
	return report, err
}

func (o offline) Await(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for changed := journal.Watch(ctx, string(o.Folder)); !o.Home(); {
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (o offline) Collect(ctx context.Context, wait bool) (*status.Stored, error) {
	if wait {
		_ = o.Await(ctx) // It fails only when the wait is over.
	}
	if !o.Home() {
		return nil, contracts.Errorf[contracts.Pending]("%s is on %s; `delegate wait %[1]s` brings it home", o.ID(), o.Meta.Host)
	}
	return run.ReadResult(o.Folder)
}

func (o offline) Keeps() string {
	if o.Has(sentFile) {
		return "it is on another host"
	}
	return o.handle.Keeps()
}

// Open returns nil unless the folder is a remote run's.
func Open(folder journal.Folder) *Run {
	meta, err := journal.ReadJSON[contracts.RemoteMeta](folder.Path(journal.MetaFile))
	if err != nil || meta.Format != contracts.RemoteFormat {
		return nil
	}
	meta.RunID = folder.ID()
	return &Run{Folder: folder, Meta: &meta}
}

// Glance reports on a run that has no result here, as it was last heard of.
func (r *Run) Glance() *contracts.Report {
	seen, _ := journal.ReadJSON[contracts.RemoteSeen](r.Path(seenFile)) // There is none at first.
	report := cmp.Or(seen.Report, &contracts.Report{State: contracts.Starting})
	report.RunID, report.Harness, report.Host = r.ID(), r.Meta.Harness, r.Meta.Host
	if report.State != contracts.Done {
		report.ElapsedS = run.Elapsed(r.Meta.StartedAt, contracts.Now())
	}
	if seen.Trouble != "" {
		report.State, report.Status, report.Provenance = contracts.Unreachable, nil, nil
		report.Why = fmt.Sprintf("%s. It may be going on there; `delegate wait %s` keeps trying", seen.Trouble, r.ID())
	}
	return report
}

// Changes returns what the finished run changed. Its journal names the host's
// folders, so the host has joined the changes of the earlier runs in its space.
func (r *Run) Changes(ctx context.Context, cumulative bool) (change.Set, error) {
	if cumulative && r.Has(cumulativeDir) {
		return change.Load(r.Path(cumulativeDir))
	}
	if _, err := change.Load(r.Path(journal.GitDir)); errors.Is(err, change.ErrUnmeasured) && r.givenUp() {
		return change.Set{}, contracts.Refusef(
			"%s has no patch here: it was given up without an answer from its host, where any work of it remains", r.ID())
	}
	return local.Compose(ctx, []string{string(r.Folder)})
}

func (r *Run) givenUp() bool {
	entries, _ := journal.Replay[contracts.Entry](r.Path(journal.JournalFile))
	facts := status.Fold(&r.Meta.Meta, entries)
	return r.Home() && r.Has(sentFile) && facts.Cancel != nil && facts.Supervisor == nil
}
