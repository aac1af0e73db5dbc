package flow

import (
	"context"
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
)

// InboxOptions are the flags of `inbox`.
type InboxOptions struct {
	// Wait has an empty inbox waited on for as long as the context lasts.
	Wait bool
	// Types, if any, are those that end a wait.
	Types     []string
	Ack       []string
	Peek, All bool
}

func (o *InboxOptions) check() error {
	known := append(senderTypes(), contracts.MailQuestion, contracts.MailReply, contracts.MailWorkerDone, contracts.MailGate)
	for _, kind := range o.Types {
		if !slices.Contains(known, kind) {
			return contracts.Refusef("--types has the unknown type %q; use any of %s", plaintext.Cut(kind, 60), strings.Join(known, ", "))
		}
	}
	if len(o.Ack) > 0 && (o.Peek || o.All) {
		return contracts.Refusef("--peek and --all consume nothing, and --ack does; use them in separate calls")
	}
	return nil
}

// Inbox returns the caller's oldest batch that has not been acknowledged. It has
// no messages if there is none, or if none of the types came during a wait.
func (f *Flow) Inbox(ctx context.Context, o InboxOptions) (*contracts.Delivery, error) {
	d, err := f.desk()
	if err == nil {
		err = o.check()
	}
	if err != nil {
		return nil, err
	}
	delivery := &contracts.Delivery{Messages: []contracts.Message{}}
	err = f.until(ctx, func() (done bool, err error) {
		err = d.exclusive(ctx, func() error {
			if err := d.acknowledge(o.Ack); err != nil {
				return err
			}
			o.Ack = nil
			return d.deliver(o, delivery)
		})
		return !o.Wait || len(delivery.Messages) > 0 || f.terminal != nil, err
	})
	delivery.FlowEnded = f.terminal != nil
	return delivery, err
}

func (d *desk) acknowledge(deliveries []string) error {
	if err := d.read(); err != nil {
		return err
	}
	b := d.mail.box(d.name())
	for _, id := range deliveries {
		if b.deliveries[id] == nil {
			return contracts.Refusef("unknown delivery %q: it was not made to %s; --ack takes the delivery_id that `inbox` printed", plaintext.Cut(id, 80), d.name())
		}
	}
	out, _ := b.batch()
	if out == "" || !slices.Contains(deliveries, out) {
		return nil
	}
	if err := d.write(contracts.MailEntry{Step: contracts.MailAcked, Box: d.name(), Delivery: out}); err != nil {
		return err
	}
	return d.read()
}

func (d *desk) deliver(o InboxOptions, delivery *contracts.Delivery) error {
	b := d.mail.box(d.name())
	id, batch := b.batch()
	if o.All {
		id, batch = "", b.all
	}
	wakes := func(m *contracts.Message) bool {
		return (o.All || b.unread[m.ID] != nil) && (len(o.Types) == 0 || slices.Contains(o.Types, m.Type))
	}
	// Nothing more comes to a flow that has ended, so whatever it has is given.
	if len(batch) == 0 || o.Wait && d.terminal == nil && !slices.ContainsFunc(b.all, wakes) {
		return nil
	}
	if id == "" && !o.Peek && !o.All {
		id = "dlv-" + journal.RandomHex(6)
		if err := d.write(contracts.MailEntry{Step: contracts.MailDelivered, Box: d.name(), Delivery: id, IDs: idsOf(batch)}); err != nil {
			return err
		}
	}
	delivery.DeliveryID, delivery.Messages = contracts.OrNull(id), valuesOf(batch)
	return nil
}
