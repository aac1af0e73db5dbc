package schema

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"delegate/contracts"
)

func TestCheckSchema(t *testing.T) {
	for schema, want := range map[string]string{
		`{}`: "", `true`: "", "\ufeff{\r\n}\r\n": "",
		`{"$schema":"http://json-schema.org/draft-07/schema","definitions":{"a":{}},"$ref":"#/definitions/a"}`: "",
		`{"$schema":"https://json-schema.org/draft/2020-12/schema#"}`:                                          "",
		`{"properties":{"next":{"$ref":"#"}}}`:                                                                 "",
		`{"$id":"tree.json","items":{"$ref":"tree.json"}}`:                                                     "",
		`{"$id":"urn:x:tree","items":{"$ref":"#"}}`:                                                            "",

		``:                          "is empty",
		"{\n\"type\":,}":            "line 2, column 8",
		`null`:                      "must be a JSON object",
		`[]`:                        "must be a JSON object",
		`{"required":"a"}`:          `"required" cannot hold a JSON string`,
		`{"items":{"type":"bool"}}`: `no type "bool"`,
		`{"type":" object\u001b"}`:  `no type " object\x1b"`,
		`{"properties":{"slug":{"pattern":"("}}}`:         `at "properties.slug.pattern"`,
		`{"pattern":"\\p{Nonesuch}"}`:                     "not valid",
		`{"multipleOf":0}`:                                "above 0",
		`{"pattern":"` + strings.Repeat("a", 9000) + `"}`: "8 KiB",
		`{"properties":{"a":null}}`:                       "not valid",
		`{"type":"a","type":"b"}`:                         "given twice",
		`{"$ref":"#/$defs/gone"}`:                         "not valid",
		`{"$ref":"other.json"}`:                           `"other.json", and remote schemas are never fetched`,
		`{"$ref":"#"}`:                                    "leads back",

		`{"$ref":"https://example.invalid/s.json"}`:                                "never fetched",
		`{"$schema":"http://json-schema.org/draft-04/schema#"}`:                    "use draft 2020-12 or 07",
		`{"$defs":{"a b":{"anyOf":[{"$ref":"#/$defs/a%20b"}]}}}`:                   "leads back",
		`{"$anchor":"a","not":{"$ref":"#a"}}`:                                      "leads back",
		`{"$id":"urn:x:a","allOf":[{"$ref":"#"}]}`:                                 "leads back",
		`{"$dynamicAnchor":"a","$dynamicRef":"#a"}`:                                "leads back",
		`{"$defs":{"a":{"$id":"a","$ref":"b"},"b":{"$id":"b","if":{"$ref":"a"}}}}`: "leads back",
		`{"title":"` + strings.Repeat("x", maxSchema) + `"}`:                       "1 MiB",
		strings.Repeat(`{"not":`, 5000) + "{}" + strings.Repeat("}", 5000):         "levels deep",
	} {
		err := Check([]byte(schema))
		if want == "" && err != nil || want != "" && (!contracts.Is[contracts.BadInput](err) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.80s: got %v, want %q", schema, err, want)
		}
	}
}

func TestReadOutput(t *testing.T) {
	const review = `{"type":"object","required":["passed"],"additionalProperties":false,
		"$defs":{"finding":{"required":["line"],"properties":{"line":{"type":"integer","minimum":1},"level":{"enum":["low","high"]}}}},
		"properties":{"passed":{"type":"boolean"},"id":{"type":"integer"},"a/b":{"maxLength":2},
			"findings":{"items":{"$ref":"#/$defs/finding"}},"counts":{"additionalProperties":{"type":["integer","null"]}}}}`
	for _, c := range []struct{ schema, text, want string }{
		{review, " {\n \"passed\": true, \"id\": 123456789012345678901234567890 }\n", `{"passed":true,"id":123456789012345678901234567890}`},
		{`{"minimum":0}`, `1e999`, `1e999`},
		{`{"uniqueItems":true}`, `[9007199254740992, 9007199254740993]`, `[9007199254740992,9007199254740993]`},
		{`{}`, `"<é>"`, `"<é>"`},
		{review, ``, "the output is empty"},
		{review, "\"\xff\"", "the output is not UTF-8"},
		{review, `{} {}`, "the output is not JSON: invalid character '{' after top-level value (line 1, column 4)"},
		{review, `[]`, "the output must be of type object, but is []"},
		{review, `{}`, `the field "passed" is missing`},
		{review, `{"passed":"yes"}`, `the field "passed" must be of type boolean, but is "yes"`},
		{review, `{"passed":false,"passed":true}`, `the field "passed" is given twice`},
		{review, `{"passed":true,"x":1}`, `the field "x" is not allowed by the schema`},
		{review, `{"passed":true,"a/b":"abc"}`, `the field "a/b" must have at most 2 characters, but is "abc"`},
		{review, `{"passed":true,"findings":[{"line":1},{"line":0}]}`, `the field "findings[1].line" must be at least 1, but is 0`},
		{review, `{"passed":true,"findings":[{"line":1},{"line":2},{}]}`, `the field "findings[2].line" is missing`},
		{review, `{"passed":true,"findings":[{"line":1,"level":"x"}]}`, `the field "findings[0].level" must be one of ["low","high"], but is "x"`},
		{review, `{"passed":true,"counts":{"a":1,"b":1.5}}`, `the field "counts.b" must be of type integer or null, but is 1.5`},
		{`{"items":[{},{"const":2}]}`, `[1,3]`, `the field "[1]" must be 2, but is 3`},
		{`{"$id":"https://example.invalid/t","type":"array","items":{"$ref":"#"}}`, `[[],[[],7]]`, `the field "[1][1]" must be of type array, but is 7`},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","items":{"$ref":"#/definitions/n"},"definitions":{"n":{"maximum":1}}}`,
			`[1,2]`, `the field "[1]" must be at most 1, but is 2`},
		{`{"properties":{"a":{"anyOf":[{"type":"string"},{"type":"null"}]}}}`, `{"a":1}`, `the field "a" must match one of the schema's alternatives, but is 1`},
		{`{"anyOf":[{"required":["a"]},{"type":"null"}]}`, `{}`, `the field "a" is missing`},
		{`{"items":{"multipleOf":0.01}}`, `[19.99, 0.07, 1e2, 19.999]`, `the field "[3]" must be a multiple of 0.01, but is 19.999`},
		{`{"pattern":"^(?!-)[a-z-]+$"}`, `"-a"`, `the output must match the pattern ^(?!-)[a-z-]+$, but is "-a"`},
		{`{"items":{"enum":[0,1e16]}}`, `[-0.0,10000000000000000]`, `[-0.0,10000000000000000]`},
		{`{"uniqueItems":true}`, `[{"a":1,"b":2},{"b":2.0,"a":1}]`, `the field "[1]" repeats an earlier item`},
		{doubling("anyOf", 60, `{"type":"null"}`), `1`, `the output must match one of the schema's alternatives, but is 1`},
		{doubling("allOf", 60, `{}`), `1`, `1`},
		{`{"not":{"pattern":"^(?:a|ab?)*c"}}`, `"` + strings.Repeat("a", 4<<20) + `!c"`,
			`the output could not be checked against its schema: the pattern ^(?:a|ab?)*c backtracks too far on the output; simplify it`},
		{`{}`, strings.Repeat("[", 300) + strings.Repeat("]", 300), "the output is nested more than 200 levels deep"},
	} {
		out, err := Validate(t.Context(), []byte(c.schema), c.text)
		got := string(out)
		if err != nil {
			got += err.Error()
		}
		if got != c.want {
			t.Errorf("%.80s:\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

// doubling returns a schema in which each level refers twice to the next.
func doubling(keyword string, levels int, last string) string {
	var defs strings.Builder
	for i := range levels {
		fmt.Fprintf(&defs, `"%d":{%q:[{"$ref":"#/$defs/%d"},{"$ref":"#/$defs/%[3]d"}]},`, i, keyword, i+1)
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/0","$defs":{%s"%d":%s}}`, &defs, levels, last)
}

func TestValidationStopsWithItsContextAndPassesNothing(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	endless := strings.Replace(doubling("allOf", 60, `{}`), `"$ref":"#/$defs/0"`, `"not":{"$ref":"#/$defs/0","unevaluatedItems":false}`, 1)
	if out, err := Validate(ctx, []byte(endless), `[]`); out != nil || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %s, %v", out, err)
	}
}
