package status

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"delegate/contracts"
)

func decode(text string) (*Stored, error) { return Decode("run", []byte(text)) }

func wantJSON(t *testing.T, document []byte, want map[string]string) {
	t.Helper()
	if !json.Valid(document) {
		t.Fatalf("not JSON: %s", document)
	}
	for path, value := range want {
		if got := gjson.GetBytes(document, path+"|@ugly").Raw; got != value {
			t.Errorf("%s is %s, want %s", path, got, value)
		}
	}
}

func TestDecodeGivesEveryField(t *testing.T) {
	const v2 = `"schema": "delegate-task.result.v2", "status": "failed"`
	for text, want := range map[string]map[string]string{
		`{` + v2 + `, "later": {"n": 12345678901234567890}}`: {"later.n": "12345678901234567890", "verify": "null", "legacy": ""},
		"\ufeff{" + v2 + "}\r\n":                             {"status": `"failed"`},
		`{` + v2 + `, "tokens": 7}`:                          {"tokens": "7"},
		`{"status": "failed", "files_changed": "a, b", "permission": "bypass"}`: {
			"schema": `"delegate-task.result.v1"`, "legacy": "true", "status_provenance.primary": `"legacy"`, "files_claimed": `"a, b"`,
			"permission_requested": `"bypass"`, "files_changed": "", "permission": "", "coverage_complete": "null",
		},
		`{"status": "failed", "files_changed": ["a", "b"]}`: {"files_claimed": `"a, b"`, "permission_requested": "null"},
		`{"status": "failed", "files_changed": "None"}`:     {"files_claimed": "null"},
		`{"status": "failed", "started_at": ""}`:            {"status": `"failed"`},
	} {
		stored, err := decode(text)
		if err != nil || stored.Status != contracts.Failed {
			t.Fatalf("%s: got %+v, %v", text, stored, err)
		}
		wantJSON(t, stored.JSON, want)
		for _, key := range contracts.Keys[contracts.Result]() {
			if key != "legacy" && !gjson.GetBytes(stored.JSON, key).Exists() {
				t.Errorf("%s: no %s", text, key)
			}
		}
	}
}

func TestDecodeRefusesWhatIsNoResult(t *testing.T) {
	for text, want := range map[string]int{
		``: contracts.ExitIO, `[]`: contracts.ExitIO, `{}`: contracts.ExitIO, `{"status": "succ`: contracts.ExitIO,
		`{"schema": "delegate-task.result.v3"}`: contracts.ExitUnknownSchema, `{"schema": 2, "status": "failed"}`: contracts.ExitUnknownSchema,
	} {
		if _, err := decode(text); contracts.ExitCode(err) != want {
			t.Errorf("%q: got %v, want exit %d", text, err, want)
		}
	}
}

func TestSummarize(t *testing.T) {
	fits, long := `"`+strings.Repeat("한", 128)+`"`, `"`+strings.Repeat("한", 130)+`"`
	wide := `{` + strings.Repeat(`"key":1,`, 2000) + `"last":1}`
	for text, want := range map[string]map[string]string{
		`{}`: {"projection": `{"max_chars":128,"max_items":2,"omissions":[]}`},
		`{"a": ` + fits + `, "b": [1, 2], "n": 12345678901234567890}`: {"a": fits, "b": "[1,2]", "n": "12345678901234567890", "projection.omissions": "[]"},
		`{"a": {"b": [1, ` + long + `, 3]}}`: {
			"a.b":                  "[1," + fits + "]",
			"projection.omissions": `[{"path":"a.b","unit":"items","total":3,"omitted":1},{"path":"a.b[1]","unit":"chars","total":130,"omitted":2}]`,
		},
		`{"output": ` + wide + `}`: {"output": "null", "projection.omissions": `[{"path":"output","unit":"bytes","total":16010,"omitted":16010}]`},
	} {
		got, err := Summarize([]byte(text), 128, 2)
		if err != nil {
			t.Fatal(err)
		}
		wantJSON(t, got, want)
	}
}
