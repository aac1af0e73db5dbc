// Package shell gives a person a space with some finished work in it, and tells whether they have left edits there.
//
// The edits stay in the space, which nothing releases while it has them, until the
// work's next attempt joins it. So there is no moment at which a kill could lose them.
package shell

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/status/gitstate/change"
	"delegate/supervisor/local"
	"delegate/supervisor/review"
	"delegate/supervisor/run"
	"delegate/supervisor/space"
)

const visitFormat = "delegate-task.shell.v1"

// lastVisit names the space in which a shell was last opened on a piece of work.
type lastVisit struct {
	Format string `json:"format"`
	Path   string `json:"path"`
	// Run tells that space from a later one of the same name.
	Run string `json:"run_id"`
}

// Place is where a piece of work has its shell.
type Place struct{ notes string }

// Of returns the Place of a run, a flow or an item.
func Of(store journal.Store, id string) Place { return Place{string(review.NotesOf(store, id))} }

// LockFile is held while a shell is open.
func (p Place) LockFile() string { return filepath.Join(p.notes, "shell.lock") }

func (p Place) visitFile() string { return filepath.Join(p.notes, "shell.json") }

// lock is held for as long as a shell is open. It returns nil if another has it.
func (p Place) lock() (*journal.Lock, error) {
	if err := disk.MakePrivate(p.notes); err != nil {
		return nil, err
	}
	return journal.TryAcquire(p.LockFile())
}

// Open reports whether a shell is open now.
func (p Place) Open() bool { return journal.Held(p.LockFile()) }

// enter notes, before a shell starts, in which run's space it will be.
func (p Place) enter(m *contracts.Meta) error {
	if err := disk.MakePrivate(p.notes); err != nil {
		return err
	}
	return journal.WriteJSON(p.visitFile(), lastVisit{visitFormat, m.Space.Path, m.RunID})
}

// space returns the space of the last shell, if it is still there.
func (p Place) space() (space.Record, bool) {
	v, err := journal.ReadJSON[lastVisit](p.visitFile())
	if err != nil || v.Format != visitFormat {
		return space.Record{}, false
	}
	record, err := space.Open(v.Path)
	return record, err == nil && record.HasRun(v.Run)
}

// Edits describes what has been changed in the space of the last shell, and is in no patch yet.
func (p Place) Edits(ctx context.Context) []string {
	if record, there := p.space(); there {
		return record.Edits(ctx)
	}
	return nil
}

// Check refuses to take the work id while a shell is open on it, or has left edits.
func (p Place) Check(ctx context.Context, id string) error {
	if p.Open() {
		return contracts.Errorf[contracts.Rejected]("a shell is open on %s; leave it first, so that any edits join the work", id)
	}
	if edits := p.Edits(ctx); len(edits) > 0 {
		return contracts.Errorf[contracts.Rejected]("%s has edits from a shell that have not joined it (%s); "+
			"open `delegate shell %[1]s` and leave it, to have them checked", id, plaintext.Some(edits))
	}
	return nil
}

// tidy removes a space that was made only to be looked at, unless it holds something.
func (p Place) tidy(ctx context.Context, store journal.Store) error {
	record, there := p.space()
	if !there || len(record.Remade) == 0 || len(record.Runs) != 1 {
		return nil
	}
	if _, err := local.ReleaseSpace(ctx, record.Path, space.ReleaseOptions{Only: record.Runs, KeepRetained: true}); err != nil {
		return err
	}
	return local.Remove(ctx, store.Folder(filepath.Base(record.Runs[0])))
}

// Remake says how a space that has been released was made.
type Remake struct {
	// Last is the last run that worked in it, and Runs are all those of the work.
	Last *contracts.Meta
	Runs []string
	// Work is the whole patch, on the commit Base or on the starting tree in the store Start.
	Work            change.Set
	Base, Start     string
	Setup, Teardown string
	Env             []string
	// Repos has the further repositories, with the commit under the patch in each.
	Repos []contracts.Repo
}

// make has a command that does nothing make the space again, as any run would: same path, setup and ignored files.
// That run is no attempt, so the work's verdict stays as it is.
func (r Remake) make(ctx context.Context, store journal.Store) error {
	const carried = "carried"
	was, id := r.Last.Space, journal.NewID(adapters.Command.Name, time.Now())
	sets := []string{store.Folder(id).Path(carried)}
	req := contracts.Request{Harness: adapters.Command.Name, Argv: []string{"true"}, Cwd: r.Last.Checkout, SpaceName: was.Name}
	req.Base, req.Setup, req.Teardown, req.Shell = r.Base, r.Setup, r.Teardown, r.Last.Shell
	_, err := run.Start(ctx, store, req, run.Assignment{
		RunID: id, Start: r.Start, Sets: sets, ProveSets: sets, Below: r.Last.Cwd[len(was.Path):], Env: r.Env, Remade: r.Runs,
		Repos: r.Repos,
		WriteFiles: func(draft journal.Folder) error {
			run.SetReleased(draft, true) // It has no work of its own.
			return r.Work.Save(draft.Path(carried))
		},
	})
	if err != nil {
		return err
	}
	h, err := run.Open(store.Folder(id))
	if err != nil {
		return err
	}
	result, err := h.Collect(ctx, true)
	switch {
	case ctx.Err() != nil:
		return errors.Join(contracts.Interrupted(""), h.Cancel(context.WithoutCancel(ctx)))
	case err != nil:
		return err
	case result.Status != contracts.Successful:
		return fmt.Errorf("the space could not be made again: %s; `delegate collect %s` has more", result.StatusReason, id)
	case result.Space.Path != was.Path:
		_, err := h.ReleaseSpace(ctx, space.ReleaseOptions{})
		return errors.Join(contracts.Refusef("its space was at %s, and would now be at %s; use the same repository and XDG_STATE_HOME",
			was.Path, result.Space.Path), err)
	}
	return nil
}
