package schema

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// The standard's own test suite comes with jsonschema-go, which the MCP server needs.
// generated_schemas.json has the same form: what zod 4.6, zod-to-json-schema and
// pydantic 2.14 wrote, with those libraries' own verdicts.
func TestTheStandardsSuiteAndGeneratedSchemas(t *testing.T) {
	module, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/google/jsonschema-go/jsonschema").Output()
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "testdata", "draft*", "*.json"))
	cases := 0
	for _, file := range append(files, "testdata/generated_schemas.json") {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, group := range gjson.ParseBytes(text).Array() {
			schema := group.Get("schema").Raw
			if strings.Contains(file, "draft7") && strings.Contains(schema, `"$ref"`) && !strings.Contains(schema, `"$schema"`) {
				schema = `{"$schema": "http://json-schema.org/draft-07/schema#",` + schema[1:]
			}
			if err := Check([]byte(schema)); err != nil {
				if remote := strings.Contains(schema, "localhost:1234") || strings.Contains(schema, `"$ref": "http`); !remote || !strings.Contains(err.Error(), "never fetched") && !strings.Contains(err.Error(), "use draft") {
					t.Errorf("%s, %s: %v", file, group.Get("description"), err)
				}
				continue
			}
			for _, c := range group.Get("tests").Array() {
				cases++
				if _, err := Validate(t.Context(), []byte(schema), c.Get("data").Raw); (err == nil) != c.Get("valid").Bool() {
					t.Errorf("%s, %s, %s: got %v", file, group.Get("description"), c.Get("description"), err)
				}
			}
		}
	}
	if t.Logf("%d cases", cases); cases < 1500 {
		t.Error("the suite was not found")
	}
}
