// Package local executes runs on this machine: it starts, supervises, cancels and
// recovers them.
package local

import (
	"context"

	"delegate/contracts"
	"delegate/contracts/host"
	"delegate/contracts/printed"
	"delegate/journal"
	"delegate/status/gitstate/change"
	"delegate/supervisor/local/doctor"
	"delegate/supervisor/local/facts"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
	"delegate/supervisor/space/apply"
)

// Run is a run on this machine. It is a run.Handle.
type Run struct{ *facts.Journal }

// Open reads a run's meta.json. A finished run opens without one.
func Open(folder journal.Folder) (*Run, error) {
	j, err := facts.Open(folder)
	if err != nil {
		return nil, err
	}
	return &Run{j}, nil
}

// Backend executes runs on this machine. It takes every request and opens every
// folder, so it is asked last.
type Backend struct{}

func (Backend) Takes(journal.Store, *contracts.Request) bool { return true }

func (Backend) Start(ctx context.Context, store journal.Store, req contracts.Request, a run.Assignment) (*contracts.Started, error) {
	return Start(ctx, store, req, a)
}

func (Backend) Open(folder journal.Folder) (run.Handle, error) {
	r, err := Open(folder)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Release and ReleaseNamed have nothing to do: spaces on this machine go by ReleaseSpace.
func (Backend) Release(context.Context, []journal.Folder, run.Terms) ([]space.Released, map[journal.Folder]string) {
	return nil, nil
}

func (Backend) ReleaseNamed(context.Context, []journal.Folder, string, bool) (space.Released, error) {
	return space.Released{}, space.ErrNoSpace
}

func (Backend) Admit(_ context.Context, _ string, via host.Entry, _ bool) (host.Entry, error) {
	return via, nil
}

func (Backend) Examine(ctx context.Context, _ string, _ *host.Entry) (printed.Doctor, error) {
	return doctor.Examine(ctx), nil
}

func (r *Run) Metadata() *contracts.Meta { return r.Meta }

// These have work to do only where there is a connection.

func (r *Run) Offline() run.Handle           { return r }
func (r *Run) Refresh(context.Context) error { return nil }
func (r *Run) GiveUp() error                 { return nil }
func (r *Run) Disown() error                 { return nil }

func (r *Run) Launch(_ context.Context, started *contracts.Started) (*contracts.Started, error) {
	return started, nil
}

// Worktree goes by the run's own files, whatever XDG_STATE_HOME says now.
func (r *Run) Worktree() *contracts.Space {
	if r.Meta.Format != "" {
		return r.Meta.Space
	}
	if stored, err := run.ReadResult(r.Folder); err == nil && stored.Host == nil {
		return stored.Space
	}
	return nil
}

func (r *Run) ReleaseSpace(ctx context.Context, o space.ReleaseOptions) (space.Released, error) {
	return ReleaseSpace(ctx, r.Worktree().Path, o)
}

func (r *Run) SetApplied(ctx context.Context, applied bool) (err error) {
	var set change.Set
	if !applied {
		run.SetReleased(r.Folder, false)
	}
	worktree := r.Worktree()
	if worktree == nil {
		return nil
	}
	if applied {
		if set, err = r.Changes(ctx, true); err != nil {
			return err
		}
	}
	return space.RecordApplied(ctx, worktree.Path, set)
}

func (r *Run) Applied(ctx context.Context, set change.Set) bool {
	record, err := space.Open(contracts.Value(r.Worktree()).Path)
	if err == nil && record.HasRun(r.ID()) {
		return !record.Holds(set)
	}
	return !run.Released(r.Folder) && apply.Delivered(ctx, r.Meta.Checkout, set)
}
