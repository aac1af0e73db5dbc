package live

import (
	"context"
	"strings"

	"delegate/cmd/delegate/ui/route"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

// Log is a run's transcript, or its stderr.
type Log struct {
	ID     string `json:"id"`
	Stderr bool   `json:"stderr"`
}

// Extent is how far a log has come.
type Extent struct {
	Pages int64 `json:"pages"`
}

func (l *live) pages(_ context.Context, in Log) (Extent, error) {
	paged, err := l.service.Paged(in.ID)
	if err != nil {
		return Extent{}, err
	}
	n, err := paged.Pages(in.Stderr)
	return Extent{n}, err
}

// Place is a page of a log, counted from 0.
type Place struct {
	Log
	Page uint32 `json:"page"`
}

// Page is a part of a log. Whole is false while more may come into it.
type Page struct {
	Entries []Entry `json:"entries"`
	Whole   bool    `json:"whole"`
}

// Entry is a message, lines of plain output, or a call with its result. A result whose call is in an earlier page stands alone.
type Entry struct {
	Kind contracts.EventKind `json:"kind"`
	Tool string              `json:"tool,omitempty"`
	Text string              `json:"text"`
	// OK and Output are those of the result, once there is one.
	OK     *bool  `json:"ok,omitempty"`
	Output string `json:"output,omitempty"`
	// Omitted counts the bytes cut from the middle of Output.
	Omitted int64 `json:"omitted,omitempty"`
}

func (l *live) page(_ context.Context, in Place) (Page, error) {
	paged, err := l.service.Paged(in.ID)
	if err != nil {
		return Page{}, err
	}
	page, err := paged.Page(in.Stderr, in.Page)
	return Page{Entries: entries(page.Lines), Whole: page.Whole}, err
}

func entries(lines []printed.LogLine) (all []Entry) {
	calls := map[string]int{}
	var plain []string
	for i, line := range lines {
		e := Entry{Kind: line.Kind, Tool: shown(line.Tool), Text: shown(line.Text)}
		switch line.Kind {
		case contracts.EventText:
			plain = append(plain, e.Text)
			if i+1 < len(lines) && lines[i+1].Kind == contracts.EventText {
				continue
			}
			e.Text, plain = strings.Join(plain, "\n"), nil
		case contracts.EventTool, contracts.EventEdit:
			e.Text, calls[line.CallID] = subject(e.Text, line.Paths), len(all)
		case contracts.EventToolResult:
			if at, here := calls[line.CallID]; here {
				all[at].OK, all[at].Output, all[at].Omitted = line.OK, e.Text, line.Omitted
				delete(calls, line.CallID)
				continue
			}
			e.Text, e.OK, e.Output, e.Omitted = subject(line.Call, line.Paths), line.OK, e.Text, line.Omitted
		}
		all = append(all, e)
	}
	return all
}

// subject is what a call is about: the files that it edits, or else its main argument.
func subject(argument string, paths []string) string {
	if len(paths) == 0 {
		return argument
	}
	return shown(plaintext.Visible(strings.Join(paths, ", ")))
}

// shownBytes bounds one text, since the browser lays out all of it at once.
const shownBytes = 128 << 10

func shown(text string) string {
	if len(text) > shownBytes {
		return plaintext.Printable(text[:shownBytes]) + "\n… the rest is too long for this page, and is in the run's folder"
	}
	return plaintext.Printable(text)
}

// fetch brings home the logs of a run on another host as they grow, and at last its result, as `logs -f` does.
func (l *live) fetch(ctx context.Context, in Named) (route.Nothing, error) {
	following := supervisor.LogOptions{Follow: true, Stderr: true}
	return route.Nothing{}, l.service.Logs(ctx, in.ID, following, func(printed.LogLine) error { return nil })
}
