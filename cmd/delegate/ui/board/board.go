// Package board serves the board, and what every screen shares: the known repositories, news of changes, and answers.
package board

import (
	"context"

	"delegate/cmd/delegate/ui/route"
	"delegate/contracts"
	"delegate/supervisor"
)

type board struct {
	service *supervisor.Service
	feed    *supervisor.Feed
}

// Routes lists what the page may ask of it.
func Routes(service *supervisor.Service) []route.Route {
	b := board{service, &supervisor.Feed{}}
	return []route.Route{
		route.Read("repositories", b.repositories),
		route.Read("changes", b.changes),
		route.Read("board", b.list),
		route.Change("refreshPulls", b.refreshPulls),
		route.Read("startChoices", b.choices),
		route.Change("trustConfig", b.trust),
		route.Read("previewWork", b.preview),
		route.Change("startWork", b.start),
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

// Seen is how things were. Brisk is for a page that shows a log, and so wants to hear of output at once.
type Seen struct {
	supervisor.Marks
	Brisk bool `json:"brisk"`
}

func (b board) changes(ctx context.Context, seen Seen) (supervisor.Marks, error) {
	return b.service.AwaitChange(ctx, b.feed, seen.Marks, seen.Brisk)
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
