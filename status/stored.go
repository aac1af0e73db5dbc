package status

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/plaintext"
)

// Stored is a published result: decoded, and as it is to be printed.
type Stored struct {
	contracts.Result
	JSON []byte
}

// Decode reads the contents of a folder's result.json, of this release or any earlier one.
func Decode(folder journal.Folder, data []byte) (*Stored, error) {
	path := folder.Path(journal.ResultFile)
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	stored := gjson.ParseBytes(data)
	if !json.Valid(data) || !stored.IsObject() {
		return nil, fmt.Errorf("%s is damaged: it is not a JSON object; move it away and collect again to rebuild it from the journal", path)
	}
	var overrides fields
	if schema := stored.Get("schema"); !schema.Exists() {
		overrides = fromV1(stored, folder)
	} else if schema.Str != contracts.ResultSchema {
		return nil, contracts.Errorf[contracts.NewerFormat]("the result of %s has the schema %s, which this build does not know; upgrade delegate", folder.ID(), plaintext.OneLine(schema.Raw, 80))
	}
	if overrides == nil && !stored.Get("result_block").Exists() {
		overrides = fromEvidence(stored)
	}
	if stored.Get("status").Str == "" {
		return nil, fmt.Errorf("%s is damaged: it has no status; move it away and collect again to rebuild it from the journal", path)
	}
	whole, err := complete(data, overrides)
	if err != nil {
		return nil, err
	}
	s := &Stored{JSON: whole}
	// An older result may give a field another type or form; the rest is still good.
	if json.Unmarshal(s.JSON, &s.Result) != nil {
		gjson.ParseBytes(s.JSON).ForEach(func(key, value gjson.Result) bool {
			_ = json.Unmarshal([]byte("{"+key.Raw+":"+value.Raw+"}"), &s.Result)
			return true
		})
	}
	return s, nil
}

// fields maps the keys of a JSON object to their values as JSON. An empty value
// removes its key.
type fields map[string]string

// fromV1 says how a v1 result's fields are shown.
func fromV1(stored gjson.Result, folder journal.Folder) fields {
	claim := stored.Get("files_changed")
	var names []string
	for _, name := range claim.Array() {
		names = append(names, name.String())
	}
	claimed := "null"
	if text := strings.Join(names, ", "); text != "" && !strings.EqualFold(text, "none") {
		claimed = plaintext.JSONString(text)
	}
	return fields{
		"schema": plaintext.JSONString(contracts.ResultSchemaV1), "legacy": "true", "run_id": plaintext.JSONString(folder.ID()),
		"status_provenance":    `{"primary": "legacy", "evidence": ["a v1 result, which records no evidence"]}`,
		"files_claimed":        claimed,
		"permission_requested": cmp.Or(stored.Get("permission").Raw, "null"),
		"files_changed":        "", "permission": "",
	}
}

// fromEvidence gives typed fields to an older result, which has those facts only
// as lines of evidence. These words are part of its format, and never change.
func fromEvidence(stored gjson.Result) fields {
	found := fields{"repository_lost": "false"}
	for _, line := range stored.Get("status_provenance.evidence").Array() {
		switch topic, said, _ := strings.Cut(line.Str, ": "); {
		case topic == "self_report":
			block := map[string]contracts.Block{"absent": contracts.BlockMissing, "unreadable": contracts.BlockHedged}[said]
			found["result_block"] = plaintext.JSONString(string(cmp.Or(block, contracts.BlockClear)))
		case topic == "self_report remark":
			found["result_block"] = plaintext.JSONString(string(unreadBlock(said)))
		case line.Str == "git: the repository could be read before the run, and not after it":
			found["repository_lost"] = "true"
		}
	}
	return found
}

// complete gives a result every field of today's, null where it has none, and
// keeps those that it has beyond them. A whole one is returned as it is.
func complete(data []byte, overrides fields) ([]byte, error) {
	values := fields{}
	var storedKeys []string
	gjson.ParseBytes(data).ForEach(func(key, value gjson.Result) bool {
		values[key.Str], storedKeys = value.Raw, append(storedKeys, key.Str)
		return true
	})
	keys, whole := contracts.Keys[contracts.Result](), overrides == nil
	for _, key := range keys {
		if values[key] == "" && key != "legacy" {
			values[key], whole = "null", false
		}
	}
	if whole {
		return data, nil
	}
	for key, value := range overrides {
		values[key] = value
	}
	var members []string
	for _, key := range append(keys, storedKeys...) {
		if values[key] != "" {
			members = append(members, plaintext.JSONString(key)+":"+values[key])
			delete(values, key)
		}
	}
	return journal.Encode(json.RawMessage("{" + strings.Join(members, ",") + "}"))
}
