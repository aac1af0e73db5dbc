package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/plan"
)

// outboxLock keeps a worker's own processes from writing its outbox at once.
const outboxLock = "outbox.lock"

func outboxPath(folder journal.Folder, name string) string {
	return folder.Path(journal.OutboxDir + "/" + name)
}

// outboxOf reads a run's outbox. A line holds at most a subject, a body and
// options, each of which escaping can make six times as long.
func (f *Flow) outboxOf(a *attempt) journal.Tail[contracts.MailEntry] {
	return journal.Tail[contracts.MailEntry]{
		Path: outboxPath(f.Store().Folder(a.RunID), mailFile), Offset: f.mail.taken[a.RunID], MaxLine: 16 * contracts.MaxBodyBytes,
	}
}

// post adds to the flow's mail, durably. It needs the lock.
func (f *Flow) post(entries ...contracts.MailEntry) error {
	if err := f.writeMail(entries); err != nil {
		return err
	}
	return f.refreshMail()
}

func (f *Flow) writeMail(entries []contracts.MailEntry) error {
	if len(entries) == 0 {
		return nil
	}
	if err := journal.Commit(f.mailLog.Path, entries...); err != nil {
		return fmt.Errorf("writing the flow's mail: %w", err)
	}
	failpoint.At("mail_" + string(entries[0].Step))
	return nil
}

// messagePrefix lets `reply` find the flow from a message's id.
func (f *Flow) messagePrefix() string {
	id, _ := journal.ParseID(f.ID())
	return "msg-" + id.Suffix + "-"
}

func (f *Flow) newMessage(kind, from, to, subject, body string) *contracts.Message {
	return &contracts.Message{
		ID: f.messagePrefix() + journal.RandomHex(6), Type: kind, From: from, To: to, Subject: subject, Body: body, SentAt: contracts.Now(),
	}
}

// takeInMail copies what the workers have written into the flow's mail. It needs the lock.
func (f *Flow) takeInMail() error {
	if err := f.refreshMail(); err != nil {
		return err
	}
	for _, a := range f.live() {
		if err := f.takeInOutbox(a); err != nil {
			return err
		}
	}
	return nil
}

// takeInOutbox copies one run's new lines. Each carries the offset that it came
// from, so a crash neither loses nor repeats one.
func (f *Flow) takeInOutbox(a *attempt) error {
	outbox := f.outboxOf(a)
	var entries []contracts.MailEntry
	err := outbox.Read(func(e contracts.MailEntry) {
		e = f.vet(a, e)
		e.Outbox, e.Upto = a.RunID, outbox.Offset
		if n := len(entries); n > 0 && e.Step == contracts.MailRejected && entries[n-1].Step == e.Step {
			entries = entries[:n-1]
		}
		entries = append(entries, e)
	})
	// A worker that has wrecked its outbox must not hold up the flow.
	if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ELOOP) {
		return err
	}
	return f.post(entries...)
}

// vet makes an outbox's line say only what its worker may: a worker can write
// anything there, and must not speak for another or report its own end.
func (f *Flow) vet(a *attempt, e contracts.MailEntry) contracts.MailEntry {
	m := e.Message
	switch {
	case e.Step == contracts.MailDelivered || e.Step == contracts.MailAcked || e.Step == contracts.MailRead:
		return contracts.MailEntry{Step: e.Step, Box: a.task.Name, Delivery: e.Delivery, IDs: e.IDs}
	case e.Step != contracts.MailPosted || m == nil || !slices.Contains(append(senderTypes(), contracts.MailQuestion), m.Type),
		len(m.ID) > 40 || !strings.HasPrefix(m.ID, f.messagePrefix()) || plan.CheckName(m.ID) != "" || checkMessage(m.Subject, m.Body, m.Options) != nil:
		return contracts.MailEntry{Step: contracts.MailRejected}
	}
	recipients := slices.DeleteFunc(e.Recipients, func(name string) bool { return name != contracts.Coordinator && f.byName[name] == nil })
	slices.Sort(recipients)
	if m.Type == contracts.MailQuestion {
		m.To, recipients = contracts.Coordinator, []string{contracts.Coordinator}
	} else {
		m.Options = nil
	}
	return contracts.MailEntry{Step: e.Step, Recipients: slices.Compact(recipients), Message: &contracts.Message{
		ID: m.ID, Type: m.Type, From: a.task.Name, To: plaintext.OneLine(m.To, 200), Subject: m.Subject, Body: m.Body, SentAt: m.SentAt,
		Task: a.task.Name, RunID: a.RunID, Options: m.Options,
	}}
}

// postNews tells the coordinator of each attempt that has been settled and each
// gate that has opened, exactly once. It needs the lock.
func (f *Flow) postNews() error {
	var entries []contracts.MailEntry
	tell := func(m *contracts.Message) {
		entries = append(entries, contracts.MailEntry{Step: contracts.MailPosted, Message: m, Recipients: []string{contracts.Coordinator}})
	}
	for _, a := range f.attempts {
		if !a.live() && a.task != f.final && f.mail.announced[a.RunID] == 0 {
			tell(f.workerDone(a))
		}
	}
	for _, g := range f.gates {
		if g.open() && f.mail.announced[g.GateID] < g.openings {
			m := f.newMessage(contracts.MailGate, g.Task, contracts.Coordinator, g.Task+" waits at a gate", g.Question.Question)
			m.Task, m.GateID, m.Options = g.Task, g.GateID, g.Options
			tell(m)
		}
	}
	return f.post(entries...)
}

// workerDone reports an attempt as succeeded only if its work could be merged.
func (f *Flow) workerDone(a *attempt) *contracts.Message {
	t, out := a.task, a.outcome
	verdict := f.failure(a)
	switch {
	case t.mark != nil && t.mark.RunID == a.RunID:
		verdict = *t.mark
	case out.Status == contracts.Successful && (!slices.Contains(t.current(), a) || t.mark != nil && t.mark.ByHand):
		verdict = blocked(contracts.Cancelled, "its task had been decided without it")
	case out.Status == contracts.Successful:
		verdict = f.mergeGate(a)
	}
	done := &contracts.WorkerDone{Outcome: "succeeded", Reason: contracts.OrNull(verdict.Reason), Summary: out.Summary, Paths: out.Paths}
	if verdict.State != contracts.TaskCompleted {
		done.Outcome = "failed"
	}
	m := f.newMessage(contracts.MailWorkerDone, t.Name, contracts.Coordinator, t.Name+" "+done.Outcome, cmp.Or(verdict.Detail, out.Summary))
	m.Task, m.RunID, m.WorkerDone = t.Name, a.RunID, done
	return m
}

// openQuestions returns the unanswered questions whose askers are still there.
func (f *Flow) openQuestions() (open []contracts.Message) {
	for _, q := range f.mail.questions {
		if a := f.byRun[q.RunID]; a != nil && f.isCurrent(a) && f.mail.answers[q.ID] == nil {
			open = append(open, *q)
		}
	}
	return open
}

// desk is where one party reads and writes mail: the coordinator in the flow's
// own journal, or a worker in its run's outbox.
type desk struct {
	*Flow
	// worker is nil for the coordinator.
	worker *attempt
	outbox journal.Tail[contracts.MailEntry]
}

func (f *Flow) desk() (*desk, error) {
	a, err := f.worker()
	return f.deskOf(a), err
}

func (f *Flow) deskOf(a *attempt) *desk {
	d := &desk{Flow: f, worker: a}
	if a != nil {
		d.outbox = f.outboxOf(a)
	}
	return d
}

func (d *desk) name() string {
	if d.worker == nil {
		return contracts.Coordinator
	}
	return d.worker.task.Name
}

// exclusive calls do as the only writer at this desk.
func (d *desk) exclusive(ctx context.Context, do func() error) error {
	if d.worker == nil {
		return d.locked(ctx, do)
	}
	folder := d.Store().Folder(d.worker.RunID)
	if err := d.checkCurrent(folder); err != nil {
		return err
	}
	lock, err := journal.Acquire(context.WithoutCancel(ctx), outboxPath(folder, outboxLock))
	if err != nil {
		return fmt.Errorf("this run's outbox cannot be written to, as under a CLI's read-only sandbox; say it in your final answer: %w", err)
	}
	defer lock.Release()
	return do()
}

func (d *desk) checkCurrent(folder journal.Folder) error {
	if err := d.refresh(); err != nil {
		return err
	}
	if !d.isCurrent(d.worker) || folder.Has(journal.ResultFile) {
		return contracts.Refusef("%s is no longer the current attempt at %s, so its mail is refused; stop working on the task", d.worker.RunID, d.name())
	}
	return nil
}

// read brings the mailbox up to date, with what the worker has written and the
// flow has not yet taken in.
func (d *desk) read() error {
	if err := d.refreshMail(); err != nil || d.worker == nil {
		return err
	}
	d.outbox.Offset = max(d.outbox.Offset, d.mail.taken[d.worker.RunID])
	return d.outbox.Read(func(e contracts.MailEntry) { d.mail.apply(d.vet(d.worker, e)) })
}

// write adds an entry, durably. It is for use inside exclusive.
func (d *desk) write(e contracts.MailEntry) error {
	if d.worker == nil {
		return d.writeMail([]contracts.MailEntry{e})
	}
	first := !journal.Exists(d.outbox.Path)
	err := journal.Commit(d.outbox.Path, e)
	if dir := filepath.Dir(d.outbox.Path); err == nil && first {
		err = journal.Sync(dir, filepath.Dir(dir))
	}
	if err != nil {
		return fmt.Errorf("writing this run's outbox: %w", err)
	}
	failpoint.At("outbox_" + string(e.Step))
	// A run that ended meanwhile may have had its outbox read for the last time.
	if d.Store().Folder(d.worker.RunID).Has(journal.ResultFile) {
		return d.locked(context.Background(), func() error {
			if err := d.refreshMail(); err != nil {
				return err
			}
			return d.takeInOutbox(d.worker)
		})
	}
	return nil
}
