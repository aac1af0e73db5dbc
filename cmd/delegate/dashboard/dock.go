package dashboard

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/contracts/printed"
	"delegate/journal/plaintext"
	"delegate/supervisor"
)

type tab int

const (
	transcriptTab tab = iota
	resultTab
	diffTab
	tabs
)

// The dock holds only so much; `logs` and `diff` print it all.
const (
	mostEntries    = 500
	mostEntryBytes = 8 << 10
	mostPatchBytes = 512 << 10
)

// dock is the lower pane, which shows the selected item.
type dock struct {
	tab   tab
	shows subject
	// load numbers the loadings, so that a late one is ignored.
	load int
	stop context.CancelFunc
	draw page
	// lines caches the drawing, and top is the first visible one unless atEnd.
	lines []string
	top   int
	atEnd bool
}

// page draws the dock's content at a width.
type page func(view.Style) string

// subject is all that decides what the dock loads.
type subject struct {
	key
	tab                   tab
	run                   string
	done, live, hasResult bool
}

// loaded is a page that a loading has produced.
type loaded struct {
	load int
	draw page
}

func (d *dock) receive(msg loaded) {
	if msg.load == d.load {
		d.draw, d.lines = msg.draw, nil
	}
}

func note(text string) page {
	return func(s view.Style) string { return paragraph(text, s.Width, s.Dim) }
}

// paragraph wraps outside text, and dresses each of its lines.
func paragraph(text string, width int, dress func(string) string) string {
	text = strings.ReplaceAll(strings.TrimSpace(plaintext.Printable(text[:min(len(text), mostEntryBytes)])), "\t", "    ")
	lines := strings.Split(ansi.Wrap(text, width, ""), "\n")
	for i := range lines {
		lines[i] = dress(lines[i])
	}
	return strings.Join(lines, "\n")
}

// loadDock loads what the selection calls for, if that has changed.
func (m *model) loadDock() {
	d, it := &m.dock, m.selected()
	row := it.row()
	wanted := subject{key: it.key(), tab: d.tab}
	if row != nil {
		// Following would recover what is lost or adrift, which a look must not do.
		unsupervised := row.State == contracts.Lost || row.State == contracts.Adrift
		wanted.run, wanted.done, wanted.live = row.ID, row.State == contracts.Done, row.State.Unfinished() && !unsupervised
		wanted.hasResult = row.HasResult
	}
	if wanted != d.shows {
		if d.stop != nil {
			d.stop()
		}
		if wanted.key != d.shows.key || wanted.tab != d.shows.tab {
			d.draw, d.lines, d.top, d.atEnd = nil, nil, 0, d.tab == transcriptTab
		}
		d.shows = wanted
		d.load++
		if readyPage(it, d.tab) == nil {
			ctx, stop := context.WithCancel(m.ctx)
			load := d.load
			d.stop = stop
			m.busy.Go(func() { m.load(ctx, wanted, load) })
		}
	}
	if draw := readyPage(it, d.tab); draw != nil {
		d.receive(loaded{d.load, draw})
	}
}

// readyPage returns the page for an item if it needs no loading.
func readyPage(it item, t tab) page {
	switch row := it.row(); {
	case it.top == nil:
		return note("")
	case it.part != nil && it.work != nil && t == resultTab:
		return func(s view.Style) string { return view.Item(s, it.top.Flow, *it.work) }
	case row == nil && len(it.task.Attempts) > 0 && it.task.State != contracts.TaskDispatched:
		return note("Its run is not stored. " + view.TaskNote(*it.task))
	case row == nil:
		return note(strings.TrimSuffix("Not started: "+view.TaskNote(*it.task), ": "))
	case t == resultTab && row.Flow != nil:
		return func(s view.Style) string { return view.Flow(s, row.Flow) }
	case t != transcriptTab && row.State != contracts.Done:
		return note(cmp.Or(row.Why, "This comes when it has ended."))
	}
	return nil
}

// load runs beside the model, and touches only its fields that never change.
func (m *model) load(ctx context.Context, s subject, load int) {
	show := func(draw page) { m.send(loaded{load, draw}) }
	// A held arrow key passes over rows; only the one where it stops is read.
	err := pause(ctx, 40*time.Millisecond)
	switch {
	case err != nil:
	case s.tab == transcriptTab:
		err = loadTranscript(ctx, m.service.Offline(), s, show)
	case s.tab == resultTab:
		var outcome *supervisor.Outcome
		if outcome, err = m.service.Offline().Collect(ctx, s.run, 0); err == nil {
			show(func(style view.Style) string { return view.Result(style, outcome.Run, outcome.Shortfall) })
		}
	default:
		err = loadDiff(ctx, m.service.Offline(), s.run, show)
	}
	if err != nil && ctx.Err() == nil {
		show(note(err.Error()))
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

func loadTranscript(ctx context.Context, service *supervisor.Service, s subject, show func(page)) error {
	var entries []printed.LogLine
	fresh := true
	o := supervisor.LogOptions{Follow: s.live, Limit: mostEntries, CaughtUp: func() error {
		if !fresh {
			return nil
		}
		fresh = false
		show(transcript(slices.Clone(entries)))
		// A flood of output must not become a flood of drawings.
		return pause(ctx, 100*time.Millisecond)
	}}
	keep := func(l printed.LogLine) error {
		if len(l.Text) > mostEntryBytes {
			l.Text = strings.ToValidUTF8(l.Text[:mostEntryBytes], "") + "…"
		}
		entries = append(entries[max(0, len(entries)+1-mostEntries):], l)
		fresh = true
		return nil
	}
	err := service.Logs(ctx, s.run, o, keep)
	// A CLI that could not start has said why only there.
	if err == nil && len(entries) == 0 {
		o.Stderr = true
		err = service.Logs(ctx, s.run, o, keep)
	}
	return err
}

func transcript(entries []printed.LogLine) page {
	if len(entries) == 0 {
		return note("No output.")
	}
	return func(style view.Style) string {
		var text strings.Builder
		if len(entries) == mostEntries {
			text.WriteString(style.Dim("`delegate logs` has what came before.") + "\n")
		}
		t := view.Transcript{Style: style}
		for _, l := range entries {
			t.Expect(l.Task)
		}
		for _, l := range entries {
			text.WriteString(t.Line(l))
		}
		return text.String()
	}
}

func loadDiff(ctx context.Context, service *supervisor.Service, id string, show func(page)) error {
	set, err := service.Changes(ctx, id, supervisor.DiffOptions{Cumulative: true})
	if err != nil {
		return err
	}
	patch, partial, err := set.Text(ctx, id, false, mostPatchBytes)
	if err != nil {
		return err
	}
	warnings := slices.Concat(patch.Warnings, patch.Gaps)
	if partial {
		warnings = append(warnings, "This is only the start; `delegate diff "+id+" --cumulative` prints it all.")
	}
	show(func(style view.Style) string {
		text := ""
		for _, warning := range warnings {
			text += paragraph(warning, style.Width, style.Warn) + "\n"
		}
		return cmp.Or(text+view.Patch(style, patch), style.Dim("No changes."))
	})
	return nil
}

// content returns the dock's lines at the screen's width.
func (m *model) content() []string {
	if d := &m.dock; d.lines == nil && d.draw != nil {
		style := view.Style{Colour: m.style.Colour, Width: m.width - 2}
		text := strings.ReplaceAll(strings.TrimSuffix(d.draw(style), "\n"), "\t", "    ")
		d.lines = strings.Split(ansi.Hardwrap(text, style.Width, true), "\n")
	}
	return m.dock.lines
}

// scrollPosition returns the index of the top visible line, and the largest that it can be.
func (m *model) scrollPosition() (top, last int) {
	last = max(0, len(m.content())-(m.dockHeight()-len(m.banner())))
	if m.dock.atEnd {
		return last, last
	}
	return min(m.dock.top, last), last
}

func (m *model) scroll(by int) {
	top, last := m.scrollPosition()
	m.dock.top = max(0, min(top+by, last))
	m.dock.atEnd = m.dock.top == last && m.dock.tab == transcriptTab
}
