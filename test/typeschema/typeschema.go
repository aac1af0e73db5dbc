// Package typeschema makes JSON Schemas of Go types.
package typeschema

import (
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"delegate/contracts"
)

// Types describes the types of the module at Root.
type Types struct {
	Root string
	// Defs, if not nil, gets each named struct, which is then referred to.
	Defs map[string]*jsonschema.Schema
}

// Describe leaves objects open, since a later release may add fields.
func (t Types) Describe(of reflect.Type) *jsonschema.Schema { return t.describe(of, false) }

func (t Types) describe(of reflect.Type, nullable bool) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	switch kind := of.Kind(); {
	case of == reflect.TypeFor[json.RawMessage]():
		return s
	case of == reflect.TypeFor[contracts.Time]():
		s.Type, s.Pattern, nullable = "string", `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$`, true
	case kind == reflect.Pointer:
		return t.describe(of.Elem(), true)
	case kind == reflect.Slice:
		s.Type, s.Items = "array", t.describe(of.Elem(), false)
	case kind == reflect.Map:
		s.Type, s.AdditionalProperties = "object", t.describe(of.Elem(), false)
	case kind == reflect.Struct && t.Defs != nil && of.Name() != "":
		return t.refer(of, nullable)
	case kind == reflect.Struct:
		s = t.object(of)
	case kind == reflect.String:
		s.Type = "string"
		for _, value := range t.constants(of.Name(), strings.TrimPrefix(of.PkgPath(), "delegate/")) {
			s.Enum = append(s.Enum, value)
		}
	case kind == reflect.Bool:
		s.Type = "boolean"
	case kind == reflect.Float64:
		s.Type = "number"
	default:
		s.Type = "integer"
	}
	if nullable {
		if s.Types, s.Type = []string{s.Type, "null"}, ""; s.Enum != nil {
			s.Enum = append(s.Enum, nil)
		}
	}
	return s
}

// refer names a struct as Go does, with its package in front unless that is one of the contracts.
func (t Types) refer(of reflect.Type, nullable bool) *jsonschema.Schema {
	name := of.Name()
	if folder := path.Base(of.PkgPath()); !strings.HasPrefix(of.PkgPath(), "delegate/contracts") {
		name = strings.ToUpper(folder[:1]) + folder[1:] + name
	}
	if _, known := t.Defs[name]; !known {
		t.Defs[name] = nil // It may hold itself.
		t.Defs[name] = t.object(of)
	}
	s := &jsonschema.Schema{Ref: "#/$defs/" + name}
	if nullable {
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{s, {Type: "null"}}}
	}
	return s
}

func (t Types) object(of reflect.Type) *jsonschema.Schema {
	s := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	t.addFields(s, of, false)
	return s
}

func (t Types) addFields(s *jsonschema.Schema, of reflect.Type, optional bool) {
	for field := range of.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch kind := field.Type.Kind(); {
		case field.Anonymous && kind == reflect.Pointer:
			t.addFields(s, field.Type.Elem(), true)
		case field.Anonymous:
			t.addFields(s, field.Type, optional)
		case key != "" && key != "-":
			s.Properties[key] = t.describe(field.Type, kind == reflect.Slice || kind == reflect.Map)
			s.PropertyOrder = append(s.PropertyOrder, key)
			if options == "" && !optional {
				s.Required = append(s.Required, key)
			}
		}
	}
	if of == reflect.TypeFor[contracts.SelfReport]() {
		// A block may name no status that can be read.
		s.Properties["status"].Enum = append(s.Properties["status"].Enum, "")
	}
}

// Constants returns the values that package contracts declares for a string type.
func (t Types) Constants(typeName string) []string { return t.constants(typeName, "contracts") }

// constants looks in a package's folder, and in those below it, where the type is named with its package.
func (t Types) constants(typeName, folder string) (values []string) {
	if folder == "" {
		return nil
	}
	files, _ := filepath.Glob(filepath.Join(t.Root, folder, "*.go"))
	below, _ := filepath.Glob(filepath.Join(t.Root, folder, "*", "*.go"))
	declaration := regexp.MustCompile(`(?m)^(?:\t|const )\w+ +(?:` + path.Base(folder) + `\.)?` + typeName + ` += "(.*?)"`)
	for _, file := range append(files, below...) {
		text, _ := os.ReadFile(file) // A missing value shows in the schema.
		for _, match := range declaration.FindAllSubmatch(text, -1) {
			values = append(values, string(match[1]))
		}
	}
	return values
}
