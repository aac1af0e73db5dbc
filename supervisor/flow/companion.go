package flow

import (
	"context"
	"sync"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/flow/mail"
	"delegate/supervisor/run"
)

// companion does a flow's part in the supervisor of one of its runs: it takes in
// the worker's mail and records the run's result. Whatever fails here is done by
// the next command on the flow.
type companion struct {
	run, folder journal.Folder
	// excerpt is true on another host than the flow's, where folder is only an excerpt of it.
	excerpt bool
	mu      sync.Mutex // guards flow
	flow    *Flow
}

// Accompany joins a run's supervisor to its flow.
func Accompany(ctx context.Context, folder journal.Folder, flowID string) run.Companion {
	excerpt := run.ExcerptFolder(folder, flowID)
	if excerpt.Has(journal.MetaFile) {
		return &companion{run: folder, folder: excerpt, excerpt: true}
	}
	c := &companion{run: folder, folder: folder.Store().Folder(flowID)}
	// A cancelled worker may still have last words.
	go c.takeInMail(journal.Watch(context.WithoutCancel(ctx), run.Outbox(folder)))
	return c
}

// takeInMail opens the flow for itself, since it may wait long for the lock.
func (c *companion) takeInMail(written <-chan struct{}) {
	var f *Flow
	for range written {
		if f == nil && mail.Written(c.run) {
			f, _ = Open(c.folder)
		}
		if f != nil {
			_ = f.locked(context.Background(), func() error { return f.mail.TakeIn(f.state.Live()...) })
		}
	}
}

// read calls do with the flow as it is now, if that can be opened.
func (c *companion) read(do func(*Flow)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.flow == nil {
		c.flow, _ = Open(c.folder)
	}
	if c.flow != nil {
		_ = c.flow.refresh() // What was read before still holds.
		do(c.flow)
	}
}

func (c *companion) Asking() (latest time.Time) {
	if !mail.Written(c.run) {
		return latest
	}
	c.read(func(f *Flow) {
		if a := f.state.Attempt(c.run.ID()); a != nil {
			latest = f.mail.Session(a).LastAsking()
		}
	})
	return latest
}

func (c *companion) OverBudget() string {
	ledger, _ := journal.ReadJSON[contracts.Ledger](c.folder.Path(ledgerFile)) // A flow with no budget has none.
	return fold.OverBudget(ledger, func(id string) contracts.Spent { return run.Spent(c.run.Store().Folder(id)) })
}

func (c *companion) Ended() {
	// A scheduler is waiting for this very moment.
	if c.excerpt || journal.Held(c.folder.Path(journal.AliveLock)) {
		return
	}
	if f, err := Open(c.folder); err == nil {
		f.Offline()
		_ = f.sync(context.Background())
	}
}
