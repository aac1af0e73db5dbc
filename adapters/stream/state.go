// Package stream holds what the adapters share in reading a CLI's output: its
// records, the answer, the tokens, the failures and the transcript.
package stream

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"delegate/contracts"
)

// State is what the parsers of all agent CLIs share. Its fields, like
// theirs, are exported so that encoding/json carries them.
type State struct {
	Events  int64
	Session string
	Model   string
	// Outcome is what the run comes to if the stream ends here.
	Outcome contracts.Status
	// Fault is the latest error that the CLI has not got over.
	Fault    Fault
	Retrying string
	// Patience is as in Progress.
	Patience time.Duration `json:",omitempty"`
	Notes    []string
	// Recent is the start of the last line that showed the agent at work, until
	// Progress turns it into Activity.
	Recent   []byte
	Activity string
	// Said is the main agent's latest message, where that comes in pieces.
	Said Reply
	// Raw is the usage in the CLI's own words.
	Raw json.RawMessage `json:",omitempty"`
	// Subagents is set once there has been one whose tokens the CLI leaves out.
	Subagents bool

	Transcribe func([]byte) []contracts.Event `json:"-"`
}

const (
	RecentBytes = 2048
	maxNotes    = 8
	MaxNameLen  = 256
)

// Working records that the agent is, after all, still at work.
func (s *State) Working() {
	s.Outcome, s.Fault, s.Retrying, s.Patience = "", Fault{}, "", 0
}

// Show makes an event the current activity.
func (s *State) Show(event Value) {
	s.Recent = append(s.Recent[:0], event.Raw[:min(len(event.Raw), RecentBytes)]...)
	if len(event.Raw) > RecentBytes {
		// Closing the string that was cut lets the clipped line pass for a record.
		s.Recent = append(bytes.TrimRight(s.Recent, `\`), '"', '}')
	}
}

// End records an outcome. A success has no fault.
func (s *State) End(outcome contracts.Status, f Fault) {
	s.Outcome, s.Fault, s.Retrying, s.Patience = outcome, f, "", 0
}

func (s *State) Retry(description string, f Fault) {
	s.Outcome, s.Fault, s.Retrying, s.Patience = "", f, OneLine(description, ActivityChars*2), 0
}

func (s *State) Note(text string) {
	text = OneLine(text, MessageChars)
	if len(s.Notes) < maxNotes && !slices.Contains(s.Notes, text) {
		s.Notes = append(s.Notes, text)
	}
}

// SetName stores an id or a model's name, if v is one.
func SetName(dst *string, v Value) {
	if v.Str != "" && v.Str != *dst && len(v.Str) <= MaxNameLen {
		*dst = OneLine(v.Str, MaxNameLen)
	}
}

func (s *State) Answer() string { return s.Said.Text.String() }

func (s *State) Progress() Progress {
	if len(s.Recent) > 0 {
		for _, e := range s.Transcribe(s.Recent) {
			if words := describe(e); words != "" {
				s.Activity = words
			}
		}
		s.Recent = s.Recent[:0]
	}
	return Progress{
		Events: s.Events, Session: s.Session, Activity: s.Activity, Retry: s.Retrying, Terminal: s.Outcome != "", Patience: s.Patience,
	}
}

// Telemetry sums up all but the counts of tokens.
func (s *State) Telemetry(end End) contracts.Telemetry {
	t := contracts.Telemetry{
		Events: s.Events, Outcome: s.Outcome, Session: s.Session, Model: s.Model,
		Notes: slices.Concat(s.Notes, s.Said.Text.Notes()), UsageRaw: s.Raw,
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
			t.Outcome, f = contracts.Failed, Stopped(text)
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
	f.addReset(&t, end)
	t.SpendingCap = t.Kind == contracts.FailQuota && f.capped()
	if t.Outcome == contracts.Failed && t.Kind == contracts.FailQuota {
		t.Outcome = contracts.Abandoned
	}
	return t
}

// strayed reports that a resume ended up in another session.
func (s *State) strayed(end End) bool {
	return end.Resume != "" && s.Session != "" && s.Session != end.Resume
}

// Progress is what a parser knows in the middle of a stream.
type Progress struct {
	Events  int64
	Session string
	// Activity is the last thing the agent did, in a few words.
	Activity string
	// Retry describes a retry in progress, or is empty.
	Retry string
	// Terminal is true while the stream could end here with an outcome.
	Terminal bool
	// Patience is set while a CLI that its provider has refused may wait for hours.
	// After so long a silence it is to be stopped.
	Patience time.Duration
	// Spent stays zero for a CLI that reports its usage only at the end.
	Spent contracts.Spent
}

// End is what is known beside the stream once a CLI has ended.
type End struct {
	// ExitCode is nil after a signal, or when nobody saw the exit.
	ExitCode *int
	// Stdout and Stderr are the last few kilobytes of each.
	Stdout, Stderr string
	Scratch        string
	// Written is when the CLI last printed, and Zone its time zone, as reset.Zone gives it.
	Written time.Time
	Zone    string
	// Resume is the session that the run continued, and Prior that session's
	// running total before the run: nil when it is not known.
	Resume string
	Prior  *contracts.Usage
}
