// Package flow drives flows: it holds their locks, writes their journals and
// starts their runs. What to do next is decided in package engine.
package flow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/flow/learn"
	"delegate/supervisor/flow/mail"
	"delegate/supervisor/flow/patches"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// The files of a flow's folder, beside those that it shares with a run's.
const (
	stateLock  = "state.lock"
	ledgerFile = "ledger.json"
)

// Flow is a flow's folder, opened. It is for one goroutine at a time.
type Flow struct {
	journal.Folder
	Meta    *contracts.FlowMeta
	state   *engine.State
	log     journal.Tail[contracts.FlowEntry]
	mail    *mail.Mail
	patches patches.Store
	// item is set if the flow was named by an item's id. Its reports, its waits and its cancel are then that item's.
	item *fold.Item
	// offline is set once other hosts have been asked, which a command does only once.
	offline bool
	// env has the variables of each agent, once they are needed.
	env map[string][]string
	// releases gathers what is to be freed in clusters.
	releases run.Releases
	// land is set only in the scheduler.
	land Lander
	// quiet, also only in the scheduler, has the attempts on other hosts that had no news at the last look.
	// The watcher tells when they have, so that a step costs no system call for each of hundreds.
	quiet map[string]bool
}

// Open reads a flow. It changes nothing.
func Open(folder journal.Folder) (*Flow, error) {
	meta, err := journal.ReadJSON[contracts.FlowMeta](folder.Path(journal.MetaFile))
	earlier := []string{"", contracts.FirstFlowFormat, contracts.SecondFlowFormat, contracts.ThirdFlowFormat}
	switch {
	case meta.Outdated() && !slices.Contains(earlier, meta.Format):
		return nil, contracts.Errorf[contracts.NewerFormat]("flow %s has the format %q, which this build does not know; upgrade delegate",
			folder.ID(), meta.Format)
	case journal.Transient(err):
		return nil, err
	case err != nil || meta.Format == "":
		return nil, contracts.Refusef("flow %s is damaged: its meta.json cannot be read; its files are in %s", folder.ID(), folder)
	}
	f := &Flow{Folder: folder, Meta: &meta, state: engine.New(&meta)}
	f.log.Path = f.Path(journal.JournalFile)
	f.mail = mail.Open(folder, f.state)
	f.patches = patches.Store{Folder: folder, State: f.state}
	return f, f.refresh()
}

// Find opens the flow that a user named, by its own id or an item's.
func Find(store journal.Store, id string) (*Flow, error) {
	flowID, item := journal.SplitItem(id)
	f, err := find(store, flowID)
	if err == nil && flowID != id {
		f.item, err = f.state.FindItem(item)
	}
	return f, err
}

func find(store journal.Store, id string) (*Flow, error) {
	if _, ok := journal.ParseID(id); !ok || !journal.IsFlow(id) {
		return nil, contracts.Refusef("%q is not a flow id, which looks like flow-20260131120000-a1b2c3; `delegate flow list` shows them",
			plaintext.Cut(id, 80))
	}
	if own, err := store.Find(os.Getenv(proc.RunIDVar)); err == nil && run.ExcerptFolder(own, id).Has(journal.MetaFile) {
		return Open(run.ExcerptFolder(own, id))
	}
	if !journal.Exists(string(store.Folder(id))) {
		return nil, contracts.Refusef("unknown flow %s: it is not in %s; `delegate flow list` shows the flows there", id, store)
	}
	return Open(store.Folder(id))
}

// findOwner opens the flow that has a gate or a message, or returns nil. Their ids
// hold the flow's six hex digits, which two flows may share.
func findOwner(store journal.Store, id string, has func(*Flow) (bool, error)) (*Flow, error) {
	_, rest, _ := strings.Cut(id, "-")
	suffix, _, _ := strings.Cut(rest, "-")
	flows, err := store.Flows()
	for _, flowID := range slices.Backward(flows) {
		if !strings.HasSuffix(flowID, "-"+suffix) {
			continue
		}
		f, err := Open(store.Folder(flowID))
		if err != nil {
			return nil, err
		}
		if found, err := has(f); found || err != nil {
			return f, err
		}
	}
	return nil, err
}

// Offline keeps this use of the flow from connecting to other hosts on the way.
func (f *Flow) Offline() { f.offline = true }

func (f *Flow) refresh() error { return f.log.Read(f.state.Apply) }

// look reads the journal and the mail, with no lock.
func (f *Flow) look() error {
	if err := f.refresh(); err != nil {
		return err
	}
	return f.mail.Refresh()
}

// removed reports whether the journal that we have been reading is gone. A write
// that raced its removal leaves a shorter one.
func (f *Flow) removed() bool {
	info, err := os.Lstat(f.log.Path)
	return f.log.Offset > 0 && (errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() < f.log.Offset)
}

// locked calls do as the flow's only writer, with its state up to date.
func (f *Flow) locked(ctx context.Context, do func() error) error {
	gone := contracts.Refusef("%s has been removed from %s; any runs of it end by themselves, "+
		"and `delegate space list` shows the work that is left", f.ID(), f.Store())
	// Taking the lock would make its file anew, in a folder that is being removed.
	if f.removed() {
		return gone
	}
	lock, err := journal.Acquire(context.WithoutCancel(ctx), f.Path(stateLock))
	if err == nil {
		defer lock.Release()
	}
	// A prune may have had the lock before us.
	if f.removed() || f.Has(prunedFile) || !journal.Exists(string(f.Folder)) {
		return gone
	} else if err != nil {
		return err
	}
	if err := f.refresh(); err != nil {
		return err
	}
	defer f.remember()
	return do()
}

// remember brings the memories of the flow's work up to date. It needs the lock. The flow's end tells of a failure.
func (f *Flow) remember() {
	if !f.removed() {
		_ = learn.Sync(f.Folder, f.state)
	}
}

// Remember is remember for a caller that tells of a failure.
func (f *Flow) Remember(ctx context.Context) error {
	return f.locked(ctx, func() error { return learn.Sync(f.Folder, f.state) })
}

// commit journals entries, and learns of them as any other process would. It needs the lock.
func (f *Flow) commit(entries ...contracts.FlowEntry) error {
	for i := range entries {
		entries[i].T = contracts.Now()
	}
	if err := journal.Commit(f.log.Path, entries...); err != nil {
		return fmt.Errorf("writing the flow's journal: %w", err)
	}
	failpoint.At("flow_" + string(entries[len(entries)-1].Step))
	if err := f.refresh(); err != nil {
		return err
	}
	if f.state.AllTaken() && !f.Meta.Outdated() {
		_ = f.patches.ThinStart(context.Background()) // What stays costs only room.
	}
	if f.state.HasBudget() {
		_ = journal.Replace(f.Path(ledgerFile), f.state.Ledger()) // The next one makes up for it.
	}
	return nil
}

// worker returns the attempt that this process belongs to, or nil if it is not
// one of this flow's workers.
func (f *Flow) worker() (*fold.Attempt, error) {
	id := os.Getenv(proc.RunIDVar)
	a := f.state.Attempt(id)
	if a == nil && os.Getenv(run.FlowIDVar) == f.ID() && os.Getenv(run.TaskIDVar) != "" {
		return nil, contracts.Refusef("%s=%q names no attempt of %s; unset %s to act as the coordinator",
			proc.RunIDVar, plaintext.Cut(id, 80), f.ID(), run.TaskIDVar)
	}
	return a, nil
}

func (f *Flow) inWorker() bool { return f.state.Attempt(os.Getenv(proc.RunIDVar)) != nil }

// Sync records the runs that have finished and takes in mail. A worker, which
// may be confined, only looks.
func (f *Flow) Sync(ctx context.Context) error {
	if err := f.refresh(); err != nil {
		return err
	}
	if f.inWorker() {
		return f.mail.Refresh()
	}
	return f.sync(ctx)
}

func (f *Flow) sync(ctx context.Context) error {
	f.collect(ctx)
	return f.locked(ctx, func() error { return f.advance(ctx) })
}

// advance takes every step that is due. It needs the lock.
func (f *Flow) advance(ctx context.Context) error {
	f.readUsage()
	if err := f.mail.TakeIn(f.mayHaveNews()...); err != nil {
		return err
	}
	for {
		e := engine.Next(f.state, time.Now()).Entry
		// Each finished run is judged before the next is looked at, and none is
		// passed over for a new dispatch.
		if e == nil || e.Step == contracts.Dispatched || contracts.Value(e.Decision).Collateral {
			if recorded, err := f.recordOne(ctx); err != nil {
				return err
			} else if recorded {
				continue
			}
		}
		var err error
		switch {
		case e == nil:
			return f.mail.PostNews()
		case e.Step == contracts.Dispatched:
			f.remember()
			err = f.dispatch(ctx, e)
		case e.Step == contracts.FlowEnded:
			err = f.finish(ctx, e)
		default:
			err = f.commit(*e)
		}
		if err != nil {
			return err
		}
	}
}
