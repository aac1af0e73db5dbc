package schema

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func FuzzValidate(f *testing.F) {
	f.Add(`{"type":"object","required":["a"],"properties":{"a":{"items":{"multipleOf":0.5},"uniqueItems":true}}}`, `{"a":[1e3,2.5]}`)
	f.Add(`{"oneOf":[{"pattern":"^a+$"},{"enum":[1,null]}],"unevaluatedProperties":false}`, `"aa"`)
	f.Add(`{"$defs":{"a":{"$anchor":"b"}},"$ref":"#/$defs/a"}`, `{"a":1,"a":2}`)
	f.Fuzz(func(t *testing.T, schema, output string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		got, err := Validate(ctx, []byte(schema), output)
		if err != nil {
			return
		}
		if !json.Valid(got) {
			t.Fatalf("it passes %q", got)
		}
		if _, err := Validate(ctx, []byte(`{"not":`+schema+`}`), output); err == nil && !strings.Contains(schema, "$") {
			t.Fatal("it fits both the schema and its opposite")
		}
	})
}
