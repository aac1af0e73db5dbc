// Package schema checks typed output against a JSON Schema. It does not use
// jsonschema-go, which knows only Go's patterns, divides in binary, and cannot be stopped.
package schema

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Validate checks an agent's typed output and returns it as compact JSON,
// with its numbers and its order untouched. An error names the field at fault.
// A schema can ask for any amount of work, so ctx must end in time.
func Validate(ctx context.Context, schemaText []byte, text string) (json.RawMessage, error) {
	s, err := compileSchema(ctx, schemaText)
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
	output, err := parseValue(raw)
	if err != nil {
		return nil, err
	}
	if err := s.validate(ctx, output); err != nil {
		return nil, err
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
