package adapters

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"delegate/adapters/stream"
	"delegate/contracts"
)

// A recording is a real CLI's run against the scripted model server, with what the
// script makes true of it. `RECORD=1 test/live/run` writes them.
type recording struct {
	CLI      string `json:"cli_version"`
	ExitCode *int   `json:"exit_code"`
	Stderr   string
	Metrics  json.RawMessage
	Resumes  string
	Outcome  contracts.Status
	Kind     contracts.FailureKind `json:"failure_kind"`
	Answer   string
	Served   *contracts.Tokens

	lines [][]byte
}

func loadRecording(t testing.TB, h *Harness, name string) (rec recording) {
	t.Helper()
	base := filepath.Join("testdata", h.Name, name)
	facts, err := os.ReadFile(base + ".json")
	if err == nil {
		err = json.Unmarshal(facts, &rec)
	}
	stdout, readErr := os.ReadFile(base + ".jsonl")
	if err != nil || readErr != nil {
		t.Fatal(err, readErr)
	}
	rec.lines = bytes.Split(bytes.TrimSpace(stdout), []byte("\n"))
	return rec
}

func (rec recording) end(t *testing.T, h *Harness) stream.End {
	end := stream.End{ExitCode: rec.ExitCode, Stderr: rec.Stderr, Scratch: t.TempDir()}
	if rec.Metrics != nil {
		if err := os.WriteFile(filepath.Join(end.Scratch, copilotUsageFile), []byte(`{"modelMetrics":`+string(rec.Metrics)+`}`), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if rec.Resumes != "" {
		parent := loadRecording(t, h, rec.Resumes)
		before := parse(h, parent.lines).Finish(parent.end(t, h))
		end.Resume, end.Prior = before.Session, before.SessionUsage
	}
	return end
}

func parse(h *Harness, lines [][]byte) Parser {
	p := h.NewParser()
	for _, line := range lines {
		// The caller reuses its buffer.
		buffer := slices.Clone(line)
		p.Line(buffer)
		clear(buffer)
	}
	return p
}

func eachRecording(t *testing.T, test func(t *testing.T, h *Harness, rec recording)) {
	for _, h := range Agents() {
		paths, _ := filepath.Glob(filepath.Join("testdata", h.Name, "*.json"))
		if len(paths) == 0 {
			t.Errorf("%s has no recordings", h.Name)
		}
		for _, path := range paths {
			name := strings.TrimSuffix(filepath.Base(path), ".json")
			t.Run(h.Name+"/"+name, func(t *testing.T) { test(t, h, loadRecording(t, h, name)) })
		}
	}
}

func TestRecordingsGiveWhatWasScripted(t *testing.T) {
	eachRecording(t, func(t *testing.T, h *Harness, rec recording) {
		if rec.CLI != h.Tested {
			t.Errorf("recorded from %s, but the adapter names %s", rec.CLI, h.Tested)
		}
		p := parse(h, rec.lines)
		got := p.Finish(rec.end(t, h))
		// A CLI that is cancelled may or may not say so.
		if got.Outcome != rec.Outcome && (rec.Outcome != "" || got.Outcome != contracts.Abandoned) {
			t.Errorf("outcome %q, want %q", got.Outcome, rec.Outcome)
		}
		if rec.Kind != "" && (got.Kind != rec.Kind || got.Message == "") {
			t.Errorf("kind %q with message %q, want %q", got.Kind, got.Message, rec.Kind)
		}
		if rec.Answer != "" && (p.Answer() != rec.Answer || got.Session == "" || !p.Progress().Terminal) {
			t.Errorf("answer %q, progress %+v", p.Answer(), p.Progress())
		}
		if rec.Served != nil && got.Usage.Tokens != *rec.Served {
			t.Errorf("tokens %+v, served %+v", got.Usage.Tokens, *rec.Served)
		}
	})
}

func restored(t *testing.T, h *Harness, p Parser) Parser {
	t.Helper()
	state, err := json.Marshal(p)
	if p = h.NewParser(); err == nil {
		err = json.Unmarshal(state, p)
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func wantSame(t *testing.T, got, want Parser, end stream.End) {
	t.Helper()
	if g, w := got.Finish(end), want.Finish(end); !reflect.DeepEqual(g, w) || got.Answer() != want.Answer() {
		t.Errorf("got %+v and %q\nwant %+v and %q", g, got.Answer(), w, want.Answer())
	}
}

func TestStateSurvivesJSONAtEveryLine(t *testing.T) {
	eachRecording(t, func(t *testing.T, h *Harness, rec recording) {
		p, plain := h.NewParser(), h.NewParser()
		for _, line := range rec.lines {
			p.Line(line)
			plain.Line(line)
			if p = restored(t, h, p); p.Progress() != plain.Progress() {
				t.Fatalf("progress %+v, want %+v", p.Progress(), plain.Progress())
			}
		}
		wantSame(t, p, plain, rec.end(t, h))
	})
}

func TestNoiseChangesNothing(t *testing.T) {
	eachRecording(t, func(t *testing.T, h *Harness, rec recording) {
		var noisy [][]byte
		for _, line := range rec.lines {
			var spaced bytes.Buffer
			_ = json.Indent(&spaced, line, "", "") // A line that is not JSON leaves it empty.
			noisy = append(noisy, []byte("Update available!"), nil, []byte(`{"type":"from.the.future","result":"x"}`), []byte(`[1]`),
				[]byte(`{"type":"result","is_error":fal`),
				slices.Concat([]byte("\ufeff\x1b]0;title\a\x1b[32m"), bytes.ReplaceAll(spaced.Bytes(), []byte("\n"), []byte(" ")), []byte("\x1b[0m\r")))
		}
		end := rec.end(t, h)
		p, plain := parse(h, noisy), parse(h, rec.lines)
		got, want := p.Finish(end), plain.Finish(end)
		if got.UsageRaw, want.UsageRaw = nil, nil; !reflect.DeepEqual(got, want) || p.Answer() != plain.Answer() {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	})
}

func TestNoPrefixOfAStreamSucceeds(t *testing.T) {
	for _, h := range Agents() {
		lines := loadRecording(t, h, "write").lines
		last := len(lines) - 1
		for n := range last {
			if p := parse(h, lines[:n]); p.Progress().Terminal || p.Finish(stream.End{ExitCode: new(0)}).Outcome != "" {
				t.Errorf("%s: the first %d lines have an outcome", h.Name, n)
			}
		}
		p := parse(h, lines[:last])
		for n := range len(lines[last]) {
			p.Line(lines[last][:n])
		}
		p.Line(bytes.Replace(lines[last], []byte(`,"`), []byte(`,,"`), 1))
		if outcome := p.Finish(stream.End{ExitCode: new(0)}).Outcome; outcome != "" {
			t.Errorf("%s: a damaged last line gives %s", h.Name, outcome)
		}
	}
}

func TestResumeInAnotherSessionFails(t *testing.T) {
	for _, h := range Agents() {
		rec := loadRecording(t, h, "success")
		end := rec.end(t, h)
		end.Resume = "the-one-asked-for"
		got := parse(h, rec.lines).Finish(end)
		if got.Outcome != contracts.Failed || !strings.Contains(got.Message, end.Resume) || got.Usage.Tokens != *rec.Served {
			t.Errorf("%s: %+v", h.Name, got)
		}
	}
}

func TestResumeWithNoEarlierTotalIsExactOrSaysNot(t *testing.T) {
	for _, h := range Agents() {
		rec := loadRecording(t, h, "resume")
		end := rec.end(t, h)
		end.Prior = nil
		got := parse(h, rec.lines).Finish(end).Usage.Tokens
		if cumulative := h.Name == "codex" || h.Name == "copilot"; cumulative && got.Fidelity != contracts.Partial || !cumulative && got != *rec.Served {
			t.Errorf("%s: %+v", h.Name, got)
		}
	}
}

func TestOneScriptGivesOneTranscript(t *testing.T) {
	for _, h := range Agents() {
		rec := loadRecording(t, h, "write")
		var steps, activities []string
		p := h.NewParser()
		open := map[string]bool{}
		for _, line := range rec.lines {
			p.Line(line)
			activities = append(activities, p.Progress().Activity)
			for _, e := range h.Transcribe(line) {
				switch e.Kind {
				case contracts.EventMessage, contracts.EventDelta:
					steps = append(steps, e.Text)
				case contracts.EventEdit:
					steps, open[e.CallID] = append(steps, "[edit "+strings.Join(e.Paths, " ")+"]"), true
				case contracts.EventTool:
					if open[e.CallID] = true; strings.Contains(e.Text, "echo two > by-shell.txt") {
						steps = append(steps, "[shell]")
					}
				case contracts.EventToolResult:
					if open[e.CallID] && *e.OK {
						steps = append(steps, "[ok]")
					}
				default:
					steps = append(steps, "["+string(e.Kind)+"]")
				}
			}
		}
		if got := strings.Join(steps, ""); got != "Writing the first.[edit /repo/by-tool.txt][ok][shell][ok]"+rec.Answer {
			t.Errorf("%s: %s", h.Name, got)
		}
		if !slices.Contains(activities, "editing /repo/by-tool.txt") {
			t.Errorf("%s: activities %q", h.Name, slices.Compact(activities))
		}
	}
}

func TestStateDoesNotGrow(t *testing.T) {
	for _, h := range Agents() {
		lines := loadRecording(t, h, "write").lines
		once, _ := json.Marshal(parse(h, lines))
		many, _ := json.Marshal(parse(h, slices.Repeat(lines, 50)))
		if len(many) > 2*len(once) {
			t.Errorf("%s: %d bytes after one run's events, %d after 50", h.Name, len(once), len(many))
		}
	}
}
