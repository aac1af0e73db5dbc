package run

import (
	"cmp"
	"encoding/json"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"delegate/contracts"
	"delegate/journal"
	"delegate/journal/disk"
	"delegate/journal/plaintext"
)

// listedTask is the length to which a list cuts a task.
const listedTask = 120

// Filter says whether a list has a run or a flow, by where it works.
type Filter func(checkout *string, cwd string, repos []contracts.Repo) bool

// Describe returns one run's row.
func Describe(folder journal.Folder) contracts.Listed { return describe(folder).Listed }

func describe(folder journal.Folder) *Entry {
	id, _ := journal.ParseID(folder.ID())
	e := &Entry{Listed: contracts.Listed{RunID: folder.ID(), Harness: id.Kind, State: contracts.Damaged}}
	e.StartedAt.Time = id.Time()
	if describeDone(folder, e) {
		return e
	}
	h, err := Open(folder)
	if err != nil {
		e.Why = err.Error()
		return e
	}
	if seen := h.Look(); !Finished(folder) {
		return &Entry{Listed: seen}
	}
	if !describeDone(folder, e) {
		e.Why = "its result.json cannot be read"
	}
	return e
}

// Row is the part of an unfinished run's row that its meta.json gives.
func Row(m *contracts.Meta) contracts.Listed {
	id, _ := journal.ParseID(m.RunID)
	return contracts.Listed{
		RunID: m.RunID, Harness: id.Kind, Model: m.Model, Cwd: m.Cwd, Checkout: contracts.OrNull(m.Checkout), FlowID: m.FlowID,
		StartedAt: cmp.Or(m.StartedAt, contracts.Time{Time: id.Time()}), ElapsedS: Elapsed(m.StartedAt, contracts.Now()),
		Task: title(m.Task, contracts.Value(m.Launched).Argv, m.FlowID, m.TaskID), Repos: contracts.Value(m.Space).Repos,
		Agent: contracts.Value(m.Agent),
	}
}

// Elapsed is the time between two moments, in seconds to one decimal.
func Elapsed(from, to contracts.Time) float64 {
	if from.IsZero() {
		return 0
	}
	return math.Round(max(0, to.Sub(from.Time).Seconds())*10) / 10
}

// title is a run's task, or else its command, on one short line. A flow's runs
// all begin alike, so they go by their tasks' names.
func title(task string, argv []string, flowID, taskID *string) string {
	if flowID != nil && taskID != nil {
		return plaintext.OneLine(*taskID+" in "+*flowID, listedTask)
	}
	return plaintext.OneLine(cmp.Or(task, strings.Join(argv, " ")), listedTask)
}

var resultBuffers sync.Pool

// describeDone picks a row's few fields out of a result in one pass. ReadResult takes
// seven times the CPU, which the first `list` over 10,000 runs cannot afford.
func describeDone(folder journal.Folder, row *Entry) bool {
	buf, _ := resultBuffers.Get().(*[]byte)
	buf = cmp.Or(buf, new([]byte))
	defer resultBuffers.Put(buf)
	data, err := disk.AppendFile((*buf)[:0], folder.Path(journal.ResultFile))
	*buf = data
	if err != nil || !gjson.ValidBytes(data) {
		return false
	}
	var task string
	var taskID *string
	var launched gjson.Result
	var ended contracts.Time
	// Cloning what is kept lets the rest of the file go.
	text := func(v gjson.Result) string { return strings.Clone(v.Str) }
	moment := func(v gjson.Result) contracts.Time {
		t, _ := time.Parse(time.RFC3339, v.Str)
		return contracts.Time{Time: t}
	}
	gjson.ParseBytes(data).ForEach(func(key, v gjson.Result) bool {
		switch key.Str {
		case "status":
			row.Status = contracts.OrNull(contracts.Status(text(v)))
		case "status_provenance":
			row.Provenance = contracts.OrNull(contracts.Primary(text(v.Get("primary"))))
		case "task":
			task = v.Str
		case "launched":
			launched = v
		case "flow_id":
			row.FlowID = contracts.OrNull(text(v))
		case "space":
			row.InSpace = v.IsObject()
			if repos := v.Get("repos"); repos.IsArray() {
				_ = json.Unmarshal([]byte(repos.Raw), &row.Repos) // It is then listed under the first alone.
			}
		case "parent_run_id":
			row.Parent = text(v)
		case "caller_run_id":
			row.Caller = text(v)
		case "agent":
			row.Agent = text(v)
		case "host":
			row.Host = text(v)
		case "task_id":
			taskID = contracts.OrNull(v.Str)
		case "cwd":
			row.Cwd = text(v)
		case "model":
			row.Model = contracts.OrNull(text(v))
		case "repo_root", "checkout":
			row.Checkout = cmp.Or(contracts.OrNull(text(v)), row.Checkout)
		case "tokens":
			if total := v.Get("total"); total.Exists() && v.Get("fidelity").Str != string(contracts.Unavailable) {
				row.Tokens = new(total.Int())
			}
		case "cost_usd":
			if v.Type == gjson.Number {
				row.CostUSD = new(v.Num)
			}
		case "started_at":
			row.StartedAt = cmp.Or(moment(v), row.StartedAt)
		case "ended_at":
			ended = moment(v)
		}
		return true
	})
	if row.Status == nil {
		return false
	}
	var argv []string
	if task == "" {
		for _, word := range launched.Get("argv").Array() {
			argv = append(argv, word.Str)
		}
	}
	row.Final, row.State, row.ElapsedS = true, contracts.Done, Elapsed(row.StartedAt, ended)
	row.Task = strings.Clone(title(task, argv, row.FlowID, taskID))
	row.Provenance = cmp.Or(row.Provenance, new(contracts.ByLegacy))
	return true
}
