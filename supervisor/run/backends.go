package run

import (
	"context"
	"maps"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/space"
)

// Set once, by Register.
var (
	backends []Backend
	stopFlow func(context.Context, journal.Folder) error
)

// Register supplies what lies above this package: the backends, in the order in
// which they are asked, and the way to stop a flow. A run's supervisor needs them
// all, since an agent may start any kind of run or flow. Package supervisor calls
// it as the program starts.
func Register(stop func(context.Context, journal.Folder) error, all ...Backend) {
	stopFlow, backends = stop, all
}

// Start creates a run on the first backend that takes the request.
func Start(ctx context.Context, store journal.Store, req contracts.Request, a Assignment) (*contracts.Started, error) {
	for _, b := range backends {
		if b.Takes(store, &req) {
			return b.Start(ctx, store, req, a)
		}
	}
	return nil, contracts.Refusef("no backend takes this run")
}

// Open returns the handle of the run in a folder.
func Open(folder journal.Folder) (Handle, error) {
	for _, b := range backends {
		if h, err := b.Open(folder); h != nil || err != nil {
			return h, err
		}
	}
	return nil, contracts.Refusef("no backend knows the run %s", folder.ID())
}

// Release is Backend.Release for runs of any backends.
func Release(ctx context.Context, runs []journal.Folder, terms Terms) (spaces []space.Released, keeps map[journal.Folder]string) {
	keeps = map[journal.Folder]string{}
	for _, b := range backends {
		released, kept := b.Release(ctx, runs, terms)
		spaces = append(spaces, released...)
		maps.Copy(keeps, kept)
	}
	return spaces, keeps
}

// Stop cancels the run or the flow in a folder.
func Stop(ctx context.Context, folder journal.Folder) error {
	if journal.IsFlow(folder.ID()) {
		return stopFlow(ctx, folder)
	}
	h, err := Open(folder)
	if err != nil {
		return err
	}
	return h.Cancel(ctx)
}
