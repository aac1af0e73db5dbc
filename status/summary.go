package status

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
)

// The defaults of `collect --summary`.
const (
	DefaultMaxChars = 2000
	DefaultMaxItems = 40
)

// CheckBounds refuses limits that a summary does not offer.
func CheckBounds(maxChars, maxItems int) error {
	if maxChars < 128 || maxChars > 8000 {
		return contracts.Refusef("--max-chars is %d; give a number from 128 to 8000", maxChars)
	}
	if maxItems < 1 || maxItems > 100 {
		return contracts.Refusef("--max-items is %d; give a number from 1 to 100", maxItems)
	}
	return nil
}

// Summarize returns a JSON object with its long strings and lists cut, and with
// a "projection" that names every cut.
func Summarize(object []byte, maxChars, maxItems int) ([]byte, error) {
	p := projector{contracts.Projection{MaxChars: maxChars, MaxItems: maxItems, Omissions: []contracts.Omission{}}}
	cut := p.project(gjson.ParseBytes(object), "")
	projection, err := json.Marshal(p.Projection)
	if err != nil {
		return nil, err
	}
	cut = strings.TrimSuffix(cut, "}")
	if cut != "{" {
		cut += ","
	}
	return journal.Encode(json.RawMessage(cut + `"projection":` + string(projection) + "}"))
}

type projector struct{ contracts.Projection }

func (p *projector) omit(path, unit string, total, kept int) {
	p.Omissions = append(p.Omissions, contracts.Omission{Path: path, Unit: unit, Total: total, Omitted: total - kept})
}

func (p *projector) project(v gjson.Result, path string) string {
	var members []string
	switch {
	case v.Type == gjson.String && len(v.Str) > p.MaxChars:
		if runes := []rune(v.Str); len(runes) > p.MaxChars {
			p.omit(path, "chars", len(runes), p.MaxChars)
			return plaintext.JSONString(string(runes[:p.MaxChars]))
		}
	case v.IsArray():
		items := v.Array()
		if len(items) > p.MaxItems {
			p.omit(path, "items", len(items), p.MaxItems)
			items = items[:p.MaxItems]
		}
		for i, item := range items {
			members = append(members, p.project(item, fmt.Sprintf("%s[%d]", path, i)))
		}
		return "[" + strings.Join(members, ",") + "]"
	case v.IsObject():
		for key, value := range v.All() {
			members = append(members, key.Raw+":"+p.member(key.Str, value, strings.TrimPrefix(path+"."+key.Str, ".")))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	return v.Raw
}

// member leaves out whole a value of an agent's or a CLI's own making that is
// still large, for its keys and its depth have no other bound.
func (p *projector) member(key string, value gjson.Result, path string) string {
	before := len(p.Omissions)
	cut := p.project(value, path)
	if (key == "output" || key == "usage_raw") && len(cut) > max(16*p.MaxChars, 8<<10) {
		p.Omissions = p.Omissions[:before]
		p.omit(path, "bytes", len(value.Raw), 0)
		return "null"
	}
	return cut
}
