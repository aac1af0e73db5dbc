package flow

import (
	"context"
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal"
	"delegate/supervisor/remote"
	"delegate/supervisor/run"
)

// companion does a flow's part in the supervisor of one of its runs: it takes in
// the worker's mail and settles the run. Whatever fails here is done by the next
// command on the flow.
type companion struct {
	run, flow journal.Folder
	guest     bool
	// asker is the worker's view of the mail, for the goroutine that calls Asking.
	asker *desk
	// ledger is the flow as OverBudget last read it.
	ledger *Flow
}

// Accompany joins a run's supervisor to its flow.
func Accompany(ctx context.Context, folder journal.Folder, flowID string) run.Companion {
	c := &companion{run: folder, flow: folder.Store().Folder(flowID)}
	// On another host than its flow, the mail is fetched from home.
	if excerpt := remote.PostFolder(folder, flowID); excerpt.Has(journal.MetaFile) {
		c.flow, c.guest = excerpt, true
		return c
	}
	// A cancelled worker may still have last words.
	go c.relay(journal.Watch(context.WithoutCancel(ctx), folder.Path(journal.OutboxDir)))
	return c
}

func (c *companion) hasMail() bool { return journal.Exists(outboxPath(c.run, mailFile)) }

func (c *companion) relay(written <-chan struct{}) {
	var f *Flow
	for range written {
		if !c.hasMail() {
			continue
		}
		if f == nil {
			f, _ = Open(c.flow)
		}
		if f != nil {
			_ = f.locked(context.Background(), f.takeInMail)
		}
	}
}

func (c *companion) Asking() (latest time.Time) {
	if !c.hasMail() {
		return latest
	}
	if c.asker == nil {
		f, err := Open(c.flow)
		if err != nil || f.byRun[c.run.ID()] == nil {
			return latest
		}
		c.asker = f.deskOf(f.byRun[c.run.ID()])
	}
	_ = c.asker.read() // What was read before still holds.
	for _, q := range c.asker.mail.questions {
		switch reply := c.asker.mail.answers[q.ID]; {
		case q.RunID != c.run.ID():
		case reply == nil:
			return time.Now()
		case reply.SentAt.After(latest):
			latest = reply.SentAt.Time
		}
	}
	return latest
}

func (c *companion) OverBudget() string {
	if c.ledger == nil {
		f, err := Open(c.flow)
		if err != nil {
			return ""
		}
		c.ledger = f
	}
	_ = c.ledger.refresh() // What was read before still holds.
	c.ledger.countStreamed()
	return c.ledger.overBudget()
}

func (c *companion) Ended() {
	// A scheduler is waiting for this very moment.
	if c.guest || journal.Held(c.flow.Path(journal.AliveLock)) {
		return
	}
	if f, err := Open(c.flow); err == nil {
		f.Offline()
		_ = f.sync(context.Background())
	}
}

// Questions returns the open questions of one of the flow's runs.
func (f *Flow) Questions(runID string) ([]contracts.Message, error) {
	err := f.deskOf(f.byRun[runID]).read()
	return slices.DeleteFunc(f.openQuestions(), func(q contracts.Message) bool { return q.RunID != runID }), err
}
