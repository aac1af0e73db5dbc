package test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/contracts/memo"
	"delegate/contracts/printed"
	"delegate/test/rig"
	"delegate/test/typeschema"
)

var update = flag.Bool("update", false, "rewrite contracts/schemas from the Go types")

// documents names the type behind each file of contracts/schemas.
var documents = map[string]reflect.Type{
	"result": reflect.TypeFor[contracts.Result](), "meta": reflect.TypeFor[contracts.Meta](),
	"journal-entry": reflect.TypeFor[contracts.Entry](), "status": reflect.TypeFor[contracts.Report](),
	"memory": reflect.TypeFor[printed.Memory](), "memory-list": reflect.TypeFor[[]printed.ListedMemory](),
	"notice": reflect.TypeFor[printed.Notice](),
	"start":  reflect.TypeFor[contracts.Started](), "list": reflect.TypeFor[[]contracts.Listed](),
}

var types = typeschema.Types{Root: ".."}

func schemaPath(name string) string { return "../contracts/schemas/" + name + ".schema.json" }

func TestSchemasMatchTheTypes(t *testing.T) {
	for name, document := range documents {
		schema := types.Describe(document)
		schema.Schema, schema.Title = "https://json-schema.org/draft/2020-12/schema", "delegate "+name
		want, err := json.MarshalIndent(schema, "", "  ")
		if want = append(want, '\n'); err == nil && *update {
			err = os.WriteFile(schemaPath(name), want, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		if read(t, schemaPath(name)) != string(want) {
			t.Errorf("%s differs from %v; if the change is meant, run `make schemas`", schemaPath(name), document)
		}
	}
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// TestPagesMatchTheTypes compares the first column of a page's table with the code.
func TestPagesMatchTheTypes(t *testing.T) {
	for _, c := range []struct {
		page, heading string
		want          []string
	}{
		{"result.md", "Fields", contracts.Keys[contracts.Result]()},
		{"result.md", "Tokens", contracts.Keys[contracts.Tokens]()},
		{"result.md", "Kinds of failure", types.Constants("FailureKind")},
		{"status.md", "States", types.Constants("State")},
		{"status.md", "Progress", types.Constants("ProgressState")},
		{"status.md", "Rules", slices.DeleteFunc(types.Constants("Primary"), func(p string) bool { return p == "legacy" || p == "lingered" })},
		{"memory.md", "An entry", contracts.Keys[memo.Entry]()},
		{"journal.md", "Steps", types.Constants("Step")},
		{"journal.md", "meta.json", contracts.Keys[contracts.Meta]()},
	} {
		_, section, _ := strings.Cut(read(t, "../contracts/"+c.page), "\n## "+c.heading+"\n")
		section, _, _ = strings.Cut(section, "\n## ")
		_, section, _ = strings.Cut(section, "--- |\n")
		var got []string
		for _, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(section, -1) {
			for _, name := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(cell, -1) {
				got = append(got, name[1])
			}
		}
		if missing, extra := without(c.want, got), without(got, c.want); len(missing)+len(extra) > 0 {
			t.Errorf("contracts/%s, under %q, lacks a row for %q and has one too many for %q", c.page, c.heading, missing, extra)
		}
	}
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(some, name) })
}

var schemas = sync.OnceValues(func() (map[string]*jsonschema.Resolved, error) {
	all := map[string]*jsonschema.Resolved{}
	for name := range documents {
		var schema jsonschema.Schema
		text, err := os.ReadFile(schemaPath(name))
		if err = errors.Join(err, json.Unmarshal(text, &schema)); err != nil {
			return nil, err
		}
		if all[name], err = schema.Resolve(nil); err != nil {
			return nil, err
		}
	}
	return all, nil
})

func validate(name, document string) error {
	var value any
	all, err := schemas()
	if err = errors.Join(err, json.Unmarshal([]byte(document), &value)); err == nil {
		err = all[name].Validate(value)
	}
	if err != nil {
		return fmt.Errorf("%s does not hold (run `make schemas` after changing a type): %w\n%.2000s", schemaPath(name), err, document)
	}
	return nil
}

// auditPrinted holds what a command printed about runs against its schema.
func auditPrinted(args []string, stdout string) error {
	switch {
	case len(args) == 0:
	case (args[0] == "start" || args[0] == "status") && gjson.Get(stdout, "harness").Exists(),
		args[0] == "list" && slices.Contains(args, "--json"):
		return validate(args[0], stdout)
	case args[0] == "memory" && slices.Contains(args, "--json") && strings.HasPrefix(stdout, "["):
		return validate("memory-list", stdout)
	case args[0] == "memory" && slices.Contains(args, "--json"):
		return validate("memory", stdout)
	}
	return nil
}

// auditRuns holds every run that this build stored against the schemas. It
// passes over what a script has planted or damaged.
func auditRuns(runs string) (err error) {
	entries, _ := os.ReadDir(runs)
	for _, entry := range entries {
		file := func(name string) string {
			text, _ := os.ReadFile(filepath.Join(runs, entry.Name(), name))
			return string(text)
		}
		if meta := file("meta.json"); gjson.Valid(meta) && gjson.Get(meta, "format").Str == contracts.RunFormat {
			err = errors.Join(err, validate("meta", meta))
		} else {
			continue
		}
		if result := file("result.json"); gjson.Valid(result) && gjson.Get(result, "schema").Str == contracts.ResultSchema {
			err = errors.Join(err, validate("result", result))
		}
		for line := range strings.Lines(file("journal.jsonl")) {
			if gjson.Valid(line) {
				err = errors.Join(err, validate("journal-entry", line))
			}
		}
	}
	return err
}

func TestTheAuditNoticesAWrongDocument(t *testing.T) {
	r := rig.New(t)
	id := r.Start("-H", "claude", "-t", "x")
	r.Collect(id)
	if err := auditRuns(r.Runs); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ file, right, wrong string }{
		{"result.json", `"status": "successful"`, `"status": "fine"`},
		{"result.json", `"head_changed"`, `"head_moved"`},
		{"meta.json", `"raw": false`, `"raw": null`},
		{"journal.jsonl", `"created"`, `"made"`},
	} {
		path := filepath.Join(r.Runs, id, c.file)
		text := r.Read(path)
		if r.Write(path, strings.Replace(text, c.right, c.wrong, 1)); auditRuns(r.Runs) == nil {
			t.Errorf("%s passed with %s", c.file, c.wrong)
		}
		r.Write(path, text)
	}
}
