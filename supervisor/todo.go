package supervisor

import (
	"cmp"
	"context"
	"os"

	"delegate/contracts/printed"
	"delegate/supervisor/feed"
	"delegate/supervisor/proc"
	"delegate/supervisor/todo"
)

type (
	// Piece is a piece of work in its latest version.
	Piece = todo.Piece
	// Feed is what AwaitChange keeps between calls, and Marks what it answers.
	Feed  = feed.Feed
	Marks = feed.Marks
)

func (d *Service) pieces() *todo.Reader {
	return &todo.Reader{
		Store: d.store, Caller: proc.OwnerOf(os.Getenv(proc.RunIDVar)), Latest: d.Latest, MarkLanded: d.MarkLanded, Offline: d.offline,
		Memory: cmp.Or(d.memory, &todo.Memory{}),
	}
}

// Todo lists this repository's work that is not yet landed, applied or discarded, or with all every one's.
func (d *Service) Todo(ctx context.Context, all bool) (*printed.Todo, error) {
	reader := d.pieces()
	if !all {
		reader.IsHere = Here()
	}
	return reader.List(ctx)
}

// AwaitChange returns once any repository's work is no longer as it was seen, or as ctx ends.
func (d *Service) AwaitChange(ctx context.Context, f *Feed, seen Marks, brisk bool) (Marks, error) {
	return f.Await(ctx, d.Offline().pieces(), seen, brisk)
}

// Pieces returns the work that some ids name, each piece once. A flow of items names them all.
func (d *Service) Pieces(ctx context.Context, ids ...string) (pieces []*Piece, err error) {
	reader, seen := d.pieces(), map[string]bool{}
	for _, id := range ids {
		found, err := reader.Find(ctx, id)
		if err != nil {
			return nil, err
		}
		for _, p := range found {
			if !seen[p.ID] {
				pieces = append(pieces, p)
			}
			seen[p.ID] = true
		}
	}
	return pieces, nil
}

// Rows returns pieces as `todo` shows them.
func (d *Service) Rows(ctx context.Context, pieces []*Piece) []printed.TodoRow {
	return d.pieces().Rows(ctx, pieces)
}

// Repositories lists the roots of the checkout that we are in, if any, and then of those that stored work is from.
func (d *Service) Repositories() ([]string, error) { return d.pieces().Repositories() }

// CheckRepository refuses a folder that is not one of Repositories.
func (d *Service) CheckRepository(root string) error { return d.pieces().CheckRepository(root) }
