package review

import (
	"context"

	"delegate/cmd/delegate/ui/route"
	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// Taking has the flags that `land` and `apply` share.
type Taking struct {
	Shown
	Force            bool `json:"force"`
	AllowTestChanges bool `json:"allow_test_changes"`
}

// Landing is `land`. An empty message or branch is the piece's own.
type Landing struct {
	Taking
	Message string `json:"message"`
	Branch  string `json:"branch"`
}

// Landed has its report, and its error if it had one too.
type Landed struct {
	Report contracts.Landed `json:"report"`
	Error  string           `json:"error"`
}

func (s screen) land(ctx context.Context, in Landing) (*Landed, error) {
	p, err := s.service.Shown(ctx, in.ID, in.Version)
	if err != nil {
		return nil, err
	}
	report, err := s.service.Land(ctx, []string{p.ID}, supervisor.LandOptions{
		Version: in.Version, Message: in.Message, Branch: in.Branch, Force: in.Force, AllowTestChanges: in.AllowTestChanges,
	})
	if report == nil {
		return nil, err
	}
	return &Landed{*report, words(err)}, nil
}

func (s screen) mend(ctx context.Context, in Shown) (route.Nothing, error) {
	p, err := s.service.Shown(ctx, in.ID, in.Version)
	if err == nil {
		_, err = s.service.Mend(ctx, p)
	}
	return route.Nothing{}, err
}

// Applied has the report of `apply` and what that prints, and on a conflict its error too.
type Applied struct {
	Report contracts.Applied `json:"report"`
	Said   string            `json:"said"`
	Error  string            `json:"error"`
}

func (s screen) apply(ctx context.Context, in Taking) (*Applied, error) {
	p, err := s.service.Shown(ctx, in.ID, in.Version)
	if err != nil {
		return nil, err
	}
	o := supervisor.ApplyOptions{Version: in.Version, Force: in.Force, AllowTestChanges: in.AllowTestChanges}
	report, err := s.service.Apply(ctx, p.ID, o)
	if report == nil {
		return nil, err
	}
	return &Applied{*report, view.Applied(view.Style{}, report), words(err)}, nil
}

// Discarding is `discard`.
type Discarding struct {
	Shown
	Force bool `json:"force"`
}

func (s screen) discard(ctx context.Context, in Discarding) (*printed.Discarded, error) {
	p, err := s.service.Shown(ctx, in.ID, in.Version)
	if err != nil {
		return nil, err
	}
	return s.service.Discard(ctx, p, in.Force)
}

func words(err error) string {
	if err == nil {
		return ""
	}
	return plaintext.Printable(err.Error())
}
