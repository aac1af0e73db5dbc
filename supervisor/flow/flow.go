package flow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/journal/plaintext"
	"delegate/supervisor/proc"
	"delegate/supervisor/run"
)

// The files of a flow's folder, beside those that it shares with a run's.
const (
	mailFile   = "mail.jsonl"
	stateLock  = "state.lock"
	startDir   = "start"
	againstDir = "against"
	patchesDir = "patches"
)

// Flow is a flow's folder, opened. It is for one goroutine at a time.
type Flow struct {
	journal.Folder
	Meta *contracts.FlowMeta
	*state
	log journal.Tail[contracts.FlowEntry]
	// mail is read only by those who need it: `send` must not slow down with it.
	mail    *mailbox
	mailLog journal.Tail[contracts.MailEntry]
	// reached is true once other hosts have been asked, which a command does only once.
	reached bool
}

// Open reads a flow. It changes nothing.
func Open(folder journal.Folder) (*Flow, error) {
	meta, err := journal.ReadJSON[contracts.FlowMeta](folder.Path(journal.MetaFile))
	var unreadable *fs.PathError
	switch {
	case meta.Format != "" && meta.Format != contracts.FlowFormat:
		return nil, contracts.Errorf[contracts.NewerFormat]("flow %s has the format %q, which this build does not know; upgrade delegate", folder.ID(), meta.Format)
	case errors.As(err, &unreadable) && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case err != nil || meta.Format == "":
		return nil, contracts.Refusef("flow %s is damaged: its meta.json cannot be read; its files are in %s", folder.ID(), folder)
	}
	f := &Flow{Folder: folder, Meta: &meta, state: newState(&meta), mail: newMailbox()}
	f.log.Path, f.mailLog.Path = f.Path(journal.JournalFile), f.Path(mailFile)
	return f, f.refresh()
}

// Find opens the flow that a user named.
func Find(store journal.Store, id string) (*Flow, error) {
	if _, ok := journal.ParseID(id); !ok || !journal.IsFlow(id) {
		return nil, contracts.Refusef("%q is not a flow id, which looks like flow-20260131120000-a1b2c3; `delegate flow list` shows them", plaintext.Cut(id, 80))
	}
	if folder, ok := excerptFor(store, id); ok {
		return Open(folder)
	} else if !journal.Exists(string(store.Folder(id))) {
		return nil, contracts.Refusef("unknown flow %s: it is not in %s; `delegate flow list` shows the flows there", id, store)
	}
	return Open(store.Folder(id))
}

// findOwner opens the flow that a gate's or a message's id belongs to. Such an
// id holds the flow's six hex digits, which two flows may share.
func findOwner(store journal.Store, id, what, remedy string, has func(*Flow) (bool, error)) (*Flow, error) {
	_, rest, _ := strings.Cut(id, "-")
	suffix, _, _ := strings.Cut(rest, "-")
	flows, err := store.Flows()
	if err != nil {
		return nil, err
	}
	for i := len(flows) - 1; i >= 0; i-- {
		if !strings.HasSuffix(flows[i], "-"+suffix) {
			continue
		}
		if f, err := Open(store.Folder(flows[i])); err != nil {
			return nil, err
		} else if found, err := has(f); found || err != nil {
			return f, err
		}
	}
	return nil, contracts.Refusef("unknown %s %q; %s", what, plaintext.Cut(id, 80), remedy)
}

func (f *Flow) refresh() error { return f.log.Read(f.apply) }

func (f *Flow) refreshMail() error { return f.mailLog.Read(f.mail.apply) }

// removed reports whether the journal that we have been reading is gone. A write
// that raced its removal leaves a shorter one.
func (f *Flow) removed() bool {
	info, err := os.Lstat(f.log.Path)
	return f.log.Offset > 0 && (errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() < f.log.Offset)
}

// locked calls do as the flow's only writer, with its state up to date.
func (f *Flow) locked(ctx context.Context, do func() error) error {
	gone := contracts.Refusef("%s has been removed from %s; any runs of it end by themselves, and `delegate space list` shows the work that is left", f.ID(), f.Store())
	// Taking the lock would make its file anew, in a folder that is being removed.
	if f.removed() {
		return gone
	}
	lock, err := journal.Acquire(context.WithoutCancel(ctx), f.Path(stateLock))
	if err == nil {
		defer lock.Release()
	}
	// A prune may have had the lock before us.
	if f.removed() || !journal.Exists(string(f.Folder)) {
		return gone
	} else if err != nil {
		return err
	}
	if err := f.refresh(); err != nil {
		return err
	}
	return do()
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
	return f.refresh()
}

// supervised reports whether the flow's supervisor is alive, or being started.
func (f *Flow) supervised() bool {
	return journal.Held(f.Path(journal.StartLock)) || journal.Held(f.Path(journal.AliveLock))
}

// worker returns the attempt that this process belongs to, or nil if it is not
// one of this flow's workers.
func (f *Flow) worker() (*attempt, error) {
	id := os.Getenv(proc.RunIDVar)
	if a := f.byRun[id]; a != nil {
		return a, nil
	}
	if os.Getenv(run.FlowIDVar) == f.ID() && os.Getenv(run.TaskIDVar) != "" {
		return nil, contracts.Refusef("%s=%q names no attempt of %s; unset %s to act as the coordinator", proc.RunIDVar, plaintext.Cut(id, 80), f.ID(), run.TaskIDVar)
	}
	return nil, nil
}

// coordinate calls do under the lock, once all that has finished is settled, and
// takes the steps that follow from it. A worker of the flow is refused.
func (f *Flow) coordinate(ctx context.Context, act string, do func() error) error {
	if a, err := f.worker(); err != nil {
		return err
	} else if a != nil {
		return contracts.Refusef("a worker cannot %s in its own flow; tell the coordinator with `delegate send` or `delegate ask`", act)
	}
	f.collectLost(ctx)
	return f.locked(ctx, func() error {
		if err := f.advance(ctx, powers{}); err != nil {
			return err
		}
		if err := do(); err != nil {
			return err
		}
		return f.advance(ctx, powers{})
	})
}

// Sync settles the runs that have finished and takes in mail. A worker, which
// may be confined, only looks.
func (f *Flow) Sync(ctx context.Context) error {
	if err := f.refresh(); err != nil {
		return err
	}
	if a, _ := f.worker(); a != nil {
		return f.refreshMail()
	}
	return f.sync(ctx)
}

func (f *Flow) sync(ctx context.Context) error {
	f.collectLost(ctx)
	return f.locked(ctx, func() error { return f.advance(ctx, powers{}) })
}

// advance takes every step that is due. It needs the lock.
func (f *Flow) advance(ctx context.Context, p powers) error {
	f.countStreamed()
	if err := f.takeInMail(); err != nil {
		return err
	}
	for {
		e := f.next(p)
		// Each finished run is judged before the next is looked at, and none is
		// passed over for a new dispatch.
		if e == nil || e.Step == contracts.Dispatched || e.Step == contracts.Marked && e.Mark.Collateral {
			if settled, err := f.settleOne(ctx); err != nil {
				return err
			} else if settled {
				continue
			}
		}
		var err error
		switch {
		case e == nil:
			return f.postNews()
		case e.Step == contracts.Dispatched:
			err = f.dispatchDue(ctx, e)
		case e.Step == contracts.FlowEnded:
			if err = f.postNews(); err == nil {
				err = f.finish(ctx, e)
			}
		default:
			err = f.commit(*e)
		}
		if err != nil {
			return err
		}
	}
}

func (f *Flow) mustBeUnfinished(act string) error {
	if f.terminal != nil || f.closed || f.cancelled {
		return contracts.Refusef("cannot %s: %s has ended; %s", act, f.ID(), f.howToGoOn())
	}
	return nil
}

func (f *Flow) findTask(name string) (*task, error) {
	if t := f.byName[name]; t != nil {
		return t, nil
	}
	var names []string
	for _, t := range f.tasks {
		names = append(names, t.Name)
	}
	if near := plaintext.Nearest(name, names); near != "" {
		return nil, contracts.Refusef("unknown task %q in %s; did you mean %s?", name, f.ID(), near)
	}
	return nil, contracts.Refusef("unknown task %q; `delegate task list %s` shows the flow's tasks", plaintext.Cut(name, 80), f.ID())
}
