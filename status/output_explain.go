package status

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"delegate/contracts"
)

// explainOutput puts a validation error in plain words. The library names the
// schemas that it went through, not the data, so this follows it down the data.
func explainOutput(schema []byte, value any, err error) string {
	root, parseErr := parseSchema(schema)
	if parseErr != nil {
		return parseErr.Error()
	}
	labels := map[string]labelled{}
	labelSchemas(root, "", labels)

	var at fieldPath
	current := root
	for inner := errors.Unwrap(err); inner != nil; err, inner = inner, errors.Unwrap(inner) {
		label := strings.TrimPrefix(strings.TrimSuffix(err.Error(), ": "+inner.Error()), "validating ")
		next, known := labels[label]
		if !known {
			continue
		}
		i := slices.IndexFunc(subschemas(current), func(c subschema) bool { return c.schema == next.schema && !c.inPlace })
		if i >= 0 {
			keyword, name, _ := strings.Cut(subschemas(current)[i].pointer[1:], "/")
			if step, child, ok := failingChild(schema, next.pointer, keyword, name, value, innermost(err)); ok {
				at, value = append(at, step), child
			}
		}
		current = next.schema
	}
	return describeFailure(at, value, current, err.Error())
}

type labelled struct {
	schema  *jsonschema.Schema
	pointer string
}

// labelSchemas indexes schemas by what the library's errors call them.
func labelSchemas(s *jsonschema.Schema, pointer string, labels map[string]labelled) {
	label := pointer
	if s.ID != "" {
		label = s.ID
	} else if pointer == "" {
		label = "root"
	}
	labels[label] = labelled{s, pointer}
	for _, c := range subschemas(s) {
		labelSchemas(c.schema, pointer+c.pointer, labels)
	}
}

func innermost(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

// failingChild finds the part of value to which the subschema at pointer was
// applied when it failed for this reason.
func failingChild(schema []byte, pointer, keyword, name string, value any, reason string) (fieldStep, any, bool) {
	object, _ := value.(outputObject)
	list, _ := value.([]any)
	switch index, err := strconv.Atoi(name); {
	case keyword == "$defs", keyword == "definitions", keyword == "propertyNames":
		return fieldStep{}, nil, false
	case keyword == "properties":
		name = strings.ReplaceAll(strings.ReplaceAll(name, "~1", "/"), "~0", "~")
		child, ok := object[name]
		return fieldStep{name: name}, child, ok
	case err == nil && index < len(list):
		return fieldStep{index: index + 1}, list[index], true
	}
	root, err := parseSchema(schema)
	if err != nil {
		return fieldStep{}, nil, false
	}
	part, err := (&jsonschema.Schema{Schema: root.Schema, Ref: schemaURL + (&url.URL{Fragment: pointer}).String()}).Resolve(
		&jsonschema.ResolveOptions{Loader: func(*url.URL) (*jsonschema.Schema, error) { return root, nil }})
	if err != nil {
		return fieldStep{}, nil, false
	}
	// The library stops at the first bad item, but takes fields in any order.
	for i, child := range list {
		if part.Validate(child) != nil {
			return fieldStep{index: i + 1}, child, true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if err := part.Validate(object[name]); err != nil && (innermost(err) == reason || errors.Unwrap(errors.Unwrap(errors.Unwrap(err))) != nil) {
			return fieldStep{name: name}, object[name], true
		}
	}
	return fieldStep{}, nil, false
}

// describeFailure takes the library's reason, which starts with the keyword.
func describeFailure(at fieldPath, value any, s *jsonschema.Schema, reason string) string {
	object, _ := value.(outputObject)
	must := func(format string, want any) string {
		return fmt.Sprintf("%s must "+format+", but is %s", at, want, shortJSON(value))
	}
	if names, ok := strings.CutPrefix(reason, "unexpected additional properties "); ok {
		for _, name := range slices.Sorted(maps.Keys(object)) {
			if strings.Contains(names, strconv.Quote(name)) {
				return fmt.Sprintf("%s is not allowed by the schema", append(at, fieldStep{name: name}))
			}
		}
	}
	switch keyword, _, _ := strings.Cut(reason, ":"); keyword {
	case "required":
		for _, name := range s.Required {
			if _, ok := object[name]; !ok {
				return fmt.Sprintf("%s is missing", append(at, fieldStep{name: name}))
			}
		}
	case "type":
		return must("be of type %s", s.Type+strings.Join(s.Types, " or "))
	case "enum":
		return must("be one of %s", shortJSON(s.Enum))
	case "const":
		return must("be %s", shortJSON(s.Const))
	case "minimum":
		return must("be at least %s", shortJSON(s.Minimum))
	case "maximum":
		return must("be at most %s", shortJSON(s.Maximum))
	case "exclusiveMinimum":
		return must("be more than %s", shortJSON(s.ExclusiveMinimum))
	case "exclusiveMaximum":
		return must("be less than %s", shortJSON(s.ExclusiveMaximum))
	case "multipleOf":
		return must("be a multiple of %s", shortJSON(s.MultipleOf))
	case "minLength":
		return must("have %s or more characters", shortJSON(s.MinLength))
	case "maxLength":
		return must("have at most %s characters", shortJSON(s.MaxLength))
	case "minItems":
		return must("have %s or more items", shortJSON(s.MinItems))
	case "maxItems":
		return must("have at most %s items", shortJSON(s.MaxItems))
	case "pattern":
		return must("match the pattern %s", brieflyQuoted(s.Pattern))
	case "anyOf":
		return must("match %s of the schema's alternatives", "one")
	case "oneOf":
		return must("match %s of the schema's alternatives", "exactly one")
	case "contains":
		return must("hold an item that matches %s", shortJSON(s.Contains))
	case "not":
		return fmt.Sprintf("%s is not allowed by the schema", at)
	}
	return fmt.Sprintf("%s does not fit the schema (%s)", at, contracts.OneLine(reason, 200))
}

func shortJSON(v any) string {
	var b strings.Builder
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	if e.Encode(v) != nil {
		return "?"
	}
	return brieflyQuoted(b.String())
}

// brieflyQuoted bounds the user's or agent's text in a message.
func brieflyQuoted(s string) string { return contracts.OneLine(s, 100) }
