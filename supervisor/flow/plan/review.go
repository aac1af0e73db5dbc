package plan

import (
	"cmp"
	"encoding/json"
	"slices"

	"delegate/contracts"
	"delegate/supervisor/options/document"
)

const (
	defaultRounds = 3
	maxRounds     = 10
	reviewPrompt  = "Review the patch below against the task that it was written for."
)

// defaultSchema is what an agent hands back unless its task says otherwise.
const defaultSchema = handoffFields + `}}`

const handoffFields = `{"type":"object","required":["passed"],"properties":{` +
	`"passed":{"type":"boolean","description":"True if you carried the task out. A review that finds faults has passed."},` +
	`"summary":{"type":"string","description":"What later tasks need to know. They see nothing else of your answer."},` +
	`"findings":{"type":"array"},"open_questions":{"type":"array"},"error":{"type":["string","null"]}`

// builderSchema is the default of a task whose work is reviewed, or becomes a commit.
const builderSchema = handoffFields +
	`,"commit_message":{"type":"string","description":"For the whole of the work: a subject, a blank line, and a body that says why."},` +
	`"disputes":{"type":"array","items":{"type":"string"},"description":"Each finding that you did not act on, and why it is wrong."}}}`

const findingsSchema = `{"type":"object","required":["findings"],"properties":{` +
	`"findings":{"type":"array","description":"The problems, worst first. Empty if there is none.",` +
	`"items":{"type":"object","required":["severity","problem"],"properties":{` +
	`"severity":{"type":"string","enum":["high","medium","low"],"description":"High and medium ones send the work back."},` +
	`"file":{"type":["string","null"],"description":"The path from the repository's root."},` +
	`"line":{"type":["integer","null"],"description":"The line in the changed file."},` +
	`"problem":{"type":"string","description":"What is wrong, and the input or sequence that shows it."},` +
	`"fix":{"type":["string","null"],"description":"What to change."}}}},` +
	`"summary":{"type":"string"},` +
	`"passed":{"type":"boolean","description":"False only if you could not do the review. One that finds faults has passed."}}}`

// outline is the top level of a JSON Schema.
type outline struct {
	Required   []string                   `json:"required"`
	Properties map[string]json.RawMessage `json:"properties"`
}

func outlineOf(schema json.RawMessage) (o outline) {
	_ = json.Unmarshal(schema, &o) // None, or `true`, names no field.
	return o
}

func askForMessage(t *contracts.Task) {
	if string(t.OutputSchema) == defaultSchema {
		t.OutputSchema = json.RawMessage(builderSchema)
	}
}

// implyReview fills in what `reviews` stands for.
func (d *draft) implyReview() error {
	n, own := d.at, &d.own
	switch {
	case d.Reviews == "" && d.Rounds > 0:
		return n.At("rounds").Refusef("rounds bounds a review, and %s is none; add `reviews`, or use `retries`", d.Name)
	case d.Reviews == "":
		return nil
	case own.Sandbox != nil && !*own.Sandbox:
		return n.At("sandbox").Refusef("%s reviews, and so is read-only; drop `sandbox: false`", d.Name)
	case len(own.Verify) > 0 || d.flowVerify:
		return n.At("verify").Refusef("%s reviews, and so has no checks; give them to %s", d.Name, d.Reviews)
	case d.Race:
		return n.At("candidates").Refusef("%s reviews, and a race would drop all reviews but one; add a task for each reviewer", d.Name)
	case own.OutputSchema != nil && !slices.Contains(outlineOf(own.OutputSchema).Required, "findings"):
		return n.At("output_schema").Refusef("%s reviews, so its output_schema must require `findings`; add that, or drop it", d.Name)
	case own.OutputSchema == nil:
		own.OutputSchema = json.RawMessage(findingsSchema)
	}
	d.Rounds = cmp.Or(d.Rounds, defaultRounds)
	d.Needs = append(d.Needs, d.Reviews)
	own.Sandbox = new(true)
	if own.Task == nil && len(own.Argv) == 0 {
		own.Task = new(reviewPrompt)
	}
	return nil
}

// linkReview checks the task that t reviews, which is nil if the name stands for several.
func linkReview(at *document.Node, t, reviewed *contracts.Task) error {
	switch {
	case reviewed == nil:
		return at.Refusef("%s stands for several tasks, and findings go back to one; name it", t.Reviews)
	case reviewed.ReadOnly():
		return at.Refusef("%s is read-only, so it has no work for %s to review; give it an agent that writes, or name another",
			t.Reviews, t.Name)
	}
	askForMessage(reviewed)
	return nil
}
