package mcpserver

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"delegate/contracts"
)

func schemaOf[T any]() (*jsonschema.Schema, error) {
	return jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[contracts.Time]():    {Type: "string"},
		reflect.TypeFor[contracts.Seconds](): {Types: []string{"number", "string"}},
		// An empty schema is written as true, where MCP's clients want an object.
		reflect.TypeFor[json.RawMessage](): {Comment: "any JSON value"},
	}})
}

// inputSchema describes a tool's arguments in the words of its command's help.
func (t tool) inputSchema(usage func(command, flag string) string) (*jsonschema.Schema, error) {
	schema, err := t.input()
	if err != nil {
		return nil, err
	}
	if t.allowed != nil {
		maps.DeleteFunc(schema.Properties, func(name string, _ *jsonschema.Schema) bool { return !slices.Contains(t.allowed, name) })
		schema.PropertyOrder = slices.DeleteFunc(schema.PropertyOrder, func(name string) bool { return schema.Properties[name] == nil })
	}
	for name, property := range schema.Properties {
		property.Description = cmp.Or(property.Description, undeclared[name], usage(t.command, strings.ReplaceAll(name, "_", "-")))
		if slices.Contains(property.Types, "number") {
			property.Description += ` (seconds, or a string such as "90s", "30m" or "2h")`
		}
		if name == hostsArgument {
			property.Items = &jsonschema.Schema{Type: "string"}
		}
		// One value will do for a list, as a flag may be given once.
		if property.Items != nil && name != "argv" {
			property.Type, property.Types = "", []string{"array", "string", "null"}
		}
	}
	return schema, nil
}

// hostsArgument is a list to a client, and one text with commas in a request.
const hostsArgument = "on"

// undeclared describes the arguments that the command line has no flag for, or reads otherwise.
var undeclared = map[string]string{
	"task_file": "read the task from this file",
	"argv":      "with the harness exec, the command and its arguments; no shell reads them",
	"plan":      "the path of a plan file",
	"plan_text": "a plan itself, as YAML or JSON",
}

// outputSchema joins the shapes of a reply. No field is required and any may be
// null or added, since replies are cut to size and old results lack new fields.
func (t tool) outputSchema() (*jsonschema.Schema, error) {
	joined := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}}
	for _, shape := range t.output {
		schema, err := shape()
		if err != nil {
			return nil, err
		}
		loosen(schema)
		for name, property := range schema.Properties {
			if other := joined.Properties[name]; other != nil && !reflect.DeepEqual(other, property) {
				property = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{other, property}}
			}
			joined.Properties[name] = property
		}
	}
	return joined, nil
}

func loosen(schema *jsonschema.Schema) {
	schema.Required, schema.AdditionalProperties = nil, nil
	if schema.Type != "" {
		schema.Type, schema.Types = "", []string{"null", schema.Type}
	}
	for _, property := range schema.Properties {
		loosen(property)
	}
	if schema.Items != nil {
		loosen(schema.Items)
	}
}
