package status

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"delegate/contracts"
)

// Glance decodes of a result only what Accept needs to say yes, who started it and when it ended, in a fraction of Decode's time.
// It is nil for a result that Decode would have to bring up to date, or that is damaged.
func Glance(data []byte) *contracts.Result {
	few := append(make([]byte, 0, 512), '{')
	current := false
	gjson.ParseBytes(data).ForEach(func(key, value gjson.Result) bool {
		current = current || key.Str == "unclear_status"
		if value.Type != gjson.Null && glanced(key.Str) {
			few = append(append(append(append(few, key.Raw...), ':'), value.Raw...), ',')
		}
		return true
	})
	few[len(few)-1] = '}'
	var r contracts.Result
	if !current || json.Unmarshal(few, &r) != nil || r.Schema != contracts.ResultSchema {
		return nil
	}
	return &r
}

// glanced leaves out `artifacts`, which is long. Without it Accept may say no to good work, but never yes to bad.
func glanced(key string) bool {
	switch key {
	case "schema", "parent_run_id", "caller_run_id", "ended_at",
		"status", "read_only_changed", "permission_requested", "read_only_violation", "repo_root", "checkout", "repository_lost",
		"space", "coverage_complete", "shared_git_changes", "proof", "envelope", "unclear_status", "result_block", "verify":
		return true
	}
	return false
}
