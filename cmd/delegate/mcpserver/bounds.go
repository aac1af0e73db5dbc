package mcpserver

import (
	"bytes"
	"encoding/json"
	"slices"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
	"delegate/supervisor"
)

const (
	// maxReply bounds a reply, which lands whole in its caller's context.
	maxReply = 64 << 10
	// maxText bounds the one long text of a patch or an answer.
	maxText = 48 << 10
)

// bounds are the limits from which a reply is cut down.
type bounds struct {
	chars, items int
	// whole keeps every item, as when a caller will acknowledge them all.
	whole bool
	// verdict, if set, leads the reply.
	verdict *verdict
}

// verdict is what the exit code of `wait` says, for a caller that sees none.
type verdict struct {
	Headline  string  `json:"headline"`
	Accepted  bool    `json:"accepted"`
	Shortfall *string `json:"shortfall"`
}

var usual = bounds{chars: status.DefaultMaxChars, items: status.DefaultMaxItems}

// fit cuts a JSON object until it fits a reply. Its projection names each cut.
func (b bounds) fit(object []byte) (json.RawMessage, error) {
	return b.fitBy(func(chars, items int) ([]byte, error) { return status.Summarize(object, chars, items) })
}

// fitFlow is fit for a flow, of which the tasks that went wrong are kept first.
func (b bounds) fitFlow(report *contracts.Flow) (json.RawMessage, error) {
	return b.fitBy(func(chars, items int) ([]byte, error) { return supervisor.Summarize(report, chars, items) })
}

func (b bounds) standing(s supervisor.Standing, err error) (json.RawMessage, error) {
	if err == nil && s.Flow != nil {
		return b.fitFlow(s.Flow)
	}
	return reply(b, s, err)
}

func (b bounds) fitBy(summarize func(chars, items int) ([]byte, error)) (json.RawMessage, error) {
	for {
		summary, err := summarize(b.chars, b.items)
		if err == nil {
			summary, err = b.asSent(summary)
		}
		switch {
		case err != nil || len(summary) <= maxReply:
			return summary, err
		case b.chars > 256:
			b.chars /= 2
		case b.items > 1 && !b.whole:
			b.items /= 2
		default:
			return summary, nil
		}
	}
}

// asSent gives a summary the form in which it is sent.
func (b bounds) asSent(summary []byte) ([]byte, error) {
	var compact bytes.Buffer
	err := json.Compact(&compact, summary)
	sent := compact.Bytes()
	if err != nil || b.verdict == nil {
		return sent, err
	}
	lead, err := json.Marshal(b.verdict)
	return slices.Concat(bytes.TrimSuffix(lead, []byte("}")), []byte(","), sent[1:]), err
}

// reply is the answer for a value and the error that came with it.
func reply[T any](b bounds, v T, err error) (json.RawMessage, error) {
	var object []byte
	if err == nil {
		object, err = journal.Encode(v)
	}
	if err != nil {
		return nil, err
	}
	return b.fit(object)
}
