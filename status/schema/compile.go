package schema

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"

	"delegate/contracts"
	"delegate/journal/plaintext"
)

const (
	maxSchema       = 1 << 20
	maxAddressBytes = 2 << 10
	compileTime     = 2 * time.Second
	// schemaURL stands in for the address of a schema that has no $id.
	schemaURL = "https://schema.invalid/output.json"
)

// compiled is a JSON Schema that has been checked, with its references resolved.
type compiled struct {
	root *value
	// refAlone is draft 07's rule that the keywords beside a $ref do not count.
	refAlone bool
	// base holds the address of each subschema's document, and named the
	// subschemas that have an $id or an anchor, by address.
	base  map[*value]*url.URL
	named map[string]*value
	// refs are the $ref and $dynamicRef keywords, and target is where each leads.
	refs   []*value
	target map[*value]*value
	// dynamic is true if a $dynamicRef makes the verdict depend on the way there.
	dynamic bool
	// patterns are compiled last, from sources.
	patterns map[string]*regexp2.Regexp
	sources  []patternSource
	// allowed holds the identities of each enum's or const's values.
	allowed map[*value]map[string]bool
}

// Check refuses an output schema that Validate could not use.
func Check(text []byte) error {
	ctx, cancel := context.WithTimeoutCause(context.Background(), compileTime, fmt.Errorf("they take over %v; simplify them", compileTime))
	defer cancel()
	_, err := compileSchema(ctx, text)
	return err
}

func compileSchema(ctx context.Context, text []byte) (*compiled, error) {
	if len(text) > maxSchema {
		return nil, contracts.Refusef("the output schema is larger than the limit of 1 MiB; shorten it")
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, contracts.Refusef(`the output schema is empty; give one such as {"type": "object"}`)
	}
	if problem := jsonSyntaxProblem(text); problem != "" {
		return nil, contracts.Refusef("the output schema is not JSON: %s", problem)
	}
	root, err := parseValue(text)
	if err != nil {
		return nil, contracts.Refusef("the output schema is not valid: %s", strings.Replace(err.Error(), "the output", "it", 1))
	} else if !isSchema(root) {
		return nil, contracts.Refusef(`the output schema must be a JSON object, such as {"type": "object"}`)
	}
	s := &compiled{
		root: root, base: map[*value]*url.URL{}, named: map[string]*value{schemaURL + "#": root}, target: map[*value]*value{},
		allowed: map[*value]map[string]bool{},
	}
	if given := root.child("$schema"); given != nil {
		_, draft, _ := strings.Cut(strings.TrimSuffix(given.text, "#"), "://json-schema.org/")
		s.refAlone = draft == "draft-07/schema" || draft == "draft-06/schema"
		if !s.refAlone && draft != "draft/2020-12/schema" && draft != "schema" {
			return nil, contracts.Refusef("the output schema's $schema is %s; use draft 2020-12 or 07", given)
		}
	}
	if err := s.read(ctx); err != nil {
		return nil, contracts.Refusef("the output schema is not valid: %s", plaintext.OneLine(err.Error(), 500))
	}
	return s, nil
}

func (s *compiled) read(ctx context.Context) (err error) {
	base, _ := url.Parse(schemaURL) // The constant is valid.
	if err := s.add(s.root, base); err != nil {
		return err
	}
	// A reference may lead to a part that no keyword does, and which has references of its own.
	for i := 0; i < len(s.refs); i++ {
		if err := s.resolve(s.refs[i]); err != nil {
			return err
		}
	}
	done := map[*value]bool{}
	if slices.ContainsFunc(s.refs, func(ref *value) bool { return s.circular(ref.parent, done) }) {
		return errors.New("a $ref leads back to itself without going into a field or an item")
	}
	s.patterns, err = compilePatterns(ctx, s.sources)
	return err
}

func isSchema(v *value) bool { return v.kind == objectKind || v.kind == booleanKind }

// keywordShape returns the kinds of value that a keyword may hold, or nil for one that is ignored.
func keywordShape(name string) []kind {
	switch name {
	case "$id", "$anchor", "$dynamicAnchor", "$ref", "$dynamicRef", "pattern":
		return []kind{stringKind}
	case "multipleOf", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength",
		"minItems", "maxItems", "minContains", "maxContains", "minProperties", "maxProperties":
		return []kind{numberKind}
	case "uniqueItems":
		return []kind{booleanKind}
	case "type":
		return []kind{stringKind, arrayKind}
	case "enum", "required", "allOf", "anyOf", "oneOf", "prefixItems":
		return []kind{arrayKind}
	case "$defs", "definitions", "properties", "patternProperties", "dependentSchemas", "dependentRequired", "dependencies":
		return []kind{objectKind}
	case "items":
		return []kind{objectKind, booleanKind, arrayKind}
	case "not", "if", "then", "else", "contains", "propertyNames", "additionalItems", "additionalProperties",
		"unevaluatedItems", "unevaluatedProperties":
		return []kind{objectKind, booleanKind}
	}
	return nil
}

// subschemas returns the schemas in a keyword, and whether they apply to the
// same value as the keyword does.
func subschemas(keyword *value) (all []*value, inPlace bool) {
	switch keyword.name {
	case "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
		return keyword.elements(), true
	case "dependentSchemas", "dependencies":
		return slices.DeleteFunc(slices.Clone(keyword.items), func(v *value) bool { return v.kind == arrayKind }), true
	case "$defs", "definitions", "properties", "patternProperties":
		return keyword.items, false
	case "items", "prefixItems", "contains", "propertyNames", "additionalItems", "additionalProperties",
		"unevaluatedItems", "unevaluatedProperties":
		return keyword.elements(), false
	}
	return nil, false
}

func faultAt(v *value, format string, args ...any) error {
	return fmt.Errorf("at %q, %w", plaintext.Cut(v.path(), 100), fmt.Errorf(format, args...))
}

// add checks a subschema and all below it.
func (s *compiled) add(sub *value, base *url.URL) (err error) {
	if !isSchema(sub) {
		return faultAt(sub, "%s is no schema; give an object", sub)
	} else if s.base[sub] != nil {
		return nil
	}
	// Generators write null for a keyword that is not set.
	sub.items = slices.DeleteFunc(sub.items, func(keyword *value) bool {
		unset := keyword.kind == nullKind && keyword.name != "const"
		if unset {
			delete(sub.fields, keyword.name)
		}
		return unset
	})
	id := sub.child("$id")
	if id != nil && (!s.refAlone || sub.child("$ref") == nil) {
		base, err = base.Parse(id.text)
		if err != nil || len(base.String()) > maxAddressBytes {
			return faultAt(id, "%s is not a usable address", id)
		}
		s.named[address(base, base.Fragment)] = sub
	}
	s.base[sub] = base
	for _, keyword := range sub.items {
		if err := s.addKeyword(keyword, base); err != nil {
			return err
		}
		below, _ := subschemas(keyword)
		for _, child := range below {
			if err := s.add(child, base); err != nil {
				return err
			}
		}
	}
	return nil
}

func address(u *url.URL, anchor string) string {
	document, _, _ := strings.Cut(u.String(), "#")
	return document + "#" + anchor
}

func (s *compiled) addKeyword(keyword *value, base *url.URL) error {
	shape := keywordShape(keyword.name)
	if shape != nil && !slices.Contains(shape, keyword.kind) {
		return fmt.Errorf("%q cannot hold a JSON %s", plaintext.Cut(keyword.path(), 100), keyword.kind)
	}
	switch keyword.name {
	case "$anchor", "$dynamicAnchor":
		s.named[address(base, keyword.text)] = keyword.parent
	case "$ref", "$dynamicRef":
		s.refs = append(s.refs, keyword)
		s.dynamic = s.dynamic || keyword.name == "$dynamicRef"
	case "type":
		types := []string{"string", "number", "integer", "boolean", "object", "array", "null"}
		for _, t := range keyword.elements() {
			if t.kind != stringKind || !slices.Contains(types, t.text) {
				return faultAt(keyword, "there is no type %s; use one of %s, in quotes", t, strings.Join(types, ", "))
			}
		}
	case "required":
		return checkNames(keyword)
	case "dependentRequired", "dependencies":
		for _, needs := range keyword.items {
			err := checkNames(needs)
			if err != nil && (keyword.name == "dependentRequired" || !isSchema(needs)) {
				return err
			}
		}
	case "multipleOf":
		if keyword.number().Sign() <= 0 {
			return faultAt(keyword, "give a number above 0")
		}
	case "const":
		s.allowed[keyword] = map[string]bool{keyword.identity(): true}
	case "enum":
		s.allowed[keyword] = map[string]bool{}
		for _, choice := range keyword.items {
			s.allowed[keyword][choice.identity()] = true
		}
	case "pattern":
		s.sources = append(s.sources, patternSource{keyword, keyword.text})
	case "patternProperties":
		for _, field := range keyword.items {
			s.sources = append(s.sources, patternSource{keyword, field.name})
		}
	}
	return nil
}

func checkNames(list *value) error {
	if list.kind != arrayKind || slices.ContainsFunc(list.items, func(name *value) bool { return name.kind != stringKind }) {
		return faultAt(list, "give a list of names in quotes")
	}
	return nil
}

func (s *compiled) resolve(ref *value) error {
	u, err := s.base[ref.parent].Parse(ref.text)
	if err != nil {
		return faultAt(ref, "%s is not a usable address", ref)
	}
	document, target := s.named[address(u, "")], s.named[address(u, u.Fragment)]
	if document == nil {
		return faultAt(ref, "there is a $ref to %s, and remote schemas are never fetched; copy it into $defs", ref)
	}
	if pointer, ok := strings.CutPrefix(u.Fragment, "/"); ok {
		target = document
		for step := range strings.SplitSeq(pointer, "/") {
			target = target.child(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		}
	}
	if target == nil {
		return faultAt(ref, "%s leads nowhere", ref)
	}
	s.target[ref] = target
	return s.add(target, s.base[document])
}

// circular finds a circle of schemas that apply to one value. done is false for
// those on the way here.
func (s *compiled) circular(sub *value, done map[*value]bool) bool {
	if finished, seen := done[sub]; seen {
		return !finished
	}
	done[sub] = false
	for _, keyword := range sub.items {
		next, inPlace := subschemas(keyword)
		if target := s.target[keyword]; target != nil {
			next, inPlace = []*value{target}, true
		}
		if inPlace && slices.ContainsFunc(next, func(sub *value) bool { return s.circular(sub, done) }) {
			return true
		}
	}
	done[sub] = true
	return false
}
