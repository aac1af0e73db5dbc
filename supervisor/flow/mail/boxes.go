package mail

import (
	"delegate/contracts"
)

// boxes is a flow's mail journal, folded. Taking an entry in twice changes
// nothing, so a worker can lay its own outbox over it.
type boxes struct {
	messages map[string]*contracts.Message
	byName   map[string]*box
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

func newBoxes() *boxes {
	return &boxes{
		messages: map[string]*contracts.Message{}, byName: map[string]*box{}, answers: map[string]*contracts.Message{},
		taken: map[string]int64{}, announced: map[string]int{},
	}
}

func (m *boxes) box(name string) *box {
	if m.byName[name] == nil {
		m.byName[name] = &box{unread: map[string]*contracts.Message{}, prompted: map[string][]string{}, deliveries: map[string][]string{}}
	}
	return m.byName[name]
}

func (m *boxes) apply(e contracts.MailEntry) {
	if e.Outbox != "" {
		m.taken[e.Outbox] = max(m.taken[e.Outbox], e.Upto)
	}
	b := m.box(e.Box)
	switch e.Step {
	case contracts.MailPosted:
		if e.Message != nil && !m.has(e.Message) {
			m.receive(e.Message, e.Recipients)
		}
	case contracts.MailDelivered:
		if b.deliveries[e.Delivery] == nil {
			b.latest = e.Delivery
			b.deliveries[e.Delivery] = e.IDs
		}
	case contracts.MailAcked:
		b.drop(b.deliveries[e.Delivery])
	case contracts.MailRead:
		b.drop(e.IDs)
		if e.Prompt != "" {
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
func (m *boxes) has(message *contracts.Message) bool {
	return m.messages[message.ID] != nil || message.Type == contracts.MailWorkerDone && m.announced[message.RunID] > 0
}

func (m *boxes) receive(message *contracts.Message, recipients []string) {
	m.messages[message.ID] = message
	for _, name := range recipients {
		b := m.box(name)
		b.all = append(b.all, message)
		b.unread[message.ID] = message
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
func (m *boxes) reset(tasksOnly bool) {
	for name := range m.byName {
		if !tasksOnly || name != contracts.Coordinator {
			delete(m.byName, name)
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
	for _, m := range b.all[b.first:] {
		if len(batch) < maxBatch && b.unread[m.ID] != nil {
			batch = append(batch, m)
		}
	}
	return "", batch
}

func idsOf(messages []*contracts.Message) (ids []string) {
	for _, m := range messages {
		ids = append(ids, m.ID)
	}
	return ids
}
