package ui

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"delegate/cmd/delegate/ui"
	"delegate/cmd/delegate/ui/route"
	"delegate/test/typeschema"
)

var update = flag.Bool("update", false, "rewrite the page's schema from the Go types")

const schemaPath = "../../contracts/schemas/ui.schema.json"

// The page's TypeScript types are made from this schema.
func TestSchemasMatchTheRoutes(t *testing.T) {
	types := typeschema.Types{Root: "../..", Defs: map[string]*jsonschema.Schema{}}
	types.Describe(reflect.TypeFor[route.Failure]())
	schema := &jsonschema.Schema{
		Schema: "https://json-schema.org/draft/2020-12/schema", Title: "Api", Defs: types.Defs,
		Description: "What the page of `delegate ui` asks for. It may change with any release.",
		Type:        "object", Properties: map[string]*jsonschema.Schema{},
	}
	for _, r := range ui.Routes(nil) {
		documents := map[string]*jsonschema.Schema{"in": types.Describe(r.In), "out": types.Describe(pointee(r.Out))}
		schema.Properties[r.Name] = &jsonschema.Schema{Type: "object", Properties: documents, Required: []string{"in", "out"}}
		schema.Required = append(schema.Required, r.Name)
	}
	want, err := json.MarshalIndent(schema, "", " ")
	if want = append(want, '\n'); err == nil && *update {
		err = os.WriteFile(schemaPath, want, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(schemaPath); string(got) != string(want) {
		t.Errorf("%s differs from the routes; if the change is meant, run `make schemas`", schemaPath)
	}
}

// pointee is the type of an answer, which is nil only with an error.
func pointee(of reflect.Type) reflect.Type {
	if of.Kind() == reflect.Pointer {
		return of.Elem()
	}
	return of
}
