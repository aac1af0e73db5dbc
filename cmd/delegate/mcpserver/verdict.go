package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor"
)

// verdict is what the exit code of `wait` says, for a caller that sees none.
type verdict struct {
	Headline  string  `json:"headline"`
	Accepted  bool    `json:"accepted"`
	Shortfall *string `json:"shortfall"`
}

// verdictOn opens a reply about finished work. It must fit whatever else is cut.
func verdictOn(o *supervisor.Outcome) []byte {
	v := verdict{plaintext.Cut(o.Headline(), 700), o.Shortfall == "", contracts.OrNull(plaintext.Cut(o.Shortfall, 500))}
	lead, _ := json.Marshal(v) // Strings and booleans always encode.
	return lead
}

// headlineOnly opens a reply about work that has not ended, which is neither accepted nor refused.
func headlineOnly(s supervisor.Standing) []byte {
	return []byte(`{"headline":` + plaintext.JSONString(unfinished(s)) + "}")
}

// unfinished says where work stands, and what its caller is to do.
func unfinished(s supervisor.Standing) string {
	const again = "Call collect again, with wait; do not start it anew."
	if s.Flow == nil {
		next := again
		if len(s.Run.Questions) > 0 {
			next = "Answer its questions with reply."
		}
		return fmt.Sprintf("The run is %s, and has no result yet. %s", s.Run.State, next)
	}
	next := again
	switch s.Flow.State {
	case contracts.Waiting:
		next = "Answer its gates with gate_resolve, and its questions with reply."
	case contracts.Open:
		next = "It is driven by hand: read its inbox."
	case contracts.Lost:
		next = "`delegate flow resume " + contracts.Value(s.Flow.FlowID) + "` finishes it."
	}
	return strings.TrimSuffix(status.Headline(status.Work{Flow: s.Flow}), ".") + ". " + next
}

// standing is the answer that shows how work stands, led by its verdict.
func (s *server) standing(ctx context.Context, id string, b bounds, now supervisor.Standing) (json.RawMessage, error) {
	if now.State() == contracts.Done {
		outcome, err := s.service.Collect(ctx, id, 0)
		if err != nil {
			return nil, err
		}
		b.lead = verdictOn(outcome)
	} else {
		b.lead = headlineOnly(now)
	}
	if now.Flow != nil {
		return b.fitFlow(now.Flow)
	}
	now.Run.Shortfall = "" // The verdict has it.
	return reply(b, now.Run, nil)
}
