package status

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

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
	damaged := func(how string) error {
		path := folder.Path(journal.ResultFile)
		return fmt.Errorf("%s is damaged: %s; move it away and collect again to rebuild it from the journal", path, how)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	stored := gjson.ParseBytes(data)
	if !json.Valid(data) || !stored.IsObject() {
		return nil, damaged("it is not a JSON object")
	}
	var overrides fields
	switch schema := stored.Get("schema"); {
	case !schema.Exists():
		overrides = fromV1(stored, folder)
	case schema.Str != contracts.ResultSchema:
		return nil, contracts.Errorf[contracts.NewerFormat]("the result of %s has the schema %s, which this build does not know; "+
			"upgrade delegate", folder.ID(), plaintext.OneLine(schema.Raw, 80))
	case !stored.Get("unclear_status").Exists():
		overrides = fromEvidence(stored)
	}
	if stored.Get("status").Str == "" {
		return nil, damaged("it has no status")
	}
	whole, err := complete(data, overrides)
	if err != nil {
		return nil, err
	}
	s := &Stored{JSON: whole}
	// An older result may give a field another type or form; the rest is still good.
	if json.Unmarshal(s.JSON, &s.Result) != nil {
		for key, value := range gjson.ParseBytes(s.JSON).All() {
			_ = json.Unmarshal([]byte("{"+key.Raw+":"+value.Raw+"}"), &s.Result)
		}
	}
	return s, nil
}

// resultKeys is clipped, so that an append leaves it as it is.
var resultKeys = sync.OnceValue(func() []string { return slices.Clip(contracts.Keys[contracts.Result]()) })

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
	text := strings.Join(names, ", ")
	if text != "" && !strings.EqualFold(text, "none") {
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
	var block contracts.Block
	found, lost := fields{}, false
	for line := range stored.Get("status_provenance.evidence").Values() {
		topic, said, _ := strings.Cut(line.Str, ": ")
		switch {
		case line.Str == "self_report: absent":
			block = contracts.BlockMissing
		case line.Str == "self_report: unreadable":
			block = contracts.BlockHedged
		case topic == "self_report":
			block = contracts.BlockClear
		case topic == "self_report remark":
			block = contracts.BlockHedged
			if slices.Contains(looseWords, strings.ToLower(strings.Trim(said, " .!*_`✅"))) {
				block = contracts.BlockLoose
			}
			// An unclear status was not held against a raw run.
			if stored.Get("envelope").Str != "raw" {
				found["unclear_status"] = plaintext.JSONString(said)
			}
		case line.Str == "git: the repository could be read before the run, and not after it":
			lost = true
		}
	}
	if !stored.Get("result_block").Exists() {
		found["repository_lost"] = strconv.FormatBool(lost)
		if block != "" {
			found["result_block"] = plaintext.JSONString(string(block))
		}
	}
	return found
}

// looseWords are the statuses that earlier releases accepted when the checks passed.
var looseWords = []string{"done", "complete", "completed", "finished", "ok", "passed"}

// complete gives a result every field of today's, null where it has none, and
// keeps those that it has beyond them. A whole one is returned as it is.
func complete(data []byte, overrides fields) ([]byte, error) {
	values := make(fields, len(resultKeys()))
	var storedKeys []string
	for key, value := range gjson.ParseBytes(data).All() {
		values[key.Str] = value.Raw
		storedKeys = append(storedKeys, key.Str)
	}
	keys, whole := resultKeys(), overrides == nil
	for _, key := range keys {
		if values[key] == "" && key != "legacy" {
			values[key], whole = "null", false
		}
	}
	if whole {
		return data, nil
	}
	maps.Copy(values, overrides)
	var members []string
	for _, key := range append(keys, storedKeys...) {
		if values[key] != "" {
			members = append(members, plaintext.JSONString(key)+":"+values[key])
			delete(values, key)
		}
	}
	return journal.Encode(json.RawMessage("{" + strings.Join(members, ",") + "}"))
}

// Launched reports whether a run's CLI got to run. The Node driver's results say so only by the permission that was applied.
func Launched(r *contracts.Result) bool { return r.PermissionModeApplied != nil }
