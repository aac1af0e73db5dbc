package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
)

// Transcript draws the lines of a transcript, one after another.
type Transcript struct {
	Style
	// tasks are the tags seen so far, which keep their colours.
	tasks    []string
	tagWidth int
	// call is the call just drawn, whose outcome need not name it again.
	call string
}

const (
	kindWidth = 9
	// A call shows this many lines, and one that failed this many from the end of its output.
	callLines, failedLines = 6, 6
)

// Line draws one entry, with its line breaks.
func (t *Transcript) Line(l printed.LogLine) string {
	tag := t.tag(l.Task)
	call := l.RunID + " " + l.CallID
	text := plaintext.Printable(l.Text)
	var label string
	dress := func(s string) string { return s }
	follows := t.call == call
	t.call = ""
	switch l.Kind {
	case contracts.EventMessage:
		label, text = t.Bold("agent"), tidyAnswer(text)
	case contracts.EventThinking:
		label, dress = t.Dim("thinking"), t.Dim
	case contracts.EventTool:
		label, text = t.Active("tool"), firstLines(strings.TrimSuffix(line(l.Tool)+": "+text, ": "), callLines)
		t.call = call
	case contracts.EventEdit:
		label, text = t.paint("35", "edit"), cmp.Or(names(l.Paths), line(l.Tool))
		t.call = call
	case contracts.EventToolResult:
		label, text = t.outcome(l, text, follows)
		dress = t.Dim
	case contracts.EventRetry:
		label = t.Warn("retry")
	case contracts.EventError:
		label = t.Bad("error")
	case printed.EventGap:
		label, dress = t.Warn("gap"), t.Warn
	default:
		return t.paragraph(tag, "", text, dress)
	}
	return t.paragraph(tag, Left(label, kindWidth), strings.Trim(text, "\n"), dress)
}

func (t *Transcript) outcome(l printed.LogLine, output string, follows bool) (label, text string) {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	label, most := t.Good("  ok"), 1
	if !contracts.Value(l.OK) {
		label, most = t.Bad("  failed"), failedLines
	}
	// A command says how it went at its end.
	for _, shown := range lines[max(0, len(lines)-most):] {
		text += plaintext.OneLine(shown, 200) + "\n"
	}
	if len(lines) > most {
		text = "… " + text
	}
	if !follows {
		text = fmt.Sprintf("(%s) %s", plaintext.OneLine(cmp.Or(l.Call, names(l.Paths), l.Tool, "an earlier call"), 40), text)
	}
	return label, text
}

func firstLines(text string, most int) string {
	lines := strings.SplitN(strings.TrimSpace(text), "\n", most+1)
	if len(lines) > most {
		lines[most] = "…"
	}
	return strings.Join(lines, "\n")
}

// tidyAnswer drops the marker lines around an answer's blocks, which are for us alone.
func tidyAnswer(text string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(s string) bool {
		return strings.HasSuffix(s, ">>>") && (strings.HasPrefix(s, "<<<DELEGATION_") || strings.HasPrefix(s, "<<<END_DELEGATION_"))
	}), "\n")
}

// Expect aligns the tags for a task that may come later.
func (t *Transcript) Expect(task string) {
	t.tagWidth = max(t.tagWidth, min(ansi.StringWidth(line(task)), 24))
}

func (t *Transcript) tag(task string) string {
	if task == "" {
		return ""
	}
	if !slices.Contains(t.tasks, task) {
		t.tasks = append(t.tasks, task)
		t.Expect(task)
	}
	colours := []string{"36", "35", "32", "33", "34"}
	name := line(task)
	return t.paint(colours[slices.Index(t.tasks, task)%len(colours)], name+padding(name, t.tagWidth)+" |") + " "
}

// paragraph puts the tag on every line, and the label on the first.
func (t *Transcript) paragraph(tag, label, text string, dress func(string) string) string {
	indent := strings.Repeat(" ", ansi.StringWidth(label))
	if room := t.Width - ansi.StringWidth(tag) - len(indent); room >= 16 && tag+label != "" {
		text = ansi.Wrap(strings.ReplaceAll(text, "\t", "    "), room, "")
	}
	var out strings.Builder
	for part := range strings.SplitSeq(text, "\n") {
		out.WriteString(strings.TrimRight(tag+label+dress(part), " ") + "\n")
		label = indent
	}
	return out.String()
}
