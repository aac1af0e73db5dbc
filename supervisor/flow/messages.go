package flow

import (
	"context"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
	"delegate/supervisor/flow/engine/fold"
	"delegate/supervisor/flow/mail"
	"delegate/supervisor/run"
)

// withMail calls do as the only writer of the caller's mail: under the flow's lock
// for the coordinator, and under its outbox's for a worker.
func (f *Flow) withMail(ctx context.Context, do func(*mail.Session) error) error {
	worker, err := f.worker()
	if err != nil {
		return err
	}
	session := f.mail.Session(worker)
	if worker == nil {
		return f.locked(ctx, func() error { return do(session) })
	}
	if err := f.refresh(); err != nil {
		return err
	}
	late, err := session.Exclusive(ctx, do)
	if err != nil || !late {
		return err
	}
	return f.locked(ctx, func() error { return f.mail.TakeIn(worker) })
}

// Send posts a message from the coordinator or, inside one of the flow's runs, from that worker.
func (f *Flow) Send(ctx context.Context, to, kind, subject, body string) (sent *contracts.Sent, err error) {
	// Who is in a group depends on which runs have ended.
	unsupervised := func(a *fold.Attempt) bool { return !run.Supervised(f.runFolder(a)) }
	if !f.inWorker() && slices.ContainsFunc(f.state.Live(), unsupervised) {
		if err := f.Sync(ctx); err != nil {
			return nil, err
		}
	}
	err = f.withMail(ctx, func(s *mail.Session) (err error) {
		sent, err = s.Send(to, kind, subject, body)
		return err
	})
	f.forward(ctx, sent)
	return sent, err
}

// forward takes the coordinator's mail to those of its recipients that are on other hosts.
func (f *Flow) forward(ctx context.Context, sent *contracts.Sent) {
	isRecipient := func(h run.Handle) bool { return slices.Contains(sent.Recipients, contracts.Value(h.Metadata().TaskID)) }
	if sent != nil && !f.inWorker() && slices.ContainsFunc(f.unattended(), isRecipient) {
		f.offline = false
		f.collect(ctx)
	}
}

// Ask posts a worker's question and returns its id.
func (f *Flow) Ask(ctx context.Context, q contracts.Question) (id string, err error) {
	err = f.withMail(ctx, func(s *mail.Session) (err error) {
		id, err = s.Ask(q)
		return err
	})
	return id, err
}

// AwaitAnswer waits, for as long as ctx lasts, for the reply to a worker's
// question. It returns nil if there is none yet.
func (f *Flow) AwaitAnswer(ctx context.Context, id string) (answer *string, err error) {
	err = f.until(ctx, func() (bool, error) {
		err := f.withMail(ctx, func(s *mail.Session) (err error) {
			answer, err = s.Answer(id)
			return err
		})
		return answer != nil, err
	})
	return answer, err
}

// Questions returns the open questions of one of the flow's runs.
func (f *Flow) Questions(runID string) ([]contracts.Message, error) {
	return f.mail.Session(f.state.Attempt(runID)).OwnQuestions()
}

// Reply answers a worker's message.
func Reply(ctx context.Context, store journal.Store, id, body string) (sent *contracts.Sent, err error) {
	f, err := findOwner(store, id, func(f *Flow) (bool, error) {
		err := f.Sync(ctx)
		// A worker is turned away below.
		return f.inWorker() || f.mail.Has(id), err
	})
	if err != nil {
		return nil, err
	} else if f == nil {
		return nil, contracts.Refusef("unknown message %q; `delegate inbox FLOW_ID --all` shows a flow's messages", plaintext.Cut(id, 80))
	}
	err = f.coordinate(ctx, "reply", func() (err error) {
		sent, err = f.mail.Reply(id, body)
		return err
	})
	f.forward(ctx, sent)
	return sent, err
}

// Inbox returns the caller's oldest batch that has not been acknowledged. With
// o.Wait it waits for one for as long as ctx lasts.
func (f *Flow) Inbox(ctx context.Context, o mail.InboxOptions) (*contracts.Delivery, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	delivery := &contracts.Delivery{Messages: []contracts.Message{}}
	err := f.until(ctx, func() (bool, error) {
		err := f.withMail(ctx, func(s *mail.Session) error { return s.Inbox(o, delivery) })
		o.Ack = nil
		delivery.FlowEnded = f.state.End != nil
		return !o.Wait || len(delivery.Messages) > 0 || delivery.FlowEnded, err
	})
	return delivery, err
}
