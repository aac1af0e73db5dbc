// Package progress shows how the items of a flow get on while a command waits for them.
package progress

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"delegate/cmd/delegate/view"
	"delegate/contracts"
	"delegate/journal/plaintext"
	"delegate/status"
	"delegate/supervisor"
)

// Items draws a line for each change of an item. On a terminal only an end gets one, and what is under way is redrawn below those.
type Items struct {
	screen  *view.Screen
	service *supervisor.Service
	flow    *supervisor.Flow
	live    bool

	mu sync.Mutex // guards flow and the rest
	// told has each item's last line, and drawn counts the rows that are to be redrawn.
	told  map[string]string
	drawn int
}

// Of returns nil unless id is that of an item, or of a flow of items.
func Of(screen *view.Screen, service *supervisor.Service, id string) *Items {
	service = service.Offline()
	f, err := service.Flow(id)
	if err != nil || len(f.Meta.Plan.Items) == 0 {
		return nil
	}
	live := screen.Redraws
	return &Items{screen: screen, service: service, flow: f, live: live, told: map[string]string{}}
}

// Await is CollectFlow with no bound, and with progress shown meanwhile.
func (p *Items) Await(ctx context.Context, service *supervisor.Service, id string) (*supervisor.Outcome, error) {
	stop := view.Repeat(100*time.Millisecond, time.Second, func(time.Duration) { p.show(true) })
	defer p.show(false)
	defer stop()
	return service.CollectFlow(ctx, id, supervisor.Forever, func(contracts.TaskReport) { p.show(true) })
}

// show brings the screen up to date. Unless the wait goes on, it leaves nothing to redraw.
func (p *Items) show(goesOn bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	report, _ := p.flow.Report() // The wait reports what cannot be read.
	items := contracts.Value(report).Items
	if !p.live {
		fmt.Fprint(p.screen, strings.Join(append(p.changes(items), ""), "\n"))
		return
	}
	width, height, _ := term.GetSize(int(p.screen.Fd()))
	if width < 2 || height < 3 {
		width, height = 80, 24
	}
	var ended, going []string
	// The page that follows says all there is of a single item.
	if len(items) > 1 {
		ended = p.changes(items)
	}
	if goesOn {
		going = p.underWay(items, width, height-1)
	}
	// The cursor rests below the rows, where an echoed ^C spoils none.
	text := "\r"
	if p.drawn > 0 {
		text += fmt.Sprintf("\x1b[%dA", p.drawn)
	}
	for _, row := range slices.Concat(ended, going) {
		text += view.Cut(row, width-1) + "\x1b[K\n"
	}
	p.drawn = len(going)
	fmt.Fprint(p.screen, text+"\x1b[J")
}

// changes has a line for each item that has moved on.
func (p *Items) changes(items []contracts.ItemReport) (lines []string) {
	for _, it := range items {
		if it.State == contracts.ItemQueued && len(it.LiveRuns) == 0 || p.live && !it.Ended && it.State != contracts.ItemNeedsYou {
			continue
		}
		text := fmt.Sprintf("  %s  %s  %s  %s", it.ShortID, p.screen.ItemState(it.State), plaintext.OneLine(it.Title, 40),
			p.screen.Dim(view.ItemNote(it)))
		if p.told[it.Name] != text {
			p.told[it.Name] = text
			lines = append(lines, strings.TrimRight(text, " "))
		}
	}
	return lines
}

// underWay has a row for each item that runs or waits, as far as there is room, and one that counts them all.
func (p *Items) underWay(items []contracts.ItemReport, width, height int) []string {
	var rows [][]string
	for _, state := range []contracts.ItemState{contracts.ItemRunning, contracts.ItemWaiting, contracts.ItemQueued} {
		for _, it := range items {
			if it.State == contracts.ItemQueued && len(it.LiveRuns) == 0 {
				continue
			}
			// Items that wait without having begun all say the same.
			if it.State == state && len(rows) < height-1 && (!it.StartedAt.IsZero() || len(rows) == 0) {
				rows = append(rows, p.row(it, width))
			}
		}
	}
	lines := slices.Collect(strings.Lines(view.Table(rows)))
	for i := range lines {
		lines[i] = "  " + strings.TrimSuffix(lines[i], "\n")
	}
	if len(items) > 1 {
		lines = append(lines, "  "+p.screen.Dim(status.ItemTally(items)))
	}
	return lines
}

func (p *Items) row(it contracts.ItemReport, width int) []string {
	took, doing := "", ""
	if !it.StartedAt.IsZero() {
		took = time.Since(it.StartedAt.Time).Round(time.Second).String()
	}
	if it.State == contracts.ItemQueued {
		return []string{it.ShortID, view.Cut(plaintext.OneLine(it.Title, 100), width/4), "queued", took, p.screen.Dim(view.ItemNote(it))}
	}
	if len(it.LiveRuns) > 0 {
		if standing, err := p.service.Status(context.Background(), it.LiveRuns[0]); err == nil {
			doing = status.Activity(standing.Run)
		}
	}
	if len(it.LiveRuns) > 1 {
		doing = fmt.Sprintf("(%d agents) %s", len(it.LiveRuns), doing)
	}
	step, title := p.screen.State(string(it.State), view.ItemNote(it)), view.Cut(plaintext.OneLine(it.Title, 100), width/4)
	return []string{it.ShortID, title, step, took, p.screen.Dim(doing)}
}
