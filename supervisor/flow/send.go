package flow

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"delegate/adapters"
	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/logs"
	"delegate/journal/plaintext"
)

func senderTypes() []string {
	return []string{contracts.MailStatus, contracts.MailEscalation, contracts.MailHeartbeat}
}

// checkText refuses what is too long for a message, or is not text.
func checkText(what, text string, required bool) error {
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

func checkMessage(subject, body string, options []string) error {
	if len(subject) > 4096 {
		return contracts.Refusef("the subject is over 4 KiB; put the rest in the body")
	}
	return cmp.Or(checkText("the subject", subject, false), checkText("the body", body, false), checkText("--options", strings.Join(options, ","), false))
}

// mask keeps the sender's secrets out of the mail, as out of an answer.
// What it returns is stored unchanged.
func mask(text string) string {
	return strings.ToValidUTF8(logs.NewRedactor(logs.Secrets(os.Environ())).Answer(text), "\uFFFD")
}

// Send posts a message from the coordinator or, inside one of the flow's runs,
// from that worker. It reads none of the mail, so it costs the same however much there is.
func (f *Flow) Send(ctx context.Context, to, kind, subject, body string) (*contracts.Sent, error) {
	if !slices.Contains(senderTypes(), kind) {
		return nil, contracts.Refusef("--type is %q; use status, escalation or heartbeat (`ask` asks, and only a run's result posts worker_done)", plaintext.Cut(kind, 60))
	}
	if err := checkMessage(subject, body, nil); err != nil {
		return nil, err
	}
	if strings.TrimSpace(subject+body) == "" && kind != contracts.MailHeartbeat {
		return nil, contracts.Refusef("the message is empty; give --subject and --body")
	}
	d, err := f.desk()
	if err == nil && d.worker == nil && slices.ContainsFunc(f.live(), f.unsupervised) {
		err = f.Sync(ctx)
	}
	if err != nil {
		return nil, err
	}
	sent, err := d.send(ctx, f.newMessage(kind, d.name(), to, mask(subject), mask(body)))
	f.forward(ctx, sent)
	return sent, err
}

// unsupervised reports whether an attempt has no supervisor left to settle it.
func (f *Flow) unsupervised(a *attempt) bool {
	return !journal.Held(f.Store().Folder(a.RunID).Path(journal.AliveLock))
}

func (d *desk) send(ctx context.Context, m *contracts.Message) (sent *contracts.Sent, err error) {
	err = d.exclusive(ctx, func() (err error) {
		sent, err = d.put(m)
		return err
	})
	return sent, err
}

// put addresses a message and writes it. It is for use inside exclusive.
func (d *desk) put(m *contracts.Message) (*contracts.Sent, error) {
	recipients, err := d.recipients(m.To, d.name())
	// Masking can lengthen a text, and what an outbox accepts must be fit to take in.
	if err = cmp.Or(err, checkMessage(m.Subject, m.Body, m.Options)); err != nil {
		return nil, err
	}
	// A task that `flow retry` or `flow resume` can still reopen may be given advice first.
	if d.terminal != nil && (!d.scheduled() || !slices.ContainsFunc(recipients, func(name string) bool { return d.byName[name] != nil && !d.byName[name].completed() })) {
		return nil, contracts.Refusef("%s has ended, so nobody would read this", d.ID())
	}
	return &contracts.Sent{ID: m.ID, FlowID: d.ID(), Recipients: recipients}, d.write(contracts.MailEntry{Step: contracts.MailPosted, Message: m, Recipients: recipients})
}

// recipients returns the boxes that an address stands for now.
func (f *Flow) recipients(address, sender string) ([]string, error) {
	if a := f.byRun[address]; a != nil && f.byName[a.task.Name] == a.task {
		address = a.task.Name
	}
	if address == contracts.Coordinator || f.byName[address] != nil {
		return []string{address}, nil
	}
	group, isGroup := strings.CutPrefix(address, "@")
	spaceName, bySpace := strings.CutPrefix(group, "space:")
	h, byHarness := adapters.Lookup(group)
	inSpace := func(a *attempt) bool { return contracts.Value(a.Space) == spaceName && a.Space != nil }
	known := group == "all" || group == "idle" || byHarness || bySpace && slices.ContainsFunc(f.attempts, inSpace)
	if !isGroup || !known {
		return nil, contracts.Refusef("unknown address %q in %s; use coordinator, one of its tasks or runs, @all, @idle, @HARNESS or @space:NAME", plaintext.Cut(address, 80), f.ID())
	}
	names := []string{}
	for _, t := range f.tasks {
		member := true
		switch {
		case group == "idle":
			member = !slices.ContainsFunc(t.attempts, func(a *attempt) bool { return a.live() && !f.Store().Folder(a.RunID).Has(journal.ResultFile) })
		case bySpace:
			member = slices.ContainsFunc(t.attempts, inSpace)
		case byHarness && t.latest() != nil:
			member = slices.ContainsFunc(t.current(), func(a *attempt) bool { return a.Harness == h.Name })
		case byHarness:
			member = slices.ContainsFunc(t.Agents, func(a contracts.Agent) bool { return a.Harness == h.Name })
		}
		if member && t.Name != sender {
			names = append(names, t.Name)
		}
	}
	return names, nil
}

// Ask posts a worker's question and returns its id. If the worker has that very
// question open, as after its shell tool cut `ask` short, it is not put twice.
func (f *Flow) Ask(ctx context.Context, q contracts.Question) (string, error) {
	d, err := f.askingDesk()
	if err == nil {
		err = cmp.Or(checkText("--question", q.Question, true), checkMessage("", "", q.Options))
	}
	if err != nil {
		return "", err
	}
	question := mask(q.Question)
	m := f.newMessage(contracts.MailQuestion, d.name(), contracts.Coordinator, plaintext.OneLine(question, 100), question)
	for _, option := range q.Options {
		m.Options = append(m.Options, mask(option))
	}
	err = d.exclusive(ctx, func() error {
		if err := d.read(); err != nil {
			return err
		}
		for _, open := range d.openQuestions() {
			if open.RunID == d.worker.RunID && open.Body == m.Body && slices.Equal(open.Options, m.Options) {
				m.ID = open.ID
				return nil
			}
		}
		_, err := d.put(m)
		return err
	})
	return m.ID, err
}

func (f *Flow) askingDesk() (*desk, error) {
	d, err := f.desk()
	if err == nil && d.worker == nil {
		err = contracts.Refusef("only a worker, inside one of a flow's runs, can ask; a coordinator uses `delegate send --flow %s --to TASK --body TEXT` or `delegate gate open %[1]s TASK --question TEXT`", f.ID())
	}
	return d, err
}

// AwaitAnswer waits, for as long as ctx lasts, for the reply to a worker's
// question. It returns nil if there is none yet.
func (f *Flow) AwaitAnswer(ctx context.Context, id string) (answer *string, err error) {
	d, err := f.askingDesk()
	if err != nil {
		return nil, err
	}
	err = f.until(ctx, func() (done bool, err error) {
		err = d.exclusive(ctx, func() error {
			if err := d.read(); err != nil {
				return err
			}
			q, reply := f.mail.messages[id], f.mail.answers[id]
			if q == nil || q.Type != contracts.MailQuestion || q.From != d.name() {
				return contracts.Refusef("unknown message %q: it is no question of the task %s; ask again with --question", plaintext.Cut(id, 80), d.name())
			}
			if reply == nil && q.RunID != d.worker.RunID {
				return contracts.Refusef("%s was asked by another attempt, %s, and has no answer; ask again with --question", id, q.RunID)
			} else if reply == nil {
				return nil
			}
			answer = &reply.Body
			return d.write(contracts.MailEntry{Step: contracts.MailRead, Box: d.name(), IDs: []string{reply.ID}})
		})
		return answer != nil, err
	})
	return answer, err
}

// Reply answers a worker's message. Repeating an answer is harmless.
func Reply(ctx context.Context, store journal.Store, id, body string) (*contracts.Sent, error) {
	f, err := findOwner(store, id, "message", "`delegate inbox FLOW_ID --all` shows a flow's messages", func(f *Flow) (bool, error) {
		// A worker is turned away below, and may not be able to take the lock.
		if a, _ := f.worker(); a != nil {
			return true, nil
		}
		err := f.Sync(ctx)
		return f.mail.messages[id] != nil, err
	})
	if err != nil {
		return nil, err
	}
	var sent *contracts.Sent
	err = f.coordinate(ctx, "reply", func() (err error) {
		asked, earlier := f.mail.messages[id], f.mail.answers[id]
		switch {
		case asked != nil && asked.Type == contracts.MailGate:
			return contracts.Refusef("%s tells of a gate; answer it with `delegate gate resolve %s --resolution TEXT`", id, asked.GateID)
		case asked == nil || f.byRun[asked.RunID] == nil || f.byRun[asked.RunID].task != f.byName[asked.From]:
			return contracts.Refusef("%s is not from one of the flow's tasks, so nobody awaits a reply; use `delegate send --flow %s --to TASK --body TEXT`", id, f.ID())
		}
		if err := checkText("the body", body, true); err != nil {
			return err
		}
		if body, err = pickOption(asked.Options, mask(body)); err != nil {
			return err
		}
		if earlier != nil && earlier.Body == body {
			sent = &contracts.Sent{ID: earlier.ID, FlowID: f.ID(), Recipients: []string{asked.From}}
			return nil
		} else if earlier != nil && asked.Type == contracts.MailQuestion {
			return contracts.Refusef("%s has been answered already, with %q; to add something, use `delegate send --flow %s --to %s --body TEXT`", id, plaintext.Cut(earlier.Body, 200), f.ID(), asked.From)
		}
		m := f.newMessage(contracts.MailReply, contracts.Coordinator, asked.From, "Re: "+plaintext.OneLine(asked.Subject, 200), body)
		m.ReplyTo = id
		sent, err = f.deskOf(nil).put(m)
		return err
	})
	f.forward(ctx, sent)
	return sent, err
}
