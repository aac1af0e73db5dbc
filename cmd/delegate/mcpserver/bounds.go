package mcpserver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal"
	"delegate/status"
)

const (
	// maxReply bounds what a client may show its model of one reply: 20 KB, less the protocol's own members.
	maxReply = 19_500
	// maxText is the most of one long text that a reply could hold.
	maxText = maxReply / 2
	// maxError bounds a refusal, each of whose characters may be escaped into six.
	maxError = maxReply / 6
	// leastChars leaves ids and most paths whole.
	leastChars = 128
)

// fits counts a reply as Codex does, which shows its model both the structured
// content and the same again as a quoted text.
func fits(reply []byte) bool {
	var structured bytes.Buffer
	json.HTMLEscape(&structured, reply)
	text, _ := json.Marshal(string(reply)) // A string always encodes.
	return structured.Len()+len(text) <= maxReply
}

// bounds are the limits from which a reply is cut down.
type bounds struct {
	chars, items int
	// whole keeps every item, as when a caller will acknowledge them all. A reply that is then too long is errTooLong.
	whole bool
	// lead, if set, is an object whose members open the reply.
	lead []byte
}

var (
	usual      = bounds{chars: status.DefaultMaxChars, items: status.DefaultMaxItems}
	errTooLong = errors.New("the reply is too long")
)

// fit cuts a JSON object until it fits a reply. Its projection names each cut.
func (b bounds) fit(object []byte) (json.RawMessage, error) {
	return b.fitBy(func(chars, items int) ([]byte, error) { return status.Summarize(object, chars, items) })
}

// fitFlow is fit for a flow, of which the tasks that went wrong are kept first.
func (b bounds) fitFlow(report *contracts.Flow) (json.RawMessage, error) {
	return b.fitBy(func(chars, items int) ([]byte, error) { return status.SummarizeFlow(report, chars, items) })
}

// fitBy shortens lists and strings by turns, so that neither is given up for the other.
func (b bounds) fitBy(summarize func(chars, items int) ([]byte, error)) (json.RawMessage, error) {
	// Strings give way down to this before lists are cut to the bone, or rows left for another reply.
	enough := 500
	if b.whole {
		enough = b.chars / 4
	}
	for {
		summary, err := summarize(b.chars, b.items)
		if err == nil {
			summary, err = b.asSent(summary)
		}
		switch {
		case err != nil || fits(summary):
			return summary, err
		case b.items > 10 && !b.whole:
			b.items = max(b.items/2, 10)
		case b.chars > enough:
			b.chars = b.chars * 4 / 5
		case b.items > 1 && !b.whole:
			b.items /= 2
		case b.whole:
			return nil, errTooLong
		case b.chars > leastChars:
			b.chars = max(b.chars/2, leastChars)
		default:
			return dropLargest(summary)
		}
	}
}

// asSent gives a summary the form in which it is sent.
func (b bounds) asSent(summary []byte) ([]byte, error) {
	var compact bytes.Buffer
	err := json.Compact(&compact, summary)
	sent := compact.Bytes()
	if err != nil || b.lead == nil {
		return sent, err
	}
	return slices.Concat(bytes.TrimSuffix(b.lead, []byte("}")), []byte(","), sent[1:]), nil
}

// dropLargest is the last resort, for objects with many keys: it makes members null until the rest fits.
func dropLargest(summary []byte) (json.RawMessage, error) {
	var projection contracts.Projection
	type member struct{ name, value string }
	var members []*member
	for key, value := range gjson.ParseBytes(summary).All() {
		if key.Str != "projection" {
			members = append(members, &member{key.Str, value.Raw})
		} else if err := json.Unmarshal([]byte(value.Raw), &projection); err != nil {
			return nil, err
		}
	}
	for range members {
		largest := slices.MaxFunc(members, func(a, b *member) int { return cmp.Compare(len(a.value), len(b.value)) })
		projection.Omissions = slices.DeleteFunc(projection.Omissions, func(o contracts.Omission) bool {
			return o.Path == largest.name || strings.HasPrefix(o.Path, largest.name+".") || strings.HasPrefix(o.Path, largest.name+"[")
		})
		dropped := contracts.Omission{Path: largest.name, Unit: "bytes", Total: len(largest.value), Omitted: len(largest.value)}
		projection.Omissions = append(projection.Omissions, dropped)
		largest.value = "null"
		cuts, err := json.Marshal(projection)
		object := "{"
		for _, m := range members {
			object += `"` + m.name + `":` + m.value + ","
		}
		object += `"projection":` + string(cuts) + "}"
		if err != nil || fits([]byte(object)) {
			return json.RawMessage(object), err
		}
	}
	return nil, errTooLong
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

// rows is the answer that holds as many whole rows as fit, of at most n, and how many that is.
// Where one alone is too long, it is cut.
func rows[T any](chars, n int, holding func(n int) T) (json.RawMessage, int, error) {
	for ; n > 1; n = n * 3 / 4 {
		sent, err := reply(bounds{chars: chars, items: max(n, usual.items), whole: true}, holding(n), nil)
		if !errors.Is(err, errTooLong) {
			return sent, n, err
		}
	}
	sent, err := reply(bounds{chars: chars, items: usual.items}, holding(n), nil)
	return sent, n, err
}

// continued tells where the next page of a long text begins, in characters. It is null on the last.
type continued struct {
	NextOffset *int `json:"next_offset"`
}

// page is the answer that holds as much of text as fits, from offset on.
func page[T any](lead []byte, text string, offset int, holding func(string, continued) T) (json.RawMessage, error) {
	all := []rune(text)
	if offset < 0 || offset > len(all) {
		return nil, contracts.Refusef("offset is %d, outside the text; give 0, or the next_offset of the last reply", offset)
	}
	rest := all[offset:]
	return bounds{chars: maxText, items: usual.items, lead: lead}.fitBy(func(chars, items int) ([]byte, error) {
		var more continued
		if len(rest) > chars {
			more.NextOffset = new(offset + chars)
		}
		object, err := journal.Encode(holding(string(rest), more))
		if err != nil {
			return nil, err
		}
		return status.Summarize(object, chars, items)
	})
}
