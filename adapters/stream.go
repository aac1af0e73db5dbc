package adapters

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"delegate/contracts"
)

// stream is the state that the parsers of all agent CLIs share. Its fields, like
// theirs, are exported only so that encoding/json carries them.
type stream struct {
	Events  int64
	Session string
	Model   string
	// Outcome is what the run comes to if the stream ends here.
	Outcome contracts.Status
	// Fault is the latest error that the CLI has not got over.
	Fault    fault
	Retrying string
	Notes    []string
	// Recent is the start of the last line that showed the agent at work, until
	// Progress turns it into Activity.
	Recent   []byte
	Activity string
	// Said is the main agent's latest message, where that comes in pieces.
	Said reply
	// Raw is the usage in the CLI's own words.
	Raw json.RawMessage `json:",omitempty"`
	// Subagents is set once there has been one whose tokens the CLI leaves out.
	Subagents bool

	transcribe func([]byte) []contracts.Event
}

const (
	recentBytes = 2048
	maxNotes    = 8
	maxNameLen  = 256
)

// working records that the agent is, after all, still at work.
func (s *stream) working() {
	s.Outcome, s.Fault, s.Retrying = "", fault{}, ""
}

// show makes an event the current activity.
func (s *stream) show(event value) {
	s.Recent = append(s.Recent[:0], event.Raw[:min(len(event.Raw), recentBytes)]...)
	if len(event.Raw) > recentBytes {
		// Closing the string that was cut lets the clipped line pass for a record.
		s.Recent = append(bytes.TrimRight(s.Recent, `\`), '"', '}')
	}
}

// end records an outcome. A success has no fault.
func (s *stream) end(outcome contracts.Status, f fault) {
	s.Outcome, s.Fault, s.Retrying = outcome, f, ""
}

func (s *stream) retry(description string, f fault) {
	s.Outcome, s.Fault, s.Retrying = "", f, oneLine(description, activityChars*2)
}

func (s *stream) note(text string) {
	text = oneLine(text, messageChars)
	if len(s.Notes) < maxNotes && !slices.Contains(s.Notes, text) {
		s.Notes = append(s.Notes, text)
	}
}

// setName stores an id or a model's name, if v is one.
func setName(dst *string, v value) {
	if v.Str != "" && v.Str != *dst && len(v.Str) <= maxNameLen {
		*dst = oneLine(v.Str, maxNameLen)
	}
}

func (s *stream) Answer() string { return s.Said.Text.String() }

func (s *stream) Progress() Progress {
	if len(s.Recent) > 0 {
		for _, e := range s.transcribe(s.Recent) {
			if words := describe(e); words != "" {
				s.Activity = words
			}
		}
		s.Recent = s.Recent[:0]
	}
	return Progress{Events: s.Events, Session: s.Session, Activity: s.Activity, Retry: s.Retrying, Terminal: s.Outcome != ""}
}

// telemetry sums up all but the counts of tokens.
func (s *stream) telemetry(end End) contracts.Telemetry {
	t := contracts.Telemetry{
		Events: s.Events, Outcome: s.Outcome, Session: s.Session, Model: s.Model,
		Notes: slices.Concat(s.Notes, s.Said.Text.notes()), UsageRaw: s.Raw,
		Usage: contracts.Usage{Tokens: contracts.Tokens{Fidelity: contracts.Unavailable}},
	}
	if s.Subagents {
		t.Notes = append(t.Notes, "the tokens leave out subagents, which the CLI does not report")
	}
	f := s.Fault
	if s.strayed(end) {
		text := fmt.Sprintf("the CLI did not resume session %s: it started %s, which knows nothing of the earlier work",
			end.Resume, s.Session)
		if t.Outcome == contracts.Successful {
			t.Outcome, f = contracts.Failed, stopped(text)
		} else if t.Outcome != contracts.Failed {
			t.Notes = append(t.Notes, text)
		}
	}
	if t.Outcome == contracts.Successful && (end.ExitCode == nil || *end.ExitCode == 0) {
		return t
	}
	if f.Text == "" {
		f = f.orStderr(end.Stderr)
	}
	if f.Text == "" && contracts.Value(end.ExitCode) != 0 {
		f = f.orStderr(plainEnd(end.Stdout))
	}
	t.Message, t.Kind = f.explain()
	t.SpendingCap = t.Kind == contracts.FailQuota && f.capped()
	if t.Outcome == contracts.Failed && t.Kind == contracts.FailQuota {
		t.Outcome = contracts.Abandoned
	}
	return t
}

// strayed reports that a resume ended up in another session.
func (s *stream) strayed(end End) bool {
	return end.Resume != "" && s.Session != "" && s.Session != end.Resume
}
