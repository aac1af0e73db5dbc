// Package review serves the screen on which one piece of work is read, and then landed, sent back or given up.
package review

import (
	"context"
	"slices"

	"delegate/cmd/delegate/ui/route"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/supervisor"
)

type screen struct{ service *supervisor.Service }

// Routes lists what the page may ask of it.
func Routes(service *supervisor.Service) []route.Route {
	s := screen{service}
	return []route.Route{
		route.Read("reviewQueue", s.queue), route.Read("reviewStanding", s.standing), route.Read("reviewVersion", s.version),
		route.Read("reviewCandidate", s.candidate), route.Read("reviewLog", s.log), route.Read("reviewComments", s.comments),
		route.Change("reviewSeen", s.seen), route.Change("reviewComment", s.comment), route.Change("reviewSend", s.send),
		route.Change("reviewLand", s.land), route.Change("reviewMend", s.mend), route.Change("reviewApply", s.apply),
		route.Change("reviewDiscard", s.discard),
	}
}

// Named is any id of a piece, short or whole.
type Named struct {
	ID string `json:"id"`
}

// Shown is the version of a piece that a person has before them.
type Shown struct {
	ID      string `json:"id"`
	Version string `json:"version"`
}

// Standing is where a piece is now. It is cheap enough to read at every change.
type Standing struct {
	Row     printed.TodoRow     `json:"row"`
	State   contracts.ItemState `json:"state"`
	Version string              `json:"version"`
	Commit  *string             `json:"commit"`
	Landing *contracts.Landing  `json:"landing"`
	// Mendable is true if its agent could mend what kept it from landing.
	Mendable bool `json:"mendable"`
	// Items is set if the id names a flow of several.
	Items []printed.TodoRow `json:"items"`
}

func (s screen) pieces(ctx context.Context, id string) ([]*supervisor.Piece, error) {
	id, err := s.service.Resolve(id, false)
	if err != nil {
		return nil, err
	}
	return s.service.Pieces(ctx, id)
}

func (s screen) standing(ctx context.Context, in Named) (*Standing, error) {
	pieces, err := s.pieces(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	p, rows := pieces[0], s.service.Offline().Rows(ctx, pieces)
	out := &Standing{Row: rows[0], State: p.State, Version: p.Version(), Commit: p.Commit, Landing: p.Landing}
	out.Row.Landable = p.Landable() // With a pull request, `land` itself says whether it may.
	if left := contracts.Value(p.Landing).LeftOut; left != nil {
		out.Mendable = left.Fixable()
	}
	if len(pieces) > 1 {
		out.Items = rows
	}
	return out, nil
}

// queue lists what waits for a review, in every repository. It is read at every change, so it does not ask GitHub.
func (s screen) queue(ctx context.Context, _ route.Nothing) (*printed.Todo, error) {
	list, err := s.service.Offline().Todo(ctx, true)
	if err != nil {
		return nil, err
	}
	list.Rows = slices.DeleteFunc(list.Rows, func(row printed.TodoRow) bool { return !row.Reviewable() })
	return list, nil
}
