package review

import (
	"context"

	"delegate/contracts"
	"delegate/supervisor"
)

// Unsent has the comments that have yet to be sent.
type Unsent struct {
	Comments []supervisor.Comment `json:"comments"`
}

func (s screen) comments(ctx context.Context, in Named) (*Unsent, error) {
	pieces, err := s.pieces(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	unsent, err := s.service.Pad(pieces[0]).Unsent()
	return &Unsent{unsent}, err
}

// Written is a comment as it now stands. It is kept whatever has become of its version.
type Written struct {
	ID      string             `json:"id"`
	Comment supervisor.Comment `json:"comment"`
}

func (s screen) comment(ctx context.Context, in Written) (*Unsent, error) {
	pieces, err := s.pieces(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	pad := s.service.Pad(pieces[0])
	if err := pad.Put(in.Comment); err != nil {
		return nil, err
	}
	unsent, err := pad.Unsent()
	return &Unsent{unsent}, err
}

// Sending has the comments that the person saw, which are exactly those that go.
type Sending struct {
	Shown
	Unsent
}

// Sent has what could not be noted beside the sending.
type Sent struct {
	Warnings []string `json:"warnings"`
}

func (s screen) send(ctx context.Context, in Sending) (*Sent, error) {
	r, err := s.review(ctx, in.Shown)
	if err != nil {
		return nil, err
	} else if !r.Isolated {
		return nil, contracts.Refusef("%s worked in your own tree; go on with `delegate start --resume %[1]s`", r.ShortID)
	}
	out := &Sent{}
	if err := r.SetSeen(); err != nil {
		out.Warnings = append(out.Warnings, "that you have seen this version could not be noted: "+err.Error())
	}
	if _, err := s.service.SendComments(ctx, r, in.Comments); err != nil {
		return nil, err
	}
	if err := r.Forget(in.Comments); err != nil {
		out.Warnings = append(out.Warnings, "the comments were sent, but still show as unsent: "+err.Error())
	}
	return out, nil
}
