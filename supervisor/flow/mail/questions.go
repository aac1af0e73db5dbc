package mail

import (
	"slices"
	"time"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine"
)

// OpenQuestions returns the unanswered questions whose askers are still there.
func (m *Mail) OpenQuestions() (open []contracts.Message) {
	for _, q := range m.questions {
		a := m.state.Attempt(q.RunID)
		if a != nil && m.state.IsCurrent(a) && m.answers[q.ID] == nil {
			open = append(open, *q)
		}
	}
	return open
}

// OwnQuestions returns the worker's open questions, including any that are only in its outbox. It needs no lock.
func (s *Session) OwnQuestions() ([]contracts.Message, error) {
	err := s.read()
	return slices.DeleteFunc(s.OpenQuestions(), func(q contracts.Message) bool { return s.state.Attempt(q.RunID) != s.worker }), err
}

// LastAsking is the latest moment at which the worker had a question open. It needs no lock.
func (s *Session) LastAsking() (latest time.Time) {
	_ = s.read() // What was read before still holds.
	for _, q := range s.questions {
		reply := s.answers[q.ID]
		switch {
		case q.RunID != s.worker.RunID:
		case reply == nil:
			return time.Now()
		case reply.SentAt.After(latest):
			latest = reply.SentAt.Time
		}
	}
	return latest
}

func (s *Session) mustBeWorker() error {
	if s.worker == nil {
		return contracts.Refusef("only a worker, inside one of a flow's runs, can ask; a coordinator uses "+
			"`delegate send --flow %s --to TASK --body TEXT` or `delegate gate open %[1]s TASK --question TEXT`", s.folder.ID())
	}
	return nil
}

// Ask posts a worker's question and returns its id. If the worker has that very
// question open, as after its shell tool cut `ask` short, it is not put twice.
func (s *Session) Ask(q contracts.Question) (string, error) {
	if err := s.mustBeWorker(); err != nil {
		return "", err
	}
	if err := CheckQuestion(q); err != nil {
		return "", err
	}
	question := mask(q.Question)
	m := s.newMessage(contracts.MailQuestion, s.name, contracts.Coordinator, plaintext.OneLine(question, 100), question)
	for _, option := range q.Options {
		m.Options = append(m.Options, mask(option))
	}
	open, err := s.OwnQuestions()
	if err != nil {
		return "", err
	}
	for _, earlier := range open {
		if earlier.Body == m.Body && slices.Equal(earlier.Options, m.Options) {
			return earlier.ID, nil
		}
	}
	_, err = s.put(m)
	return m.ID, err
}

// Answer returns the reply to one of the worker's questions, or nil if there is none yet.
func (s *Session) Answer(id string) (*string, error) {
	if err := s.mustBeWorker(); err != nil {
		return nil, err
	}
	if err := s.read(); err != nil {
		return nil, err
	}
	q, reply := s.messages[id], s.answers[id]
	switch {
	case q == nil || q.Type != contracts.MailQuestion || q.From != s.name:
		return nil, contracts.Refusef("unknown message %q: it is no question of the task %s; ask again with --question",
			plaintext.Cut(id, 80), s.name)
	case reply != nil:
		return &reply.Body, s.write(contracts.MailEntry{Step: contracts.MailRead, Box: s.name, IDs: []string{reply.ID}})
	case q.RunID != s.worker.RunID:
		return nil, contracts.Refusef("%s was asked by another attempt, %s, and has no answer; ask again with --question", id, q.RunID)
	}
	return nil, nil
}

// Reply answers a worker's message. Repeating an answer is harmless.
func (m *Mail) Reply(id, body string) (*contracts.Sent, error) {
	asked := contracts.Value(m.messages[id])
	asker := m.state.Attempt(asked.RunID)
	send := "`delegate send --flow " + m.folder.ID() + " --to %s --body TEXT`"
	switch {
	case asked.Type == contracts.MailGate:
		return nil, contracts.Refusef("%s tells of a gate; answer it with `delegate gate resolve %s --resolution TEXT`", id, asked.GateID)
	case asker == nil || asker.Task != m.state.Task(asked.From):
		return nil, contracts.Refusef("%s is not from one of the flow's tasks, so nobody awaits a reply; use "+send, id, "TASK")
	}
	if err := CheckText("the body", body, true); err != nil {
		return nil, err
	}
	body, err := engine.PickOption(asked.Options, mask(body))
	earlier := m.answers[id]
	switch {
	case err != nil:
		return nil, err
	case earlier != nil && earlier.Body == body:
		return &contracts.Sent{ID: earlier.ID, FlowID: m.folder.ID(), Recipients: []string{asked.From}}, nil
	case earlier != nil && asked.Type == contracts.MailQuestion:
		return nil, contracts.Refusef("%s has been answered already, with %q; to add something, use "+send,
			id, plaintext.Cut(earlier.Body, 200), asked.From)
	}
	reply := m.newMessage(contracts.MailReply, contracts.Coordinator, asked.From, "Re: "+plaintext.OneLine(asked.Subject, 200), body)
	reply.ReplyTo = id
	return m.Session(nil).put(reply)
}
