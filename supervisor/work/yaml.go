package work

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/options"
)

// mapping writes keys at one depth of a plan. The YAML library's encoder does not give every text back as it was.
type mapping struct {
	out    *strings.Builder
	indent string
}

// raw writes a value that is YAML already.
func (m mapping) raw(key, value string) {
	m.out.WriteString(strings.TrimRight(m.indent+key+": "+value, " ") + "\n")
}

func (m mapping) nested(key string) mapping {
	m.raw(key, "")
	return mapping{m.out, m.indent + "  "}
}

// text writes a text, unless it is empty.
func (m mapping) text(key, text string) {
	switch {
	case text == "":
	case fitsBlock(text):
		m.raw(key, "|-")
		for line := range strings.SplitSeq(text, "\n") {
			m.out.WriteString(strings.TrimRight(m.indent+"  "+line, " ") + "\n")
		}
	default:
		m.raw(key, scalar(text))
	}
}

// fitsBlock picks the texts of several lines that can be shown as they are.
func fitsBlock(text string) bool {
	odd := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
	trimmed := strings.TrimSpace(text) == text && !strings.Contains(text, " \n")
	return strings.Contains(text, "\n") && trimmed && !strings.ContainsFunc(text, odd)
}

// scalar quotes all but a plain word. Each of Go's escapes is one of YAML's too.
func scalar(text string) string {
	if plaintext.Alphanumeric(text, "._-") && text[0] != '-' && text[0] != '.' && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

func list(values []string) string { return "[" + strings.Join(values, ", ") + "]" }

// options writes those of some options that r speaks of.
func (m mapping) options(names string, r *contracts.Request) {
	for _, o := range optionsIn(names) {
		if !o.Says(r) && !o.Active(r) {
			continue
		}
		switch value := gjson.ParseBytes(o.Value(r)); o.Kind {
		case options.List:
			var texts []string
			for _, element := range value.Array() {
				texts = append(texts, scalar(element.Str))
			}
			m.raw(o.PlanKey(), list(texts))
		case options.Text:
			m.raw(o.PlanKey(), scalar(value.Str))
		default:
			m.raw(o.PlanKey(), value.Raw)
		}
	}
}
