// Package remote is the backend that puts runs on another host, and the client's end
// of the protocol.
//
// It makes a folder for the run (start.go), sends its order (send.go), asks after it
// (follow.go) and brings its files back (fetch.go). Below it, payload sends the starting tree,
// fetched checks what comes back, conn is the connection, wire has its frames, serve is the
// host's end, and ssh and kube give the byte stream between the two (link.go).
//
// In a cluster a run is first queued (queued.go), then watched (podlink.go), and its pod may
// go before its result has come (gone.go). cleanup.go leaves nothing of it there.
package remote

import (
	"context"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

// Backend executes runs on other hosts.
type Backend struct {
	// Excerpt gives what a flow's task on another host is to see of that flow.
	Excerpt func(flow journal.Folder, task string) run.Excerpt
}

// Takes a request that is for another host, by --on or by its parent.
func (Backend) Takes(store journal.Store, req *contracts.Request) bool {
	parent, err := store.Find(req.Resume)
	return req.On != "" || err == nil && Open(parent) != nil
}

func (b Backend) Open(folder journal.Folder) (run.Handle, error) {
	if r := b.open(folder); r != nil {
		return r, nil
	}
	return nil, nil
}

func (b Backend) open(folder journal.Folder) *Run {
	r := Open(folder)
	if r != nil && r.Meta.FlowID != nil {
		r.excerpt = b.Excerpt(folder.Store().Folder(*r.Meta.FlowID), contracts.Value(r.Meta.TaskID))
	}
	return r
}

func (Backend) ReleaseNamed(ctx context.Context, folders []journal.Folder, name string, force bool) (space.Released, error) {
	for _, folder := range slices.Backward(folders) {
		if r := Open(folder); r != nil && r.Space().Name == name {
			return r.DropSpace(ctx, force)
		}
	}
	return space.Released{}, space.ErrNoSpace
}
