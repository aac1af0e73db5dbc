package plan

import (
	"encoding/json"
	"strings"

	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/supervisor/options/document"
)

// readWhen reads a comparison such as review.confidence >= 95, about one of t's needs.
func (p *Checked) readWhen(n *document.Node, t *contracts.Task, named map[string]*contracts.Task) (*contracts.When, error) {
	const form = "write NEED.FIELD, one of == != < <= > >=, and a value, such as review.confidence >= 95"
	at := strings.IndexAny(n.Text, "=!<>")
	if at < 0 {
		return nil, n.Wrong("when", form)
	}
	subject, rest := strings.TrimSpace(n.Text[:at]), n.Text[at:]
	value := strings.TrimLeft(rest, "=!<>")
	w := &contracts.When{Op: strings.TrimSuffix(rest, value), Value: jsonScalar(strings.TrimSpace(value))}
	// Names hold dots too, so the longest wins.
	for _, need := range t.Needs {
		if field, ok := strings.CutPrefix(subject, need+"."); ok && len(need) > len(w.Task) {
			w.Task, w.Field = need, field
		}
	}
	orders := w.Op == "<" || w.Op == "<=" || w.Op == ">" || w.Op == ">="
	switch {
	case w.Value == "" || !orders && w.Op != "==" && w.Op != "!=":
		return nil, n.Wrong("when", form)
	case w.Field == "":
		return nil, n.Wrong("when", "begin it with a task that is in the `needs` of "+t.Name+", a dot and a field of its output")
	case orders && !strings.ContainsRune("-0123456789", rune(w.Value[0])):
		return nil, n.Wrong("when", w.Op+" compares numbers, so give one, or use == or !=")
	}
	top, _, _ := strings.Cut(w.Field, ".")
	if fields := outlineOf(contracts.Value(named[w.Task]).OutputSchema).Properties; fields[top] == nil && fields[w.Field] == nil {
		p.Warnings = append(p.Warnings, n.Where+": the output_schema of "+w.Task+" does not ask for "+plaintext.OneLine(top, 60)+
			", and without it "+t.Name+" will be blocked")
	}
	return w, nil
}

// jsonScalar returns a number, true, false, null, a quoted text or one bare word as JSON, and anything else as "".
func jsonScalar(text string) string {
	switch {
	case text == "" || text[0] == '[' || text[0] == '{':
		return ""
	case json.Valid([]byte(text)):
		return text
	case text[0] == '\'' && strings.Count(text, "'") == 2 && strings.HasSuffix(text, "'"):
		return plaintext.JSONString(strings.Trim(text, "'"))
	case strings.ContainsFunc(text, notInName):
		return ""
	}
	return plaintext.JSONString(text)
}
