package todo

import (
	"context"
	"slices"

	"delegate/journal"
	"delegate/supervisor/land"
	"delegate/supervisor/shell"
	"delegate/supervisor/space"
)

// mostFollowed bounds the listed pieces that are followed once they have ended, since each costs the kernel some watches.
const mostFollowed = 200

// Followed says where a change to the list would show, other than as new work.
type Followed struct {
	// Active has the runs and flows that have not ended, and Ended those of the newest listed pieces that have.
	Active, Ended []journal.Folder
	// Files and Locks, which need not exist, are the rest of what such pieces are read from.
	Files, Locks []string
}

// Follow reads the list, to say where it may change.
func (r *Reader) Follow(ctx context.Context) (f Followed, err error) {
	pieces, _, err := r.listed(ctx)
	f.Files = []string{r.Store.Reverted()}
	pieces = slices.DeleteFunc(pieces, func(p *Piece) bool { return !p.Ended })
	for _, p := range pieces[max(0, len(pieces)-mostFollowed):] {
		owner, _ := journal.SplitItem(p.ID)
		f.Ended = append(f.Ended, r.Store.Folder(owner))
		if !p.Isolated {
			continue
		}
		f.Files = append(f.Files, land.RecordPath(r.Store, p.ID))
		f.Locks = append(f.Locks, shell.Of(r.Store, p.ID).LockFile())
		if p.space != "" {
			f.Files = append(f.Files, space.RecordPath(p.space))
		}
	}
	f.Ended = slices.Compact(f.Ended)
	r.Memory.mu.Lock()
	defer r.Memory.mu.Unlock()
	for _, id := range r.Memory.unfinished {
		f.Active = append(f.Active, r.Store.Folder(id))
	}
	for id, k := range r.Memory.flows {
		if !k.ended && k.pieces != nil {
			f.Active = append(f.Active, r.Store.Folder(id))
		}
	}
	slices.Sort(f.Active)
	return f, err
}
