// Package board serves the board, and what every screen shares: the known repositories, news of changes, and answers.
package board

import (
	"context"

	"delegate/cmd/delegate/ui/route"
	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor"
)

type board struct{ service *supervisor.Service }

// Routes lists what the page may ask of it.
func Routes(service *supervisor.Service) []route.Route {
	b := board{service}
	return []route.Route{
		route.Read("repositories", b.repositories),
		route.Read("changes", b.changes),
		route.Change("reply", b.reply),
		route.Change("resolve", b.resolve),
	}
}

// Repositories has the roots of the known repositories, that of the server's folder first.
type Repositories struct {
	Roots []string `json:"roots"`
}

func (b board) repositories(context.Context, route.Nothing) (Repositories, error) {
	roots, err := b.service.Repositories()
	return Repositories{roots}, err
}

func (b board) changes(ctx context.Context, _ route.Nothing) (route.Nothing, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	store, err := journal.OpenStore()
	runs, _ := store.Runs()
	flows, _ := store.Flows()
	paths := []string{string(store)}
	for _, id := range append(runs[max(0, len(runs)-50):], flows[max(0, len(flows)-50):]...) {
		paths = append(paths, string(store.Folder(id)))
	}
	select {
	case <-journal.Watch(ctx, paths...):
	case <-ctx.Done():
	}
	return route.Nothing{}, err
}

// Answer is for the question or the gate with that id. Only a gate can be rejected.
type Answer struct {
	ID     string `json:"id"`
	Text   string `json:"text"`
	Reject bool   `json:"reject,omitempty"`
}

func (b board) reply(ctx context.Context, in Answer) (*contracts.Sent, error) {
	return b.service.Reply(ctx, in.ID, in.Text)
}

func (b board) resolve(ctx context.Context, in Answer) (*contracts.Gate, error) {
	return b.service.ResolveGate(ctx, in.ID, in.Text, in.Reject)
}
