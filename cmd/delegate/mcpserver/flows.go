package mcpserver

import (
	"context"
	"encoding/json"

	"delegate/contracts"
	"delegate/supervisor"
)

type inboxInput struct {
	FlowID string            `json:"flow_id" jsonschema:"the flow's id"`
	Wait   contracts.Seconds `json:"wait,omitempty"`
	Types  []string          `json:"types,omitempty"`
	Ack    []string          `json:"ack,omitempty"`
	Peek   bool              `json:"peek,omitempty"`
	All    bool              `json:"all,omitempty"`
}

func (s *server) inbox(ctx context.Context, in inboxInput) (json.RawMessage, error) {
	id, err := s.service.Resolve(in.FlowID, in.Peek || in.All)
	if err != nil {
		return nil, err
	}
	o := supervisor.InboxOptions{Types: supervisor.SplitNames(in.Types...), Ack: in.Ack, Peek: in.Peek, All: in.All}
	for wait := s.bounded(in.Wait); ; wait = 0 {
		delivery, err := s.service.Inbox(ctx, id, wait, o)
		if err != nil {
			return nil, err
		}
		sent, shown, err := rows(maxText, min(len(delivery.Messages), 50), func(n int) contracts.Delivery {
			part := *delivery
			if in.All {
				part.Messages = newest(part.Messages, n)
			} else {
				part.Messages = part.Messages[:n]
			}
			return part
		})
		if err != nil || delivery.DeliveryID == nil || shown == len(delivery.Messages) {
			return sent, err
		}
		// Acknowledging takes a whole batch, so there must be a smaller one.
		o.Most, o.Ack = shown, nil
	}
}

type replyInput struct {
	MessageID string `json:"message_id" jsonschema:"the question's id, from inbox"`
	Body      string `json:"body"`
}

func (s *server) reply(ctx context.Context, in replyInput) (json.RawMessage, error) {
	if err := s.checkFlowOf(in.MessageID); err != nil {
		return nil, err
	}
	sent, err := s.service.Reply(ctx, in.MessageID, in.Body)
	return reply(usual, sent, err)
}

type gateInput struct {
	GateID     string `json:"gate_id" jsonschema:"the gate's id, from status, collect or inbox"`
	Resolution string `json:"resolution,omitempty"`
	Reject     bool   `json:"reject,omitempty"`
}

func (s *server) gateResolve(ctx context.Context, in gateInput) (json.RawMessage, error) {
	if err := s.checkFlowOf(in.GateID); err != nil {
		return nil, err
	}
	gate, err := s.service.ResolveGate(ctx, in.GateID, in.Resolution, in.Reject)
	return reply(usual, gate, err)
}

// checkFlowOf keeps a read-only server from steering a flow that can write.
func (s *server) checkFlowOf(id string) error {
	if !s.SandboxOnly {
		return nil
	}
	return s.service.CheckReadOnlyOwner(id)
}
