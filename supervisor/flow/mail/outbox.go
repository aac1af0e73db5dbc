package mail

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/flow/plan"
	"delegate/supervisor/run"
)

// outboxLock keeps a worker's own processes from writing its outbox at once.
const outboxLock = "outbox.lock"

// maxLine has room for a subject, a body and options, each of which escaping can make six times as long.
const maxLine = 16 * contracts.MaxBodyBytes

// Written reports whether a run has put anything in its outbox.
func Written(folder journal.Folder) bool { return journal.Exists(outboxFile(folder)) }

func outboxFile(folder journal.Folder) string { return filepath.Join(run.Outbox(folder), File) }

func (m *Mail) runFolder(a *fold.Attempt) journal.Folder { return m.folder.Store().Folder(a.RunID) }

// readOutbox passes on each line of a run's outbox that has not been taken in,
// vetted, with the offset of its end.
func (m *Mail) readOutbox(a *fold.Attempt, each func(e contracts.MailEntry, upto int64)) error {
	outbox := journal.Tail[contracts.MailEntry]{Path: outboxFile(m.runFolder(a)), Offset: m.taken[a.RunID], MaxLine: maxLine}
	return outbox.Read(func(e contracts.MailEntry) { each(m.vet(a, e), outbox.Offset) })
}

// TakeIn copies the new lines of some attempts' outboxes into the flow's mail.
// Each carries the offset that it came from, so a crash neither loses nor repeats one.
func (m *Mail) TakeIn(attempts ...*fold.Attempt) error {
	if err := m.Refresh(); err != nil {
		return err
	}
	for _, a := range attempts {
		var entries []contracts.MailEntry
		err := m.readOutbox(a, func(e contracts.MailEntry, upto int64) {
			e.Outbox, e.Upto = a.RunID, upto
			// One entry stands for any number of rejected lines in a row.
			last := len(entries) - 1
			if last >= 0 && e.Step == contracts.MailRejected && entries[last].Step == e.Step {
				entries = entries[:last]
			}
			entries = append(entries, e)
		})
		// A worker that has wrecked its outbox must not hold up the flow.
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, disk.ErrLoop) {
			return err
		}
		if err := m.post(entries...); err != nil {
			return err
		}
	}
	return nil
}

// vet makes an outbox's line say only what its worker may: a worker can write
// anything there, and must not speak for another or report its own end.
func (m *Mail) vet(a *fold.Attempt, e contracts.MailEntry) contracts.MailEntry {
	if e.Step == contracts.MailDelivered || e.Step == contracts.MailAcked || e.Step == contracts.MailRead {
		return contracts.MailEntry{Step: e.Step, Box: a.Task.Name, Delivery: e.Delivery, IDs: e.IDs}
	}
	sent := contracts.Value(e.Message)
	allowed := sent.Type == contracts.MailQuestion || slices.Contains(senderTypes, sent.Type)
	goodID := len(sent.ID) <= 40 && strings.HasPrefix(sent.ID, m.idPrefix()) && plan.CheckName(sent.ID) == ""
	if e.Step != contracts.MailPosted || !allowed || !goodID || checkMessage(&sent) != nil {
		return contracts.MailEntry{Step: contracts.MailRejected}
	}
	vetted := &contracts.Message{
		ID: sent.ID, Type: sent.Type, From: a.Task.Name, To: plaintext.OneLine(sent.To, 200), Subject: sent.Subject, Body: sent.Body,
		SentAt: sent.SentAt, Task: a.Task.Name, RunID: a.RunID,
	}
	recipients := slices.DeleteFunc(e.Recipients, func(name string) bool { return !m.isBox(name) })
	if sent.Type == contracts.MailQuestion {
		vetted.Options = sent.Options
		vetted.To = contracts.Coordinator
		recipients = []string{contracts.Coordinator}
	}
	return contracts.MailEntry{Step: e.Step, Recipients: fold.Distinct(recipients), Message: vetted}
}
