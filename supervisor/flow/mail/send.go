package mail

import (
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/run"
)

// senderTypes are the types of message that `send` takes.
var senderTypes = []string{contracts.MailStatus, contracts.MailEscalation, contracts.MailHeartbeat}

// CheckText refuses what is too long for a message, or is not text.
func CheckText(what, text string, required bool) error {
	switch {
	case len(text) > contracts.MaxBodyBytes:
		return contracts.Refusef("%s is over 256 KiB; put the material in a file and name that file", what)
	case strings.ContainsRune(text, 0):
		return contracts.Refusef("%s holds a NUL byte; give plain text", what)
	case required && strings.TrimSpace(text) == "":
		return contracts.Refusef("%s is missing or empty; give some text", what)
	}
	return nil
}

// CheckQuestion is CheckText for a question with its options.
func CheckQuestion(q contracts.Question) error {
	if err := CheckText("--question", q.Question, true); err != nil {
		return err
	}
	return checkMessage(&contracts.Message{Options: q.Options})
}

func checkMessage(m *contracts.Message) error {
	if len(m.Subject) > 4096 {
		return contracts.Refusef("the subject is over 4 KiB; put the rest in the body")
	}
	if err := CheckText("the subject", m.Subject, false); err != nil {
		return err
	}
	if err := CheckText("the body", m.Body, false); err != nil {
		return err
	}
	return CheckText("--options", strings.Join(m.Options, ","), false)
}

// mask keeps the sender's secrets out of the mail, as out of an answer.
// What it returns is stored unchanged.
func mask(text string) string {
	return strings.ToValidUTF8(logs.OwnRedactor().Answer(text), "\uFFFD")
}

// Send posts a message. It reads none of the mail, so it costs the same however much there is.
func (s *Session) Send(to, kind, subject, body string) (*contracts.Sent, error) {
	if !slices.Contains(senderTypes, kind) {
		return nil, contracts.Refusef("--type is %q; use status, escalation or heartbeat "+
			"(`ask` asks, and only a run's result posts worker_done)", plaintext.Cut(kind, 60))
	}
	if err := checkMessage(&contracts.Message{Subject: subject, Body: body}); err != nil {
		return nil, err
	}
	if strings.TrimSpace(subject+body) == "" && kind != contracts.MailHeartbeat {
		return nil, contracts.Refusef("the message is empty; give --subject and --body")
	}
	return s.put(s.newMessage(kind, s.name, to, mask(subject), mask(body)))
}

// put addresses a message and writes it.
func (s *Session) put(m *contracts.Message) (*contracts.Sent, error) {
	recipients, err := s.recipients(m.To)
	if err != nil {
		return nil, err
	}
	// Masking can lengthen a text, and what an outbox accepts must be fit to take in.
	if err := checkMessage(m); err != nil {
		return nil, err
	}
	// A task that `flow retry` or `flow resume` can still reopen may be given advice first.
	reopenable := func(name string) bool {
		t := s.state.Task(name)
		return s.state.Scheduled() && t != nil && !t.Completed()
	}
	if s.state.End != nil && !slices.ContainsFunc(recipients, reopenable) {
		return nil, contracts.Refusef("%s has ended, so nobody would read this", s.folder.ID())
	}
	err = s.write(contracts.MailEntry{Step: contracts.MailPosted, Message: m, Recipients: recipients})
	return &contracts.Sent{ID: m.ID, FlowID: s.folder.ID(), Recipients: recipients}, err
}

func (m *Mail) isBox(name string) bool {
	return name == contracts.Coordinator || m.state.Task(name) != nil
}

// recipients returns the boxes that an address stands for now.
func (s *Session) recipients(address string) ([]string, error) {
	a := s.state.Attempt(address)
	if a != nil && s.state.Has(a.Task) {
		address = a.Task.Name
	}
	if s.isBox(address) {
		return []string{address}, nil
	}
	member := s.group(address)
	if member == nil {
		return nil, contracts.Refusef("unknown address %q in %s; use coordinator, one of its tasks or runs, "+
			"@all, @idle, @HARNESS or @space:NAME", plaintext.Cut(address, 80), s.folder.ID())
	}
	names := []string{}
	for _, t := range s.state.Tasks {
		if member(t) && t.Name != s.name {
			names = append(names, t.Name)
		}
	}
	return names, nil
}

// group returns the test of whether a task is in a group such as @all, or nil if there is no such group.
func (m *Mail) group(address string) func(*fold.Task) bool {
	name, isGroup := strings.CutPrefix(address, "@")
	h, isHarness := adapters.Lookup(name)
	inSpace := func(a *fold.Attempt) bool { return a.Space != nil && "space:"+*a.Space == name }
	running := func(a *fold.Attempt) bool { return a.Live() && !run.Finished(m.runFolder(a)) }
	switch {
	case !isGroup:
	case name == "all":
		return func(*fold.Task) bool { return true }
	case name == "idle":
		return func(t *fold.Task) bool { return !slices.ContainsFunc(t.Attempts, running) }
	case slices.ContainsFunc(m.state.Attempts, inSpace):
		return func(t *fold.Task) bool { return slices.ContainsFunc(t.Attempts, inSpace) }
	case isHarness:
		return func(t *fold.Task) bool {
			if t.Latest() != nil {
				return slices.ContainsFunc(t.Round(), func(a *fold.Attempt) bool { return a.Harness == h.Name })
			}
			return slices.ContainsFunc(t.Agents, func(a contracts.Agent) bool { return a.Harness == h.Name })
		}
	}
	return nil
}
