package flow

import (
	"slices"

	"delegate/contracts"
)

// mailbox is a flow's mail journal, folded. Taking an entry in twice changes
// nothing, so a worker can lay its own outbox over it.
type mailbox struct {
	messages map[string]*contracts.Message
	boxes    map[string]*box
	// questions is in the order asked, and answers holds each one's reply.
	questions []*contracts.Message
	answers   map[string]*contracts.Message
	// taken is how far each run's outbox has been taken in.
	taken map[string]int64
	// announced counts the news that has been posted, by run id or gate id.
	announced map[string]int
}

// box is the mail of the coordinator or of one task.
type box struct {
	// all is everything that came. unread holds, by id, what has not been
	// acknowledged, and none of that is before all[first].
	all    []*contracts.Message
	unread map[string]*contracts.Message
	first  int
	// prompted holds the runs into whose prompts a message went.
	prompted map[string][]string
	// latest is the last delivery that was made.
	latest string
	// deliveries holds each delivery's message ids.
	deliveries map[string][]string
}

// maxBatch bounds a delivery.
const maxBatch = 50

// everyTask stands for all boxes but the coordinator's in a reset.
const everyTask = "@all"

func newMailbox() *mailbox {
	return &mailbox{
		messages: map[string]*contracts.Message{}, boxes: map[string]*box{}, answers: map[string]*contracts.Message{},
		taken: map[string]int64{}, announced: map[string]int{},
	}
}

func (m *mailbox) box(name string) *box {
	if m.boxes[name] == nil {
		m.boxes[name] = &box{unread: map[string]*contracts.Message{}, prompted: map[string][]string{}, deliveries: map[string][]string{}}
	}
	return m.boxes[name]
}

func (m *mailbox) apply(e contracts.MailEntry) {
	if e.Outbox != "" {
		m.taken[e.Outbox] = max(m.taken[e.Outbox], e.Upto)
	}
	switch e.Step {
	case contracts.MailPosted:
		if e.Message != nil && !m.has(e.Message) {
			m.receive(e.Message, e.Recipients)
		}
	case contracts.MailDelivered:
		if b := m.box(e.Box); b.deliveries[e.Delivery] == nil {
			b.latest, b.deliveries[e.Delivery] = e.Delivery, e.IDs
		}
	case contracts.MailAcked:
		m.box(e.Box).drop(m.box(e.Box).deliveries[e.Delivery])
	case contracts.MailRead:
		b := m.box(e.Box)
		if b.drop(e.IDs); e.Prompt != "" {
			for _, id := range e.IDs {
				b.prompted[id] = append(b.prompted[id], e.Prompt)
			}
		}
	case contracts.MailReset:
		m.reset(e.Box == everyTask)
	}
}

// has reports whether a message would be a repeat. A line that a crash cut off
// just before its newline is unseen until the next write, which may say it again.
func (m *mailbox) has(message *contracts.Message) bool {
	return m.messages[message.ID] != nil || message.Type == contracts.MailWorkerDone && m.announced[message.RunID] > 0
}

func (m *mailbox) receive(message *contracts.Message, recipients []string) {
	m.messages[message.ID] = message
	for _, name := range recipients {
		b := m.box(name)
		b.all, b.unread[message.ID] = append(b.all, message), message
	}
	switch message.Type {
	case contracts.MailQuestion:
		m.questions = append(m.questions, message)
	case contracts.MailReply:
		m.answers[message.ReplyTo] = message
	case contracts.MailWorkerDone:
		m.announced[message.RunID]++
	case contracts.MailGate:
		m.announced[message.GateID]++
	}
}

// reset empties the boxes. What has been announced or taken in stays so.
func (m *mailbox) reset(tasksOnly bool) {
	for name := range m.boxes {
		if !tasksOnly || name != contracts.Coordinator {
			delete(m.boxes, name)
		}
	}
	if !tasksOnly {
		m.questions = nil
		clear(m.messages)
		clear(m.answers)
	}
}

func (b *box) drop(ids []string) {
	for _, id := range ids {
		delete(b.unread, id)
	}
	for b.first < len(b.all) && b.unread[b.all[b.first].ID] == nil {
		b.first++
	}
}

// queue returns up to most of the unread messages, oldest first.
func (b *box) queue(most int) (queue []*contracts.Message) {
	for _, m := range b.all[b.first:] {
		if len(queue) == most {
			break
		} else if b.unread[m.ID] != nil {
			queue = append(queue, m)
		}
	}
	return queue
}

// batch returns the delivery that awaits its acknowledgement, or else with no id
// what the next would hold.
func (b *box) batch() (id string, batch []*contracts.Message) {
	for _, id := range b.deliveries[b.latest] {
		if m := b.unread[id]; m != nil {
			batch = append(batch, m)
		}
	}
	if len(batch) > 0 {
		return b.latest, batch
	}
	return "", b.queue(maxBatch)
}

// maxPromptMail bounds the mail in one prompt. The rest stays in the inbox.
const maxPromptMail = 1 << 20

// mailFor returns the mail that goes into a dispatch's prompt: what is unread,
// and what went only to a rival candidate or to an agent that may not have read it.
func (f *Flow) mailFor(t *task, d *contracts.Dispatch) (mail []*contracts.Message) {
	heard := func(runID string) bool {
		a := f.byRun[runID]
		return a != nil && a.Candidate == d.Candidate && (a.live() || tookItsTurn(a.outcome))
	}
	b, size := f.mail.box(t.Name), 0
	for _, m := range b.all {
		if runs := b.prompted[m.ID]; b.unread[m.ID] == nil && (len(runs) == 0 || slices.ContainsFunc(runs, heard)) {
			continue
		}
		if size += len(m.Subject) + len(m.Body) + 100; size > maxPromptMail {
			break
		}
		mail = append(mail, m)
	}
	return mail
}

// tookItsTurn reports whether the agent is known to have worked through its prompt.
// A CLI that fails may never have reached its model, as at a login.
func tookItsTurn(out *contracts.Outcome) bool {
	return out.Status == contracts.Successful || slices.Contains([]contracts.Primary{
		contracts.BySelfReport, contracts.ByOutputInvalid, contracts.ByVerifyFailed, contracts.ByHeadMoved, contracts.ByIndexMoved,
	}, out.Primary)
}

// notePrompted takes a prompt's mail out of the inbox. It comes before the run
// starts, or a quick worker would find it there again. It needs the lock.
func (f *Flow) notePrompted(t *task, d *contracts.Dispatch, mail []*contracts.Message) error {
	if len(mail) == 0 {
		return nil
	}
	return f.post(contracts.MailEntry{Step: contracts.MailRead, Box: t.Name, IDs: idsOf(mail), Prompt: d.RunID})
}

func idsOf(messages []*contracts.Message) (ids []string) {
	for _, m := range messages {
		ids = append(ids, m.ID)
	}
	return ids
}

func valuesOf(messages []*contracts.Message) []contracts.Message {
	values := make([]contracts.Message, len(messages))
	for i, m := range messages {
		values[i] = *m
	}
	return values
}
