package mail

import (
	"slices"
	"strings"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
)

// InboxOptions are the flags of `inbox`.
type InboxOptions struct {
	// Wait holds a batch back until it has a message of one of Types, or of any type if there are none.
	Wait      bool
	Types     []string
	Ack       []string
	Peek, All bool
	// Most, if set, splits a larger batch. The id that such a batch had then acknowledges nothing.
	Most int
}

// Check refuses options that make no sense.
func (o *InboxOptions) Check() error {
	known := slices.Concat(senderTypes, []string{contracts.MailQuestion, contracts.MailReply, contracts.MailWorkerDone, contracts.MailGate})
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

// Inbox fills a delivery with the party's oldest batch that has not been acknowledged, if there is one.
func (s *Session) Inbox(o InboxOptions, delivery *contracts.Delivery) error {
	if err := s.acknowledge(o.Ack); err != nil {
		return err
	}
	b := s.box(s.name)
	id, batch := b.batch()
	if o.All {
		id, batch = "", b.all
	}
	if o.Most > 0 && len(batch) > o.Most {
		id, batch = "", batch[:o.Most]
	}
	wakes := func(m *contracts.Message) bool {
		return (o.All || b.unread[m.ID] != nil) && (len(o.Types) == 0 || slices.Contains(o.Types, m.Type))
	}
	// Nothing more comes to a flow that has ended, so whatever it has is given.
	if len(batch) == 0 || o.Wait && s.state.End == nil && !slices.ContainsFunc(b.all, wakes) {
		return nil
	}
	if id == "" && !o.Peek && !o.All {
		id = "dlv-" + journal.RandomHex(6)
		if err := s.write(contracts.MailEntry{Step: contracts.MailDelivered, Box: s.name, Delivery: id, IDs: idsOf(batch)}); err != nil {
			return err
		}
	}
	delivery.DeliveryID = contracts.OrNull(id)
	for _, m := range batch {
		delivery.Messages = append(delivery.Messages, *m)
	}
	return nil
}

// acknowledge leaves the boxes up to date.
func (s *Session) acknowledge(deliveries []string) error {
	if err := s.read(); err != nil {
		return err
	}
	b := s.box(s.name)
	for _, id := range deliveries {
		if b.deliveries[id] == nil {
			return contracts.Refusef("unknown delivery %q: it was not made to %s; --ack takes the delivery_id that `inbox` printed",
				plaintext.Cut(id, 80), s.name)
		}
	}
	pending, _ := b.batch()
	if pending == "" || !slices.Contains(deliveries, pending) {
		return nil
	}
	if err := s.write(contracts.MailEntry{Step: contracts.MailAcked, Box: s.name, Delivery: pending}); err != nil {
		return err
	}
	return s.read()
}
