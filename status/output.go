package status

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"delegate/contracts"
)

// maxOutputDepth is far beyond real data, and keeps validation cheap.
const maxOutputDepth = 200

// ReadOutput validates an agent's typed output and returns it as compact JSON,
// with its numbers and its order untouched. An error names the field at fault.
func ReadOutput(schema []byte, text string) (json.RawMessage, error) {
	compiled, err := compileSchema(schema)
	if err != nil {
		return nil, err
	}
	raw := []byte(strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")))
	if len(raw) == 0 {
		return nil, errors.New("the output is empty")
	}
	if !utf8.Valid(raw) {
		return nil, errors.New("the output is not UTF-8")
	}
	if problem := jsonSyntaxProblem(raw); problem != "" {
		return nil, fmt.Errorf("the output is not JSON: %s", problem)
	}
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	value, err := decodeOutput(d, nil)
	if err != nil {
		return nil, err
	}
	if err := compiled.Validate(value); err != nil {
		return nil, errors.New(explainOutput(schema, value, err))
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, raw)
	return compact.Bytes(), err
}

// jsonSyntaxProblem is empty for one well-formed JSON value.
func jsonSyntaxProblem(b []byte) string {
	var syntax *json.SyntaxError
	if !errors.As(json.Unmarshal(b, new(json.RawMessage)), &syntax) {
		return ""
	}
	before := b[:max(0, syntax.Offset-1)]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Sprintf("%v (line %d, column %d)", syntax, bytes.Count(before, []byte{'\n'})+1, column)
}

// outputObject is an object of the user's own shape, as the validator needs it.
type outputObject = map[string]any

// decodeOutput differs from json.Unmarshal in refusing a repeated field, since
// readers disagree on which "passed" counts, and in taking any number.
func decodeOutput(d *json.Decoder, at fieldPath) (any, error) {
	if len(at) > maxOutputDepth {
		return nil, fmt.Errorf("the output is nested more than %d levels deep", maxOutputDepth)
	}
	token, err := d.Token()
	switch token {
	case json.Delim('['):
		list := []any{}
		for d.More() {
			item, err := decodeOutput(d, append(at, fieldStep{index: len(list) + 1}))
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = d.Token()
		return list, err
	case json.Delim('{'):
		object := outputObject{}
		for d.More() {
			if token, err = d.Token(); err != nil {
				return nil, err
			}
			name, _ := token.(string)
			if _, repeated := object[name]; repeated {
				return nil, fmt.Errorf("%s is given twice", append(at, fieldStep{name: name}))
			}
			if object[name], err = decodeOutput(d, append(at, fieldStep{name: name})); err != nil {
				return nil, err
			}
		}
		_, err = d.Token()
		return object, err
	}
	if number, ok := token.(json.Number); ok {
		if n, err := number.Int64(); err == nil {
			return n, nil
		}
		const largest = 1.7e308
		f, _ := number.Float64() // infinite when out of range
		return max(-largest, min(f, largest)), nil
	}
	return token, err
}

// fieldPath leads from the output to one of its values.
type fieldPath []fieldStep

// fieldStep is a name, or an index counted from 1.
type fieldStep struct {
	name  string
	index int
}

func (p fieldPath) String() string {
	if len(p) == 0 {
		return "the output"
	}
	var b strings.Builder
	for _, step := range p {
		if step.index > 0 {
			fmt.Fprintf(&b, "[%d]", step.index-1)
		} else {
			b.WriteString("." + step.name)
		}
	}
	return "the field " + strconv.Quote(contracts.Cut(strings.TrimPrefix(b.String(), "."), 100))
}
