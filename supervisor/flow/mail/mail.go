// Package mail carries a flow's messages. The flow's mail journal is written only
// under the flow's lock, which the caller takes. A worker may be confined, so it
// writes to its run's outbox, and the flow takes that in.
package mail

import (
	"cmp"
	"fmt"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/failpoint"
	"delegate/supervisor/flow/engine"
	"delegate/supervisor/flow/engine/fold"
)

// File is the name of the mail journal, and of a run's outbox.
const File = "mail.jsonl"

// Mail is one flow's mail, as far as Refresh has read it.
type Mail struct {
	*boxes
	folder journal.Folder
	state  *engine.State
	log    journal.Tail[contracts.MailEntry]
}

// Open reads nothing yet, so that `send` does not slow down as mail grows.
func Open(folder journal.Folder, state *engine.State) *Mail {
	return &Mail{boxes: newBoxes(), folder: folder, state: state, log: journal.Tail[contracts.MailEntry]{Path: folder.Path(File)}}
}

// Refresh reads what has been added to the mail journal.
func (m *Mail) Refresh() error { return m.log.Read(m.apply) }

// Has reports whether the flow has a message with an id.
func (m *Mail) Has(id string) bool { return m.messages[id] != nil }

// post is commit, followed by Refresh.
func (m *Mail) post(entries ...contracts.MailEntry) error {
	if err := m.commit(entries...); err != nil {
		return err
	}
	return m.Refresh()
}

// commit adds to the mail journal, durably.
func (m *Mail) commit(entries ...contracts.MailEntry) error {
	if len(entries) == 0 {
		return nil
	}
	if err := journal.Commit(m.log.Path, entries...); err != nil {
		return fmt.Errorf("writing the flow's mail: %w", err)
	}
	failpoint.At("mail_" + string(entries[0].Step))
	return nil
}

// idPrefix lets `reply` find the flow from a message's id.
func (m *Mail) idPrefix() string { return "msg-" + m.state.Suffix() + "-" }

func (m *Mail) newMessage(kind, from, to, subject, body string) *contracts.Message {
	return &contracts.Message{
		ID: m.idPrefix() + journal.RandomHex(6), Type: kind, From: from, To: to, Subject: subject, Body: body, SentAt: contracts.Now(),
	}
}

// Reset empties the tasks' boxes, and with all the coordinator's too.
func (m *Mail) Reset(all bool) error {
	if all {
		return m.post(contracts.MailEntry{Step: contracts.MailReset})
	}
	return m.post(contracts.MailEntry{Step: contracts.MailReset, Box: everyTask})
}

// PostNews tells the coordinator, exactly once, of each attempt that has ended and each gate that has opened.
func (m *Mail) PostNews() error {
	var entries []contracts.MailEntry
	tell := func(news *contracts.Message) {
		news.Task = news.From
		entries = append(entries, contracts.MailEntry{Step: contracts.MailPosted, Message: news, Recipients: []string{news.To}})
	}
	for _, a := range m.state.Attempts {
		if !a.Live() && a.Task != m.state.Final && m.announced[a.RunID] == 0 {
			tell(m.workerDone(a))
		}
	}
	for _, g := range m.state.Gates {
		if g.Open() && m.announced[g.GateID] < g.Openings {
			news := m.newMessage(contracts.MailGate, g.Task, contracts.Coordinator, g.Task+" waits at a gate", g.Question.Question)
			news.GateID, news.Options = g.GateID, g.Options
			tell(news)
		}
	}
	return m.post(entries...)
}

func (m *Mail) workerDone(a *fold.Attempt) *contracts.Message {
	verdict := m.state.Judge(a)
	r := a.Result
	done := &contracts.WorkerDone{Outcome: "failed", Reason: contracts.OrNull(verdict.Reason), Summary: r.Summary, Paths: r.Paths}
	if verdict.State == contracts.TaskCompleted {
		done.Outcome = "succeeded"
	}
	name := a.Task.Name
	news := m.newMessage(contracts.MailWorkerDone, name, contracts.Coordinator, name+" "+done.Outcome, cmp.Or(verdict.Detail, done.Summary))
	news.RunID = a.RunID
	news.WorkerDone = done
	return news
}

// maxPromptMail bounds the mail in one prompt. The rest stays in the inbox.
const maxPromptMail = 1 << 20

// ForPrompt returns the mail that goes into a candidate's prompt: what is unread,
// and what went only to a rival candidate or to an agent that may not have read it.
func (m *Mail) ForPrompt(task string, candidate int) (mail []*contracts.Message) {
	heard := func(runID string) bool {
		a := m.state.Attempt(runID)
		return a != nil && a.Candidate == candidate && (a.Live() || readItsPrompt(a.Result))
	}
	b := m.box(task)
	size := 0
	for _, message := range b.all {
		runs := b.prompted[message.ID]
		if b.unread[message.ID] == nil && (len(runs) == 0 || slices.ContainsFunc(runs, heard)) {
			continue
		}
		size += len(message.Subject) + len(message.Body) + 100
		if size > maxPromptMail {
			break
		}
		mail = append(mail, message)
	}
	return mail
}

// readItsPrompt reports whether the agent is known to have worked through its prompt.
// A CLI that fails may never have reached its model, as at a login.
func readItsPrompt(r *contracts.AttemptResult) bool {
	return r.Status == contracts.Successful || slices.Contains([]contracts.Primary{
		contracts.BySelfReport, contracts.ByOutputInvalid, contracts.ByVerifyFailed, contracts.ByHeadMoved, contracts.ByIndexMoved,
		contracts.ByProtectedPath, contracts.ByTestsNotRun, contracts.ByOriginalTests,
	}, r.Primary)
}

// Prompted takes a prompt's mail out of the inbox. It comes before the run
// starts, or a quick worker would find it there again.
func (m *Mail) Prompted(task, runID string, mail []*contracts.Message) error {
	if len(mail) == 0 {
		return nil
	}
	return m.post(contracts.MailEntry{Step: contracts.MailRead, Box: task, IDs: idsOf(mail), Prompt: runID})
}
